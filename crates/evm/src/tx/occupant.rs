//! Finding what was mined at a transaction's nonce. A used nonce and no receipt is no proof that it was
//! another, since a node can be late with its receipts or have dropped them. So the block is looked at.

use alloy_primitives::{Address, B256, Bytes, U64, U256};
use chaingate_core::Result;
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::json;

use super::signed::SignedTx;
use crate::rpc::chain::Chain;
use crate::rpc::refusal::{Kind, RpcError};
use crate::signer::relay::Relay;

/// Where the node has no old state, this many blocks from the signature on are read, a few at a time.
const MAX_BLOCKS_READ: u64 = 512;
const BLOCKS_AT_ONCE: u64 = 8;

#[derive(Deserialize)]
pub struct FullBlock<T = Included> {
    pub hash: Option<B256>,
    #[serde(default = "Vec::new")]
    pub transactions: Vec<T>,
}

#[derive(Deserialize)]
pub struct Included {
    hash: B256,
    #[serde(default)]
    from: Address,
    nonce: Option<U64>,
    to: Option<Address>,
    #[serde(default)]
    value: U256,
    #[serde(default)]
    input: Bytes,
}

pub enum Occupant {
    /// The nonce is free, or the node does not show what used it.
    Unknown,
    Itself(B256),
    /// In this block, or before it.
    Another(u64),
    /// The nonce was used further back than the node can say.
    Forgotten,
}

impl SignedTx {
    pub fn is(&self, other: &Included) -> bool {
        let Some(relay) = &self.relay else {
            return self.hash() == Some(other.hash);
        };
        let has_its_nonce = |it: U64| match self.may_have_another_nonce() {
            true => it >= U64::from(self.nonce),
            false => it == U64::from(self.nonce),
        };
        other.from == self.from
            && other.nonce.is_some_and(has_its_nonce)
            && Relay::digest(other.to, other.value, &other.input) == relay.digest
    }

    /// Whether `other` is a new one of the same sender's, and does something else.
    pub fn was_altered_to(&self, other: &Included) -> bool {
        other.from == self.from && other.nonce >= Some(U64::from(self.nonce)) && !self.is(other)
    }

    pub async fn occupant(&self, chain: &Chain) -> Result<Occupant> {
        if chain.nonce(self.from, "latest").await? <= self.nonce {
            return Ok(Occupant::Unknown);
        }
        let head = chain.latest_block().await?.number.to::<u64>();
        match self.block_that_used_the_nonce(chain, head).await {
            Ok(block) if block <= self.block => Ok(Occupant::Another(block)),
            Ok(block) => Ok(self
                .occupant_in(chain, block)
                .await?
                .unwrap_or(Occupant::Unknown)),
            Err(RpcError::Refused(it)) if !matches!(it.kind, Kind::Fault(_)) => {
                self.search(chain, head).await
            }
            Err(error) => Err(error.into()),
        }
    }

    /// Backwards from the head, since a node keeps the state of recent blocks only.
    async fn block_that_used_the_nonce(&self, chain: &Chain, head: u64) -> Result<u64, RpcError> {
        let is_used = async |block| {
            let params = json!([self.from, U64::from(block)]);
            let count: U64 = chain.rpc.request("eth_getTransactionCount", params).await?;
            Ok::<_, RpcError>(count.to::<u64>() > self.nonce)
        };
        let (mut used, mut stride) = (head, 1_u64);
        let mut unused = loop {
            let earlier = used.saturating_sub(stride).max(self.block);
            if !is_used(earlier).await? {
                break earlier;
            }
            if earlier == self.block {
                return Ok(earlier);
            }
            (used, stride) = (earlier, stride.saturating_mul(2));
        };
        while unused.saturating_add(1) < used {
            let middle = unused.midpoint(used);
            match is_used(middle).await? {
                true => used = middle,
                false => unused = middle,
            }
        }
        Ok(used.max(self.block.saturating_add(1)))
    }

    /// A node keeps blocks for far longer than their state.
    async fn search(&self, chain: &Chain, head: u64) -> Result<Occupant> {
        let last = head.min(self.block.saturating_add(MAX_BLOCKS_READ));
        let mut next = self.block;
        while next <= last {
            let some = (next..=last.min(next.saturating_add(BLOCKS_AT_ONCE - 1)))
                .map(|block| self.occupant_in(chain, block));
            if let Some(found) = try_join_all(some).await?.into_iter().flatten().next() {
                return Ok(found);
            }
            next = next.saturating_add(BLOCKS_AT_ONCE);
        }
        Ok(if last < head {
            Occupant::Forgotten
        } else {
            Occupant::Unknown
        })
    }

    async fn occupant_in(&self, chain: &Chain, number: u64) -> Result<Option<Occupant>> {
        let which = json!([U64::from(number), true]);
        let block: FullBlock = chain.ask("eth_getBlockByNumber", which).await?;
        let has_it =
            |it: &&Included| it.from == self.from && it.nonce == Some(U64::from(self.nonce));
        Ok(block
            .transactions
            .iter()
            .find(has_it)
            .map(|other| match self.is(other) {
                true => Occupant::Itself(other.hash),
                false => Occupant::Another(number),
            }))
    }
}
