//! What the earlier writes of a call mean for a new one. Pure: they and the time are passed in.

use std::time::Duration;

use chaingate_core::time::{Timestamp, roughly};
use serde::Serialize;

use crate::Fact;
use crate::state::State;

/// Under a day, so that a daily job is not taken for a retry.
pub const REPEAT_WINDOW: Duration = Duration::from_secs(20 * 60 * 60);

/// The earlier write that an answer is also about.
#[derive(Clone, Debug, Serialize)]
pub struct RepeatOf {
    pub id: String,
    pub state: State,
    /// When it was asked for, as its record has it.
    #[serde(serialize_with = "as_text")]
    pub time: Timestamp,
}

impl RepeatOf {
    /// Ends a refusal, or a model could take "nothing was sent" for "unpaid".
    pub fn advice(&self) -> Option<String> {
        let outcome = match self.state {
            State::Succeeded => "already succeeded",
            State::Declined => "was declined by a person",
            State::AwaitingApproval => "is waiting for a person",
            State::Expired | State::Refused | State::NeverRan => return None,
            State::Sending | State::Failed | State::Unknown => "may have run already",
        };
        Some(format!(
            "This same call {outcome}, as write {} of {}: do not call again unless the user asks you to.",
            self.id, self.time
        ))
    }
}

/// A write of the same call that changed something, or may have.
#[derive(Clone, Debug)]
pub struct SameCall {
    pub write: RepeatOf,
    /// When it ran, by the chain's clock.
    pub ended: Timestamp,
    /// When it was last worked on, by this machine's.
    pub local: Timestamp,
    /// Whether a caller was given its outcome as it now stands.
    pub was_answered: bool,
    /// The target had done its bytes before, so it is no payment of its own.
    pub is_duplicate: bool,
    pub has_verdict: bool,
}

impl SameCall {
    fn is_unknown(&self) -> bool {
        matches!(self.write.state, State::Sending | State::Unknown)
    }
}

#[derive(Debug, Default)]
pub struct Past {
    /// Newest first.
    same: Vec<SameCall>,
    /// The write that a person declined or judged failed, unless one has approved the call since.
    hold: Option<RepeatOf>,
}

impl Past {
    pub fn new(mut same: Vec<SameCall>, hold: Option<RepeatOf>) -> Self {
        if same.iter().any(|other| !other.is_duplicate) {
            same.retain(|other| !other.is_duplicate);
        }
        Self { same, hold }
    }

    pub fn writes(&self) -> impl Iterator<Item = &RepeatOf> {
        self.same.iter().map(|other| &other.write)
    }

    pub fn ids(&self) -> Vec<String> {
        self.writes().map(|write| write.id.clone()).collect()
    }

    pub fn is_held(&self) -> bool {
        self.hold.is_some()
    }

    /// Whether one has ended, and no caller is known to have been told.
    pub fn is_unanswered(&self) -> bool {
        self.unanswered().is_some()
    }

    /// Models invent keys when they retry, so a key lifts nothing but the window.
    pub fn needs_a_person(&self, now: Timestamp, has_key: bool) -> bool {
        self.never_lapses()
            || (!has_key && self.same.iter().any(|it| now < it.ended + REPEAT_WINDOW))
    }

    /// Opens the refusal of a repeat where nobody can be asked.
    pub fn why_it_asks(&self) -> String {
        let cause = match (&self.hold, self.unanswered()) {
            (Some(RepeatOf { id, .. }), _) => format!("a person said no to write {id}"),
            (None, Some(other)) => {
                format!("no caller was told the outcome of write {}", other.write.id)
            }
            (None, None) => return "A repeat needs a person. ".to_owned(),
        };
        format!(
            "A repeat needs a person. This call goes unattended again only after one yes, since {cause}. "
        )
    }

    /// For a refusal, which may come before the chain has told its time.
    pub fn is_current(&self, local: Timestamp) -> bool {
        self.never_lapses() || self.same.iter().any(|it| local < it.local + REPEAT_WINDOW)
    }

    /// The one that a caller must know of.
    pub fn repeat_of(&self) -> Option<RepeatOf> {
        let ran = self.weightiest().map(|other| &other.write);
        ran.or(self.hold.as_ref()).cloned()
    }

    /// Short enough for one row of a form. `is_copy` says that the new write reuses the old bytes.
    pub fn warning(&self, now: Timestamp, is_copy: bool) -> Option<(String, Fact)> {
        let earlier = self.weightiest()?;
        let ago = roughly(now.since(earlier.ended));
        let warning = match earlier.write.state {
            State::Succeeded => {
                format!("This same call succeeded {ago} ago. A yes runs it again.")
            }
            State::Failed if !earlier.has_verdict => {
                format!("This same call failed {ago} ago, but may have run in part.")
            }
            State::Failed => {
                "This same call was judged failed, but nothing proves that.".to_owned()
            }
            _ if is_copy => {
                "This same call may have run. The ledger should refuse a copy.".to_owned()
            }
            _ => "This same call may have run already. A yes could run it twice.".to_owned(),
        };
        Some((warning, earlier_fact(&earlier.write.id, earlier.ended)))
    }

    pub fn declined(&self, now: Timestamp) -> Option<String> {
        let hold = self.hold.as_ref()?;
        let ago = roughly(now.since(hold.time));
        (hold.state == State::Declined).then(|| format!("A person declined this call {ago} ago."))
    }

    fn never_lapses(&self) -> bool {
        self.is_held() || self.is_unanswered() || self.same.iter().any(SameCall::is_unknown)
    }

    fn unanswered(&self) -> Option<&SameCall> {
        self.same
            .iter()
            .find(|other| !other.is_unknown() && !other.was_answered)
    }

    /// One whose outcome is unknown matters most, however old it is.
    fn weightiest(&self) -> Option<&SameCall> {
        let unknown = self.same.iter().find(|other| other.is_unknown());
        unknown.or(self.same.first())
    }
}

pub fn earlier_fact(id: &str, time: Timestamp) -> Fact {
    Fact::new("Earlier", format!("write {id}, at {time}"))
}

fn as_text<S: serde::Serializer>(time: &Timestamp, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(time)
}
