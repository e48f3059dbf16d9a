//! A canister's log: what it prints, and its traps.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use candid::CandidType;
use serde_bytes::ByteBuf;

/// A replica's default.
const MAX_BYTES: usize = 4096;

/// Clones are one log, so a message that traps has still written to it.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<VecDeque<Record>>>);

#[derive(Clone, CandidType)]
pub struct Record {
    idx: u64,
    timestamp_nanos: u64,
    content: ByteBuf,
}

impl Log {
    pub fn add(&self, time: u64, text: &str) {
        let mut records = self.lock();
        let idx = records.back().map_or(0, |last| last.idx + 1);
        let content = ByteBuf::from(&text.as_bytes()[..text.len().min(MAX_BYTES - 1)]);
        records.push_back(Record {
            idx,
            timestamp_nanos: time,
            content,
        });
        // An empty record takes room too.
        while records.iter().map(|it| it.content.len() + 1).sum::<usize>() > MAX_BYTES {
            records.pop_front();
        }
    }

    pub fn records(&self) -> Vec<Record> {
        self.lock().iter().cloned().collect()
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Record>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
