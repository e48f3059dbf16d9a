//! A search of logs from the newest block back, in ranges that shrink when the node objects, and grow again.

use std::cmp::Reverse;
use std::time::Duration;

use alloy_primitives::{Address, B256, U64};
use chaingate_core::{Error, Result};
use chaingate_http::Fault;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::chain::Chain;
use super::client::{LAG_WAIT, lag_pauses};
use super::refusal::{Kind, RpcError};
use crate::abi::Log;

const SEARCH_WAIT: Duration = Duration::from_secs(40);
/// An error that does not name the range may be over by then.
const ERROR_PAUSE: Duration = Duration::from_millis(400);

/// Hardly any node allows fewer blocks, so a refusal of this many is more likely a fault that will pass.
const NARROWEST_LIMIT: u64 = 5;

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
    /// Whether a range may grow past the first.
    pub widens: bool,
    pub max_requests: usize,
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
        let mut span = Span::new(self.span, self.widens);
        let mut has_just_failed = false;
        let mut requests = 0;
        let stop = loop {
            if covered <= self.oldest {
                break Stop::Complete;
            } else if found.len() >= self.limit {
                break Stop::Limit;
            } else if requests == self.max_requests {
                break Stop::Budget;
            }
            requests += 1;
            let (low, high) = (
                covered.saturating_sub(span.blocks).max(self.oldest),
                covered - 1,
            );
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
                    span.passed();
                    has_just_failed = false;
                }
                // The transport has tried again already, and a shorter range would fare no better.
                Ok(Err(error)) if error.is(Kind::Fault(Fault::Throttled)) => {
                    match covered > self.newest {
                        true => return Err(error.into()),
                        false => break Stop::Node(error.into()),
                    }
                }
                Ok(Err(error)) if error.is(Kind::Other) && !has_just_failed => {
                    has_just_failed = true;
                    sleep(ERROR_PAUSE).await;
                }
                // Cut whatever the node suggests: that can be the very range that failed.
                Ok(Err(error)) if high > low => {
                    // A gateway that gives up on a long search looks like an outage, and is slow to.
                    let divisor = if Error::from(error).is_transient {
                        16
                    } else {
                        2
                    };
                    let narrower = (high - low + 1) / divisor;
                    if narrower < NARROWEST_LIMIT && span.blocks >= NARROWEST_LIMIT {
                        sleep(ERROR_PAUSE).await;
                    }
                    span.shrink_to(narrower);
                }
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
        let fits = |log: &Log| {
            self.topics
                .iter()
                .enumerate()
                .all(|(at, wanted)| wanted.is_none() || log.topics.get(at) == wanted.as_ref())
        };
        let is_wanted = |log: &Log| {
            let is_ours = log.address == self.address && (low..=high).contains(&block_of(log));
            is_ours && fits(log) && !log.removed
        };
        // A node that is behind answers for the blocks that it has, and does not say so.
        let mut own = chain.rpc.last_write.logs();
        own.retain(is_wanted);
        let (due, mut pause) = (Instant::now() + LAG_WAIT, lag_pauses());
        let mut logs = loop {
            let answer: Result<Vec<Log>, _> =
                chain.rpc.request("eth_getLogs", filter.clone()).await;
            let is_behind = match &answer {
                Ok(logs) => (own.iter()).any(|own| {
                    logs.iter()
                        .all(|it| it.transaction_hash != own.transaction_hash)
                }),
                Err(error) => error.is(Kind::MissingBlock) && high == self.newest,
            };
            if !is_behind || Instant::now() >= due {
                break answer?;
            }
            sleep(pause()).await;
        };
        logs.retain(is_wanted);
        logs.sort_by_key(|log| Reverse((log.block_number, log.log_index)));
        Ok(logs)
    }
}

pub fn block_of(log: &Log) -> u64 {
    log.block_number.map_or(u64::MAX, |number| number.to())
}

/// How many blocks to ask for. After a failure it takes ever more successes before it grows again, so a
/// node's fixed limit costs few requests, and one crowded stretch of blocks does not slow the rest.
struct Span {
    blocks: u64,
    most: u64,
    /// The successes that it takes to grow, and those so far.
    patience: u32,
    successes: u32,
    has_just_grown: bool,
}

impl Span {
    fn new(blocks: u64, widens: bool) -> Self {
        Self {
            blocks,
            most: if widens { u64::MAX } else { blocks },
            patience: 1,
            successes: 0,
            has_just_grown: false,
        }
    }

    fn passed(&mut self) {
        if std::mem::take(&mut self.has_just_grown) {
            self.patience = 1;
        }
        self.successes += 1;
        if self.successes >= self.patience && self.blocks < self.most {
            self.blocks = self.blocks.saturating_mul(2).min(self.most);
            (self.successes, self.has_just_grown) = (0, true);
        }
    }

    fn shrink_to(&mut self, blocks: u64) {
        if std::mem::take(&mut self.has_just_grown) {
            self.patience = self.patience.saturating_mul(4);
        }
        (self.blocks, self.successes) = (blocks.max(1), 0);
    }
}
