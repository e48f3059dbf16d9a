//! What one client has the server holding: its open requests, and the messages that it has not read.
//! The protocol library bounds neither.

use std::collections::HashMap;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{ErrorCode, RequestId};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

const MOST_OPEN: usize = 1_024;
const MOST_OPEN_BYTES: usize = 64 * 1024 * 1024;
const MOST_UNREAD: usize = 1_024;
/// A full server lets input wait while requests keep ending. After this long it reads on and refuses,
/// since they may all be waiting for a cancellation or a form's answer that is further down.
const PATIENCE: Duration = Duration::from_secs(2);
const BUSY: ErrorCode = ErrorCode(-32000);

#[derive(Debug, Default)]
pub struct Load {
    /// The size of each request that has been neither answered nor cancelled.
    open: HashMap<RequestId, usize>,
    open_bytes: usize,
    /// When a request last began or ended.
    moved: Option<Instant>,
    unread: watch::Sender<usize>,
}

/// Counts one message until it is written or given up.
#[derive(Debug)]
pub struct Unread(watch::Sender<usize>);

impl Load {
    /// Resolves when another message may be read.
    pub async fn room(&self) {
        let mut unread = self.unread.subscribe();
        // `self` holds a sender, so the channel stays open.
        drop(unread.wait_for(|count| *count < MOST_UNREAD).await);
        if let Some(moved) = self.moved.filter(|_| self.is_full()) {
            sleep_until(moved + PATIENCE).await;
        }
    }

    pub fn begin(&mut self, id: &RequestId, bytes: usize) -> Result<(), ErrorData> {
        if self.open.contains_key(id) {
            let message = "A request with this id is still open, so this one was not run.";
            return Err(ErrorData::invalid_request(message, None));
        }
        if self.is_full() {
            let message = "Too many requests are open, so this one was not run. Wait for some, or cancel them.";
            return Err(ErrorData::new(BUSY, message, None));
        }
        self.open.insert(id.clone(), bytes);
        self.open_bytes += bytes;
        self.moved = Some(Instant::now());
        Ok(())
    }

    pub fn end(&mut self, id: Option<&RequestId>) {
        if let Some(bytes) = id.and_then(|id| self.open.remove(id)) {
            self.open_bytes -= bytes;
            self.moved = Some(Instant::now());
        }
    }

    pub fn unread(&self) -> Unread {
        self.unread.send_modify(|count| *count += 1);
        Unread(self.unread.clone())
    }

    fn is_full(&self) -> bool {
        self.open.len() >= MOST_OPEN || self.open_bytes >= MOST_OPEN_BYTES
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
