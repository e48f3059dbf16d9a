//! A write before it is approved: what a yes binds, and what the person sees. It is only data, so it
//! can be stored, compared, hashed and shown without the code that made it.

use std::fmt;

use chaingate_core::Json;
use chaingate_core::amount::Unit;
use chaingate_core::time::Timestamp;
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{Spend, Step};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Plan {
    pub call: CallId,
    pub terms: Terms,
    pub view: View,
    /// The chain's time, by which limits are checked.
    pub time: Timestamp,
    /// Whether the operator lets its kind run unasked. It still needs every limit, and to be no repeat.
    pub routine: bool,
    /// Why a person must be asked even so. Every answer ends with it.
    pub doubt: Option<String>,
    /// That the balance cannot cover it. A limit that refuses it is named first, since funds would be no cure.
    pub shortfall: Option<String>,
    /// Made by a venue, which knows whom it pays and which limits a routine plan needs.
    pub curated: bool,
    /// Nobody is asked, even of a repeat: a developer's own replica holds nothing of value.
    pub waived: bool,
    /// The write of unknown outcome whose bytes this one reuses, for a target that does them once.
    pub repeats: Option<String>,
    /// Whether the same call is no repeat once this one's answer has been delivered.
    pub is_repeatable: bool,
}

impl Plan {
    /// One that a person must approve.
    pub fn new(call: CallId, terms: Terms, view: View, time: Timestamp) -> Self {
        Self {
            call,
            terms,
            view,
            time,
            routine: false,
            doubt: None,
            shortfall: None,
            curated: false,
            waived: false,
            repeats: None,
            is_repeatable: false,
        }
    }
}

/// Equal for two calls that are the same. Journals keep it, so how it is made may never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallId([u8; 32]);

impl CallId {
    /// `arguments` are in canonical form, with no timestamp, fee or deadline filled in yet.
    pub fn new(signer: &str, network: &str, target: &str, method: &str, arguments: &str) -> Self {
        let mut digest = Sha256::new();
        for part in [signer, network, target, method, arguments] {
            digest.update(Sha256::digest(part));
        }
        Self(digest.finalize().into())
    }

    pub fn of_batch(calls: impl Iterator<Item = Self>) -> Self {
        Self::new(
            "",
            "",
            "",
            "batch",
            &String::from_iter(calls.map(|it| it.to_string())),
        )
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

/// All that a yes allows.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Terms {
    pub signer: String,
    /// The network's identity, never its URL.
    pub network: String,
    /// The identity of the code and interface that the steps are meant for.
    pub code: String,
    /// The operator's settings that shaped the steps and that no spend shows, such as caps on fees.
    pub caps: String,
    pub order: Order,
    pub spends: Vec<Spend>,
    /// Each may be signed once, in this order.
    pub steps: Vec<Step>,
}

/// How a write stands to the signer's others on its network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Order {
    Any,
    /// One at a time, and never past one that is unsettled.
    InTurn,
    /// One at a time, in the place of one that is unsettled.
    Replaces,
}

/// A plan as a person reads it, in reading order. Untrusted text in it is already escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct View {
    /// One line that says what would happen.
    pub headline: String,
    pub warnings: Vec<String>,
    /// What leaves, what comes back, who ends up with it, and who signs.
    pub facts: Vec<Fact>,
    /// For a plain payment, the facts that with the headline say all that its bytes do.
    pub brief: Vec<Fact>,
    /// The amounts of its `Pays`, for a batch to add up.
    pub paid: Vec<Paid>,
    /// Decoded from the very bytes that would be signed.
    pub arguments: String,
    /// What the target itself says of the call, a line at a time. It proves nothing.
    pub quote: Option<String>,
    /// What lets a careful person check the rest.
    pub evidence: Vec<Fact>,
    pub explorer: Option<Explorer>,
    /// What the page asks of the person's own wallet, if that signs. Such a plan is approved only there.
    pub wallet: Option<Json>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Paid {
    /// The same for two amounts that may be added.
    pub asset: String,
    pub unit: Unit,
    pub amount: BigUint,
    pub precision: Precision,
    /// What follows the amount, where its symbol does not say enough.
    pub suffix: String,
}

/// From the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Precision {
    Exact,
    AtMost,
    Estimate,
}

/// Where a block explorer shows a write.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Explorer {
    /// A URL up to the request's id.
    ByRequest(String),
    /// Its target's page.
    Page(String),
}

impl View {
    /// The widest line that every client shows unbroken.
    pub const WIDTH: usize = 60;

    /// Sets `brief`, for a plain payment whose headline says what it pays.
    pub fn abridge(&mut self) {
        let adds = |it: &&Fact| !["Pays", "Value", "Method", "Function"].contains(&&*it.label);
        self.brief
            .splice(..0, self.facts.iter().filter(adds).cloned());
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Fact {
    pub label: String,
    pub value: String,
}

impl Fact {
    /// The labels with which every approval opens, in this order.
    pub const OPENING: [&str; 4] = ["Pays", "Gets", "To", "Grants"];

    /// Its place among those, or after them all.
    pub fn rank(&self) -> usize {
        let place = Self::OPENING.iter().position(|it| *it == self.label);
        place.unwrap_or(Self::OPENING.len())
    }

    pub fn new(label: &str, value: impl ToString) -> Self {
        Self {
            label: label.to_owned(),
            value: value.to_string(),
        }
    }
}
