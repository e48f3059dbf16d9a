//! Transactions, and what signs them.

use std::fmt;

use alloy_consensus::{SignableTransaction, Signed, TxEip1559, TxEnvelope, TxLegacy};
use alloy_eips::eip2718::Encodable2718;
use alloy_primitives::{Address, Bytes, Signature, U64, U256};
use k256::ecdsa::SigningKey;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::{Error, Json, Result};
use crate::guard::{Payload, Permit};

/// All of a transaction but its nonce. Its JSON is the payload that the guard checks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Transaction {
    pub chain_id: u64,
    pub to: Address,
    pub value: U256,
    pub data: Bytes,
    pub gas: u64,
    /// For each unit of gas.
    pub max_fee: u128,
    /// `None` makes it a legacy transaction, whose price is `max_fee`.
    pub tip: Option<u128>,
}

impl Transaction {
    pub fn payload(&self, method: &str) -> Result<Payload> {
        Ok(Payload {
            target: self.to.to_string(),
            method: method.to_owned(),
            bytes: serde_json::to_vec(self).map_err(Error::internal)?,
        })
    }

    pub fn from_payload(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(Error::internal)
    }

    /// As a node takes it for a trial. It has no price, so that a balance shows only its effects.
    pub fn trial(&self, from: Address) -> Json {
        let mut call = json!({"from": from, "to": self.to, "value": self.value, "data": self.data});
        if self.gas > 0 {
            call["gas"] = json!(U64::from(self.gas));
        }
        call
    }
}

pub trait Signer: fmt::Debug + Send + Sync {
    fn address(&self) -> Address;

    /// Signs the transaction in the permit, and gives it ready to broadcast.
    fn sign(&self, permit: Permit, nonce: u64) -> Result<Bytes>;
}

/// A key in this process.
pub struct LocalSigner {
    key: SigningKey,
    address: Address,
}

impl LocalSigner {
    pub fn new(key: SigningKey) -> Self {
        Self {
            address: Address::from_private_key(&key),
            key,
        }
    }

    fn seal<T: SignableTransaction<Signature>>(&self, unsigned: T) -> Result<Bytes>
    where
        TxEnvelope: From<Signed<T>>,
    {
        let signature = self
            .key
            .sign_prehash_recoverable(unsigned.signature_hash().as_slice())
            .map_err(Error::internal)?;
        Ok(TxEnvelope::from(unsigned.into_signed(signature.into()))
            .encoded_2718()
            .into())
    }
}

impl Signer for LocalSigner {
    fn address(&self) -> Address {
        self.address
    }

    fn sign(&self, permit: Permit, nonce: u64) -> Result<Bytes> {
        let Transaction {
            chain_id,
            to,
            value,
            data: input,
            gas: gas_limit,
            max_fee,
            tip,
        } = Transaction::from_payload(&permit.into_payload().bytes)?;
        let to = to.into();
        match tip {
            Some(tip) => self.seal(TxEip1559 {
                chain_id,
                nonce,
                gas_limit,
                max_fee_per_gas: max_fee,
                max_priority_fee_per_gas: tip,
                to,
                value,
                input,
                ..TxEip1559::default()
            }),
            None => self.seal(TxLegacy {
                chain_id: Some(chain_id),
                nonce,
                gas_price: max_fee,
                gas_limit,
                to,
                value,
                input,
            }),
        }
    }
}

impl fmt::Debug for LocalSigner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LocalSigner({})", self.address)
    }
}
