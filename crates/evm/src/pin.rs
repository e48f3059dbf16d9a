//! A contract's identity, as the operator saw it and trusts it.

use alloy_primitives::{Address, B256};
use chaingate_core::amount::Unit;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub chain_id: u64,
    pub address: Address,
    pub abi_hash: B256,
    pub code_hash: B256,
    pub implementations: Vec<Implementation>,
    /// For a token. Limits are in its units, so they are not left to a node's word.
    pub unit: Option<Unit>,
}

/// Code that a contract's calls pass through.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Implementation {
    /// How it is reached.
    pub kind: String,
    pub address: Address,
    pub code_hash: B256,
}

/// The code that a call to a contract runs.
#[derive(Clone, Debug)]
pub struct CodeIdentity {
    pub code_hash: B256,
    pub implementations: Vec<Implementation>,
    /// What these do not cover, if that shows.
    pub caveat: Option<&'static str>,
}

impl Pin {
    /// Each thing that it pins, in words.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let behind =
            |it: &Implementation| format!("{} ({}, code {})", it.address, it.kind, it.code_hash);
        let behind = self.implementations.iter().map(behind);
        let behind = behind.reduce(|all, one| format!("{all}\n{one}"));
        let unit = |it: &Unit| format!("{}, {} decimals", it.symbol(), it.decimals());
        let none = || "none".to_owned();
        vec![
            ("chain id", self.chain_id.to_string()),
            ("address", self.address.to_string()),
            ("ABI", self.abi_hash.to_string()),
            ("code", self.code_hash.to_string()),
            ("implementation", behind.unwrap_or_else(none)),
            ("token", self.unit.as_ref().map_or_else(none, unit)),
        ]
    }

    /// The names of the things in which two pins differ.
    pub(crate) fn differences(&self, other: &Self) -> String {
        let pairs = self.facts().into_iter().zip(other.facts());
        let differing = pairs.filter(|(ours, theirs)| ours != theirs);
        Vec::from_iter(differing.map(|((name, _), _)| name)).join(" and ")
    }
}
