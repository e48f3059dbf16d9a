//! The tools that every server has, and their arguments.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use chaingate_core::shape::{Field, IntRange, Node, Params, Shape, ShapeId, Shapes};
use chaingate_core::{JsonObject, Result};
use chaingate_guard::Key;
use chaingate_target::Effect;

use super::given::Given;
use super::tool::{KEY_HELP, Tool};

const TEXT: ShapeId = ShapeId(0);
const OPTIONAL_TEXT: ShapeId = ShapeId(1);
const OPTIONAL_FLAG: ShapeId = ShapeId(3);
const OPTIONAL_COUNT: ShapeId = ShapeId(5);
const OBJECT: ShapeId = ShapeId(6);
const OPTIONAL_OBJECT: ShapeId = ShapeId(7);
const OPTIONAL_NUMBER: ShapeId = ShapeId(9);
const OPTIONAL_TEXTS: ShapeId = ShapeId(11);

const CALL: ShapeId = ShapeId(12);
const CALLS: ShapeId = ShapeId(14);

/// Each plain shape, followed by its option.
static SHAPES: LazyLock<Shapes> = LazyLock::new(|| {
    let natural = |bits| {
        Shape::Int(IntRange {
            signed: false,
            bits: Some(bits),
        })
    };
    let plain = [
        Shape::Text,
        Shape::Bool,
        natural(32),
        Shape::Object,
        natural(64),
        Shape::List(TEXT, None),
        Shape::Record(vec![
            Field::new("target", TEXT),
            Field::new("method", TEXT),
            Field::new("args", OPTIONAL_OBJECT),
            Field::new("candid", OPTIONAL_TEXT),
        ]),
        Shape::List(CALL, None),
    ]
    .into_iter()
    .enumerate();
    let pairs = plain.flat_map(|(at, shape)| [shape, Shape::Opt(ShapeId(2 * at))]);
    Shapes::new(pairs.map(Node::from).collect())
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fixed {
    Whoami,
    ListMethods,
    FindMethods,
    DescribeMethod,
    Query,
    Call,
    WriteStatus,
    Events,
    Holdings,
    Transaction,
    Payments,
    Batch,
    SignTypedData,
}

impl Fixed {
    pub const ALL: [Self; 13] = [
        Self::Whoami,
        Self::ListMethods,
        Self::FindMethods,
        Self::DescribeMethod,
        Self::Query,
        Self::Call,
        Self::WriteStatus,
        Self::Events,
        Self::Holdings,
        Self::Transaction,
        Self::Payments,
        Self::Batch,
        Self::SignTypedData,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|fixed| fixed.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Whoami => "whoami",
            Self::ListMethods => "list_methods",
            Self::FindMethods => "find_methods",
            Self::DescribeMethod => "describe_method",
            Self::Query => "query",
            Self::Call => "call",
            Self::Events => "events",
            Self::Holdings => "holdings",
            Self::Transaction => "transaction",
            Self::Payments => "payments",
            Self::Batch => "batch",
            Self::SignTypedData => "sign_typed_data",
            Self::WriteStatus => "write_status",
        }
    }

    pub fn tool(self) -> Tool {
        Tool {
            name: self.name().to_owned(),
            description: self.description().to_owned(),
            input_schema: Arc::new(SHAPES.listed_schema(&Params::fixed(self.fields()))),
            hints: if matches!(self, Self::Call | Self::Batch | Self::SignTypedData) {
                Effect::Write
            } else {
                Effect::Read
            }
            .into(),
        }
    }

    pub fn read(self, arguments: &JsonObject) -> Result<Given> {
        let fields = self.fields();
        let mut arguments = Cow::Borrowed(arguments);
        // Prompts written for other canister servers say `canister`.
        if let Some(canister) = arguments.get("canister").cloned()
            && fields.iter().any(|field| field.key == "target")
            && !arguments.contains_key("target")
        {
            arguments.to_mut().shift_remove("canister");
            arguments.to_mut().insert("target".to_owned(), canister);
        }
        let values = Params::fixed(fields.clone()).read(&SHAPES, &arguments)?;
        Ok(Given(
            fields
                .into_iter()
                .map(|field| field.key)
                .zip(values)
                .collect(),
        ))
    }

    fn description(self) -> &'static str {
        match self {
            Self::Events => {
                "A listed contract's decoded logs, newest first. Says which blocks it covered, and why it stopped."
            }
            Self::Holdings => {
                "The balance of each listed token and coin, who else may spend it, and what is left of its limits."
            }
            Self::Transaction => {
                "What a transaction did, decoded, with what moved: by its hash on a chain, or by its block's index on a ledger."
            }
            Self::Payments => {
                "An account's latest payments on a ledger, newest first, with amounts, times and memos."
            }
            Self::Batch => {
                "Sends up to 100 writes on one network, in order, under one approval, and stops at the first failure. \
                 For a payroll, an approve and its swap, or revoking allowances."
            }
            Self::SignTypedData => {
                "Signs EIP-712 data for a listed contract, such as a permit or a Safe transaction, once a person approves it."
            }
            Self::Whoami => {
                "The signer, the network, whether writes are on and how they are approved, the time, and the listed targets with what is left of their limits."
            }
            Self::ListMethods => {
                "A target's methods and signatures, where its interface came from, and whether it takes writes."
            }
            Self::FindMethods => {
                "Searches the methods of every listed target, and gives what `query` or `call` needs to run one."
            }
            Self::DescribeMethod => {
                "One method in full: its declaration with every type, its authors' comment, and exact \
                 JSON Schemas of its arguments and result."
            }
            Self::WriteStatus => {
                "What became of one write, or of the latest ones. Use it, never a second call, when an outcome is pending or unknown."
            }
            Self::Query => {
                "Runs a read method of a listed target, of any canister id, or of any token's address. A contract's write is only simulated."
            }
            Self::Call => {
                "Sends a write to a listed target, once a person approves that exact call. A read is run as a read. \
                 Bytes that hold a call may be written {\"call\": {target, method, args}}."
            }
        }
    }

    fn fields(self) -> Vec<Field> {
        let field = |key, shape, help| Field {
            help: Some(help),
            ..Field::new(key, shape)
        };
        let target = field("target", TEXT, "A listed name, or a canister id");
        let method = Field::new("method", TEXT);
        let owner = field(
            "owner",
            OPTIONAL_TEXT,
            "An address, an account or a contact; the signer if left out",
        );
        let args = field(
            "args",
            OPTIONAL_OBJECT,
            "What the method's own tool takes: see describe_method",
        );
        let candid = field(
            "candid",
            OPTIONAL_TEXT,
            "For a canister, in place of args: (record { a = 5 })",
        );
        let offset = field(
            "offset",
            OPTIONAL_COUNT,
            "How many items or characters to skip, after a cut",
        );
        match self {
            Self::Whoami => vec![],
            Self::Holdings => vec![owner],
            Self::Payments => vec![
                target,
                owner,
                field(
                    "before",
                    OPTIONAL_NUMBER,
                    "For older ones: the `before` of the last answer",
                ),
            ],
            Self::Batch => vec![
                field("calls", CALLS, "Each as `call` takes it"),
                field(
                    "dry_run",
                    OPTIONAL_FLAG,
                    "Check it and give the approval's view, sending nothing",
                ),
                field(
                    Key::ARGUMENT,
                    OPTIONAL_TEXT,
                    "Your own id for this batch. A retry with it sends only what never ran",
                ),
            ],
            Self::SignTypedData => vec![
                field(
                    "target",
                    TEXT,
                    "The listed contract that is its verifyingContract",
                ),
                field(
                    "typed_data",
                    OBJECT,
                    "{domain, types, primaryType, message}, with large numbers as strings",
                ),
                field(Key::ARGUMENT, OPTIONAL_TEXT, KEY_HELP),
            ],
            Self::Transaction => vec![
                target,
                field("id", TEXT, "The hash, or the index as a decimal string"),
            ],
            Self::ListMethods => vec![target, offset],
            Self::FindMethods => vec![field(
                "text",
                TEXT,
                "Words of its name, its target or its signature",
            )],
            Self::DescribeMethod => vec![
                target,
                method,
                field(
                    "path",
                    OPTIONAL_TEXT,
                    "One part of a large type, by fields and tags: /args/command/Spawn or /result/0",
                ),
            ],
            Self::Query => vec![
                target,
                method,
                args,
                candid,
                field(
                    "certified",
                    OPTIONAL_FLAG,
                    "Have the whole subnet vouch for the result. Slower, and always anonymous",
                ),
                field(
                    "path",
                    OPTIONAL_TEXT,
                    "A JSON Pointer to the one part of the result to return",
                ),
                offset,
                field(
                    "fields",
                    OPTIONAL_TEXTS,
                    "The only fields to keep of each record in a list",
                ),
                field(
                    "block",
                    OPTIONAL_NUMBER,
                    "For a contract: a past block, as a decimal string",
                ),
                field(
                    "from",
                    OPTIONAL_TEXT,
                    "For a contract: the caller to read as",
                ),
            ],
            Self::Call => vec![
                target,
                method,
                args,
                candid,
                field(Key::ARGUMENT, OPTIONAL_TEXT, KEY_HELP),
            ],
            Self::Events => vec![
                target,
                field("event", TEXT, "Its name, or its signature"),
                field(
                    "filter",
                    OPTIONAL_OBJECT,
                    "Values of its indexed parameters, by name",
                ),
                field(
                    "from_block",
                    OPTIONAL_NUMBER,
                    "The oldest block to search, as a decimal string; 0 if left out",
                ),
                field(
                    "to_block",
                    OPTIONAL_NUMBER,
                    "The newest; the latest if left out",
                ),
                field(
                    "limit",
                    OPTIONAL_COUNT,
                    "The most events to give: 50 if left out, 1000 at most",
                ),
            ],
            Self::WriteStatus => vec![
                field("id", OPTIONAL_TEXT, "The id in an answer's `write`"),
                field(
                    "wait",
                    OPTIONAL_COUNT,
                    "Seconds to wait for it to end, 45 at most",
                ),
                field(
                    "path",
                    OPTIONAL_TEXT,
                    "A JSON Pointer to the one part of a large record to return",
                ),
                offset,
            ],
        }
    }
}
