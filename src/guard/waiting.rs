//! Writes from their submission to their end. The form, the page and the terminal only call
//! [`Guard::submit`] and [`Guard::decide`], so none of them can differ on what a yes means.

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use subtle::ConstantTimeEq;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::admission::{self, Admission, Admitted, LIMITS, WAIVER};
use super::journal::{Ending, Entry, Journal};
use super::plan::Job;
use super::recovery::Recovery;
use super::road::Trail;
use super::settled::conclude;
use super::{CallId, Plan, Recover, State, Write, road};
use crate::base::{Code, Error, Reply, Result, lock, random};

/// How long a ticket works.
pub(super) const TICKET_LIFE: Duration = Duration::from_secs(600);
/// An open write with less time left than this is not joined, but replaced.
pub(super) const LEAST_TIME_TO_READ: Duration = Duration::from_secs(120);
/// A client can abandon a form in silence, so one more than this expires the oldest.
pub(super) const MOST_OPEN: usize = 16;

/// The secret that decides one write, once. It means nothing outside this process.
#[derive(Clone, PartialEq, Eq)]
pub struct Ticket(String);

impl Ticket {
    /// In constant time, since anyone on this machine can ask the page about a guess.
    pub fn is(&self, text: &str) -> bool {
        self.0.as_bytes().ct_eq(text.as_bytes()).into()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Ticket(..)")
    }
}

/// Where a person would be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Asking {
    /// The journal's word for it.
    pub place: &'static str,
    /// What to add to the refusal if no answer comes from there.
    pub if_unanswered: &'static str,
}

#[derive(Debug)]
pub enum Verdict {
    Approved,
    /// Anything but a yes, with the cause and the next step.
    NotApproved(String),
}

#[derive(Debug)]
pub struct Submission {
    pub write: Write,
    /// `None` if there is nothing to ask: the limits approved it, or it is another's to decide.
    pub ticket: Option<Ticket>,
    /// Whether this is the same call as an open or running write, and so stands for that one.
    pub joined: bool,
}

#[derive(Clone)]
pub struct Guard {
    pub(super) journal: Journal,
    pub(super) recovery: Arc<Recovery>,
    /// Open and running, oldest first.
    live: Arc<Mutex<Vec<Live>>>,
    /// Held from looking for a write to join until the new one can be found.
    submitting: Arc<tokio::sync::Mutex<()>>,
}

struct Live {
    call: CallId,
    code: String,
    write: Write,
    stage: Stage,
}

enum Stage {
    Open {
        ticket: Ticket,
        decide: oneshot::Sender<Verdict>,
        asking: Asking,
        expires: Instant,
    },
    Approved,
    /// About to end with nothing signed, so the same call starts afresh.
    Closed,
}

/// An admitted write, as its task holds it.
struct Attendance {
    write: Write,
    entry: Arc<Entry>,
    admitted: Admitted,
    job: Job,
    /// `None` for an unattended write.
    question: Option<(Asking, oneshot::Receiver<Verdict>)>,
}

impl Guard {
    /// A crashed write that none of `backends` knows is closed, but not settled.
    pub fn new(journal: Journal, backends: Vec<Arc<dyn Recover>>) -> Self {
        Self {
            recovery: Arc::new(Recovery::new(journal.clone(), backends)),
            journal,
            live: Arc::default(),
            submitting: Arc::default(),
        }
    }

