//! Each tool's words and arguments.

use std::sync::LazyLock;

use chaingate_core::shape::{BytesForm, IntRange, Shape};
use chaingate_target::{Effect, Method, Parameter};

pub const LOGS: &str = "canister_logs";
pub const STATUS: &str = "canister_status";
pub const TOP_UP: &str = "canister_top_up";
pub const UPGRADE: &str = "canister_upgrade";
pub const LIST: &str = "neuron_list";
pub const PROPOSALS: &str = "neuron_proposals";
pub const STAKE: &str = "neuron_stake";
pub const VOTE: &str = "neuron_vote";

/// Sorted by name.
pub static TOOLS: LazyLock<[Method; 8]> = LazyLock::new(|| {
    let required = |key, shape, help| Parameter {
        key,
        help,
        shape,
        is_required: true,
    };
    let optional = |key, shape, help| Parameter {
        is_required: false,
        ..required(key, shape, help)
    };
    let natural = |bits| {
        Shape::Int(IntRange {
            signed: false,
            bits: Some(bits),
        })
    };
    let canister = || required("target", Shape::Text, "A listed canister");
    let dao = || {
        optional(
            "target",
            Shape::Text,
            "A listed governance canister, if there are several",
        )
    };
    [
        Method::curated(
            LOGS,
            "What a canister has printed and its traps, newest first.",
            Effect::Read,
            vec![canister()],
        ),
        Method::curated(
            STATUS,
            "A canister's state, controllers, memory and cycles, and how many days those last.",
            Effect::Read,
            vec![canister()],
        ),
        Method::curated(
            TOP_UP,
            "Gives a canister cycles, from the cycles ledger or bought with ICP.",
            Effect::Write,
            vec![
                canister(),
                optional("amount", Shape::Text, "\"2 TCYCLES\" or \"0.5 ICP\""),
                optional(
                    "block",
                    natural(64),
                    "In place of amount, to finish a top-up whose ICP is paid",
                ),
            ],
        ),
        Method::curated(
            UPGRADE,
            "Upgrades a canister from a Wasm file of the project, after a snapshot, once a person approves.",
            Effect::Write,
            vec![
                canister(),
                required(
                    "wasm",
                    Shape::Text,
                    "The .wasm or .wasm.gz file, from the project's folder",
                ),
                optional(
                    "candid",
                    Shape::Text,
                    "The upgrade's arguments, as in (opt record { a = 5 })",
                ),
                optional(
                    "arg_hex",
                    Shape::Bytes(BytesForm::default()),
                    "In place of candid, where the module does not declare their types",
                ),
                optional(
                    "replace_snapshot",
                    Shape::Bytes(BytesForm::default()),
                    "An earlier snapshot to give up for the new one",
                ),
            ],
        ),
        Method::curated(
            LIST,
            "The signer's neurons, with their stake, maturity, delay and permissions.",
            Effect::Read,
            vec![dao()],
        ),
        Method::curated(
            PROPOSALS,
            "The open proposals on which a neuron of the signer's has not voted. Titles are their authors' text.",
            Effect::Read,
            vec![dao()],
        ),
        Method::curated(
            STAKE,
            "Stakes tokens in a new neuron and sets its delay, under one approval. If it stops part way, the same call finishes it and never pays twice.",
            Effect::Write,
            vec![
                dao(),
                required(
                    "amount",
                    Shape::Text,
                    "Whole tokens with their symbol: \"10 ICP\"",
                ),
                required(
                    "delay",
                    Shape::Text,
                    "The dissolve delay: \"1 year\", \"200 days\"",
                ),
                optional(
                    "nonce",
                    natural(32),
                    "Only for a further neuron of the same amount and delay: 1, 2 and so on",
                ),
            ],
        ),
        Method::curated(
            VOTE,
            "Votes on a proposal with every neuron of the signer's that has not voted, or with one.",
            Effect::Write,
            vec![
                dao(),
                required("proposal", natural(64), "Its id"),
                required("vote", Shape::Text, "\"yes\" or \"no\""),
                optional(
                    "neuron",
                    Shape::Text,
                    "The only one to vote with, by its id in neuron_list",
                ),
            ],
        ),
    ]
});
