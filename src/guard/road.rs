//! An approved plan's steps: recheck, sign, record, send, settle.

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};

use futures_util::FutureExt;

use super::plan::Job;
use super::write::State;
use super::{Progress, Slot, Terms, Write};
use crate::base::{Code, Error, Reply, Result, Sent, lock};

/// One signed request to a chain.
pub trait Step: Send + Sync {
    /// What the recheck learnt that signing needs.
    type Checked: Send;
    type Signed: Send;
    type Output;

    /// Who would sign what, and for which network.
    fn call(&self) -> (&str, &str, &Slot);

    /// Confirms that the target is still what the person approved.
    fn recheck(&self) -> impl Future<Output = Result<Self::Checked>> + Send;

    /// Signs once. Gives the chain's name for the request, and the request.
    fn sign(&self, permit: Permit, checked: Self::Checked) -> Result<(String, Self::Signed)>;

    /// Sends the recorded bytes, as often as it likes, and finds out what became of them.
    fn send(
        &self,
        receipt: Receipt<Self::Signed>,
        progress: Progress<'_>,
    ) -> impl Future<Output = Settled<Self::Output>> + Send;
}

/// Proof that a person approved this slot and that its recheck passed. A signer demands one.
#[derive(Debug)]
pub struct Permit(Slot);

impl Permit {
    pub fn into_slot(self) -> Slot {
        self.0
    }
}

/// A signed step whose id is on record. Nothing else may be sent.
#[derive(Debug)]
pub struct Receipt<Signed>(Signed);

impl<Signed> Receipt<Signed> {
    pub fn into_signed(self) -> Signed {
        self.0
    }
}

/// What became of a step, by the chain's own evidence.
#[derive(Debug)]
pub enum Settled<T> {
    Succeeded(T),
    /// It reached the chain, which refused it or answered with an error.
    Failed(Error),
    /// It ran, and its answer cannot be read.
    Unreadable(Error),
    /// It has not run and never will.
    NeverRan(Error),
    /// It may have run, or may yet.
    Unknown(Error),
}

/// What a job sends its steps along.
#[derive(Debug)]
pub struct Road {
    write: Write,
    signer: String,
    network: String,
    unused: VecDeque<Slot>,
    /// Shared with [`run`], which needs it even if the job panics.
    trail: Arc<Mutex<Vec<Mark>>>,
}

/// How far one signed step is known to have come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mark {
    Unknown,
    Unreadable,
    Reached,
    NeverRan,
}

impl Road {
    pub async fn send<S: Step>(&mut self, step: &S) -> Result<S::Output> {
        let (signer, network, slot) = step.call();
        let approved = self.unused.pop_front().filter(|approved| approved == slot);
        let Some(slot) = approved.filter(|_| signer == self.signer && network == self.network)
        else {
            let message =
                "A step differs from what was approved, so it was not signed. Call again.";
            return Err(Error::new(Code::TermsChanged, message));
        };
        let checked = step.recheck().await?;
        if self.write.cancellation().is_cancelled() && lock(&self.trail).is_empty() {
            return Err(cancelled());
        }
        let (request_id, signed) = step.sign(Permit(slot), checked)?;
        lock(&self.trail).push(Mark::Unknown);
        self.write.record(request_id);

        let (mark, result) = match step.send(Receipt(signed), Progress(&self.write)).await {
            Settled::Succeeded(output) => (Mark::Reached, Ok(output)),
            Settled::Failed(error) => (Mark::Reached, Err(error)),
            Settled::Unreadable(error) => (Mark::Unreadable, Err(error)),
            Settled::NeverRan(error) => (Mark::NeverRan, Err(error)),
            Settled::Unknown(error) => (Mark::Unknown, Err(error)),
        };
        if let Some(last) = lock(&self.trail).last_mut() {
            *last = mark;
        }
        result
    }
}

/// Runs an approved job to its end. The state and `sent` come from its steps, not from its word.
pub(super) async fn run(write: &Write, terms: Terms, job: Job) -> (State, Result<Reply>) {
    let trail = Arc::new(Mutex::new(Vec::new()));
    let road = Road {
        write: write.clone(),
        signer: terms.signer,
        network: terms.network,
        unused: terms.slots.into(),
        trail: Arc::clone(&trail),
    };
    let ended = AssertUnwindSafe(async { job(road).await })
        .catch_unwind()
        .await;
    let mut error = match ended {
        Ok(Ok(reply)) => return (State::Succeeded, Ok(reply)),
        Ok(Err(error)) => error,
        Err(_) => Error::internal("a write panicked"),
    };

    let trail = lock(&trail);
    let (state, sent) = if trail.contains(&Mark::Unknown) {
        (State::Unknown, Sent::Unknown)
    } else if trail.contains(&Mark::Unreadable) {
        (State::Unknown, Sent::Yes)
    } else if trail.contains(&Mark::Reached) {
        (State::Failed, Sent::Yes)
    } else if trail.contains(&Mark::NeverRan) {
        (State::NeverRan, Sent::No)
    } else {
        (State::Refused, Sent::No)
    };
    error.sent = sent;
    (state, Err(error))
}

pub(super) fn cancelled() -> Error {
    let message = "The call was cancelled before anything was signed. Nothing was sent.";
    Error::new(Code::NotApproved, message)
}
