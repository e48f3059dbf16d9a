//! What the readers of the NNS and of an SNS share.

use candid::utils::ArgumentEncoder;
use candid::{CandidType, Deserialize, Principal};
use chaingate_core::Result;
use serde::de::DeserializeOwned;

use super::neuron::Id;
use crate::certified::ask;
use crate::deployment::Deployment;

/// As many as an SNS lists for one principal.
pub const MAX_NEURONS: u32 = 100;

#[derive(Clone, Copy)]
pub struct Asker<'a> {
    /// Any canister on the same network.
    pub via: &'a Deployment,
    pub id: Principal,
}

/// In e8s and seconds.
pub struct StakeRules {
    pub least_stake: u64,
    /// What a neuron has when it is claimed.
    pub first_delay: u64,
    pub longest_delay: u64,
}

/// The fields of both, since each ignores the other's.
#[derive(CandidType, Deserialize)]
pub struct ListProposals {
    pub limit: u32,
    pub before_proposal: Option<Id<u64>>,
    pub include_reward_status: Vec<i32>,
    pub include_status: Vec<i32>,
    pub exclude_topic: Vec<i32>,
    pub exclude_type: Vec<u64>,
    pub omit_large_fields: Option<bool>,
}

impl Asker<'_> {
    pub fn signer(self) -> Principal {
        self.via.querier().principal()
    }

    pub async fn query<T: CandidType + DeserializeOwned>(
        self,
        method: &str,
        arguments: impl ArgumentEncoder,
    ) -> Result<T> {
        ask(
            &self.via.replica,
            Some(&self.via.querier()),
            (self.id, method),
            arguments,
        )
        .await
    }

    pub async fn certify<T: CandidType + DeserializeOwned>(
        self,
        method: &str,
        arguments: impl ArgumentEncoder,
    ) -> Result<T> {
        ask(&self.via.replica, None, (self.id, method), arguments).await
    }
}
