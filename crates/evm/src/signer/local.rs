//! A key in this process.

use std::fmt;

use alloy_consensus::{SignableTransaction, Signed, TxEnvelope};
use alloy_eips::eip2718::Encodable2718;
use alloy_primitives::{Address, B256, Bytes, Signature, eip191_hash_message};
use async_trait::async_trait;
use chaingate_core::{Error, Result};
use chaingate_guard::{Authorized, SignIn};
use k256::ecdsa::SigningKey;
use zeroize::Zeroizing;

use super::account::{Sealed, Signer};
use crate::abi::typed_digest;
use crate::transaction::Transaction;

/// What is wrong with a key's text, said after its name.
#[derive(Debug, thiserror::Error)]
pub enum NotAKey {
    #[error(
        "looks like a keystore. Give it as keystore and password_file, under [evm] in the config file."
    )]
    Keystore,
    #[error("does not hold a key. It must be 64 hex digits and nothing else.")]
    NotHex,
    #[error("is not a valid secp256k1 key. Make another.")]
    NotAScalar,
}

pub struct LocalKey {
    key: SigningKey,
    pub address: Address,
}

impl LocalKey {
    pub fn generate() -> Result<Self> {
        let seed = Zeroizing::new(chaingate_core::random::<32>()?);
        Self::from_bytes(&*seed).ok_or_else(|| Error::internal("a random key is not valid"))
    }

    pub fn from_hex(text: &str) -> Result<Self, NotAKey> {
        let text = text.trim();
        if text.starts_with('{') {
            return Err(NotAKey::Keystore);
        }
        let mut bytes = Zeroizing::new([0; 32]);
        let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
        hex::decode_to_slice(digits.unwrap_or(text), bytes.as_mut())
            .map_err(|_| NotAKey::NotHex)?;
        Self::from_bytes(&*bytes).ok_or(NotAKey::NotAScalar)
    }

    /// For storing it.
    pub fn to_hex(&self) -> Zeroizing<String> {
        Zeroizing::new(hex::encode(self.key.to_bytes()))
    }

    pub(super) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let key = SigningKey::from_slice(bytes).ok()?;
        Some(Self {
            address: Address::from_private_key(&key),
            key,
        })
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

    async fn sign_typed(&self, _: Address, message: Authorized) -> Result<Signature> {
        self.sign_hash(typed_digest(&message.into_payload().bytes)?)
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
