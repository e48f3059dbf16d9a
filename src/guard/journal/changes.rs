//! Everything that is ever written to the journal, in the order of a write's life.

use rusqlite::params;
use serde_json::json;
use tokio::time::Instant;

use super::book::{amount, from_word, to_nanos, to_word};
use super::{Book, Claim};
use crate::base::time::Timestamp;
use crate::base::{Code, Error, Json, Reply, Result, Sent, foreign};
use crate::guard::settled::{Mark, conclude};
use crate::guard::{
    CallId, Payload, Plan, Role, Settled, Spend, SpendKind, State, Terms, Unsettled,
};

/// How many writes that were never signed are kept. Signed ones are kept for good.
const MOST_UNSIGNED: i64 = 1_000;
/// A step's exact bytes are kept whole. This only bounds the text for a person.
const ARGUMENT_CHARS: usize = 20_000;

/// A write as it is first recorded.
#[derive(Debug)]
pub struct Entry {
    pub id: String,
    pub call: CallId,
    pub repeats: Option<String>,
    pub routine: bool,
    pub curated: bool,
    pub waived: bool,
    pub terms: Terms,
    /// The chain's time when the plan was made.
    pub time: Timestamp,
    submitted: Instant,
    summary: String,
    arguments: String,
}

impl Entry {
    pub fn new(id: String, plan: &Plan, submitted: Instant) -> Self {
        Self {
            id,
            call: plan.call,
            repeats: plan.repeats.clone(),
            routine: plan.routine,
            curated: plan.curated,
            waived: plan.waived,
            terms: plan.terms.clone(),
            time: plan.time,
            submitted,
            summary: plan.view.headline.clone(),
            arguments: foreign::clip(&plan.view.arguments, ARGUMENT_CHARS),
        }
    }

    pub fn spends(&self, unattended: bool) -> impl Iterator<Item = &Spend> {
        self.terms
            .spends
            .iter()
            .filter(move |spend| unattended || spend.kind != SpendKind::UnattendedFee)
    }

    /// The chain's time, carried forward by a clock that nobody can set.
    pub fn now(&self) -> Timestamp {
        self.time + self.submitted.elapsed()
    }
}

#[derive(Debug)]
pub struct NewStep {
    pub payload: Payload,
    pub role: Role,
    pub request_id: String,
    pub time: Timestamp,
    pub recovery: Json,
}

#[derive(Debug)]
pub struct Ending {
    pub state: State,
    pub marks: Vec<Mark>,
    /// Whether all that it did was to prepare, and then clean that up.
    pub is_undone: bool,
    pub result: Result<Reply>,
    pub time: Timestamp,
    pub settled_by: &'static str,
}

