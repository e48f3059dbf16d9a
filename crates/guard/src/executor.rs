//! Runs every approved plan. Each step is tried once, in order: fill, recheck, sign, record, send, settle.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chaingate_core::time::Deadline;
use chaingate_core::{Code, Error, Json, Reply, Result, lock};
use futures_util::FutureExt;
use futures_util::future::Shared;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use crate::driver::{Authorized, Driver, EarlierSteps, Progress, Recorded};
use crate::journal::NewStep;
use crate::recover::SignedStep;
use crate::recovery::Recovery;
use crate::settled::{StepLog, StepStatus};
use crate::step::{Step, differs};
use crate::ticket::cancelled;
use crate::{Evidence, Order, Payload, Role, revision};

/// Whatever stopped a write, such as a node that is down for a moment, can stop its clean-up too.
const CLEAN_UP_WAIT: Duration = Duration::from_secs(10);
const CLEAN_UP_PAUSE: Duration = Duration::from_millis(500);
const OUTAGE_PAUSE: Duration = Duration::from_secs(1);

/// A [`Driver`] without its types.
#[async_trait]
pub(crate) trait AnyDriver: Send + Sync {
    async fn serve(&mut self, executor: &Executor) -> Result<Reply>;
}

#[async_trait]
impl<D: Driver> AnyDriver for D {
    async fn serve(&mut self, executor: &Executor) -> Result<Reply> {
        executor.run_steps(self).await
    }
}

/// A step's recovery data, once a node has taken it.
pub(crate) type Accepted = Shared<oneshot::Receiver<Json>>;

pub(crate) struct Executor {
    pub progress: Progress,
    pub recovery: Arc<Recovery>,
    pub unattended: bool,
    /// The same call's steps that a node had refused when this one was admitted.
    pub refused: Vec<SignedStep>,
    /// The machine can also fall asleep between a yes and the first signature.
    pub stale: Deadline,
    /// The step that this one is to follow without waiting for its end.
    pub behind: Option<Accepted>,
}

impl Executor {
    /// Gives the write's result, and what it signed.
    pub async fn run(self, mut driver: Box<dyn AnyDriver>) -> (StepLog, Result<Reply>) {
        let ended = AssertUnwindSafe(driver.serve(&self)).catch_unwind().await;
        let result = ended.unwrap_or_else(|_| Err(Error::internal("a write panicked")));
        (lock(&self.progress.step_log).clone(), result)
    }

    async fn run_steps(&self, driver: &mut impl Driver) -> Result<Reply> {
        let (mut outcome, mut clean_up) = (Ok(None), None);
        for step in &self.progress.entry.plan.terms.steps {
            match (step.role, &outcome) {
                (Role::CleanUp, _) => {
                    clean_up = Some(self.clean_up(driver, step, outcome.as_ref().err()).await)
                }
                (_, Ok(_)) => outcome = self.run_step(driver, step, None).await,
                (_, Err(_)) => {}
            }
        }
        // A batch's clean-up is a write of its own.
        if let [
            Step {
                role: Role::CleanUp,
                ..
            },
        ] = self.progress.entry.plan.terms.steps[..]
        {
            outcome = clean_up.take().unwrap_or(outcome);
        }
        let skipped = || Err(Error::internal("a main step was skipped"));
        let outcome = outcome.transpose().unwrap_or_else(skipped);
        driver
            .conclude(outcome, clean_up.and_then(Result::err))
            .await
    }

    /// Tries again for as long as it is unsigned.
    async fn clean_up(
        &self,
        driver: &mut impl Driver,
        step: &Step,
        failure: Option<&Error>,
    ) -> Result<Option<Reply>> {
        let (due, signed) = (Instant::now() + CLEAN_UP_WAIT, self.signed());
        loop {
            match self.run_step(driver, step, failure).await {
                Err(_) if self.signed() == signed && Instant::now() < due => {
                    sleep(CLEAN_UP_PAUSE).await
                }
                ended => return ended,
            }
        }
    }

