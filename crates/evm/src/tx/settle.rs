//! Broadcasts a transaction and finds out what became of it. A signed one never expires, so only a
//! receipt settles it, or another transaction mined at its nonce. To be mined is all that "succeeded"
//! means here: `outcome` judges the receipt.

use std::time::Duration;

use alloy_primitives::{Address, B256, Bytes, U64, U256, keccak256};
use chaingate_core::{Code, Error, Json, Result};
use chaingate_guard::StepOutcome;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::signed::SignedTx;
use crate::rpc::chain::Chain;
use crate::rpc::client::RpcError;
use crate::rpc::receipt::Receipt;
use crate::signer::relay::Relay;

/// How long a transaction is followed before its outcome is given as unknown.
const MINING_WAIT: Duration = Duration::from_secs(180);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

impl SignedTx {
    fn is(&self, other: &Included) -> bool {
        let Some(relay) = &self.relay else {
            return self.hash() == Some(other.hash);
        };
        other.from == self.from
            && (other.nonce == Some(U64::from(self.nonce)) || self.may_have_another_nonce())
            && Relay::digest(other.to, other.value, &other.input) == relay.digest
    }
}

#[derive(Clone, Copy, Debug)]
pub struct PendingTx<'a> {
    pub chain: &'a Chain,
    pub signed: &'a SignedTx,
}

#[derive(Deserialize)]
struct FullBlock<T = Included> {
    hash: Option<B256>,
    transactions: Vec<T>,
}

#[derive(Deserialize)]
struct Included {
    hash: B256,
    from: Address,
    nonce: Option<U64>,
    to: Option<Address>,
    #[serde(default)]
    value: U256,
    #[serde(default)]
    input: Bytes,
}

/// What has been mined at a transaction's nonce.
enum Occupant {
    Unknown,
    Itself(B256),
    Another,
}

