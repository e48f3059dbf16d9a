//! Sending through a signer that broadcasts before we learn the hash.
//!
//! So the nonce is ours and is on disk first, and a lost reply is settled by what is mined at it.
//! Asking again can itself send, so only the live write does, and only while that nonce is free.

use std::time::Duration;

use chaingate_guard::{Progress, StepOutcome};
use serde_json::json;
use tokio::time::sleep;

use super::settle::PendingTx;
use super::signed::SignedTx;
use crate::rpc::receipt::Receipt;
use crate::signer::relay::Relay;
use crate::signer::{Relayer, Submitted};

/// After each attempt that gives no hash.
const PAUSES: [Duration; 4] = [
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(2),
    Duration::from_secs(4),
];

pub async fn send(
    relayer: &dyn Relayer,
    chain_id: u64,
    pending: PendingTx<'_>,
    relay: &Relay,
    progress: &Progress,
) -> StepOutcome<Receipt> {
    let (PendingTx { chain, signed }, report) = (pending, |activity| progress.report(activity));
    let (mut may_have_gone, mut last_refusal) = (false, None);
    for pause in PAUSES {
        match relayer
            .submit(chain_id, signed.from, &signed.raw, relay, progress)
            .await
        {
            Submitted::As(hash) => {
                let relay = Some(Relay {
                    hash: Some(hash),
                    ..relay.clone()
                });
                let signed = &SignedTx {
                    relay,
                    ..signed.clone()
                };
                progress.identify(hash.to_string(), json!(signed)).await;
                return PendingTx { chain, signed }.follow(report).await;
            }
            Submitted::Refused(refusal) => {
                last_refusal = Some(refusal);
                break;
            }
            Submitted::NotNow(refusal) => last_refusal = Some(refusal),
            Submitted::NoAnswer => may_have_gone = true,
        }
        report(format!("Waiting for {}", relay.by));
        sleep(pause).await;
        // With no nonce of ours in it, a second request could be a second transaction.
        if (may_have_gone && signed.may_have_another_nonce())
            || !matches!(pending.nonce_is_used("pending").await, Ok(false))
        {
            break;
        }
    }
    if let Some(refusal) = last_refusal.filter(|_| !may_have_gone) {
        return StepOutcome::NeverRan(refusal);
    }
    let settled = match pending.nonce_is_used("pending").await {
        Ok(false) => pending.unknown(&format!(
            "{} never said whether it sent it, and the node has not seen it.",
            relay.by
        )),
        _ => pending.follow(report).await,
    };
    if let Ok(Some(hash)) = pending.mined_hash().await {
        progress.identify(hash.to_string(), json!(signed)).await;
    }
    settled
}
