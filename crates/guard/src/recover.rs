//! What a chain is asked about steps whose process is gone, and about those that it may take back.

use async_trait::async_trait;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, Reply};

use crate::evidence::Unmined;
use crate::{Evidence, Finality, Payload, StepOutcome};

/// A step as the journal has it.
#[derive(Clone, Debug)]
pub struct SignedStep {
    pub write: String,
    pub signer: String,
    pub network: String,
    pub payload: Payload,
    pub request_id: String,
    /// What the backend recorded at signing.
    pub recovery: Json,
    /// The block that it was last seen in.
    pub block: Option<u64>,
    pub block_hash: Option<[u8; 32]>,
    pub unmined: Option<Unmined>,
    /// Whether a person has said what became of its write.
    pub has_verdict: bool,
    pub(crate) position: usize,
    /// The position of the write's main step. It is past them all if that was never signed.
    pub(crate) main: usize,
}

#[derive(Debug)]
pub struct Recovered {
    pub settled: StepOutcome<Reply>,
    pub evidence: Evidence,
    /// The latest time on the chain at which it can have run.
    pub time: Timestamp,
}

impl Recovered {
    /// For a step that has no outcome yet.
    pub fn still(unmined: Unmined) -> Self {
        Self {
            settled: StepOutcome::Unknown(Error::new(Code::OutcomeUnknown, "")),
            evidence: Evidence {
                unmined: Some(unmined),
                ..Evidence::default()
            },
            time: Timestamp(0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Review {
    Stands(Finality),
    /// Its block is no longer on the chain. It may be in another, or may yet be.
    Removed,
}

/// Each method gives `None` or `false` for another signer's or network's step, and for what cannot
/// be found out just now.
#[async_trait]
pub trait Recover: Send + Sync {
    /// What became of a step of which the journal has no word.
    async fn settle(&self, step: &SignedStep) -> Option<Recovered>;

    /// Tells of a step that was mined a moment ago, perhaps for another process. What is read next must show it.
    fn note_mined(&self, _: &SignedStep) {}

    /// Whether a step is still in its block.
    async fn review(&self, _: &SignedStep) -> Option<Review> {
        None
    }

    /// Sends the recorded bytes again, if the chain is waiting for them.
    async fn resend(&self, _: &SignedStep) -> bool {
        false
    }

    /// Whether the chain would no longer take it.
    async fn has_expired(&self, _: &SignedStep) -> bool {
        false
    }
}
