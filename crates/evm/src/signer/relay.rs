//! What the journal keeps of a transaction that its signer sends itself.

use alloy_primitives::{Address, B256, U256, keccak256};
use chaingate_core::{Result, random};
use serde::{Deserialize, Serialize};

use crate::transaction::Transaction;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Relay {
    /// The signer's name, for a person.
    #[serde(default = "first_relayer")]
    pub by: String,
    pub idempotency_key: String,
    /// Of what it does, by which it is known once it is mined.
    pub digest: B256,
    /// The signer's word, which the chain must bear out.
    pub hash: Option<B256>,
    /// Many wallets ignore the nonce that they are given.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub picks_its_nonce: bool,
}

impl Relay {
    pub fn new(by: &str, transaction: &Transaction) -> Result<Self> {
        Ok(Self {
            by: by.to_owned(),
            idempotency_key: uuid::Builder::from_random_bytes(random()?)
                .into_uuid()
                .to_string(),
            digest: Self::digest(Some(transaction.to), transaction.value, &transaction.data),
            hash: None,
            picks_its_nonce: false,
        })
    }

    pub fn digest(to: Option<Address>, value: U256, data: &[u8]) -> B256 {
        keccak256(
            [
                to.unwrap_or_default().as_slice(),
                &value.to_be_bytes::<32>(),
                data,
            ]
            .concat(),
        )
    }
}

/// A stored relay that names none is this one's.
fn first_relayer() -> String {
    "Coinbase CDP".to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relay_of_journal_format_1_is_coinbase_s() {
        let stored = serde_json::json!({"idempotency_key": "key", "network": "base", "digest": B256::ZERO, "hash": null});
        assert_eq!(Relay::deserialize(stored).unwrap().by, "Coinbase CDP");
    }
}
