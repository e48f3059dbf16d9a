//! Asking a person: where, with which secret, and what they said.

use std::fmt;
use std::time::Duration;

use chaingate_core::{Code, Error, Result, random};
use subtle::ConstantTimeEq;

/// How long a ticket works.
pub const TICKET_LIFE: Duration = Duration::from_secs(600);

/// The secret that decides one write, once. It means nothing outside this process.
#[derive(Clone, PartialEq, Eq)]
pub struct Ticket(String);

impl Ticket {
    pub(crate) fn new() -> Result<Self> {
        Ok(Self(hex::encode(random::<32>()?)))
    }

    /// In constant time, since anyone on this machine can ask the page about a guess.
    pub fn is(&self, text: &str) -> bool {
        self.0.as_bytes().ct_eq(text.as_bytes()).into()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Ticket(..)")
    }
}

/// Where a person would be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Asking {
    /// The journal's word for it.
    pub place: &'static str,
    /// What to add to the refusal if no answer comes from there.
    pub if_unanswered: &'static str,
}

#[derive(Debug)]
pub enum Verdict {
    Approved,
    /// A person's no, with the next step. The call then never goes unattended, until one says yes.
    Declined(String),
    /// The question reached nobody, with the cause and the next step.
    NotApproved(String),
}

pub(crate) fn cancelled() -> Error {
    let cause = "The call was cancelled before anything was signed.";
    Error::unsent(Code::NotApproved, cause, "")
}
