//! The ways a message fails, under the codes that a real replica gives them.

use ic_transport_types::{RejectCode, RejectResponse};

/// What a message ends in: the bytes of a reply, or a reject.
pub type Outcome = Result<Vec<u8>, Reject>;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Reject {
    pub cause: Cause,
    pub message: String,
}

/// Each discriminant is the number in the replica's `IC0000` error code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    QueueFull = 201,
    ExpiredInQueue = 202,
    CanisterNotFound = 301,
    SnapshotNotFound = 305,
    InvalidManagementPayload = 402,
    RejectedByCanister = 406,
    Trapped = 502,
    CalledTrap = 503,
    ContractViolation = 504,
    InvalidWasm = 505,
    DidNotReply = 506,
    OutOfMemory = 507,
    Stopped = 508,
    NotStopped = 511,
    NotController = 512,
    NotEmpty = 514,
    InstructionLimit = 522,
    CompositeQueryInCall = 527,
    MethodNotFound = 536,
    NoCode = 537,
    IdTaken = 538,
}

impl Cause {
    pub fn because(self, message: impl Into<String>) -> Reject {
        Reject {
            cause: self,
            message: message.into(),
        }
    }

    pub fn error_code(self) -> String {
        format!("IC{:04}", self as u16)
    }

    /// The hundreds of an error code are its reject code.
    pub fn reject_code(self) -> RejectCode {
        match self as u16 / 100 {
            2 => RejectCode::SysTransient,
            3 => RejectCode::DestinationInvalid,
            4 => RejectCode::CanisterReject,
            _ => RejectCode::CanisterError,
        }
    }
}

impl From<Reject> for RejectResponse {
    fn from(reject: Reject) -> Self {
        Self {
            reject_code: reject.cause.reject_code(),
            reject_message: reject.message,
            error_code: Some(reject.cause.error_code()),
        }
    }
}
