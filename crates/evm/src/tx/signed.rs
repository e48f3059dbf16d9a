//! What the journal keeps of a transaction, for recovery and for `chaingate resolve`.

use alloy_primitives::{Address, B256, Bytes, keccak256};
use serde::{Deserialize, Serialize};

use crate::asset::Allowance;
use crate::signer::relay::Relay;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignedTx {
    pub from: Address,
    pub nonce: u64,
    /// The latest block before it was signed.
    pub block: u64,
    /// Unsigned, if it is relayed.
    pub raw: Bytes,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relay: Option<Relay>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub curated: Option<Curated>,
}

/// What recovery must know of a venue's transaction.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Curated {
    /// What its plan grants, so that what is left of that can be reported.
    pub allowance: Option<Allowance>,
}

impl SignedTx {
    pub fn hash(&self) -> Option<B256> {
        self.relay
            .as_ref()
            .map_or_else(|| Some(keccak256(&self.raw)), |relay| relay.hash)
    }

    /// Its hash, or until that is known, the key of the request to its relayer.
    pub fn name(&self) -> String {
        match (self.hash(), &self.relay) {
            (None, Some(relay)) => relay.idempotency_key.clone(),
            (hash, _) => hash.unwrap_or_default().to_string(),
        }
    }

    /// Any relayer may read a nonce of zero as none, and choose its own.
    pub fn may_have_another_nonce(&self) -> bool {
        self.relay
            .as_ref()
            .is_some_and(|it| it.picks_its_nonce || self.nonce == 0)
    }
}
