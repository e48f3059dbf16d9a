//! Writes that wait for a person. Forms and the terminal only call [`Guard::submit`] and
//! [`Guard::decide`], so none of them can differ on what a yes means.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::write::State;
use super::{Plan, Terms, Write, road};
use crate::base::{Code, Error, Result, lock, random};

/// How long a ticket works.
pub(super) const TICKET_LIFE: Duration = Duration::from_secs(600);
/// A client can abandon a form in silence, so one more than this expires the oldest.
pub(super) const MOST_OPEN: usize = 16;
/// For this long after a success, the same call is pointed out as a repeat.
const REPEAT_WINDOW: Duration = Duration::from_secs(600);
/// How many ended writes are remembered, to point out repeats.
const MOST_REMEMBERED: usize = 1_024;

/// The secret that decides one write, once. It means nothing outside this process.
#[derive(Clone, PartialEq, Eq)]
pub struct Ticket(String);

impl Ticket {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Ticket(..)")
    }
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
    /// `None` if the write has been decided already.
    pub ticket: Option<Ticket>,
    /// Whether this is the same call as an open or running write, and so stands for that one.
    pub joined: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Guard(Arc<Mutex<Writes>>);

#[derive(Debug, Default)]
struct Writes {
    /// Open and running, oldest first.
    live: Vec<Live>,
    /// Those that ran or may have, oldest first.
    past: VecDeque<Past>,
}

#[derive(Debug)]
struct Live {
    call: CallId,
    write: Write,
    open: Option<(Ticket, oneshot::Sender<Verdict>)>,
}

#[derive(Debug)]
struct Past {
    call: CallId,
    id: String,
    state: State,
    ended: Instant,
}

/// Equal for two calls that are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct CallId([u8; 32]);

impl Guard {
    /// Opens a write for `plan`, or joins the live one that is the same call.
    pub fn submit(&self, mut plan: Plan) -> Result<Submission> {
        let call = CallId::of(&plan.terms);
        let mut writes = lock(&self.0);
        let joinable = |live: &&Live| live.call == call && !live.is_ending();
        if let Some(live) = writes.live.iter().find(joinable) {
            return Ok(Submission {
                write: live.write.clone(),
                ticket: live.open.as_ref().map(|(ticket, _)| ticket.clone()),
                joined: true,
            });
        }

        plan.view.warnings.splice(..0, writes.repeat_warning(call));
        let write = Write::new(hex::encode(random::<8>()?), plan.view.clone());
        let ticket = Ticket(hex::encode(random::<32>()?));
        let (decide, verdict) = oneshot::channel();
        writes.make_room();
        writes.live.push(Live {
            call,
            write: write.clone(),
            open: Some((ticket.clone(), decide)),
        });
        tokio::spawn(self.clone().attend(write.clone(), plan, verdict));
        Ok(Submission {
            write,
            ticket: Some(ticket),
            joined: false,
        })
    }

    /// Uses up `ticket`. Gives `false`, and does nothing, if it is spent or expired.
    pub fn decide(&self, ticket: &Ticket, verdict: Verdict) -> bool {
        let mut writes = lock(&self.0);
        let mut open = writes.live.iter_mut().map(|live| &mut live.open);
        open.find_map(|open| open.take_if(|(own, _)| own == ticket))
            .is_some_and(|(_, decide)| decide.send(verdict).is_ok())
    }

    /// Whether `ticket` can still decide its write.
    pub fn is_open(&self, ticket: &Ticket) -> bool {
        let writes = lock(&self.0);
        let mut open = writes.live.iter().filter_map(|live| live.open.as_ref());
        open.any(|(own, _)| own == ticket)
    }

    /// Whether no write is open or running.
    pub fn is_idle(&self) -> bool {
        lock(&self.0).live.is_empty()
    }

    /// The life of one write, in a task of its own so that no caller's fate can interrupt it.
    async fn attend(self, write: Write, plan: Plan, verdict: oneshot::Receiver<Verdict>) {
        let not_approved = |message: &str| Err(Error::new(Code::NotApproved, message));
        let (state, result) = tokio::select! {
            biased;
            () = write.cancellation().cancelled() => (State::Declined, Err(road::cancelled())),
            () = tokio::time::sleep(TICKET_LIFE) => (State::Expired, not_approved(
                "Nobody answered in ten minutes. Nothing was sent. Call again when the user is there.",
            )),
            verdict = verdict => match verdict {
                Ok(Verdict::Approved) => {
                    write.start();
                    road::run(&write, plan.terms, plan.job).await
                }
                Ok(Verdict::NotApproved(why)) => (State::Declined, not_approved(&why)),
                Err(_) => (State::Expired, not_approved(
                    "Too many newer writes were waiting, so this one expired. Nothing was sent. \
                     Have each write answered before making the next.",
                )),
            },
        };
        // Retired first, so that whoever sees the outcome and calls again is flagged, not joined.
        lock(&self.0).retire(write.summary().id, state);
        write.end(state, result);
    }
}

impl Writes {
    fn make_room(&mut self) {
        let mut open = self
            .live
            .iter_mut()
            .filter(|live| live.open.is_some())
            .rev();
        if let Some(oldest) = open.nth(MOST_OPEN - 1) {
            oldest.open = None;
            oldest.call = CallId::NONE;
        }
    }

    fn retire(&mut self, id: String, state: State) {
        let Some(at) = self
            .live
            .iter()
            .position(|live| live.write.summary().id == id)
        else {
            return;
        };
        let call = self.live.remove(at).call;
        if matches!(state, State::Succeeded | State::Unknown) {
            if self.past.len() == MOST_REMEMBERED {
                self.past.pop_front();
            }
            let ended = Instant::now();
            self.past.push_back(Past {
                call,
                id,
                state,
                ended,
            });
        }
    }

    fn repeat_warning(&self, call: CallId) -> Option<String> {
        self.past
            .iter()
            .rev()
            .filter(|past| past.call == call)
            .find_map(|past| {
                let (id, age) = (&past.id, past.ended.elapsed());
                match past.state {
                    State::Unknown => {
                        Some(format!("This same call may have run already (write {id})."))
                    }
                    _ if age < REPEAT_WINDOW => Some(format!(
                        "This same call succeeded {} s ago (write {id}).",
                        age.as_secs()
                    )),
                    _ => None,
                }
            })
    }
}

impl Live {
    /// Cancelled with nothing signed: a retry should get a write of its own.
    fn is_ending(&self) -> bool {
        self.write.cancellation().is_cancelled()
            && self.write.summary().state == State::AwaitingApproval
    }
}

impl CallId {
    /// Matches no call.
    const NONE: Self = Self([0; 32]);

    fn of(terms: &Terms) -> Self {
        let slots = terms.slots.iter();
        let parts =
            slots.flat_map(|slot| [slot.target.as_bytes(), slot.method.as_bytes(), &slot.bytes]);
        let mut digest = Sha256::new();
        for part in [terms.signer.as_bytes(), terms.network.as_bytes()]
            .into_iter()
            .chain(parts)
        {
            digest.update(Sha256::digest(part));
        }
        Self(digest.finalize().into())
    }
}
