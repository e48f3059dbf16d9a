//! An approved plan's steps: recheck, sign, record, send, settle.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;

use super::journal::{Journal, NewStep};
use super::plan::Job;
use super::settled::Mark;
use super::slot::Unused;
use super::{Order, Payload, Role, Settled, Spend, Terms, Write, differs};
use crate::base::time::Timestamp;
use crate::base::{Code, Error, Json, Reply, Result, lock};

/// One signed request to a chain.
pub trait Step: Send + Sync {
    /// What the recheck learnt that signing needs.
    type Checked: Send;
    type Request: Send;
    type Output;

    /// Who would sign what, and for which network.
    fn call(&self) -> (&str, &str, &Payload);

    /// Which of its plan's slots it is for.
    fn role(&self) -> Role {
        Role::Main
    }

    /// Confirms that the target is still what the person approved. Where writes take turns,
    /// `previous` is the recovery data of the signer's last step that reached the chain.
    fn recheck(&self, previous: Option<Json>)
    -> impl Future<Output = Result<Self::Checked>> + Send;

    /// Signs once.
    fn sign(&self, permit: Permit, checked: Self::Checked) -> Result<Signed<Self::Request>>;

    /// Sends the recorded bytes, as often as it likes, and finds out what became of them.
    fn send(
        &self,
        receipt: Receipt<Self::Request>,
        progress: Progress<'_>,
    ) -> impl Future<Output = Settled<Self::Output>> + Send;
}

/// Proof that this payload was approved, its spend reserved and its recheck passed. A signer demands one.
#[derive(Debug)]
pub struct Permit(Payload);

impl Permit {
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
pub struct Receipt<Request>(Request);

impl<Request> Receipt<Request> {
    pub fn into_request(self) -> Request {
        self.0
    }
}

/// Lets a step say what it is waiting for, and what it has learnt.
#[derive(Debug)]
pub struct Progress<'a>(pub(super) &'a Write, &'a Journal);

impl Progress<'_> {
    /// A chain that makes blocks on demand can jump hours ahead with the very block that holds the step.
    pub fn ran_at(&self, time: Timestamp) {
        self.0.set_ran_at(time);
    }

    pub fn report(&self, activity: String) {
        self.0.report(activity);
    }

    /// For a request that gets its name only once it has left. Recovery can do without it.
    pub async fn identify(&self, request_id: String, recovery: Json) {
        self.0.record(request_id.clone());
        let id = self.0.summary().id;
        if let Err(error) = self
            .1
            .change(move |book| book.identify_step(&id, &request_id, &recovery))
            .await
        {
            tracing::warn!("{error}");
        }
    }
}

/// What a job has signed.
#[derive(Clone, Debug, Default)]
pub(super) struct Trail {
    pub marks: Vec<Mark>,
    roles: Vec<Role>,
}

impl Trail {
    /// Whether its main step was never signed, and what led up to that was cleaned up.
    pub fn is_undone(&self) -> bool {
        !self.roles.contains(&Role::Main)
            && (self.roles.last(), self.marks.last())
                == (Some(&Role::CleanUp), Some(&Mark::Succeeded))
    }
}

/// What a job sends its steps along.
#[derive(Debug)]
pub struct Road {
    write: Write,
    journal: Journal,
    signer: String,
    network: String,
    order: Order,
    unused: Unused,
    /// Shared with [`run`], which needs it even if the job panics.
    trail: Arc<Mutex<Trail>>,
}

impl Road {
    pub async fn send<S: Step>(&mut self, step: &S) -> Result<S::Output> {
        let (signer, network, payload) = step.call();
        self.unused.take(step.role(), payload)?;
        if signer != self.signer || network != self.network {
            return Err(differs());
        }
        let (signer, network) = (self.signer.clone(), self.network.clone());
        let previous = match self.order {
            Order::InTurn => {
                self.journal
                    .read(move |book| book.last_recovery(&signer, &network))
                    .await?
            }
            Order::Any | Order::Replaces => None,
        };
        let checked = step.recheck(previous).await?;
        let earlier = lock(&self.trail).marks.clone();
        if self.write.cancellation().is_cancelled() && earlier.is_empty() {
            return Err(cancelled());
        }

        let Signed {
            request,
            request_id,
            time,
            recovery,
        } = step.sign(Permit(payload.clone()), checked)?;
        let (id, new) = (
            self.write.summary().id,
            NewStep {
                payload: payload.clone(),
                role: step.role(),
                request_id: request_id.clone(),
                time,
                recovery,
            },
        );
        self.journal
            .change(move |book| book.record_step(&id, &earlier, &new))
            .await?;
        lock(&self.trail).marks.push(Mark::Unknown);
        lock(&self.trail).roles.push(step.role());
        self.write.record(request_id);

        let (mark, result) = step
            .send(Receipt(request), Progress(&self.write, &self.journal))
            .await
            .split();
        if let Some(last) = lock(&self.trail).marks.last_mut() {
            *last = mark;
        }
        result
    }

    /// For a spend that is a valuation, and so can rise after it was reserved. The limits must hold the rise too.
    pub async fn revalue(&mut self, spend: Spend, now: Timestamp) -> Result<()> {
        let (id, signer) = (self.write.summary().id, self.signer.clone());
        self.journal
            .change(move |book| book.raise_spend(&id, &signer, &spend, now))
            .await
    }
}

/// Runs an approved job to its end. Gives its result, and what it signed.
pub(super) async fn run(
    write: &Write,
    journal: &Journal,
    terms: Terms,
    job: Job,
) -> (Trail, Result<Reply>) {
    let trail = Arc::default();
    let road = Road {
        write: write.clone(),
        journal: journal.clone(),
        signer: terms.signer,
        network: terms.network,
        order: terms.order,
        unused: Unused::new(terms.slots),
        trail: Arc::clone(&trail),
    };
    let ended = AssertUnwindSafe(async { job(road).await })
        .catch_unwind()
        .await;
    let result = ended.unwrap_or_else(|_| Err(Error::internal("a write panicked")));
    (lock(&trail).clone(), result)
}

pub(super) fn cancelled() -> Error {
    let message = "The call was cancelled before anything was signed. Nothing was sent.";
    Error::new(Code::NotApproved, message)
}
