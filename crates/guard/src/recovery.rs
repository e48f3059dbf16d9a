//! Settling the writes of processes that died, and looking again at steps that a chain may take
//! back. Recovery never resumes a write, and never signs one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use chaingate_core::{Result, lock};
use futures_util::future::{BoxFuture, Shared, join_all};
use futures_util::{FutureExt, StreamExt, stream};
use tokio::time::timeout;

use crate::journal::Journal;
use crate::recover::{Recover, Recovered, Review, SignedStep};
use crate::{Finality, StepOutcome};

const REVIEWS_AT_ONCE: usize = 4;
/// How long answers wait for a step to be settled. It goes on settling afterwards.
pub const RECOVERY_WAIT: Duration = Duration::from_secs(3);

type Backends = Vec<Arc<dyn Recover>>;
type Settling = Shared<BoxFuture<'static, ()>>;

pub struct Recovery {
    journal: Journal,
    backends: Mutex<Backends>,
    /// The steps that this process is settling, by write and position.
    underway: Mutex<HashMap<(String, usize), Settling>>,
}

impl Recovery {
    pub fn new(journal: Journal, backends: Backends) -> Self {
        Self {
            journal,
            backends: Mutex::new(backends),
            underway: Mutex::default(),
        }
    }

    pub fn set_backends(&self, backends: Backends) {
        *lock(&self.backends) = backends;
    }

    /// Closes every write whose process is gone, and starts settling those that had been signed.
    /// The future that it gives ends when each is settled or has had its time, and may be dropped.
    pub async fn start(self: &Arc<Self>) -> Result<impl Future + use<>> {
        if self
            .journal
            .read(|tx| Ok(!tx.orphans()?.is_empty()))
            .await?
        {
            // Looked up again inside the transaction, where no write can end meanwhile.
            self.journal
                .change(|tx| tx.orphans()?.iter().try_for_each(|id| tx.close_orphan(id)))
                .await?;
        }
        let steps = self.journal.read(|tx| tx.unsettled()).await?;
        let mut underway = lock(&self.underway);
        for step in steps {
            let key = (step.write.clone(), step.position);
            underway.entry(key).or_insert_with(|| {
                timeout(RECOVERY_WAIT, tokio::spawn(Arc::clone(self).settle(step)))
                    .map(drop)
                    .boxed()
                    .shared()
            });
        }
        Ok(join_all(underway.values().cloned()))
    }

    /// A step that was removed becomes one of which there is no word.
    pub async fn review(&self, steps: Vec<SignedStep>) {
        let review = async |step: SignedStep| {
            let backends = self.backends();
            let answers = join_all(backends.iter().map(|backend| backend.review(&step))).await;
            if let Some(review) = answers.into_iter().flatten().next()
                && review != Review::Stands(Finality::Included)
                && let Err(error) = self
                    .journal
                    .change(move |tx| tx.record_review(&step, review))
                    .await
            {
                tracing::warn!("{error}");
            }
        };
        let reviews: Vec<_> = steps.into_iter().map(|step| review(step).boxed()).collect();
        stream::iter(reviews)
            .buffer_unordered(REVIEWS_AT_ONCE)
            .count()
            .await;
    }

    pub async fn catch_up(&self) -> Result<()> {
        let (steps, backends) = (
            self.journal.read(|tx| tx.just_mined()).await?,
            self.backends(),
        );
        for step in &steps {
            backends.iter().for_each(|backend| backend.note_mined(step));
        }
        Ok(())
    }

    pub async fn resend(&self, step: &SignedStep) -> bool {
        let backends = self.backends();
        join_all(backends.iter().map(|backend| backend.resend(step)))
            .await
            .contains(&true)
    }

    pub async fn has_expired(&self, step: &SignedStep) -> bool {
        let backends = self.backends();
        join_all(backends.iter().map(|backend| backend.has_expired(step)))
            .await
            .contains(&true)
    }

    fn backends(&self) -> Backends {
        lock(&self.backends).clone()
    }

    async fn settle(self: Arc<Self>, step: SignedStep) {
        let backends = self.backends();
        let answers = join_all(backends.iter().map(|backend| backend.settle(&step))).await;
        let key = (step.write.clone(), step.position);
        let is_news = |it: &Recovered| match it.settled {
            StepOutcome::Unknown(_) => it
                .evidence
                .unmined
                .is_some_and(|it| Some(it) != step.unmined),
            _ => true,
        };
        if let Some(recovered) = answers.into_iter().flatten().find(is_news)
            && let Err(error) = (self.journal)
                .change(move |tx| tx.end_recovered(&step, recovered))
                .await
        {
            tracing::warn!("{error}");
        }
        lock(&self.underway).remove(&key);
    }
}
