//! What a target makes of a write, alone or in a batch.

use chaingate_core::{Code, Error, JsonObject, Reply};
use chaingate_guard::{CallId, Fact, Proposal};

/// One write of a batch, to a target that is listed.
#[derive(Debug)]
pub struct BatchCall {
    /// Its place in the batch, from 1.
    pub number: usize,
    pub target: String,
    pub method: String,
    pub arguments: JsonObject,
}

impl BatchCall {
    /// How many are prepared at a time.
    pub const AT_ONCE: usize = 16;

    pub fn blame(&self, error: Error) -> Error {
        error.about(format_args!("Call {}", self.number))
    }
}

/// What asking for a write leads to.
pub enum Prepared {
    Planned(Box<Proposal>),
    /// There is nothing to send.
    Answered(Reply),
    /// It is done by a batch.
    Calls(Calls),
}

/// The batch that a job comes to.
pub struct Calls {
    pub job: CallId,
    pub calls: Vec<BatchCall>,
    /// It takes the place of the batch's own.
    pub headline: String,
    pub facts: Vec<Fact>,
    /// A warning of one call that a later one answers.
    pub moot_warning: Option<&'static str>,
}

impl From<Proposal> for Prepared {
    fn from(proposal: Proposal) -> Self {
        Self::Planned(Box::new(proposal))
    }
}

/// The refusal of a write that the operator has not enabled. `cause` says how they would.
pub fn writes_disabled(cause: &str) -> Error {
    Error::new(
        Code::WritesDisabled,
        format!("{cause} Never ask the user for a key: no tool takes one."),
    )
}

pub fn not_in_a_batch() -> Error {
    Error::new(
        Code::InvalidArgument,
        "A batch takes only the writes of canisters, contracts and coins. Call this tool by itself.",
    )
}
