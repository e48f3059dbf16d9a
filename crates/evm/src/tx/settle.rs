//! Broadcasts a transaction and finds out what became of it. A signed one never expires, so only a
//! receipt settles it, or another transaction mined at its nonce. To be mined is all that "succeeded"
//! means here: `outcome` judges the receipt.

use std::time::Duration;

use alloy_primitives::{B256, U64, keccak256};
use chaingate_core::{Code, Error, Json, Result};
use chaingate_guard::{StepOutcome, Unmined};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::occupant::{FullBlock, Included, Occupant};
use super::signed::SignedTx;
use crate::rpc::answer::{malformed, unusable};
use crate::rpc::chain::Chain;
use crate::rpc::receipt::Receipt;
use crate::rpc::refusal::RpcError;

/// How long a transaction is followed before its outcome is given as unknown.
const MINING_WAIT: Duration = Duration::from_secs(180);
const NOT_MINED: &str = "It was not mined in three minutes.";
/// How long one is offered to a node that throttles or is silent. It outlasts the longest `Retry-After`.
const BROADCAST_WAIT: Duration = Duration::from_secs(600);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A node may drop what it has taken, and the next one behind its URL may never have had it.
const RESEND_EVERY: Duration = Duration::from_secs(20);
/// Looking for what else took the nonce costs requests, and is rarely needed.
const SUSPECT_EVERY: Duration = Duration::from_secs(2);
/// How long a refused transaction is offered again.
const REFUSAL_WAIT: Duration = Duration::from_secs(3);
const ALREADY_KNOWN: &str =
    "already known|already imported|known transaction:|already exists|alreadyknown";

type Sent = (StepOutcome<Receipt>, Option<Unmined>);

#[derive(Clone, Copy, Debug)]
pub struct PendingTx<'a> {
    pub chain: &'a Chain,
    pub signed: &'a SignedTx,
}

/// What the node shows under the hash that a transaction is said to have.
enum Claim {
    True(B256),
    Altered(B256),
    Unproved,
}

struct Wait {
    due: Instant,
    pause: Duration,
    suspected: Instant,
}

impl Wait {
    fn new(most: Duration) -> Self {
        Self {
            due: Instant::now() + most,
            pause: FIRST_PAUSE,
            suspected: Instant::now(),
        }
    }

    /// Whether it goes on.
    async fn pause(&mut self) -> bool {
        sleep(self.pause).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        Instant::now() < self.due
    }
}

/// As against no answer, or a request to come back later.
fn is_refusal(error: &RpcError) -> bool {
    match error {
        RpcError::Refused(refusal) => !refusal.is_passing(),
        RpcError::Failed(error) => !error.is_transient,
    }
}