    /// `None` if it proved needless.
    async fn run_step(
        &self,
        driver: &mut impl Driver,
        step: &Step,
        failure: Option<&Error>,
    ) -> Result<Option<Reply>> {
        let (payload, mut checked) = loop {
            match self.fill(driver, step, failure).await {
                Ok(Some(ready)) => break ready,
                Ok(None) => return Ok(None),
                Err(error) => self.outlast(error).await?,
            }
        };
        if let Some(previous) = self.behind.clone() {
            driver.follow(&mut checked, previous.await.map_err(|_| cancelled())?)?;
            let Progress { journal, entry, .. } = &self.progress;
            revision::confirm(journal, entry, self.unattended).await?;
        }
        let signed = driver.sign(Authorized(payload.clone()), checked).await?;
        // A signer may take its time, and what it signed is harmless while nobody has it.
        self.require_wanted()?;
        self.record(NewStep {
            payload,
            role: step.role,
            request_id: signed.request_id,
            time: signed.time,
            recovery: signed.recovery,
        })
        .await?;

        let sent = driver.send(Recorded(signed.request), &self.progress);
        let (status, output) = sent.await.split();
        if let Some(last) = lock(&self.progress.step_log).statuses.last_mut() {
            *last = status;
        }
        driver.read(step, output?).await.map(Some)
    }

    /// Pauses, if `error` may pass and giving up would waste a person's yes or leave a plan half done.
    pub async fn outlast(&self, error: Error) -> Result<()> {
        let is_worth_it = self.progress.was_asked || self.signed() > 0;
        if !error.is_transient || !is_worth_it || self.stale.has_passed() {
            return Err(error);
        }
        (self.progress).report(format!("Waiting for the network. {}", error.cause));
        sleep(OUTAGE_PAUSE).await;
        self.require_wanted().map_err(|_| error)
    }

    async fn fill<D: Driver>(
        &self,
        driver: &mut D,
        step: &Step,
        failure: Option<&Error>,
    ) -> Result<Option<(Payload, D::Checked)>> {
        let Some(bytes) = driver.fill(step, failure, &self.progress).await? else {
            return Ok(None);
        };
        let payload = step.filled(bytes)?;
        let checked = self.recheck(driver, step, &payload).await?;
        Ok(Some((payload, checked)))
    }

    async fn recheck<D: Driver>(
        &self,
        driver: &D,
        step: &Step,
        payload: &Payload,
    ) -> Result<D::Checked> {
        let Progress { journal, entry, .. } = &self.progress;
        let (terms, (signer, network)) = (&entry.plan.terms, driver.parties());
        if (&signer, &network) != (&terms.signer, &terms.network) {
            return Err(differs());
        }
        let earlier = match terms.order {
            Order::InTurn => EarlierSteps {
                last: journal
                    .read(move |tx| tx.last_recovery(&signer, &network))
                    .await?,
                refused: self.refused.iter().map(|it| it.recovery.clone()).collect(),
                is_behind: self.behind.is_some(),
            },
            Order::Any | Order::Replaces => EarlierSteps::default(),
        };
        let checked = driver.recheck(step, payload, earlier).await;
        // Settings that have changed are the cause of whatever the recheck made of them.
        if step.role != Role::CleanUp && checked.as_ref().err().is_none_or(|it| !it.is_transient) {
            revision::confirm(journal, entry, self.unattended).await?;
        }
        checked.and_then(|it| self.require_wanted().map(|()| it))
    }

    /// A write that has begun goes on to its end.
    pub fn require_wanted(&self) -> Result<()> {
        match self.signed() {
            0 if self.progress.write.cancellation().is_cancelled() => Err(cancelled()),
            0 if self.stale.has_passed() => {
                let cause = "Ten minutes passed between its approval and its signature.";
                Err(Error::unsent(Code::NotApproved, cause, ""))
            }
            _ => Ok(()),
        }
    }

    fn signed(&self) -> usize {
        lock(&self.progress.step_log).statuses.len()
    }

    async fn record(&self, step: NewStep) -> Result<()> {
        let Progress {
            write,
            journal,
            entry,
            step_log,
            ..
        } = &self.progress;
        let (role, request_id) = (step.role, step.request_id.clone());
        // A chain that was reset leads to the very bytes that it has lost.
        let wanted = request_id.clone();
        let twins = journal.read(move |tx| tx.included(&wanted)).await?;
        self.recovery.review(twins).await;

        let (id, earlier) = (entry.id.clone(), lock(step_log).clone());
        journal
            .change(move |tx| tx.record_step(&id, &earlier, &step))
            .await?;
        let mut step_log = lock(step_log);
        step_log.statuses.push(StepStatus::Unknown);
        step_log.evidence.push(Evidence::default());
        step_log.roles.push(role);
        write.record(request_id);
        Ok(())
    }
}
