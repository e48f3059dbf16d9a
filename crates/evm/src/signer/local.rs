//! A key in this process.

use std::fmt;

use alloy_consensus::{SignableTransaction, Signed, TxEnvelope};
use alloy_eips::eip2718::Encodable2718;
use alloy_primitives::{Address, B256, Bytes, Signature, eip191_hash_message};
use async_trait::async_trait;
use chaingate_core::{Error, Result};
use chaingate_guard::{Authorized, SignIn};
use k256::ecdsa::SigningKey;

use super::account::{Sealed, Signer};
use crate::transaction::Transaction;

pub struct LocalKey {
    key: SigningKey,
    address: Address,
}

impl LocalKey {
    pub fn new(key: SigningKey) -> Self {
        Self {
            address: Address::from_private_key(&key),
            key,
        }
    }

    fn sign_hash(&self, hash: B256) -> Result<Signature> {
        self.key
            .sign_prehash_recoverable(hash.as_slice())
            .map(Into::into)
            .map_err(Error::internal)
    }

    fn seal<T: SignableTransaction<Signature>>(&self, unsigned: T) -> Result<Bytes>
    where
        TxEnvelope: From<Signed<T>>,
    {
        let signature = self.sign_hash(unsigned.signature_hash())?;
        Ok(TxEnvelope::from(unsigned.into_signed(signature))
            .encoded_2718()
            .into())
    }
}

#[async_trait]
impl Signer for LocalKey {
    fn kind(&self) -> &'static str {
        "local"
    }

    fn known_address(&self) -> Option<Address> {
        Some(self.address)
    }

    async fn sign(&self, transaction: Authorized, nonce: u64) -> Result<Sealed> {
        let transaction = Transaction::from_bytes(&transaction.into_payload().bytes)?;
        Ok(Sealed::Signed(match transaction.tip {
            Some(_) => self.seal(transaction.eip1559(nonce))?,
            None => self.seal(transaction.legacy(nonce))?,
        }))
    }

    async fn sign_in(&self, _: Address, message: SignIn) -> Result<Signature> {
        self.sign_hash(eip191_hash_message(message.text()))
    }
}

impl fmt::Display for LocalKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.address)
    }
}

impl fmt::Debug for LocalKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "LocalKey({self})")
    }
}
