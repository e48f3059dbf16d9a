//! Where a write stands.

use chaingate_core::Sent;
use serde::{Deserialize, Serialize};

use crate::Finality;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    AwaitingApproval,
    Declined,
    Expired,
    /// Approved, then stopped before any signature.
    Refused,
    Sending,
    Succeeded,
    Failed,
    NeverRan,
    Unknown,
}

impl State {
    /// What may be said of a write in this state to someone who did not see its end.
    pub fn sent(self) -> Sent {
        match self {
            Self::Declined | Self::Expired | Self::Refused | Self::NeverRan => Sent::No,
            Self::Succeeded | Self::Failed => Sent::Yes,
            Self::AwaitingApproval | Self::Sending | Self::Unknown => Sent::Unknown,
        }
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// What every answer about a write carries.
#[derive(Clone, Debug, Serialize)]
pub struct WriteSummary {
    pub id: String,
    pub state: State,
    /// The chain's own name for the last step that was signed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finality: Option<Finality>,
}
