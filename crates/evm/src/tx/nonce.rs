//! Choosing a transaction's nonce.

use alloy_primitives::Address;
use chaingate_core::{Code, Error, Json, Result};
use chaingate_guard::{EarlierSteps, Role};
use serde::Deserialize;
use serde_json::json;

use super::signed::SignedTx;
use crate::rpc::chain::Chain;

pub async fn next(
    chain: &Chain,
    wallet: Address,
    role: Role,
    earlier: EarlierSteps,
) -> Result<u64> {
    let previous = earlier.last.and_then(|it| SignedTx::deserialize(it).ok());
    let nonce = free(chain, wallet, role, previous).await?;
    // A refused transaction may still surface, and only its own nonce keeps both from running.
    let takes_its_place = |it: &Json| role == Role::Main && it["nonce"] == nonce;
    if role == Role::CleanUp || earlier.refused.iter().all(takes_its_place) {
        return Ok(nonce);
    }
    let cause = "A node refused this same call before, and that transaction has been mined or could be, beside this one.";
    let cure = "write_status shows what became of it, and the operator can cancel it with `chaingate resolve`.";
    Err(Error::unsent(Code::SignerBusy, cause, cure))
}

/// A node's count can lag behind a transaction that we saw mined. A chain that was reset has lost it.
/// A clean-up goes behind whatever is waiting, or in the place of a step that the node never got.
async fn free(
    chain: &Chain,
    wallet: Address,
    role: Role,
    previous: Option<SignedTx>,
) -> Result<u64> {
    let pending = chain.nonce(wallet, "pending").await?;
    // Nothing can be waiting between our last, which was mined, and the next.
    if previous.as_ref().is_some_and(|it| it.nonce + 1 == pending) {
        return Ok(pending);
    }
    let counted = chain.nonce(wallet, "latest").await?;
    if pending > counted && role == Role::CleanUp {
        return Ok(pending);
    }
    if pending > counted {
        // Behind one that is later dropped, ours would wait for good.
        let cause = format!(
            "{wallet} has a transaction waiting that chaingate did not send, or that a node had refused."
        );
        return Err(Error::unsent(
            Code::SignerBusy,
            cause,
            "Call again once it is mined.",
        ));
    }
    let Some(previous) = previous.filter(|previous| previous.nonce >= counted) else {
        return Ok(counted);
    };
    let Some(hash) = previous.hash() else {
        return Ok(previous.nonce + 1);
    };
    let receipt: Json = chain
        .ask("eth_getTransactionReceipt", json!([hash]))
        .await?;
    Ok(if receipt.is_null() {
        counted
    } else {
        previous.nonce + 1
    })
}