    /// Checks `plan` and opens a write for it, or joins the live one that is the same call.
    /// `asking` is where a person would be asked, or why none can be.
    pub async fn submit(&self, plan: Plan, asking: Result<Asking>) -> Result<Submission> {
        let began = Instant::now();
        self.await_quiet(&plan.terms, plan.call).await?;
        let _turn = self.submitting.lock().await;
        if let Some(joined) = self.join(&plan, asking.as_ref().ok()) {
            return Ok(joined);
        }
        self.await_closed(plan.call).await;

        let ticket = Ticket(hex::encode(random::<32>()?));
        let entry = Arc::new(Entry::new(hex::encode(random::<8>()?), &plan, began));
        let (checked, cannot_ask) = (Arc::clone(&entry), asking.clone().err());
        let mut admitted = match self
            .journal
            .change(move |book| admission::admit(book, &checked, cannot_ask))
            .await?
        {
            Admission::Admitted(admitted) => admitted,
            Admission::Elsewhere(id, state) => {
                let write = self.mirror(id, state, plan.view);
                return Ok(Submission {
                    write,
                    ticket: None,
                    joined: true,
                });
            }
        };

        let Plan {
            mut view,
            job,
            call,
            terms,
            ..
        } = plan;
        view.warnings.append(&mut admitted.warnings);
        view.evidence.append(&mut admitted.evidence);
        let write = Write::new(entry.id.clone(), view);
        let (stage, question, ticket) = match asking {
            Ok(asking) if !admitted.unattended => {
                let (decide, verdict) = oneshot::channel();
                let expires = Instant::now() + TICKET_LIFE;
                (
                    Stage::Open {
                        ticket: ticket.clone(),
                        decide,
                        asking,
                        expires,
                    },
                    Some((asking, verdict)),
                    Some(ticket),
                )
            }
            _ => (Stage::Approved, None, None),
        };

        let mut live = lock(&self.live);
        live.push(Live {
            call,
            code: terms.code,
            write: write.clone(),
            stage,
        });
        let mut open = live
            .iter_mut()
            .rev()
            .filter(|live| matches!(live.stage, Stage::Open { .. }));
        if let Some(oldest) = open.nth(MOST_OPEN) {
            oldest.stage = Stage::Closed;
        }
        tokio::spawn(self.clone().attend(Attendance {
            write: write.clone(),
            entry,
            admitted,
            job,
            question,
        }));
        Ok(Submission {
            write,
            ticket,
            joined: false,
        })
    }

    /// Uses up `ticket`. Gives `false`, and does nothing, if it is spent or expired.
    pub fn decide(&self, ticket: &Ticket, verdict: Verdict) -> bool {
        let mut live = lock(&self.live);
        let Some(live) = live.iter_mut().find(|live| live.is_decided_by(ticket)) else {
            return false;
        };
        let next = match verdict {
            Verdict::Approved => Stage::Approved,
            Verdict::NotApproved(_) => Stage::Closed,
        };
        match std::mem::replace(&mut live.stage, next) {
            Stage::Open { decide, .. } => decide.send(verdict).is_ok(),
            Stage::Approved | Stage::Closed => false,
        }
    }

    /// Whether `ticket` can still decide its write.
    pub fn is_open(&self, ticket: &Ticket) -> bool {
        lock(&self.live)
            .iter()
            .any(|live| live.is_decided_by(ticket))
    }

    /// Whether no write is open or running.
    pub fn is_idle(&self) -> bool {
        lock(&self.live).is_empty()
    }

    fn join(&self, plan: &Plan, here: Option<&Asking>) -> Option<Submission> {
        let mut live = lock(&self.live);
        let same = live
            .iter_mut()
            .rfind(|live| live.call == plan.call && !live.is_ending())?;
        let ticket = match &same.stage {
            Stage::Open { expires, .. }
                if same.code != plan.terms.code
                    || *expires < Instant::now() + LEAST_TIME_TO_READ =>
            {
                same.stage = Stage::Closed;
                return None;
            }
            // A ticket stays with the place that it was made for: a page's is never handed to a client.
            Stage::Open { ticket, asking, .. } if Some(asking) == here => Some(ticket.clone()),
            _ => None,
        };
        Some(Submission {
            write: same.write.clone(),
            ticket,
            joined: true,
        })
    }

    /// A write that could not be joined is about to end. Until it has, the journal shows it as open.
    async fn await_closed(&self, call: CallId) {
        let closed = lock(&self.live)
            .iter()
            .find(|live| live.call == call)
            .map(|live| live.write.clone());
        if let Some(write) = closed {
            write.outcome().await;
        }
    }

