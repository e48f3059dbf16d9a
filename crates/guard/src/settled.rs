//! What became of a step, and what that makes of its write.

use chaingate_core::{Error, Reply, Result, Sent};
use serde::{Deserialize, Serialize};

use crate::evidence::{Evidence, Finality, Moved};
use crate::state::State;
use crate::step::Role;

/// By the chain's own evidence.
#[derive(Debug)]
pub enum StepOutcome<T> {
    Succeeded(T),
    /// The target had done these very bytes before, and did nothing now.
    AlreadyDone(T),
    /// It reached the chain, and is proved to have moved nothing.
    Void(Error),
    /// It reached the chain and failed, perhaps after changing something.
    Failed(Error),
    /// It ran, and its answer does not tell what it did.
    Unreadable(Error),
    /// It has not run and never will.
    NeverRan(Error),
    /// The chain can no longer say whether it ran.
    Forgotten(Error),
    /// There is no word yet. A later look may find one.
    Unknown(Error),
}

/// [`StepOutcome`] without its payload, as the journal keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepStatus {
    Succeeded,
    AlreadyDone,
    Void,
    Failed,
    Unreadable,
    NeverRan,
    Forgotten,
    Unknown,
}

impl<T> StepOutcome<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> StepOutcome<U> {
        match self {
            Self::Succeeded(output) => StepOutcome::Succeeded(convert(output)),
            Self::AlreadyDone(output) => StepOutcome::AlreadyDone(convert(output)),
            Self::Void(error) => StepOutcome::Void(error),
            Self::Failed(error) => StepOutcome::Failed(error),
            Self::Unreadable(error) => StepOutcome::Unreadable(error),
            Self::NeverRan(error) => StepOutcome::NeverRan(error),
            Self::Forgotten(error) => StepOutcome::Forgotten(error),
            Self::Unknown(error) => StepOutcome::Unknown(error),
        }
    }

    pub(crate) fn split(self) -> (StepStatus, Result<T>) {
        match self {
            Self::Succeeded(output) => (StepStatus::Succeeded, Ok(output)),
            Self::AlreadyDone(output) => (StepStatus::AlreadyDone, Ok(output)),
            Self::Void(error) => (StepStatus::Void, Err(error)),
            Self::Failed(error) => (StepStatus::Failed, Err(error)),
            Self::Unreadable(error) => (StepStatus::Unreadable, Err(error)),
            Self::NeverRan(error) => (StepStatus::NeverRan, Err(error)),
            Self::Forgotten(error) => (StepStatus::Forgotten, Err(error)),
            Self::Unknown(error) => (StepStatus::Unknown, Err(error)),
        }
    }
}

impl StepOutcome<Reply> {
    /// Adds what else the caller should know, however it ended.
    pub fn note(&mut self, note: &str) {
        match self {
            Self::Succeeded(reply) | Self::AlreadyDone(reply) => {
                reply.warnings.push(note.to_owned())
            }
            Self::Void(error)
            | Self::Failed(error)
            | Self::Unreadable(error)
            | Self::NeverRan(error)
            | Self::Forgotten(error)
            | Self::Unknown(error) => error.note(note),
        }
    }
}

impl StepStatus {
    /// Whether what its evidence shows as moved was moved by this very step.
    pub fn took_effect(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }

    pub fn proves_nothing_moved(self) -> bool {
        match self {
            Self::AlreadyDone | Self::Void | Self::NeverRan => true,
            Self::Succeeded | Self::Failed | Self::Unreadable | Self::Forgotten | Self::Unknown => {
                false
            }
        }
    }

    /// What this step alone makes of a write that did not succeed, and how much that weighs.
    fn consequence(self) -> (u8, State, Sent) {
        match self {
            Self::Unknown | Self::Forgotten => (3, State::Unknown, Sent::Unknown),
            Self::Unreadable => (2, State::Unknown, Sent::Yes),
            Self::Succeeded | Self::AlreadyDone | Self::Void | Self::Failed => {
                (1, State::Failed, Sent::Yes)
            }
            Self::NeverRan => (0, State::NeverRan, Sent::No),
        }
    }
}

/// What a write has signed.
#[derive(Clone, Debug, Default)]
pub struct StepLog {
    pub statuses: Vec<StepStatus>,
    pub evidence: Vec<Evidence>,
    pub roles: Vec<Role>,
}

impl StepLog {
    pub fn moved(&self) -> Vec<Moved> {
        let steps = self.statuses.iter().zip(&self.evidence);
        steps
            .filter(|(status, _)| status.took_effect())
            .flat_map(|(_, evidence)| evidence.moved.clone())
            .collect()
    }

    pub fn finality(&self) -> Option<Finality> {
        let included = self.evidence.iter().filter_map(|it| it.inclusion);
        included.map(|it| it.finality).min()
    }

    /// Whether its main step was never signed, and what led up to that was cleaned up.
    pub fn is_undone(&self) -> bool {
        !self.roles.contains(&Role::Main)
            && (self.roles.last(), self.statuses.last())
                == (Some(&Role::CleanUp), Some(&StepStatus::Succeeded))
    }
}

/// The state of a write that ended with `result` after these steps. Stamps an error's `sent`.
pub fn conclude<T>(statuses: &[StepStatus], result: &mut Result<T>) -> State {
    let Err(error) = result else {
        return State::Succeeded;
    };
    let weightiest = statuses
        .iter()
        .map(|status| status.consequence())
        .max_by_key(|(weight, ..)| *weight);
    let (_, state, sent) = weightiest.unwrap_or((0, State::Refused, Sent::No));
    error.sent = sent;
    state
}