impl PendingTx<'_> {
    /// Broadcasts, again if there was no answer, and waits for it to be settled.
    pub async fn send(&self, report: impl Fn(String)) -> StepOutcome<Receipt> {
        self.watch(false, report).await
    }

    /// Waits for one that someone else has broadcast.
    pub async fn follow(&self, report: impl Fn(String)) -> StepOutcome<Receipt> {
        self.watch(true, report).await
    }

    async fn watch(&self, mut was_heard: bool, report: impl Fn(String)) -> StepOutcome<Receipt> {
        let (due, hash) = (Instant::now() + MINING_WAIT, self.signed.name());
        let mut pause = FIRST_PAUSE;
        while Instant::now() < due {
            let mut refusal = None;
            if !was_heard {
                let answer = self.broadcast().await;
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
                && let Ok(Json::Null) = self.by_hash(&hash).await
            {
                return self.unknown(&Error::from(refusal).to_string());
            }
            report(format!("Waiting for transaction {hash} to be mined"));
            sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
        self.unknown("It was not mined in three minutes.")
    }

    pub async fn broadcast(&self) -> Result<Json, RpcError> {
        let raw = json!([self.signed.raw]);
        self.chain.rpc.request("eth_sendRawTransaction", raw).await
    }

    /// Whether the chain's block of this number holds it, and is still the block `seen`, where that is
    /// known. `None` if the node has no such block.
    pub async fn is_in(&self, number: u64, seen: Option<B256>) -> Result<Option<bool>> {
        let is_relayed = self.signed.relay.is_some();
        let (method, which) = (
            "eth_getBlockByNumber",
            json!([U64::from(number), is_relayed]),
        );
        let found = if is_relayed {
            let block: Option<FullBlock> = self.chain.ask(method, which).await?;
            block.map(|it| (it.hash, it.transactions.iter().any(|it| self.signed.is(it))))
        } else {
            let block: Option<FullBlock<B256>> = self.chain.ask(method, which).await?;
            let own = keccak256(&self.signed.raw);
            block.map(|it| (it.hash, it.transactions.contains(&own)))
        };
        let receiptless = || Error::new(Code::Unreachable, "The node has no receipt for it.");
        match found {
            // On some chains a receipt names its block otherwise than the block does.
            Some((hash, true)) if seen.is_some() && hash != seen => match self.look_up().await? {
                Some(StepOutcome::Succeeded(mined)) => Ok(Some(mined.block_hash == seen)),
                _ => Err(receiptless()),
            },
            found => Ok(found.map(|(_, holds_it)| holds_it)),
        }
    }

    /// `None` while it may still be mined.
    pub async fn look_up(&self) -> Result<Option<StepOutcome<Receipt>>> {
        if let Some(hash) = self.believed_hash().await? {
            let receipt = self.receipt(hash).await?;
            if receipt.is_some() || self.signed.may_have_another_nonce() {
                return Ok(receipt);
            }
        }
        Ok(match self.occupant().await? {
            Occupant::Unknown => None,
            Occupant::Itself(hash) => self.receipt(hash).await?,
            Occupant::Another if self.signed.may_have_another_nonce() => {
                let message = "Another transaction took this account's first nonce, and its signer may have sent this one with the next. \
                               Do not call again before a person has checked, and recorded it with `chaingate resolve`.";
                Some(StepOutcome::Forgotten(Error::new(
                    Code::OutcomeUnknown,
                    message,
                )))
            }
            Occupant::Another => {
                let message = "Another transaction was mined with its nonce, so this one never ran and never can.";
                Some(StepOutcome::NeverRan(Error::new(Code::Rejected, message)))
            }
        })
    }

    pub async fn mined_hash(&self) -> Result<Option<B256>> {
        match self.occupant().await? {
            Occupant::Itself(hash) => Ok(Some(hash)),
            Occupant::Unknown | Occupant::Another => Ok(None),
        }
    }

    /// A relayer's hash counts once the node shows that it is this very transaction.
    async fn believed_hash(&self) -> Result<Option<B256>> {
        let (Some(hash), Some(_)) = (self.signed.hash(), &self.signed.relay) else {
            return Ok(self.signed.hash());
        };
        let named: Option<Included> = self.by_hash(hash).await?;
        Ok(named.filter(|named| self.signed.is(named)).map(|_| hash))
    }

    async fn by_hash<T: DeserializeOwned>(&self, hash: impl Serialize) -> Result<T> {
        let hash = json!([hash]);
        self.chain.ask("eth_getTransactionByHash", hash).await
    }

    async fn receipt(&self, hash: B256) -> Result<Option<StepOutcome<Receipt>>> {
        let receipt: Option<Receipt> = self
            .chain
            .ask("eth_getTransactionReceipt", json!([hash]))
            .await?;
        Ok(receipt
            .filter(|receipt| receipt.transaction_hash == hash)
            .map(StepOutcome::Succeeded))
    }

    pub async fn nonce_is_used(&self, block: impl Serialize) -> Result<bool> {
        Ok(self.chain.nonce(self.signed.from, block).await? > self.signed.nonce)
    }

    /// A used nonce and no receipt is no proof: a node can be late with its receipts. So this
    /// finds the block that used the nonce, and looks at what is in it.
    async fn occupant(&self) -> Result<Occupant> {
        if !self.nonce_is_used("latest").await? {
            return Ok(Occupant::Unknown);
        }
        // Backwards from the head, since a node keeps the state of recent blocks only.
        let mut used = self.chain.latest_block().await?.number.to::<u64>();
        let mut stride = 1_u64;
        let mut unused = loop {
            let earlier = used.saturating_sub(stride).max(self.signed.block);
            if !self.nonce_is_used(U64::from(earlier)).await? {
                break earlier;
            }
            if earlier == self.signed.block {
                return Ok(Occupant::Another);
            }
            (used, stride) = (earlier, stride.saturating_mul(2));
        };
        while unused.saturating_add(1) < used {
            let middle = unused.midpoint(used);
            match self.nonce_is_used(U64::from(middle)).await? {
                true => used = middle,
                false => unused = middle,
            }
        }
        let (which, SignedTx { from, nonce, .. }) = (json!([U64::from(used), true]), self.signed);
        let block: FullBlock = self.chain.ask("eth_getBlockByNumber", which).await?;
        let has_it = |it: &&Included| it.from == *from && it.nonce == Some(U64::from(*nonce));
        let occupant = block.transactions.iter().find(has_it);
        Ok(match occupant {
            None => Occupant::Unknown,
            Some(other) if self.signed.is(other) => Occupant::Itself(other.hash),
            Some(_) => Occupant::Another,
        })
    }

    pub fn unknown(&self, cause: &str) -> StepOutcome<Receipt> {
        let (state, cure) = match &self.signed.relay {
            Some(relay) => (format!("was handed to {}", relay.by), "settle"),
            None => ("is signed".to_owned(), "rebroadcast or cancel"),
        };
        let message = format!(
            "Transaction {} {state} and may yet be mined. {cause} Do not call again: write_status follows it, and \
             the operator can {cure} it with `chaingate resolve`.",
            self.signed.name()
        );
        StepOutcome::Unknown(
            Error::new(Code::OutcomeUnknown, message)
                .with_detail(json!({"transaction_hash": self.signed.hash()})),
        )
    }
}
