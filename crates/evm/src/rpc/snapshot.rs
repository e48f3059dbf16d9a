//! What one piece of work has read of the chain's present state. The same question is asked only once
//! in it, so each check can ask for whatever it needs, and a write can ask for everything ahead.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use chaingate_core::lock;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::answer::Answer;

tokio::task_local! {
    static CURRENT: Snapshot;
}

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub began: Instant,
    answers: Arc<Mutex<HashMap<String, Arc<OnceCell<Answer>>>>>,
}

impl Default for Snapshot {
    fn default() -> Self {
        Self {
            began: Instant::now(),
            answers: Arc::default(),
        }
    }
}

impl Snapshot {
    /// Outside of any, a new one.
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_default()
    }

    /// `work` must not wait for the chain to change, since it would never see that.
    pub fn run<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(self.clone(), work)
    }

    pub(super) async fn once(&self, question: String, ask: impl Future<Output = Answer>) -> Answer {
        let answer = Arc::clone(lock(&self.answers).entry(question).or_default());
        answer.get_or_init(|| ask).await.clone()
    }
}
