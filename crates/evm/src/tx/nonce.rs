//! Choosing a transaction's nonce.

use alloy_primitives::Address;
use chaingate_core::{Code, Error, Json, Result};
use chaingate_guard::Role;
use serde_json::json;
use tokio::try_join;

use super::signed::SignedTx;
use crate::rpc::chain::Chain;

/// A node's count can lag behind a transaction that we saw mined. A chain that was reset has lost it.
/// A clean-up goes behind whatever is waiting, or in the place of a step that the node never got.
pub async fn next(
    chain: &Chain,
    wallet: Address,
    role: Role,
    previous: Option<SignedTx>,
) -> Result<u64> {
    let (counted, pending) = try_join!(
        chain.nonce(wallet, "latest"),
        chain.nonce(wallet, "pending")
    )?;
    if pending > counted && role == Role::CleanUp {
        return Ok(pending);
    }
    if pending > counted {
        // Behind one that is later dropped, ours would wait for good.
        let cause = format!("{wallet} has a transaction waiting that chaingate did not send.");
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
