//! Writes from their submission to their verdict. The form, the page and the terminal only call
//! [`Guard::submit`] and [`Guard::decide`], so none of them can differ on what a yes means.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use chaingate_core::lock;
use chaingate_core::time::Deadline;
use tokio::sync::oneshot;

use crate::journal::Journal;
use crate::recover::Recover;
use crate::recovery::Recovery;
use crate::ticket::{Asking, TICKET_LIFE, Ticket, Verdict};
use crate::{CallId, Plan, Write};

/// An open write with less time left than this is not joined, but replaced.
pub(crate) const MIN_TIME_TO_READ: Duration = Duration::from_secs(120);
/// A client can abandon a form in silence, so one more than this expires the oldest.
pub(crate) const MAX_OPEN: usize = 16;

#[derive(Debug)]
pub struct Submission {
    pub write: Write,
    /// `None` if there is nothing to ask: the limits approved it, or it is another's to decide.
    pub ticket: Option<Ticket>,
    /// Whether this is the same call as an open or running write, and so stands for that one.
    pub joined: bool,
    /// Whether its key named that one already.
    pub replayed: bool,
}

impl Submission {
    pub(crate) fn joining(write: Write, ticket: Option<Ticket>) -> Self {
        Self {
            write,
            ticket,
            joined: true,
            replayed: false,
        }
    }
}

/// One for each signer and network, so that this process's writes go in the order of their approval.
type Queues = Arc<Mutex<HashMap<[String; 2], Arc<tokio::sync::Mutex<()>>>>>;

#[derive(Clone)]
pub struct Guard {
    pub(crate) journal: Journal,
    pub(crate) recovery: Arc<Recovery>,
    /// Open and running, oldest first.
    live: Arc<Mutex<Vec<Live>>>,
    /// Held from looking for a write to join until the new one can be found.
    pub(crate) queues: Queues,
    pub(crate) submitting: Arc<tokio::sync::Mutex<()>>,
}

struct Live {
    call: CallId,
    code: String,
    write: Write,
    stage: Stage,
}

pub struct Question {
    pub asking: Asking,
    pub verdict: oneshot::Receiver<Verdict>,
    pub expires: Deadline,
}

enum Stage {
    Open {
        ticket: Ticket,
        decide: oneshot::Sender<Verdict>,
        asking: Asking,
        expires: Deadline,
    },
    Approved,
    /// About to end with nothing signed, so the same call starts afresh.
    Closed,
}

impl Guard {
    /// A crashed write that none of `backends` knows is closed, but not settled.
    pub fn new(journal: Journal, backends: Vec<Arc<dyn Recover>>) -> Self {
        Self {
            recovery: Arc::new(Recovery::new(journal.clone(), backends)),
            journal,
            live: Arc::default(),
            queues: Queues::default(),
            submitting: Arc::default(),
        }
    }

    /// For when the operator has changed which chains there are.
    pub fn recover_with(&self, backends: Vec<Arc<dyn Recover>>) {
        self.recovery.set_backends(backends);
    }

    /// Uses up `ticket`. Gives `false`, and does nothing, if it is spent or expired.
    pub fn decide(&self, ticket: &Ticket, verdict: Verdict) -> bool {
        let mut live = lock(&self.live);
        let Some(live) = live.iter_mut().find(|live| live.is_decided_by(ticket)) else {
            return false;
        };
        let next = match verdict {
            Verdict::Approved => Stage::Approved,
            Verdict::Declined(_) | Verdict::NotApproved(_) => Stage::Closed,
        };
        match std::mem::replace(&mut live.stage, next) {
            Stage::Open { decide, .. } => decide.send(verdict).is_ok(),
            Stage::Approved | Stage::Closed => false,
        }
    }

    /// Whether `ticket` can still decide its write.
    pub fn is_open(&self, ticket: &Ticket) -> bool {
        self.time_left(ticket).is_some()
    }

    /// For how long it can. `None` if it cannot.
    pub fn time_left(&self, ticket: &Ticket) -> Option<Duration> {
        match lock(&self.live)
            .iter()
            .find(|live| live.is_decided_by(ticket))?
            .stage
        {
            Stage::Open { expires, .. } => Some(expires.left()),
            Stage::Approved | Stage::Closed => None,
        }
    }

    /// Whether no write is open or running.
    pub fn is_idle(&self) -> bool {
        lock(&self.live).is_empty()
    }

    pub(crate) fn join(&self, plan: &Plan, here: Option<&Asking>) -> Option<Submission> {
        let mut live = lock(&self.live);
        let same = live
            .iter_mut()
            .rfind(|live| live.call == plan.call && !live.is_ending())?;
        let ticket = match &same.stage {
            Stage::Open { expires, .. }
                if same.code != plan.terms.code || expires.left() < MIN_TIME_TO_READ =>
            {
                same.stage = Stage::Closed;
                return None;
            }
            // A ticket stays with the place that it was made for: a page's is never handed to a client.
            Stage::Open { ticket, asking, .. } if Some(asking) == here => Some(ticket.clone()),
            _ => None,
        };
        Some(Submission::joining(same.write.clone(), ticket))
    }

    /// A write that could not be joined is about to end. Until it has, the journal shows it as open.
    pub(crate) async fn await_closed(&self, call: CallId) {
        let closed = lock(&self.live)
            .iter()
            .find(|live| live.call == call)
            .map(|live| live.write.clone());
        if let Some(write) = closed {
            write.outcome().await;
        }
    }

    /// Makes `write` live. `asking` is where a person is to decide it, if one is.
    pub(crate) fn open(
        &self,
        plan: &Plan,
        write: &Write,
        asking: Option<Asking>,
        ticket: Ticket,
    ) -> (Submission, Option<Question>) {
        let (stage, question) = asking
            .map(|asking| {
                let (decide, verdict) = oneshot::channel();
                let (ticket, expires) = (ticket.clone(), Deadline::after(TICKET_LIFE));
                (
                    Stage::Open {
                        ticket,
                        decide,
                        asking,
                        expires,
                    },
                    Question {
                        asking,
                        verdict,
                        expires,
                    },
                )
            })
            .unzip();
        self.remember(plan, write.clone(), stage.unwrap_or(Stage::Approved));
        let submission = Submission {
            write: write.clone(),
            ticket: asking.map(|_| ticket),
            joined: false,
            replayed: false,
        };
        (submission, question)
    }

    fn remember(&self, plan: &Plan, write: Write, stage: Stage) {
        let mut live = lock(&self.live);
        live.push(Live {
            call: plan.call,
            code: plan.terms.code.clone(),
            write,
            stage,
        });
        let mut open = live
            .iter_mut()
            .rev()
            .filter(|live| matches!(live.stage, Stage::Open { .. }));
        if let Some(oldest) = open.nth(MAX_OPEN) {
            oldest.stage = Stage::Closed;
        }
    }

    pub(crate) fn forget(&self, id: &str) {
        lock(&self.live).retain(|live| live.write.summary().id != id);
    }
}

impl Live {
    fn is_decided_by(&self, ticket: &Ticket) -> bool {
        matches!(&self.stage, Stage::Open { ticket: own, expires, .. } if own == ticket && !expires.has_passed())
    }

    fn is_ending(&self) -> bool {
        match self.stage {
            Stage::Open { .. } => self.write.cancellation().is_cancelled(),
            Stage::Approved => false,
            Stage::Closed => true,
        }
    }
}
