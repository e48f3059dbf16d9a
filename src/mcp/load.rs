//! The requests that one client has open. The protocol library would run any number of them.

use std::collections::HashMap;
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::{ErrorCode, RequestId};
use tokio::time::{Instant, sleep_until};

use super::delivery::Delivery;

const MAX_OPEN: usize = 1_024;
pub const MAX_OPEN_BYTES: usize = 64 * 1024 * 1024;
/// A full server lets input wait while requests keep ending. After this long it reads on and refuses,
/// since they may all be waiting for a cancellation or a form's answer that is further down.
const PATIENCE: Duration = Duration::from_secs(2);
const BUSY: ErrorCode = ErrorCode(-32000);

#[derive(Debug, Default)]
pub struct Load {
    /// Each request that has been neither answered nor cancelled, with its size.
    open: HashMap<RequestId, (usize, Delivery)>,
    open_bytes: usize,
    /// When a request last began or ended.
    moved: Option<Instant>,
}

impl Load {
    /// Resolves when another message may be read.
    pub async fn room(&self) {
        if let Some(moved) = self.moved.filter(|_| self.is_full()) {
            sleep_until(moved + PATIENCE).await;
        }
    }

    pub fn begin(&mut self, id: &RequestId, bytes: usize) -> Result<Delivery, ErrorData> {
        if self.open.contains_key(id) {
            let message = "A request with this id is still open, so this one was not run.";
            return Err(ErrorData::invalid_request(message, None));
        }
        if self.is_full() {
            let message = "Too many requests are open, so this one was not run. Wait for some, or cancel them.";
            return Err(ErrorData::new(BUSY, message, None));
        }
        let delivery = Delivery::default();
        self.open.insert(id.clone(), (bytes, delivery.clone()));
        self.open_bytes += bytes;
        self.moved = Some(Instant::now());
        Ok(delivery)
    }

    pub fn end(&mut self, id: Option<&RequestId>) -> Option<Delivery> {
        let (bytes, delivery) = self.open.remove(id?)?;
        self.open_bytes -= bytes;
        self.moved = Some(Instant::now());
        Some(delivery)
    }

    fn is_full(&self) -> bool {
        self.open.len() >= MAX_OPEN || self.open_bytes >= MAX_OPEN_BYTES
    }
}
