//! A tool's answer as the one JSON object that a caller gets.

use chaingate_core::{Error, Json, Reply, Result, Sent};
use chaingate_guard::{Moved, Outcome, RepeatOf, Submission, Write, WriteSummary};
use serde_json::json;

use super::cut::{self, Refetch};
use super::definitions;
use super::part::Part;

#[derive(Debug)]
pub struct Answer {
    result: Result<Reply>,
    write: Option<WriteSummary>,
    moved: Option<Vec<Moved>>,
    repeat_of: Option<RepeatOf>,
    is_replay: bool,
    refetch: Refetch,
}

/// What a request is to the write that answers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Cancelling the request cancels the write, if nothing is signed yet.
    Owner,
    /// It made the same call as a write that was there already.
    Joined,
    /// Its key names a write that was there already.
    Replayed,
}

impl Role {
    pub fn of(submission: &Submission) -> Self {
        match (submission.replayed, submission.joined) {
            (true, _) => Self::Replayed,
            (false, true) => Self::Joined,
            (false, false) => Self::Owner,
        }
    }
}

impl Answer {
    pub(super) fn new(result: Result<Reply>, refetch: Refetch) -> Self {
        Self {
            result,
            write: None,
            moved: None,
            repeat_of: None,
            is_replay: false,
            refetch,
        }
    }

    /// `part` is where in the method's whole result this one stands.
    pub(super) fn read(reply: Reply, part: Part) -> Self {
        Self::new(Ok(reply), Refetch::Query(part))
    }

    /// An answer about a write that goes on, or that ended for another caller.
    #[must_use]
    pub fn about(mut self, write: WriteSummary) -> Self {
        self.write = Some(write);
        self
    }

    pub fn ended(write: &Write, outcome: Outcome, role: Role) -> Self {
        let answer = Self {
            moved: outcome.moved,
            ..Self::new(outcome.result, Refetch::Outcome("/outcome/result"))
        };
        let answer = answer.following(write, role);
        match role {
            Role::Owner => answer,
            Role::Joined | Role::Replayed => answer
                .warn("This repeats an earlier request for the same write, and sent nothing more."),
        }
    }

    /// An answer to a request that has this role in `write`, ended or not.
    #[must_use]
    pub fn following(self, write: &Write, role: Role) -> Self {
        let answer = self.about(write.summary());
        match role {
            Role::Owner => answer.repeating(write.repeat_of()),
            Role::Joined | Role::Replayed => Self {
                repeat_of: Some(
                    write
                        .repeat_of()
                        .filter(|_| answer.sent_nothing())
                        .unwrap_or_else(|| write.as_repeated()),
                ),
                is_replay: role == Role::Replayed,
                ..answer
            },
        }
    }

    #[must_use]
    pub fn repeating(mut self, repeat_of: Option<RepeatOf>) -> Self {
        if let (Err(error), Some(advice)) = (
            &mut self.result,
            repeat_of.as_ref().and_then(RepeatOf::advice),
        ) {
            error.note(&advice);
        }
        Self { repeat_of, ..self }
    }

    #[must_use]
    pub(super) fn naming(self, first: RepeatOf) -> Self {
        Self {
            repeat_of: Some(first),
            ..self
        }
    }

    /// For a write that turned out to have nothing to send.
    #[must_use]
    pub(super) fn moving_nothing(self) -> Self {
        Self {
            moved: Some(Vec::new()),
            ..self
        }
    }

    pub(super) fn refusal(&self) -> Option<&Error> {
        self.result.as_ref().err()
    }

    fn sent_nothing(&self) -> bool {
        self.refusal().is_some_and(|error| error.sent == Sent::No)
    }

    #[must_use]
    fn warn(mut self, warning: &str) -> Self {
        match &mut self.result {
            Ok(reply) => reply.warnings.push(warning.to_owned()),
            Err(error) => error.note(warning),
        }
        self
    }

    pub fn is_error(&self) -> bool {
        self.result.is_err()
    }

    /// Never cut.
    pub fn whole(self) -> Json {
        let mut json = match self.result {
            Ok(reply) => json!(reply),
            Err(error) => json!({"error": error}),
        };
        if let Some(write) = self.write {
            json["write"] = json!(write);
            if json.get("result").is_some() && json.get("warnings").is_none() {
                json["warnings"] = json!([]);
            }
        }
        if let Some(moved) = self.moved {
            json["moved"] = json!(moved);
        }
        if let Some(repeat_of) = self.repeat_of {
            json["repeat_of"] = json!(repeat_of);
        }
        if self.is_replay {
            json["replayed"] = true.into();
        }
        json
    }

    /// Cut to what clients pass on to a model.
    pub fn fitted(self) -> Json {
        let (payload, refetch) = match self.result {
            Ok(_) => ("/result", self.refetch.clone()),
            Err(_) if self.write.is_some() => {
                ("/error/detail", Refetch::Outcome("/outcome/error/detail"))
            }
            Err(_) => ("/error/detail", Refetch::Never),
        };
        let json = match refetch {
            Refetch::Narrower => definitions::shorten(self.whole()),
            _ => self.whole(),
        };
        cut::fit(json, payload, &refetch)
    }
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        Self::new(Err(error), Refetch::Never)
    }
}
