//! The driver of a plan that signs typed data. To send it is to give the signature to someone.

use std::sync::Arc;

use alloy_primitives::Bytes;
use async_trait::async_trait;
use chaingate_core::time::Timestamp;
use chaingate_core::{Error, Reply, Result};
use chaingate_guard::{
    Authorized, Driver, EarlierSteps, Payload, Progress, Recorded, Signed, Step, StepOutcome,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::recovery::{Authorization, SignedMessage};
use crate::abi::typed_digest;
use crate::pin::Pin;
use crate::rpc::chain::{Chain, network};
use crate::signer::{Account, sign_on_the_page};
use crate::tx::recheck::{changed, confirm_pin};

/// What must still hold when a message is signed.
#[derive(Serialize, Deserialize)]
pub struct Conditions {
    pub contract: String,
    pub pin: Pin,
    pub deadline: Option<u64>,
}

/// Whoever a signature is for.
#[async_trait]
pub trait Delivery: Send + Sync + 'static {
    /// The payment whose fate on the chain settles the write, if one does.
    fn authorization(&self) -> Option<Authorization> {
        None
    }

    async fn deliver(&self, signed: &SignedMessage, progress: &Progress) -> StepOutcome<Reply>;
}

pub struct ToTheCaller;

#[async_trait]
impl Delivery for ToTheCaller {
    async fn deliver(&self, signed: &SignedMessage, _: &Progress) -> StepOutcome<Reply> {
        StepOutcome::Succeeded(signed.reply())
    }
}

pub struct SignatureDriver<D> {
    pub chain: Arc<Chain>,
    pub chain_id: u64,
    pub account: Account,
    pub delivery: D,
}

#[async_trait]
impl<D: Delivery> Driver for SignatureDriver<D> {
    /// The chain's time, and the message.
    type Checked = (Timestamp, Vec<u8>);
    type Request = (SignedMessage, Vec<u8>);
    type Output = Reply;

    fn parties(&self) -> (String, String) {
        (self.account.address.to_string(), network(self.chain_id))
    }

    async fn fill(
        &mut self,
        step: &Step,
        _: Option<&Error>,
        _: &Progress,
    ) -> Result<Option<Vec<u8>>> {
        Ok(Some(step.bytes.least().to_vec()))
    }

    async fn recheck(
        &self,
        step: &Step,
        payload: &Payload,
        _: EarlierSteps,
    ) -> Result<Self::Checked> {
        let Conditions {
            contract,
            pin,
            deadline,
        } = step.conditions()?;
        let (_, now) =
            tokio::try_join!(confirm_pin(&self.chain, &contract, &pin), self.chain.time())?;
        match deadline.is_some_and(|it| it <= now.seconds()) {
            true => Err(changed("its deadline has passed")),
            false => Ok((now, payload.bytes.clone())),
        }
    }

    async fn sign(
        &self,
        authorized: Authorized,
        (time, message): Self::Checked,
    ) -> Result<Signed<Self::Request>> {
        let Account { address, signer } = &self.account;
        let mut signed = SignedMessage {
            digest: typed_digest(&message)?,
            signature: None,
            authorization: self.delivery.authorization(),
        };
        if !signer.is_on_the_page() {
            signed.signature = Some(Bytes::from(
                signer.sign_typed(*address, authorized).await?.as_bytes(),
            ));
        }
        Ok(Signed {
            request_id: signed.digest.to_string(),
            time,
            recovery: json!(signed),
            request: (signed, message),
        })
    }

    async fn send(
        &self,
        recorded: Recorded<Self::Request>,
        progress: &Progress,
    ) -> StepOutcome<Reply> {
        let (mut signed, message) = recorded.into_request();
        if signed.signature.is_none() {
            match sign_on_the_page(progress, self.account.address, &message).await {
                Ok(signature) => signed.signature = Some(signature.as_bytes().into()),
                Err(refusal) => return StepOutcome::NeverRan(refusal),
            }
        }
        self.delivery.deliver(&signed, progress).await
    }

    async fn read(&mut self, _: &Step, reply: Reply) -> Result<Reply> {
        Ok(reply)
    }
}
