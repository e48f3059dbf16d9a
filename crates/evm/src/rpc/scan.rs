//! A search of logs from the newest block back, in ranges that shrink when the node objects.

use std::cmp::Reverse;
use std::time::Duration;

use alloy_primitives::{Address, B256, U64};
use chaingate_core::{Error, Result};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::chain::Chain;
use super::client::RpcError;
use crate::abi::Log;

const SEARCH_WAIT: Duration = Duration::from_secs(40);

#[derive(Debug)]
pub struct Scan {
    pub address: Address,
    /// `None` matches any topic.
    pub topics: Vec<Option<B256>>,
    pub oldest: u64,
    pub newest: u64,
    pub limit: usize,
    /// The blocks in the first range.
    pub span: u64,
    /// Whether each range is twice the last, until the node objects.
    pub widens: bool,
    pub most_requests: usize,
}

#[derive(Debug)]
pub struct Scanned {
    /// Newest first. The last range may have given more than the limit.
    pub found: Vec<Log>,
    /// Every log from this block to the newest is within the limit.
    pub covered: u64,
    pub stop: Stop,
}

#[derive(Debug)]
pub enum Stop {
    Complete,
    Limit,
    /// Out of time or of requests.
    Budget,
    Node(Error),
}

impl Scan {
    pub async fn run(&self, chain: &Chain, report: impl Fn(String)) -> Result<Scanned> {
        let due = Instant::now() + SEARCH_WAIT;
        let mut found: Vec<Log> = Vec::new();
        let mut covered = self.newest.saturating_add(1);
        let (mut span, mut widens) = (self.span, self.widens);
        let mut requests = 0;
        let stop = loop {
            if covered <= self.oldest {
                break Stop::Complete;
            } else if found.len() >= self.limit {
                break Stop::Limit;
            } else if requests == self.most_requests {
                break Stop::Budget;
            }
            requests += 1;
            let (low, high) = (covered.saturating_sub(span).max(self.oldest), covered - 1);
            report(format!(
                "Searching blocks {low} to {high}; {} found so far",
                found.len()
            ));
            match timeout_at(due, self.range(chain, low, high)).await {
                Ok(Ok(mut logs)) => {
                    found.append(&mut logs);
                    covered = found
                        .get(self.limit)
                        .map_or(low, |first_left_out| block_of(first_left_out) + 1);
                    span = span.saturating_mul(if widens { 2 } else { 1 });
                }
                // Halved whatever the node suggests: that can be the very range that failed.
                Ok(Err(_)) if high > low => (span, widens) = ((high - low).div_ceil(2), false),
                Ok(Err(RpcError::Failed(error))) if covered > self.newest && error.is_silence() => {
                    return Err(error);
                }
                Ok(Err(error)) => {
                    let mut error = Error::from(error);
                    error.cause = format!(
                        "Not even block {high} alone could be searched. {}",
                        error.cause
                    );
                    break Stop::Node(error);
                }
                Err(_) => break Stop::Budget,
            }
        };
        Ok(Scanned {
            found,
            covered,
            stop,
        })
    }

    /// Newest first, and without any that the node should not have sent.
    async fn range(&self, chain: &Chain, low: u64, high: u64) -> Result<Vec<Log>, RpcError> {
        let filter = json!([{"address": self.address, "topics": self.topics, "fromBlock": U64::from(low), "toBlock": U64::from(high)}]);
        let mut logs: Vec<Log> = chain.rpc.request("eth_getLogs", filter).await?;
        let fits = |log: &Log| {
            self.topics
                .iter()
                .enumerate()
                .all(|(at, wanted)| wanted.is_none() || log.topics.get(at) == wanted.as_ref())
        };
        logs.retain(|log| {
            !log.removed
                && log.address == self.address
                && fits(log)
                && (low..=high).contains(&block_of(log))
        });
        logs.sort_by_key(|log| Reverse((log.block_number, log.log_index)));
        Ok(logs)
    }
}

pub fn block_of(log: &Log) -> u64 {
    log.block_number.map_or(u64::MAX, |number| number.to())
}