    /// The life of one write, in a task of its own so that no caller's fate can interrupt it.
    async fn attend(self, attendance: Attendance) {
        let Attendance {
            write,
            entry,
            admitted,
            job,
            question,
        } = attendance;
        let approval = match question {
            Some((asking, verdict)) => await_verdict(&write, asking, verdict).await,
            None if entry.waived => Ok(WAIVER),
            None => Ok(LIMITS),
        };
        let mut turn = None;
        let (state, trail, mut result) = match approval {
            Err((state, why)) => (
                state,
                Trail::default(),
                Err(Error::new(Code::NotApproved, why)),
            ),
            Ok(approver) => {
                write.start();
                let (reserved, seen) = (Arc::clone(&entry), admitted.seen);
                let reserve = async {
                    turn = self.take_turn(&entry.terms).await?;
                    self.journal
                        .change(move |book| {
                            admission::reserve(book, &reserved, &seen, approver, reserved.now())
                        })
                        .await
                };
                let (trail, mut result) = match reserve.await {
                    Ok(()) => road::run(&write, &self.journal, entry.terms.clone(), job).await,
                    Err(refusal) => (Trail::default(), Err(refusal)),
                };
                (conclude(&trail.marks, &mut result), trail, result)
            }
        };
        if let (Err(error), Some(first)) = (&mut result, &entry.repeats) {
            error.message += &format!(
                " This was a repeat: write {first} may still have run, and `chaingate resolve {first}` records a person's verdict on it."
            );
        }

        let ending = Ending {
            state,
            is_undone: trail.is_undone(),
            marks: trail.marks,
            result: result.clone(),
            time: write
                .ran_at()
                .map_or(entry.now(), |ran| ran.max(entry.now())),
            settled_by: "chain",
        };
        let id = entry.id.clone();
        if let Err(error) = self
            .journal
            .change(move |book| book.end_write(&id, &ending))
            .await
        {
            warn(
                &mut result,
                &format!("This outcome is not in the journal. {error}"),
            );
        }
        // Let go first, so that whoever sees the outcome and calls again is flagged, not joined.
        drop((admitted.claim, turn));
        lock(&self.live).retain(|live| live.write.summary().id != entry.id);
        write.end(state, result);
    }
}

/// Who approved, or how the write ended without a yes.
async fn await_verdict(
    write: &Write,
    asking: Asking,
    verdict: oneshot::Receiver<Verdict>,
) -> Result<&'static str, (State, String)> {
    let unanswered = |state, cause: &str| {
        Err((
            state,
            format!("{cause} {}", asking.if_unanswered)
                .trim_end()
                .to_owned(),
        ))
    };
    tokio::select! {
        biased;
        () = write.cancellation().cancelled() => unanswered(State::Declined, &road::cancelled().message),
        () = tokio::time::sleep(TICKET_LIFE) => unanswered(State::Expired, "Nobody answered in ten minutes. Nothing was sent."),
        verdict = verdict => match verdict {
            Ok(Verdict::Approved) => Ok(asking.place),
            Ok(Verdict::NotApproved(why)) => Err((State::Declined, why)),
            Err(_) => unanswered(State::Expired, "Nobody answered, and newer writes took its place. Nothing was sent."),
        },
    }
}

fn warn(result: &mut Result<Reply>, warning: &str) {
    match result {
        Ok(reply) => reply.warnings.push(warning.to_owned()),
        Err(error) if error.code == Code::JournalUnavailable => {}
        Err(error) => error.message.extend([" ", warning]),
    }
}

impl Live {
    fn is_decided_by(&self, ticket: &Ticket) -> bool {
        matches!(&self.stage, Stage::Open { ticket: own, .. } if own == ticket)
    }

    fn is_ending(&self) -> bool {
        match self.stage {
            Stage::Open { .. } => self.write.cancellation().is_cancelled(),
            Stage::Approved => false,
            Stage::Closed => true,
        }
    }
}
