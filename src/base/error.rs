//! The one error that a caller sees: a code, a cause with its cure, and whether anything was sent.

use serde::Serialize;

use super::Json;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    /// The cause, then the next step. Foreign text in it is quoted and escaped.
    pub message: String,
    /// Starts as `No`. Only the guard knows better, and it stamps every outcome of a write.
    pub sent: Sent,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<Box<Json>>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            message: message.into(),
            sent: Sent::No,
            detail: None,
        }
    }

    /// A fault of chaingate's own.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        let message = format!("chaingate failed: {cause}. Please report this as a bug.");
        Self::new(Code::Internal, message)
    }

    #[must_use]
    pub fn with_detail(mut self, detail: Json) -> Self {
        self.detail = Some(Box::new(detail));
        self
    }

    /// Says what the error is about, ahead of its cause.
    #[must_use]
    pub fn about(mut self, subject: impl std::fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    InvalidArgument,
    UnknownTarget,
    UnknownMethod,
    WritesDisabled,
    TargetNotListed,
    InterfaceUncertified,
    NotApproved,
    CodeChanged,
    TermsChanged,
    #[serde(rename = "METHOD_ERROR")]
    MethodFailed,
    Rejected,
    OutcomeUnknown,
    Unreachable,
    Unverified,
    InterfaceUnavailable,
    LimitExceeded,
    #[serde(rename = "INTERNAL_ERROR")]
    Internal,
}

/// Whether a write reached the chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sent {
    No,
    Yes,
    Unknown,
}
