//! Settling the writes of processes that died. Recovery only reads: it never resumes a write,
//! signs an update or sends one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, join_all};

use super::journal::Journal;
use super::{Payload, Settled};
use crate::base::time::Timestamp;
use crate::base::{Json, Reply, Result, lock};

/// A signed step of which the journal has no word.
#[derive(Clone, Debug)]
pub struct Unsettled {
    pub write: String,
    pub signer: String,
    pub network: String,
    pub payload: Payload,
    pub request_id: String,
    /// What the backend recorded at signing.
    pub recovery: Json,
    /// Whether a person has said what became of its write.
    pub has_verdict: bool,
    pub(super) position: usize,
    /// The position of the write's main step. It is past them all if that was never signed.
    pub(super) main: usize,
}

#[async_trait]
pub trait Recover: Send + Sync {
    /// What became of `step`, and the chain's time now.
    /// `None` if it is another signer's or network's, or cannot be found out just now.
    async fn settle(&self, step: &Unsettled) -> Option<(Settled<Reply>, Timestamp)>;
}

pub struct Recovery {
    journal: Journal,
    backends: Vec<Arc<dyn Recover>>,
    /// The steps that this process is settling, by request id.
    underway: Mutex<HashMap<String, Shared<BoxFuture<'static, ()>>>>,
}

impl Recovery {
    pub fn new(journal: Journal, backends: Vec<Arc<dyn Recover>>) -> Self {
        Self {
            journal,
            backends,
            underway: Mutex::default(),
        }
    }

    /// Closes every write whose process is gone, and starts settling those that had been signed.
    /// The future that it gives ends when they are settled, and may be dropped.
    pub async fn start(self: &Arc<Self>) -> Result<impl Future + use<>> {
        if self
            .journal
            .read(|book| Ok(!book.orphans()?.is_empty()))
            .await?
        {
            // Looked up again inside the transaction, where no write can end meanwhile.
            self.journal
                .change(|book| {
                    book.orphans()?
                        .iter()
                        .try_for_each(|id| book.close_orphan(id))
                })
                .await?;
        }
        let steps = self.journal.read(|book| book.unsettled()).await?;
        let mut underway = lock(&self.underway);
        for step in steps {
            underway.entry(step.request_id.clone()).or_insert_with(|| {
                tokio::spawn(Arc::clone(self).settle(step))
                    .map(drop)
                    .boxed()
                    .shared()
            });
        }
        Ok(join_all(underway.values().cloned()))
    }

    async fn settle(self: Arc<Self>, step: Unsettled) {
        let answers = join_all(self.backends.iter().map(|backend| backend.settle(&step))).await;
        let request_id = step.request_id.clone();
        if let Some((settled, time)) = answers.into_iter().flatten().next()
            && !matches!(settled, Settled::Unknown(_))
            && let Err(error) = self
                .journal
                .change(move |book| book.end_recovered(&step, settled, time))
                .await
        {
            tracing::warn!("{error}");
        }
        lock(&self.underway).remove(&request_id);
    }
}
