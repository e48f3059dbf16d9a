//! A transaction before it has a nonce or a signature.

use alloy_consensus::{TxEip1559, TxLegacy};
use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::SolValue;
use chaingate_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// A payload ends in these: the chain's id, `to`, `value`, `gas`, `max_fee`, whether there is a tip, and the tip.
type Fields = (u64, Address, U256, u64, u128, bool, u128);
const FIELD_BYTES: usize = 7 * 32;

/// All of a transaction but its nonce.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Transaction {
    pub chain_id: u64,
    pub to: Address,
    pub value: U256,
    pub data: Bytes,
    pub gas: u64,
    /// For each unit of gas.
    #[serde(with = "alloy_serde::quantity")]
    pub max_fee: u128,
    /// `None` makes it a legacy transaction, whose price is `max_fee`.
    #[serde(with = "alloy_serde::quantity::opt")]
    pub tip: Option<u128>,
}

impl Transaction {
    /// The calldata and then a word for each other field, so that the guard can hold each to its bounds.
    pub fn to_bytes(&self) -> Vec<u8> {
        let fields: Fields = (
            self.chain_id,
            self.to,
            self.value,
            self.gas,
            self.max_fee,
            self.tip.is_some(),
            self.tip.unwrap_or(0),
        );
        [&self.data[..], &fields.abi_encode()].concat()
    }

    /// A journal may also hold one as JSON, which these words never are.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).or_else(|_| {
            let (data, fields) = bytes.split_at(bytes.len().saturating_sub(FIELD_BYTES));
            let (chain_id, to, value, gas, max_fee, has_tip, tip) =
                Fields::abi_decode(fields).map_err(Error::internal)?;
            Ok(Self {
                chain_id,
                to,
                value,
                data: Bytes::copy_from_slice(data),
                gas,
                max_fee,
                tip: has_tip.then_some(tip),
            })
        })
    }

    pub fn eip1559(&self, nonce: u64) -> TxEip1559 {
        TxEip1559 {
            chain_id: self.chain_id,
            nonce,
            gas_limit: self.gas,
            max_fee_per_gas: self.max_fee,
            max_priority_fee_per_gas: self.tip.unwrap_or(self.max_fee),
            to: self.to.into(),
            value: self.value,
            input: self.data.clone(),
            ..TxEip1559::default()
        }
    }

    pub fn legacy(&self, nonce: u64) -> TxLegacy {
        TxLegacy {
            chain_id: Some(self.chain_id),
            nonce,
            gas_price: self.max_fee,
            gas_limit: self.gas,
            to: self.to.into(),
            value: self.value,
            input: self.data.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_payload_reads_back_and_so_does_a_stored_one_in_json() {
        let stored = r#"{"chain_id":1,"to":"0x1111111111111111111111111111111111111111","value":"0x5","data":"0x7b7d","gas":21000,"max_fee":9,"tip":0}"#;
        let transaction = Transaction::from_bytes(stored.as_bytes()).unwrap();
        assert_eq!(
            (transaction.gas, &transaction.data[..]),
            (21_000, &b"{}"[..])
        );
        for tip in [None, Some(0), Some(u128::MAX)] {
            let transaction = Transaction {
                tip,
                ..transaction.clone()
            };
            assert_eq!(
                Transaction::from_bytes(&transaction.to_bytes()).unwrap(),
                transaction
            );
        }
        assert!(Transaction::from_bytes(&[0; 100]).is_err());
    }
}
