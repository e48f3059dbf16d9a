//! A chain's part in running a plan. The executor decides what is done, and in which order.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use chaingate_core::time::Timestamp;
use chaingate_core::{Error, Json, Reply, Result, lock};
use tokio::sync::oneshot;

use crate::handover::Handed;
use crate::journal::{Entry, Journal};
use crate::settled::StepLog;
use crate::step::Step;
use crate::{Evidence, Payload, Spend, StepOutcome, Write};

/// Serves one plan. For each step the executor calls `fill`, `recheck`, `sign`, `send` and `read`, in that order.
#[async_trait]
pub trait Driver: Send + Sync + 'static {
    /// What the recheck learnt that signing needs.
    type Checked: Send;
    type Request: Send;
    type Output: Send;

    /// Who would sign, and for which network.
    fn parties(&self) -> (String, String);

    /// The step's final bytes, or `None` if it has proved needless. Only a clean-up follows a `failure`.
    async fn fill(
        &mut self,
        step: &Step,
        failure: Option<&Error>,
        progress: &Progress,
    ) -> Result<Option<Vec<u8>>>;

    /// Confirms the step's conditions.
    async fn recheck(
        &self,
        step: &Step,
        payload: &Payload,
        earlier: EarlierSteps,
    ) -> Result<Self::Checked>;

    /// Places a step straight after `previous`, which is the recovery data of one that is in flight.
    fn follow(&self, _: &mut Self::Checked, _previous: Json) -> Result<()> {
        Ok(())
    }

    async fn sign(
        &self,
        authorized: Authorized,
        checked: Self::Checked,
    ) -> Result<Signed<Self::Request>>;

    /// Sends the recorded bytes, as often as it likes, and finds out what became of them.
    async fn send(
        &self,
        recorded: Recorded<Self::Request>,
        progress: &Progress,
    ) -> StepOutcome<Self::Output>;

    /// What a step that succeeded has to say.
    async fn read(&mut self, step: &Step, output: Self::Output) -> Result<Reply>;

    /// The write's result, from the main step's or the first failure, and the clean-up's failure.
    async fn conclude(
        &mut self,
        outcome: Result<Reply>,
        _clean_up: Option<Error>,
    ) -> Result<Reply> {
        outcome
    }
}

/// The recovery data of the steps that decide a new one's place, where writes take turns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EarlierSteps {
    /// The signer's last that reached the chain.
    pub last: Option<Json>,
    /// The same call's that a node refused. They could still run, so the new one must exclude them.
    pub refused: Vec<Json>,
    /// Whether [`Driver::follow`] will place it instead.
    pub is_behind: bool,
}

/// Proof that this payload was approved, its spend reserved and its recheck passed. A signer demands one.
#[derive(Debug)]
pub struct Authorized(pub(crate) Payload);

impl Authorized {
    pub fn into_payload(self) -> Payload {
        self.0
    }
}

/// A signed request, with what the journal must hold before it leaves.
#[derive(Debug)]
pub struct Signed<Request> {
    pub request: Request,
    /// The chain's name for it.
    pub request_id: String,
    /// The chain's time at signing.
    pub time: Timestamp,
    /// Whatever the backend needs to settle it after a crash.
    pub recovery: Json,
}

/// A signed request that is on disk. Nothing else may be sent.
#[derive(Debug)]
pub struct Recorded<Request>(pub(crate) Request);

impl<Request> Recorded<Request> {
    pub fn into_request(self) -> Request {
        self.0
    }
}

/// Lets a step say what it is waiting for, and what it has learnt.
pub struct Progress {
    pub(crate) write: Write,
    pub(crate) journal: Journal,
    pub(crate) entry: Arc<Entry>,
    pub(crate) step_log: Mutex<StepLog>,
    pub(crate) was_asked: bool,
    pub(crate) follower: Mutex<Option<oneshot::Sender<Json>>>,
}

impl Progress {
    /// Whether a person was asked, and so time has passed since the plan was made.
    pub fn was_asked(&self) -> bool {
        self.was_asked
    }

    /// A chain that makes blocks on demand can jump hours ahead with the very block that holds the step.
    pub fn ran_at(&self, time: Timestamp) {
        self.write.set_ran_at(time);
    }

    /// A node has taken the step, so the next call of its batch may follow it.
    pub fn accepted(&self, recovery: Json) {
        if let Some(follower) = lock(&self.follower).take() {
            let _ = follower.send(recovery);
        }
    }

    pub fn report(&self, activity: String) {
        self.write.report(activity);
    }

    /// Offers `request` to the page, and waits for its answer.
    pub async fn hand_over(&self, request: Json) -> Handed {
        self.write.handover().offer(request).await
    }

    pub fn observed(&self, evidence: Evidence) {
        if let Some(last) = lock(&self.step_log).evidence.last_mut() {
            *last = evidence;
        }
    }

    /// For what is learnt of a request once it has left, such as its name. Recovery can do without it.
    pub async fn identify(&self, request_id: String, recovery: Json) {
        self.write.record(request_id.clone());
        let id = self.entry.id.clone();
        let named = self
            .journal
            .change(move |tx| tx.identify_step(&id, &request_id, &recovery));
        if let Err(error) = named.await {
            tracing::warn!("{error}");
        }
    }

    /// For a spend that is a valuation, and so can rise after it was reserved. The limits must hold the rise too.
    pub async fn revalue(&self, spend: Spend, now: Timestamp) -> Result<()> {
        let (id, signer) = (self.entry.id.clone(), self.entry.plan.terms.signer.clone());
        self.journal
            .change(move |tx| tx.raise_spend(&id, &signer, &spend, now))
            .await
    }
}
