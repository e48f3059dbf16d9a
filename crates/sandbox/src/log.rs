//! A canister's log: what it prints, and its traps.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use candid::CandidType;
use serde_bytes::ByteBuf;

/// A replica's default.
const MAX_BYTES: usize = 4096;

/// Clones are one log, so a message that traps has still written to it.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    records: VecDeque<Record>,
    /// One more for each record, since an empty one takes room too.
    bytes: usize,
}

#[derive(Clone, CandidType)]
pub struct Record {
    idx: u64,
    timestamp_nanos: u64,
    content: ByteBuf,
}

impl Log {
    pub fn add(&self, time: u64, text: &str) {
        let Kept { records, bytes } = &mut *self.lock();
        let content = ByteBuf::from(&text.as_bytes()[..text.len().min(MAX_BYTES - 1)]);
        *bytes += content.len() + 1;
        records.push_back(Record {
            idx: records.back().map_or(0, |last| last.idx + 1),
            timestamp_nanos: time,
            content,
        });
        while *bytes > MAX_BYTES
            && let Some(oldest) = records.pop_front()
        {
            *bytes -= oldest.content.len() + 1;
        }
    }

    pub fn append(&self, other: &Self) {
        for record in other.records() {
            self.add(
                record.timestamp_nanos,
                &String::from_utf8_lossy(&record.content),
            );
        }
    }

    pub fn records(&self) -> Vec<Record> {
        self.lock().records.iter().cloned().collect()
    }

    fn lock(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
