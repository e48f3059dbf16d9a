//! A chain's blocks, and the time that they give.

use std::time::Duration;

use alloy_primitives::{U64, U128};
use chaingate_core::Result;
use chaingate_core::time::{Timestamp, roughly};
use chaingate_http::Endpoint;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::chain::Chain;

/// Taken as final where a node does not know the tag. It is two of Ethereum's epochs.
const FINAL_DEPTH: u64 = 64;
const MAX_AHEAD: Duration = Duration::from_secs(60 * 60);

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Block {
    pub number: U64,
    timestamp: U64,
    /// `None` on a chain without EIP-1559.
    pub base_fee_per_gas: Option<U128>,
}

impl Block {
    /// A block from the future would end the day's limits, and the wait for a repeat, early. Only a
    /// chain on this machine is moved on by hand.
    pub fn misdated(&self, node: &Endpoint) -> Option<String> {
        let ahead = self.time().since(Timestamp::now());
        let warning = format!(
            "The node's time is {} ahead of this machine's clock.",
            roughly(ahead)
        );
        (ahead > MAX_AHEAD && !node.is_loopback()).then_some(warning)
    }

    pub fn time(&self) -> Timestamp {
        Timestamp::from_seconds(self.timestamp.to())
    }
}

impl Chain {
    pub async fn latest_block(&self) -> Result<Block> {
        self.ask("eth_getBlockByNumber", json!(["latest", false]))
            .await
    }

    /// By its number or a tag. `None` if the node does not have it.
    pub async fn block(&self, which: impl Serialize) -> Result<Option<Block>> {
        self.ask("eth_getBlockByNumber", json!([which, false]))
            .await
    }

    pub async fn last_final_block(&self) -> Result<u64> {
        match self.block("finalized").await {
            Ok(Some(block)) => Ok(block.number.to()),
            Err(error) if error.is_transient => Err(error),
            _ => Ok((self.latest_block().await?.number.to::<u64>()).saturating_sub(FINAL_DEPTH)),
        }
    }

    /// The chain's own clock, by which limits are counted.
    pub async fn time(&self) -> Result<Timestamp> {
        Ok(self.latest_block().await?.time())
    }

    /// For when a node's clock that is ahead would be a risk. Only a chain on this machine is moved on by hand.
    pub fn no_later_than_now(&self, time: Timestamp) -> Timestamp {
        match self.settings.endpoint.is_loopback() {
            true => time,
            false => time.min(Timestamp::now()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_remote_node_s_block_over_an_hour_ahead_is_misdated() {
        let misdated = |node: &str, minutes: u64| {
            let timestamp = U64::from(Timestamp::now().seconds() + minutes * 60);
            let block = Block {
                number: U64::ONE,
                timestamp,
                base_fee_per_gas: None,
            };
            block.misdated(&node.parse().unwrap())
        };
        let words = "The node's time is 5 hours ahead of this machine's clock.";
        assert_eq!(misdated("https://node.example", 330).unwrap(), words);
        assert_eq!(misdated("https://node.example", 59), None);
        assert_eq!(misdated("http://127.0.0.1:8545", 330), None);
    }
}
