//! Broadcasts a transaction and finds out what became of it. A signed one never expires, so only a
//! receipt settles it, or another transaction mined at its nonce.

use std::time::Duration;

use alloy_primitives::{Address, B256, Bytes, U64, keccak256};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::chain::Chain;
use super::mined::Mined;
use super::rpc::RpcError;
use super::token::Allowance;
use crate::base::{Code, Error, Json, Result};
use crate::guard::Settled;

/// How long a transaction is followed before its outcome is given as unknown.
const MINING_WAIT: Duration = Duration::from_secs(180);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// A signed transaction. The journal keeps it, for recovery and for `chaingate resolve`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Departure {
    pub from: Address,
    pub nonce: u64,
    /// The latest block before it was signed.
    pub block: u64,
    pub raw: Bytes,
    /// What its plan grants, if that has several steps.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub allowance: Option<Allowance>,
}

#[derive(Debug)]
pub struct Flight<'a> {
    pub chain: &'a Chain,
    pub departure: &'a Departure,
}

#[derive(Deserialize)]
struct FullBlock {
    transactions: Vec<Included>,
}

#[derive(Deserialize)]
struct Included {
    hash: B256,
    from: Address,
    nonce: Option<U64>,
}

impl Flight<'_> {
    pub fn hash(&self) -> B256 {
        keccak256(&self.departure.raw)
    }

    /// Broadcasts, again if there was no answer, and waits for it to be settled.
    pub async fn send(&self, report: impl Fn(String)) -> Settled<Mined> {
        let (due, hash) = (Instant::now() + MINING_WAIT, self.hash());
        let (mut was_heard, mut pause) = (false, FIRST_PAUSE);
        while Instant::now() < due {
            let mut refusal = None;
            if !was_heard {
                let answer = self
                    .chain
                    .rpc
                    .request::<Json>("eth_sendRawTransaction", json!([self.departure.raw]))
                    .await;
                was_heard = match &answer {
                    Ok(_) => true,
                    Err(RpcError::Refused(refusal)) => !refusal.is_rate_limit(),
                    Err(RpcError::Failed(_)) => false,
                };
                refusal = answer.err().filter(|_| was_heard);
            }
            if let Ok(Some(settled)) = self.look_up().await {
                return settled;
            }
            // "Already known" and "nonce too low" may both be this very transaction, so the hash decides.
            if let Some(refusal) = refusal
                && matches!(
                    self.chain
                        .rpc
                        .request("eth_getTransactionByHash", json!([hash]))
                        .await,
                    Ok(Json::Null)
                )
            {
                return self.unknown(&Error::from(refusal).message);
            }
            report(format!("Waiting for transaction {hash} to be mined"));
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
        self.unknown("It was not mined in three minutes.")
    }

    /// `None` while it may still be mined.
    pub async fn look_up(&self) -> Result<Option<Settled<Mined>>> {
        let receipt: Option<Mined> = self
            .chain
            .rpc
            .request("eth_getTransactionReceipt", json!([self.hash()]))
            .await?;
        if let Some(receipt) = receipt.filter(|receipt| receipt.transaction_hash == self.hash()) {
            return Ok(Some(receipt.settle(self.chain)));
        }
        let message =
            "Another transaction was mined with its nonce, so this one never ran and never can.";
        Ok(self
            .was_displaced()
            .await?
            .then(|| Settled::NeverRan(Error::new(Code::Rejected, message))))
    }

    pub async fn nonce_is_used(&self, block: impl Serialize) -> Result<bool> {
        Ok(self.chain.nonce(self.departure.from, block).await? > self.departure.nonce)
    }

    /// A used nonce and no receipt is no proof: a node can be late with its receipts. So this
    /// finds the block that used the nonce, and looks at what is in it.
    async fn was_displaced(&self) -> Result<bool> {
        if !self.nonce_is_used("latest").await? {
            return Ok(false);
        }
        // Backwards from the head, since a node keeps the state of recent blocks only.
        let mut used = self.chain.latest_block().await?.number.to::<u64>();
        let mut stride = 1_u64;
        let mut unused = loop {
            let earlier = used.saturating_sub(stride).max(self.departure.block);
            if !self.nonce_is_used(U64::from(earlier)).await? {
                break earlier;
            }
            if earlier == self.departure.block {
                return Ok(true);
            }
            (used, stride) = (earlier, stride.saturating_mul(2));
        };
        while unused.saturating_add(1) < used {
            let middle = unused.midpoint(used);
            *(if self.nonce_is_used(U64::from(middle)).await? {
                &mut used
            } else {
                &mut unused
            }) = middle;
        }
        let block: FullBlock = self
            .chain
            .rpc
            .request("eth_getBlockByNumber", json!([U64::from(used), true]))
            .await?;
        let Departure { from, nonce, .. } = *self.departure;
        Ok(block.transactions.iter().any(|other| {
            other.from == from && other.nonce == Some(U64::from(nonce)) && other.hash != self.hash()
        }))
    }

    fn unknown(&self, cause: &str) -> Settled<Mined> {
        let message = format!(
            "Transaction {} is signed and may yet be mined. {cause} Do not call again: write_status follows it, and \
             the operator can rebroadcast or cancel it with `chaingate resolve`.",
            self.hash()
        );
        Settled::Unknown(
            Error::new(Code::OutcomeUnknown, message)
                .with_detail(json!({"transaction_hash": self.hash()})),
        )
    }
}
