//! The one error that a caller sees: a code, a cause with its cure, and whether anything was sent.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::Json;

pub type Result<T, E = Error> = std::result::Result<T, E>;

const OVERSIZED: &str = "oversized_reply";

#[derive(Clone, Debug, Deserialize)]
pub struct Error {
    pub code: Code,
    /// How its text opens. Untrusted text in it is quoted and escaped.
    #[serde(rename = "message")]
    pub cause: String,
    /// What follows the words on what was sent, for a refusal that has them.
    #[serde(skip)]
    pub cure: Option<Box<str>>,
    /// Starts as `No`. Only the guard knows better, and it stamps every outcome of a write.
    pub sent: Sent,
    pub detail: Option<Box<Json>>,
    /// Whether the same attempt may well succeed in a while.
    #[serde(skip)]
    pub is_transient: bool,
}

impl Error {
    /// `message` is the cause, then the next step.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            cause: message.into(),
            cure: None,
            sent: Sent::No,
            detail: None,
            is_transient: false,
        }
    }

    /// A refusal that says what was sent, which only the guard knows in the end. It does so in a
    /// sentence of its own if `cause` has a full stop, and in a clause if not.
    pub fn unsent(code: Code, cause: impl Into<String>, cure: &str) -> Self {
        Self {
            cure: Some(format!(". {cure}").trim_end().into()),
            ..Self::new(code, cause)
        }
    }

    /// As [`Self::unsent`], with this error as the reason for `cause`.
    #[must_use]
    pub fn unsent_as(self, cause: &str) -> Self {
        Self {
            cure: Some(format!(": {self}").into()),
            cause: cause.to_owned(),
            ..self
        }
    }

    /// Adds a sentence at the end.
    pub fn note(&mut self, sentence: impl Display) {
        match &mut self.cure {
            Some(cure) => *cure = format!("{cure} {sentence}").into(),
            None => self.cause = format!("{} {sentence}", self.cause),
        }
    }

    /// A fault of chaingate's own.
    pub fn internal(cause: impl Display) -> Self {
        let message = format!("chaingate failed: {cause}. Please report this as a bug.");
        Self::new(Code::InternalError, message)
    }

    /// A server's reply that was too large to read, as against a target that is past a limit.
    pub fn oversized(message: impl Into<String>) -> Self {
        Self::new(Code::LimitExceeded, message).with_detail(json!({"reason": OVERSIZED}))
    }

    /// Whether there was no answer that could be believed, which says nothing of the target.
    pub fn is_silence(&self) -> bool {
        matches!(self.code, Code::Unreachable | Code::Unverified)
            || (self.code == Code::LimitExceeded
                && self
                    .detail
                    .as_ref()
                    .is_some_and(|detail| detail["reason"] == OVERSIZED))
    }

    #[must_use]
    pub fn with_detail(mut self, detail: Json) -> Self {
        self.detail = Some(Box::new(detail));
        self
    }

    #[must_use]
    pub fn transient(mut self, is_transient: bool) -> Self {
        self.is_transient = is_transient;
        self
    }

    /// Says what the error is about, ahead of its cause.
    #[must_use]
    pub fn about(mut self, subject: impl Display) -> Self {
        self.cause = format!("{subject}: {}", self.cause);
        self
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(cure) = &self.cure else {
            return f.write_str(&self.cause);
        };
        let sent = match (self.cause.ends_with('.'), self.sent) {
            (true, Sent::No) => " Nothing was sent",
            (false, Sent::No) => ", so nothing was sent",
            // An earlier step of its plan has gone out.
            (true, _) => " This step was not sent",
            (false, _) => ", so this step was not sent",
        };
        write!(f, "{}{sent}{cure}", self.cause)
    }
}

impl std::error::Error for Error {}

impl Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut json = json!({"code": self.code, "message": self.to_string(), "sent": self.sent});
        if let Some(detail) = &self.detail {
            json["detail"] = json!(detail);
        }
        json.serialize(to)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidArgument,
    UnknownTarget,
    UnknownMethod,
    WritesDisabled,
    TargetNotListed,
    InterfaceUncertified,
    NotPinned,
    PinMismatch,
    TxCapExceeded,
    DailyCapExceeded,
    MonthlyCapExceeded,
    RecipientNotAllowed,
    SpendUnknown,
    UnlimitedApproval,
    GasCapExceeded,
    FeeCapExceeded,
    SimulationFailed,
    SignerBusy,
    JournalUnavailable,
    NotApproved,
    ApprovalPending,
    CodeChanged,
    TermsChanged,
    MethodError,
    Rejected,
    TxReverted,
    NoEffect,
    OutcomeUnknown,
    Unreachable,
    Unverified,
    InterfaceUnavailable,
    LimitExceeded,
    InternalError,
    #[serde(untagged)]
    Own(OwnCode),
}

impl Code {
    /// A code of one venue's, spelled as the tool that it replaces spells it.
    pub const fn own(name: &str) -> Self {
        let mut padded = [0; OwnCode::MAX_BYTES];
        padded
            .split_at_mut(name.len())
            .0
            .copy_from_slice(name.as_bytes());
        Self::Own(OwnCode(padded))
    }
}

/// Held inline, so that a code stays `Copy` and can still be read back from the journal.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct OwnCode([u8; Self::MAX_BYTES]);

impl OwnCode {
    const MAX_BYTES: usize = 31;
}

impl From<OwnCode> for String {
    fn from(code: OwnCode) -> Self {
        code.0
            .iter()
            .take_while(|byte| **byte != 0)
            .map(|byte| char::from(*byte))
            .collect()
    }
}

impl TryFrom<String> for OwnCode {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, &'static str> {
        let mut padded = [0; Self::MAX_BYTES];
        padded
            .get_mut(..name.len())
            .ok_or("too long for a code")?
            .copy_from_slice(name.as_bytes());
        Ok(Self(padded))
    }
}

impl fmt::Debug for OwnCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from(*self))
    }
}

/// Whether a write reached the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sent {
    No,
    Yes,
    Unknown,
}
