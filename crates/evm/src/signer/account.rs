//! What a signer is asked. It is given only what the guard has authorized.

use std::fmt::{Debug, Display};
use std::sync::Arc;

use alloy_primitives::{Address, B256, Bytes, Signature, U64};
use async_trait::async_trait;
use chaingate_core::{Code, Error, Json, Result};
use chaingate_guard::{Authorized, Progress, SignIn};
use serde_json::json;

use super::relay::Relay;

/// Its text follows "signing as", and differs between any two signers.
#[async_trait]
pub trait Signer: Debug + Display + Send + Sync {
    /// As `whoami` gives it.
    fn kind(&self) -> &'static str;

    /// Its address, if that takes no request.
    fn known_address(&self) -> Option<Address>;

    /// `None` for an account that has not been made yet, unless it `may_create` it now.
    async fn address(&self, _may_create: bool) -> Result<Option<Address>> {
        Ok(self.known_address())
    }

    /// Sends nothing: what it gives is recorded first.
    async fn sign(&self, transaction: Authorized, nonce: u64) -> Result<Sealed>;

    /// By EIP-191.
    async fn sign_in(&self, address: Address, message: SignIn) -> Result<Signature>;

    /// By EIP-712.
    async fn sign_typed(&self, _address: Address, _message: Authorized) -> Result<Signature> {
        Err(Error::unsent(
            Code::WritesDisabled,
            "This signer signs no typed data.",
            "The operator can use a key.",
        ))
    }

    /// For a signer that sends what it signs, and so gives us no signed bytes.
    fn relayer(&self) -> Option<&dyn Relayer> {
        None
    }
}

impl dyn Signer + '_ {
    /// Whether it is the person's own wallet, which chaingate cannot use without them.
    pub fn is_on_the_page(&self) -> bool {
        self.relayer().is_some_and(Relayer::is_on_the_page)
    }

    /// As far as can be told without asking anyone.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

/// A transaction that is ready to leave.
#[derive(Debug)]
pub enum Sealed {
    /// For us to broadcast.
    Signed(Bytes),
    /// Unsigned, for the signer's relayer.
    Relayed(Bytes, Relay),
}

#[async_trait]
pub trait Relayer: Send + Sync {
    /// Refuses a chain that it cannot send on.
    fn check_chain(&self, chain_id: u64) -> Result<()>;

    /// Whether it is reached through the approval page. It is then asked only once.
    fn is_on_the_page(&self) -> bool {
        false
    }

    /// Has it sign and send. The same `relay` again must not send another transaction.
    async fn submit(
        &self,
        chain_id: u64,
        from: Address,
        unsigned: &Bytes,
        relay: &Relay,
        progress: &Progress,
    ) -> Submitted;
}

#[derive(Debug)]
pub enum Submitted {
    /// The relayer's word, which the chain must bear out.
    As(B256),
    /// It was not sent, and may be taken in a moment.
    NotNow(Error),
    Refused(Error),
    /// It may have been sent.
    NoAnswer,
}

/// A signer that may write, with its address.
#[derive(Clone, Debug)]
pub struct Account {
    pub address: Address,
    pub(crate) signer: Arc<dyn Signer>,
}

impl Account {
    /// What the page asks of the person's own wallet, if that signs.
    pub(crate) fn on_the_page(&self, chain_id: u64) -> Option<Json> {
        self.signer
            .is_on_the_page()
            .then(|| json!({"address": self.address, "chainId": U64::from(chain_id)}))
    }

    pub async fn sign_in(&self, message: SignIn) -> Result<Bytes> {
        Ok(self
            .signer
            .sign_in(self.address, message)
            .await?
            .as_bytes()
            .into())
    }
}

/// A signature that someone else has made, if it is `signer`'s of `digest`.
pub fn checked_signature(given: &Json, signer: Address, digest: B256) -> Option<Signature> {
    let signature = Signature::from_raw(&given.as_str()?.parse::<Bytes>().ok()?).ok()?;
    (signature.recover_address_from_prehash(&digest).ok()? == signer).then_some(signature)
}