impl Book<'_> {
    pub fn open_write(&self, entry: &Entry) -> Result<Claim> {
        // Once for each write, since it reads the whole file.
        self.check_integrity()?;
        let claim = self
            .disk
            .map(|disk| disk.claim(&entry.id))
            .transpose()?
            .unwrap_or_default();
        let Terms {
            signer,
            network,
            slots,
            ..
        } = &entry.terms;
        let main = slots
            .iter()
            .find(|slot| slot.role == Role::Main)
            .ok_or_else(|| Error::internal("a plan has no main slot"))?;
        self.db.execute(
            "INSERT INTO writes (id, call, repeats, signer, network, slots, target, method, summary, arguments, asked_at, state)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 'awaiting_approval')",
            params![
                entry.id,
                entry.call.to_string(),
                entry.repeats,
                signer,
                network,
                i64::try_from(slots.len()).unwrap_or(i64::MAX),
                main.target,
                main.method,
                entry.summary,
                entry.arguments,
                to_nanos(entry.time),
            ],
        )?;
        self.db.execute(
            "DELETE FROM writes WHERE seq IN (
                 SELECT seq FROM writes WHERE state IN ('declined', 'expired') ORDER BY seq DESC LIMIT -1 OFFSET ?1)",
            [MOST_UNSIGNED],
        )?;
        Ok(claim)
    }

    pub fn reserve(
        &self,
        entry: &Entry,
        approver: &str,
        unattended: bool,
        now: Timestamp,
    ) -> Result<()> {
        self.advance(&entry.id, State::AwaitingApproval)?;
        self.db.execute(
            "UPDATE writes SET state = 'sending', approved_by = ?2 WHERE id = ?1",
            [&entry.id, approver],
        )?;
        for spend in entry.spends(unattended) {
            let covered = self.covered(entry, spend)?;
            self.db.execute(
                "INSERT INTO spends (write_id, meter, amount, formatted, recipient, shown_as, spent_at, kind, covered)
                 VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)",
                params![entry.id, spend.meter, (&spend.amount - &covered).to_string(), spend.unit.format(&spend.amount), spend.recipient.as_ref().map(|recipient| &recipient.key),
                    spend.recipient.as_ref().map(|recipient| &recipient.shown), to_nanos(now),
                    to_word(spend.kind),
                    covered.to_string(),],
            )?;
        }
        Ok(())
    }

    /// `earlier` are the marks of the steps before this one.
    pub fn record_step(&self, id: &str, earlier: &[Mark], step: &NewStep) -> Result<()> {
        self.advance(id, State::Sending)?;
        if self.db.query_row(
            "SELECT EXISTS (SELECT 1 FROM steps WHERE request_id = ?1 AND mark = 'succeeded')",
            [&step.request_id],
            |row| row.get(0),
        )? {
            let message = "The node is behind: its word led to the very request of an earlier write, which was not sent again. Try again.";
            return Err(Error::new(Code::Unreachable, message));
        }
        self.set_marks(id, earlier)?;
        let Payload {
            target,
            method,
            bytes,
        } = &step.payload;
        self.db.execute(
            "INSERT INTO steps VALUES (?1, (SELECT count(*) FROM steps WHERE write_id = ?1), ?2, ?3, ?4, ?5, ?6, 'unknown')",
            params![id, target, method, bytes, step.request_id, step.recovery.to_string()],
        )?;
        if step.role == Role::Main {
            self.db.execute("UPDATE writes SET slots = (SELECT count(*) FROM steps WHERE write_id = ?1) WHERE id = ?1", [id])?;
        }
        self.db.execute(
            "UPDATE writes SET signed_at = ?2 WHERE id = ?1",
            params![id, to_nanos(step.time)],
        )?;
        self.db.execute(
            "UPDATE spends SET spent_at = max(spent_at, ?2) WHERE write_id = ?1",
            params![id, to_nanos(step.time)],
        )?;
        Ok(())
    }

    pub fn identify_step(&self, id: &str, request_id: &str, recovery: &Json) -> Result<()> {
        self.db.execute(
            "UPDATE steps SET request_id = ?2, recovery = ?3
             WHERE write_id = ?1 AND position = (SELECT max(position) FROM steps WHERE write_id = ?1)",
            params![id, request_id, recovery.to_string()],
        )?;
        Ok(())
    }

    pub fn raise_spend(&self, id: &str, signer: &str, spend: &Spend, now: Timestamp) -> Result<()> {
        let reserved = self
            .rows(
                "SELECT amount FROM spends WHERE write_id = ?1 AND meter = ?2",
                [id, &spend.meter],
                |row| amount(row, 0),
            )?
            .pop();
        let reserved =
            reserved.ok_or_else(|| Error::internal("a spend that was not reserved was raised"))?;
        if spend.amount > reserved {
            spend.check(
                &self.spent(&spend.meter, signer, now, None)?,
                &(&spend.amount - reserved),
            )?;
            self.db.execute(
                "UPDATE spends SET amount = ?3, formatted = ?4 WHERE write_id = ?1 AND meter = ?2",
                params![
                    id,
                    spend.meter,
                    spend.amount.to_string(),
                    spend.unit.format(&spend.amount)
                ],
            )?;
        }
        Ok(())
    }

    pub fn end_write(&self, id: &str, ending: &Ending) -> Result<()> {
        // A step that is recorded and has no mark met a fault before it could be sent.
        self.db.execute(
            "UPDATE steps SET mark = 'never_ran' WHERE write_id = ?1",
            [id],
        )?;
        self.set_marks(id, &ending.marks)?;
        let settled_by = (!ending.marks.is_empty() && ending.state != State::Unknown)
            .then_some(ending.settled_by);
        self.set_outcome(
            id,
            ending.state,
            &ending.result,
            Some(ending.time),
            settled_by,
        )?;
        if ending.marks.iter().all(|mark| *mark == Mark::NeverRan) {
            self.release(id)?;
        } else if ending.is_undone || ending.marks.iter().all(|mark| mark.proves_nothing_moved()) {
            self.db.execute(
                "UPDATE spends SET released = 1 WHERE write_id = ?1 AND kind != 'unattended_fee'",
                [id],
            )?;
        }
        if matches!(ending.state, State::Succeeded | State::Failed) {
            // A transaction can be mined days after it was signed.
            self.db.execute(
                "UPDATE spends SET spent_at = max(spent_at, ?2) WHERE write_id = ?1",
                params![id, to_nanos(ending.time)],
            )?;
        }
        match ending.marks.last() {
            Some(&mark @ (Mark::Succeeded | Mark::AlreadyDone)) => {
                self.settle_copies(id, mark, ending)
            }
            _ => Ok(()),
        }
    }

    /// Evidence from the chain overrules a person's verdict, and the lack of it does not.
    pub fn end_recovered(
        &self,
        step: &Unsettled,
        settled: Settled<Reply>,
        time: Timestamp,
    ) -> Result<()> {
        let (id, (mark, result)) = (&step.write, settled.split());
        let mut marks = self.marks(id)?;
        match marks.get_mut(step.position) {
            Some(own @ Mark::Unknown) => *own = mark,
            _ => return Ok(()),
        }
        let mut result = match marks.get(step.main) {
            _ if step.position == step.main => result,
            Some(Mark::Succeeded) => Ok(Reply {
                result: Json::Null,
                ..result.unwrap_or_else(|_| Reply::local(Json::Null))
            }),
            _ => Err(stopped_short(result)),
        };
        let state = conclude(&marks, &mut result);
        let was_unknown = self.state(id)? == Some(State::Unknown);
        // A clean-up says nothing new of a write that has its outcome, or is still waiting for it.
        let is_aside =
            step.position != step.main && (!was_unknown || marks.contains(&Mark::Unknown));
        if is_aside || (state == State::Unknown && !was_unknown) {
            return self.set_marks(id, &marks);
        }
        self.end_write(
            id,
            &Ending {
                state,
                marks,
                is_undone: false,
                result,
                time,
                settled_by: "recovery",
            },
        )
    }

    /// Ends an unfinished write whose process is gone, saying no more than is known.
    pub fn close_orphan(&self, id: &str) -> Result<()> {
        let (state, code, sent, message) = match self.state(id)? {
            _ if !self.marks(id)?.is_empty() => (
                State::Unknown,
                Code::OutcomeUnknown,
                Sent::Unknown,
                "chaingate stopped after signing this write, so it may have run. Do not call again before \
                 write_status has settled it or a person has checked.",
            ),
            Some(State::Sending) => {
                self.release(id)?;
                (
                    State::Refused,
                    Code::NotApproved,
                    Sent::No,
                    "chaingate stopped before signing this write. Nothing was sent.",
                )
            }
            _ => (
                State::Expired,
                Code::NotApproved,
                Sent::No,
                "chaingate stopped before anyone answered. Nothing was sent.",
            ),
        };
        self.disk.map(|disk| disk.claim(id)).transpose()?;
        self.set_outcome(
            id,
            state,
            &Err(Error {
                sent,
                ..Error::new(code, message)
            }),
            None,
            None,
        )
    }

    pub fn resolve(&self, id: &str, succeeded: bool, now: Timestamp) -> Result<()> {
        if self.state(id)? != Some(State::Unknown) {
            let message = format!(
                "The outcome of write {id} is not unknown, so there is nothing to resolve."
            );
            return Err(Error::new(Code::InvalidArgument, message));
        }
        let (state, result) = match succeeded {
            true => (State::Succeeded, Ok(Reply::local(Json::Null))),
            false => (
                State::Failed,
                Err(Error {
                    sent: Sent::Unknown,
                    ..Error::new(
                        Code::OutcomeUnknown,
                        "A person found that it did not take effect.",
                    )
                }),
            ),
        };
        let mut copies = self.unknown_copies(id)?.into_iter().chain([id.to_owned()]);
        copies
            .try_for_each(|copy| self.set_outcome(&copy, state, &result, Some(now), Some("person")))
    }

    /// The target does the same bytes once, so one copy's success says what became of the others.
    fn settle_copies(&self, id: &str, mark: Mark, ending: &Ending) -> Result<()> {
        for copy in self.unknown_copies(id)? {
            let (state, mark, result) = if mark == Mark::AlreadyDone {
                (State::Succeeded, Mark::Succeeded, ending.result.clone())
            } else {
                self.release(&copy)?;
                let message = format!(
                    "It moved nothing: write {id}, with the same bytes, made the one payment."
                );
                (
                    State::Failed,
                    Mark::Void,
                    Err(Error {
                        sent: Sent::Unknown,
                        ..Error::new(Code::OutcomeUnknown, message)
                    }),
                )
            };
            self.set_marks(&copy, &[mark])?;
            self.set_outcome(&copy, state, &result, Some(ending.time), Some("repeat"))?;
        }
        Ok(())
    }

    /// The other writes that were sent with the bytes of `id`, and whose outcome is unknown.
    fn unknown_copies(&self, id: &str) -> Result<Vec<String>> {
        let sql = "SELECT copy.id FROM writes AS copy JOIN writes AS own ON own.call = copy.call
                   WHERE own.id = ?1 AND copy.id != ?1 AND copy.state = 'unknown'
                       AND coalesce(copy.repeats, copy.id) = coalesce(own.repeats, own.id)";
        self.rows(sql, [id], |row| Ok(row.get(0)?))
    }

    /// A live write goes on only in the journal that has its past.
    fn advance(&self, id: &str, from: State) -> Result<()> {
        if self.state(id)? == Some(from) {
            return Ok(());
        }
        Err(Error::new(
            Code::JournalUnavailable,
            "it was reset while this write was open. Call again.",
        ))
    }

    fn state(&self, id: &str) -> Result<Option<State>> {
        Ok(self
            .rows("SELECT state FROM writes WHERE id = ?1", [id], |row| {
                from_word(row.get(0)?)
            })?
            .pop())
    }

    fn set_marks(&self, id: &str, marks: &[Mark]) -> Result<()> {
        for (position, mark) in (0_i64..).zip(marks) {
            self.db.execute(
                "UPDATE steps SET mark = ?3 WHERE write_id = ?1 AND position = ?2",
                params![id, position, to_word(mark)],
            )?;
        }
        Ok(())
    }

    fn set_outcome(
        &self,
        id: &str,
        state: State,
        result: &Result<Reply>,
        time: Option<Timestamp>,
        by: Option<&str>,
    ) -> Result<()> {
        let outcome = match result {
            Ok(reply) => json!(reply),
            Err(error) => json!({"error": error}),
        };
        // A machine that slept, or whose clock is slow, must not date the end before the signature.
        self.db.execute(
            "UPDATE writes SET state = ?2, outcome = ?3, ended_at = max(?4, coalesce(signed_at, 0)), settled_by = ?5 WHERE id = ?1",
            params![id, to_word(state), outcome.to_string(), time.map(to_nanos), by],
        )?;
        Ok(())
    }

    fn release(&self, id: &str) -> Result<()> {
        self.db
            .execute("UPDATE spends SET released = 1 WHERE write_id = ?1", [id])?;
        Ok(())
    }
}

/// The outcome of a write whose main step did not go through, with what another step left behind.
fn stopped_short(other: Result<Reply>) -> Error {
    let left = other.map_or_else(|error| error.message, |reply| reply.warnings.join(" "));
    let message = format!(
        "chaingate stopped part of the way through this write, and its main step did not take effect. {left}"
    );
    Error::new(Code::OutcomeUnknown, message.trim_end())
}
