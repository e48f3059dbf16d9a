//! What the chain shows of a step besides its outcome: what moved, and how firmly it is recorded.

use chaingate_core::amount::Unit;
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub moved: Vec<Moved>,
    /// In whole tokens, with their symbol.
    pub fee: Option<String>,
    /// `None` on a chain that never takes a step back.
    pub inclusion: Option<Inclusion>,
    pub unmined: Option<Unmined>,
}

/// A step that a node would not take. It is signed, so it may still surface, but it holds up no other write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unmined {
    /// Its place in the signer's order is still free.
    Refused,
    /// Something has taken its place, and is not final yet.
    Displaced,
}

/// One transfer. A network's or a ledger's fee is none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moved {
    pub asset: String,
    /// In base units.
    pub amount: String,
    pub formatted: String,
    pub from: String,
    pub to: String,
}

impl Moved {
    pub fn new(
        asset: impl ToString,
        unit: &Unit,
        amount: &BigUint,
        from: impl ToString,
        to: impl ToString,
    ) -> Self {
        Self {
            asset: asset.to_string(),
            amount: amount.to_string(),
            formatted: unit.format(amount),
            from: from.to_string(),
            to: to.to_string(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inclusion {
    pub block: u64,
    /// Another block of the same number may hold the same step with another outcome.
    pub block_hash: Option<[u8; 32]>,
    pub finality: Finality,
}

/// From the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finality {
    Included,
    Safe,
    Finalized,
}