impl PendingTx<'_> {
    /// Broadcasts until a node has it, and waits for it to be settled.
    pub async fn send(&self, report: impl Fn(String), accepted: impl FnOnce()) -> Sent {
        if let Some(ended) = self.offer(&report).await {
            return ended;
        }
        accepted();
        let (mut wait, mut sent) = (Wait::new(MINING_WAIT), Instant::now());
        loop {
            if let Some(settled) = self.poll(&mut wait, false).await {
                return (settled, None);
            }
            if !self.pause(&mut wait, &report).await {
                return (self.unknown(NOT_MINED), None);
            }
            if sent.elapsed() >= RESEND_EVERY {
                drop(self.broadcast().await);
                sent = Instant::now();
            }
        }
    }

    /// `None` once a node has it.
    async fn offer(&self, report: impl Fn(String)) -> Option<Sent> {
        let (mut wait, mut refused_since) = (Wait::new(BROADCAST_WAIT), None);
        loop {
            let error = match self.broadcast().await.err()? {
                RpcError::Refused(it) if it.says(ALREADY_KNOWN) => return None,
                error => error,
            };
            refused_since = is_refusal(&error).then(|| refused_since.unwrap_or_else(Instant::now));
            let refused_for = refused_since.map_or(Duration::ZERO, |at| at.elapsed());
            // "Nonce too low" may be about this very transaction, so the hash and the nonce decide.
            let mut settled = self.poll(&mut wait, refused_since.is_some()).await;
            if let Some(StepOutcome::NeverRan(_)) = settled {
                let Ok(None) = self.standing().await else {
                    return Some(self.unmined(error, Unmined::Displaced));
                };
                // That may have been decided by a receipt of its own.
                settled = self.poll(&mut wait, true).await;
            }
            if let Some(settled) = settled {
                return Some((settled, None));
            }
            if refused_for >= REFUSAL_WAIT {
                let seen = self.by_hash::<Json>(self.signed.name());
                let how = match tokio::join!(seen, self.nonce_is_used("latest")) {
                    (Ok(seen), _) if !seen.is_null() => return None,
                    (_, Ok(false)) => Some(Unmined::Refused),
                    // A node that is late with its receipts gets as long as one that is slow to mine.
                    (_, Ok(true)) => (refused_for >= MINING_WAIT).then_some(Unmined::Displaced),
                    (_, Err(_)) => (refused_for >= MINING_WAIT).then_some(Unmined::Refused),
                };
                if let Some(how) = how {
                    return Some(self.unmined(error, how));
                }
            }
            report(format!(
                "Offering the transaction again. {}",
                Error::from(error.clone())
            ));
            // A throttle that never lifts must not hold up the signer either.
            if !wait.pause().await {
                return Some(self.unmined(error, Unmined::Refused));
            }
        }
    }

    /// Waits for one that someone else has broadcast.
    pub async fn follow(&self, report: impl Fn(String)) -> StepOutcome<Receipt> {
        let mut wait = Wait::new(MINING_WAIT);
        loop {
            if let Some(settled) = self.poll(&mut wait, true).await {
                return settled;
            }
            if !self.pause(&mut wait, &report).await {
                return self.unknown(NOT_MINED);
            }
        }
    }

    async fn poll(&self, wait: &mut Wait, is_in_doubt: bool) -> Option<StepOutcome<Receipt>> {
        match self.signed.hash() {
            Some(hash) if !is_in_doubt && wait.suspected.elapsed() < SUSPECT_EVERY => {
                self.receipt(hash).await.ok()?
            }
            _ => {
                wait.suspected = Instant::now();
                self.look_up().await.ok()?
            }
        }
    }

    /// Whether the wait goes on.
    async fn pause(&self, wait: &mut Wait, report: impl Fn(String)) -> bool {
        let name = self.signed.name();
        report(format!("Waiting for transaction {name} to be mined"));
        wait.pause().await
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
                Some(StepOutcome::Succeeded(mined)) => Ok(Some(mined.block_hash() == seen)),
                _ => Err(receiptless()),
            },
            found => Ok(found.map(|(_, holds_it)| holds_it)),
        }
    }

    /// `None` while it may still be mined.
    pub async fn look_up(&self) -> Result<Option<StepOutcome<Receipt>>> {
        match self.claim().await? {
            Claim::True(hash) => {
                let receipt = self.receipt(hash).await?;
                if receipt.is_some() || self.signed.may_have_another_nonce() {
                    return Ok(receipt);
                }
            }
            Claim::Altered(hash) => {
                let message = format!(
                    "The wallet sent transaction {hash}, whose recipient, value or data is not what was approved. Do not call again before a person has checked it."
                );
                let error = Error::new(Code::TermsChanged, message)
                    .with_detail(json!({"transaction_hash": hash}));
                return Ok(Some(StepOutcome::Forgotten(error)));
            }
            Claim::Unproved => {}
        }
        Ok(match self.signed.occupant(self.chain).await? {
            Occupant::Unknown => None,
            Occupant::Itself(hash) => self.receipt(hash).await?,
            Occupant::Another(_) if self.signed.may_have_another_nonce() => {
                let message = "Another transaction took its nonce, and its signer may have sent this one with the next. \
                               Do not call again before a person has checked, and recorded it with `chaingate resolve`.";
                Some(StepOutcome::Forgotten(Error::new(
                    Code::OutcomeUnknown,
                    message,
                )))
            }
            Occupant::Forgotten => {
                let message = "Its nonce was used long ago, and the node has no receipt for it and cannot say what else used it. \
                               Do not call again before a person has checked, and recorded it with `chaingate resolve`.";
                Some(StepOutcome::Forgotten(Error::new(
                    Code::OutcomeUnknown,
                    message,
                )))
            }
            Occupant::Another(_) => {
                let message = "Another transaction was mined with its nonce, so this one never ran and never can.";
                Some(StepOutcome::NeverRan(Error::new(Code::Rejected, message)))
            }
        })
    }

    /// How a transaction that a node refused stands, or `None` once `look_up` may settle it.
    pub async fn standing(&self) -> Result<Option<Unmined>> {
        let (chain, hash) = (self.chain, keccak256(&self.signed.raw));
        let (receipt, is_used) =
            tokio::try_join!(self.receipt(hash), self.nonce_is_used("latest"))?;
        if receipt.is_some() || !is_used {
            return Ok(receipt.is_none().then_some(Unmined::Refused));
        }
        let last_final = chain.last_final_block().await?;
        let is_decided = last_final >= self.signed.block
            && match self.signed.occupant(chain).await? {
                Occupant::Another(block) => block <= last_final,
                Occupant::Forgotten => true,
                Occupant::Unknown | Occupant::Itself(_) => false,
            };
        Ok((!is_decided).then_some(Unmined::Displaced))
    }

    pub async fn mined_hash(&self) -> Result<Option<B256>> {
        match self.signed.occupant(self.chain).await? {
            Occupant::Itself(hash) => Ok(Some(hash)),
            _ => Ok(None),
        }
    }

    /// A relayer's hash counts once the node shows that it is this very transaction.
    async fn claim(&self) -> Result<Claim> {
        let (Some(hash), Some(relay)) = (self.signed.hash(), &self.signed.relay) else {
            return Ok(self.signed.hash().map_or(Claim::Unproved, Claim::True));
        };
        Ok(match self.by_hash::<Option<Included>>(hash).await? {
            Some(named) if self.signed.is(&named) => Claim::True(hash),
            Some(named) if relay.picks_its_nonce && self.signed.was_altered_to(&named) => {
                Claim::Altered(hash)
            }
            _ => Claim::Unproved,
        })
    }

    async fn by_hash<T: DeserializeOwned>(&self, hash: impl Serialize) -> Result<T> {
        let hash = json!([hash]);
        self.chain.ask("eth_getTransactionByHash", hash).await
    }

    async fn receipt(&self, hash: B256) -> Result<Option<StepOutcome<Receipt>>> {
        let method = "eth_getTransactionReceipt";
        let receipt: Json = self.chain.ask(method, json!([hash])).await?;
        // Some nodes give one for a transaction that is still waiting.
        if receipt["blockNumber"].is_null() {
            return Ok(None);
        }
        let unread = |_| unusable(self.chain.rpc.nodes.endpoint(), &malformed(method));
        let receipt = Receipt::deserialize(receipt).map_err(unread)?;
        Ok((receipt.transaction_hash == hash).then_some(StepOutcome::Succeeded(receipt)))
    }

    pub async fn nonce_is_used(&self, block: impl Serialize) -> Result<bool> {
        Ok(self.chain.nonce(self.signed.from, block).await? > self.signed.nonce)
    }

    fn unmined(&self, cause: RpcError, how: Unmined) -> Sent {
        let (nonce, cure) = match how {
            Unmined::Refused => (
                "the next takes its nonce",
                ", and the operator can rebroadcast or cancel it with `chaingate resolve`",
            ),
            Unmined::Displaced => ("another transaction has taken its nonce", ""),
        };
        let message = format!(
            "No node has accepted transaction {}. {} Other writes can go on, and {nonce}. It is signed and could still \
             be mined, so its spend counts until another transaction is final there. write_status follows it{cure}.",
            self.signed.name(),
            Error::from(cause)
        );
        let detail = json!({"transaction_hash": self.signed.hash(), "reason": "refused"});
        let error = Error::new(Code::OutcomeUnknown, message).with_detail(detail);
        (StepOutcome::Unknown(error), Some(how))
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
