//! Our own writes that were mined a moment ago. A node that gave a receipt may not have the block yet,
//! and the next node behind the same URL may be further behind.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use alloy_primitives::B256;
use chaingate_core::lock;
use tokio::time::Instant;

use crate::abi::Log;
use crate::settings::ChainSettings;

/// Longer than a working node lags.
const LAG: Duration = Duration::from_secs(60);
/// No chain is this long, so no node could ever catch up with a receipt that says more.
const MAX_BLOCK: u64 = 1 << 40;

#[derive(Clone, Copy, Debug)]
pub struct Mined {
    pub block: u64,
    pub transaction: B256,
    pub noted: Instant,
    /// The head as it was last seen, unless it had just moved then.
    pub still_head: Option<u64>,
    head: u64,
    is_lost: bool,
}

#[derive(Clone, Debug, Default)]
pub struct LastWrite(Arc<Mutex<Recent>>);

#[derive(Debug, Default)]
struct Recent {
    last: Option<Mined>,
    logs: Vec<(Instant, Log)>,
}

impl LastWrite {
    /// One for each chain, whichever contract or venue reaches it. A fork on this machine is another.
    pub fn on(chain: &ChainSettings) -> Self {
        static ALL: Mutex<BTreeMap<String, LastWrite>> = Mutex::new(BTreeMap::new());
        let key = match chain.chain_id {
            Some(id) => format!("{id} {}", chain.endpoint.is_loopback()),
            None => chain.endpoint.url().to_string(),
        };
        lock(&ALL).entry(key).or_default().clone()
    }

    /// `None` once every node should have it.
    pub fn get(&self) -> Option<Mined> {
        lock(&self.0).last.filter(Mined::is_recent)
    }

    pub fn note(&self, block: u64, transaction: B256, logs: &[Log]) {
        if block > MAX_BLOCK {
            return;
        }
        let (mut recent, now) = (lock(&self.0), Instant::now());
        recent.logs.retain(|(noted, _)| noted.elapsed() < LAG);
        recent.logs.extend(logs.iter().map(|it| (now, it.clone())));
        let is_old_news = |last: Mined| {
            (last.block, last.transaction) == (block, transaction)
                || (last.is_recent() && last.block > block)
        };
        if !recent.last.is_some_and(is_old_news) {
            let has_moved = recent.last.is_some_and(|it| it.still_head.is_none());
            recent.last = Some(Mined {
                block,
                transaction,
                noted: now,
                still_head: (!has_moved).then_some(block),
                head: block,
                is_lost: false,
            });
        }
    }

    pub fn saw_head(&self, head: u64) {
        if let Some(last) = &mut lock(&self.0).last {
            (last.still_head, last.head) = ((last.head == head).then_some(head), head);
        }
    }

    /// For a chain that was reset.
    pub fn forget(&self) {
        let mut recent = lock(&self.0);
        recent.logs.clear();
        recent.last.iter_mut().for_each(|it| it.is_lost = true);
    }

    /// What this process's own writes have just logged.
    pub fn logs(&self) -> Vec<Log> {
        let recent = lock(&self.0);
        let logs = recent.logs.iter().filter(|it| it.0.elapsed() < LAG);
        logs.map(|it| it.1.clone()).collect()
    }
}

impl Mined {
    fn is_recent(&self) -> bool {
        !self.is_lost && self.noted.elapsed() < LAG
    }
}
