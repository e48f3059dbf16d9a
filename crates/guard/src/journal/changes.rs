//! What a write's own process puts in the journal, in the order of its life.

use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, Reply, Sent, untrusted};
use rusqlite::params;
use serde_json::json;

use super::entry::Entry;
use super::fault::Result;
use super::tx::{amount, from_word, to_nanos, to_word};
use super::{Claim, JournalTx};
use crate::plan::Order;
use crate::settled::{StepLog, StepStatus};
use crate::state::State;
use crate::{Evidence, Payload, RepeatOf, Role, Spend, Terms};

/// How many writes that were never signed are kept. Signed ones are kept for good.
const MAX_UNSIGNED: i64 = 1_000;
/// A step's exact bytes are kept whole. This only bounds the text for a person.
const ARGUMENT_CHARS: usize = 20_000;

/// The target and the method of a write that has calls in place of steps.
const BATCH: &str = "batch";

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
    pub statuses: Vec<StepStatus>,
    /// Of each step, unless that is recorded already.
    pub evidence: Vec<Evidence>,
    /// Whether all that it did was to prepare, and then clean that up.
    pub is_undone: bool,
    pub result: Result<Reply, Error>,
    pub time: Timestamp,
    pub settled_by: &'static str,
}

impl JournalTx<'_> {
    pub fn open_write(&self, entry: &Entry, repeat_of: Option<&RepeatOf>) -> Result<Claim> {
        if let Some(disk) = self.disk.filter(|it| !it.soundness.holds()) {
            self.check_integrity()?;
            disk.soundness.was_checked();
        }
        let claim = self
            .disk
            .map(|disk| disk.claim(&entry.id))
            .transpose()?
            .unwrap_or_default();
        let Terms {
            signer,
            network,
            steps,
            order,
            ..
        } = &entry.plan.terms;
        let main = steps
            .iter()
            .find(|it| it.role == Role::Main)
            .or(steps.first());
        let [target, method] = main.map_or([BATCH; 2], |it| [&it.target, &it.method]);
        self.db.execute(
            "INSERT INTO writes (id, call, repeats, signer, network, slots, target, method, summary, arguments, asked_at, repeat_of, local_at, takes_turns, is_repeatable, state)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, 'awaiting_approval')",
            params![
                entry.id,
                entry.plan.call.to_string(),
                entry.plan.repeats,
                signer,
                network,
                i64::try_from(steps.len()).unwrap_or(i64::MAX),
                target,
                method,
                entry.plan.view.headline,
                untrusted::clip(&entry.plan.view.arguments, ARGUMENT_CHARS),
                to_nanos(entry.plan.time),
                repeat_of.map(|earlier| &earlier.id),
                to_nanos(Timestamp::now()),
                *order != Order::Any,
                entry.plan.is_repeatable,
            ],
        )?;
        self.db.execute(
            "DELETE FROM writes WHERE seq IN (
                 SELECT seq FROM writes WHERE state IN ('declined', 'expired') ORDER BY seq DESC LIMIT -1 OFFSET ?1)",
            [MAX_UNSIGNED],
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
        self.record_spends(entry, unattended, now)
    }

    /// `earlier` are the steps before this one.
    pub fn record_step(&self, id: &str, earlier: &StepLog, step: &NewStep) -> Result<()> {
        self.advance(id, State::Sending)?;
        if self.db.query_row(
            "SELECT EXISTS (SELECT 1 FROM steps JOIN writes ON id = write_id
                 WHERE request_id = ?1 AND mark = 'succeeded' AND takes_turns)",
            [&step.request_id],
            |row| row.get(0),
        )? {
            let message = "The node is behind: its word led to the very request of an earlier write, which was not sent again. Try again.";
            return Err(Error::new(Code::Unreachable, message).into());
        }
        self.set_steps(id, &earlier.statuses, &earlier.evidence)?;
        let Payload {
            target,
            method,
            bytes,
        } = &step.payload;
        self.db.execute(
            "INSERT INTO steps (write_id, position, target, method, bytes, request_id, recovery, mark)
             VALUES (?1, (SELECT count(*) FROM steps WHERE write_id = ?1), ?2, ?3, ?4, ?5, ?6, 'unknown')",
            params![id, target, method, bytes, step.request_id, step.recovery.to_string()],
        )?;
        if step.role == Role::Main {
            self.db.execute("UPDATE writes SET slots = (SELECT count(*) FROM steps WHERE write_id = ?1) WHERE id = ?1", [id])?;
        }
        self.db.execute(
            "UPDATE writes SET signed_at = ?2, local_at = ?3 WHERE id = ?1",
            params![id, to_nanos(step.time), to_nanos(Timestamp::now())],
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
                [id, &spend.asset_id],
                |row| amount(row, 0),
            )?
            .pop();
        let reserved =
            reserved.ok_or_else(|| Error::internal("a spend that was not reserved was raised"))?;
        if spend.amount > reserved {
            spend.check(
                |span| Ok(self.spent(&spend.asset_id, signer, now - span, None)?),
                &(&spend.amount - reserved),
            )?;
            self.db.execute(
                "UPDATE spends SET amount = ?3, formatted = ?4 WHERE write_id = ?1 AND meter = ?2",
                params![
                    id,
                    spend.asset_id,
                    spend.amount.to_string(),
                    spend.unit.format(&spend.amount)
                ],
            )?;
        }
        Ok(())
    }

    pub fn end_write(&self, id: &str, ending: &Ending) -> Result<()> {
        // A step that is recorded and has no status met a fault before it could be sent.
        self.db.execute(
            "UPDATE steps SET mark = 'never_ran' WHERE write_id = ?1",
            [id],
        )?;
        self.set_steps(id, &ending.statuses, &ending.evidence)?;
        let settled_by = (!ending.statuses.is_empty() && ending.state != State::Unknown)
            .then_some(ending.settled_by);
        self.set_outcome(
            id,
            ending.state,
            &ending.result,
            Some(ending.time),
            settled_by,
        )?;
        if ending
            .statuses
            .iter()
            .all(|status| *status == StepStatus::NeverRan)
        {
            self.release(id)?;
        } else if ending.is_undone
            || ending
                .statuses
                .iter()
                .all(|status| status.proves_nothing_moved())
        {
            self.db.execute(
                "UPDATE spends SET released = 1 WHERE write_id = ?1 AND kind != 'unattended_fee'",
                [id],
            )?;
        } else {
            // The chain overrules a verdict that released it.
            self.count_again(id)?;
        }
        if matches!(ending.state, State::Succeeded | State::Failed) {
            // A transaction can be mined days after it was signed.
            self.db.execute(
                "UPDATE writes SET local_at = max(local_at, min(?2, ?3)) WHERE id = ?1",
                params![id, to_nanos(ending.time), to_nanos(Timestamp::now())],
            )?;
            self.db.execute(
                "UPDATE spends SET spent_at = max(spent_at, ?2) WHERE write_id = ?1",
                params![id, to_nanos(ending.time)],
            )?;
        }
        match ending.statuses.last() {
            Some(&status @ (StepStatus::Succeeded | StepStatus::AlreadyDone)) => {
                self.settle_copies(id, status, ending)
            }
            _ => Ok(()),
        }
    }

    /// The target does the same bytes once, so one copy's success says what became of the others.
    fn settle_copies(&self, id: &str, status: StepStatus, ending: &Ending) -> Result<()> {
        for (at, copy) in self.unknown_copies(id)?.into_iter().enumerate() {
            let (state, status, result) = if status == StepStatus::AlreadyDone {
                self.db.execute(
                    "UPDATE steps SET moved = (SELECT moved FROM steps WHERE write_id = ?2) WHERE write_id = ?1",
                    [&copy, id],
                )?;
                // Only one of them can have paid, and the oldest is taken for it.
                let status = if at == 0 {
                    StepStatus::Succeeded
                } else {
                    status
                };
                (State::Succeeded, status, ending.result.clone())
            } else {
                self.release(&copy)?;
                let message = format!(
                    "It moved nothing: write {id}, with the same bytes, made the one payment."
                );
                (
                    State::Failed,
                    StepStatus::Void,
                    Err(Error {
                        sent: Sent::Unknown,
                        ..Error::new(Code::OutcomeUnknown, message)
                    }),
                )
            };
            self.set_statuses(&copy, &[status])?;
            self.set_outcome(&copy, state, &result, None, Some("repeat"))?;
        }
        Ok(())
    }

    /// The other writes that were sent with the bytes of `id`, and whose outcome is unknown. Oldest first.
    pub(super) fn unknown_copies(&self, id: &str) -> Result<Vec<String>> {
        let sql = "SELECT copy.id FROM writes AS copy JOIN writes AS own ON own.call = copy.call
                   WHERE own.id = ?1 AND copy.id != ?1 AND copy.state = 'unknown'
                       AND coalesce(copy.repeats, copy.id) = coalesce(own.repeats, own.id) ORDER BY copy.seq";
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
        )
        .into())
    }

    pub fn state(&self, id: &str) -> Result<Option<State>> {
        Ok(self
            .rows("SELECT state FROM writes WHERE id = ?1", [id], |row| {
                from_word(row.get(0)?)
            })?
            .pop())
    }

    fn set_steps(&self, id: &str, statuses: &[StepStatus], evidence: &[Evidence]) -> Result<()> {
        self.set_statuses(id, statuses)?;
        let mut each = evidence.iter().enumerate();
        each.try_for_each(|(position, evidence)| self.set_evidence(id, position, evidence))
    }

    pub(super) fn set_evidence(
        &self,
        id: &str,
        position: usize,
        evidence: &Evidence,
    ) -> Result<()> {
        let Evidence {
            moved,
            fee,
            inclusion,
            unmined,
        } = evidence;
        self.db.execute(
            "UPDATE steps SET moved = ?3, block = ?4, finality = ?5, block_hash = ?6, unmined = ?7, fee = ?8 WHERE write_id = ?1 AND position = ?2",
            params![
                id,
                i64::try_from(position).ok(),
                json!(moved).to_string(),
                inclusion.and_then(|it| i64::try_from(it.block).ok()),
                inclusion.map(|it| to_word(it.finality)),
                inclusion.and_then(|it| it.block_hash),
                unmined.map(to_word),
                fee,
            ],
        )?;
        Ok(())
    }

    pub(super) fn set_statuses(&self, id: &str, statuses: &[StepStatus]) -> Result<()> {
        for (position, status) in (0_i64..).zip(statuses) {
            self.db.execute(
                "UPDATE steps SET mark = ?3 WHERE write_id = ?1 AND position = ?2",
                params![id, position, to_word(status)],
            )?;
        }
        Ok(())
    }

    /// With no `time`, it is dated at its signature.
    pub(super) fn set_outcome(
        &self,
        id: &str,
        state: State,
        result: &Result<Reply, Error>,
        time: Option<Timestamp>,
        by: Option<&str>,
    ) -> Result<()> {
        let outcome = match result {
            Ok(reply) => json!(reply),
            Err(error) => json!({"error": error}),
        };
        // A machine that slept, or whose clock is slow, must not date the end before the signature.
        self.db.execute(
            "UPDATE writes SET state = ?2, outcome = ?3, ended_at = max(coalesce(?4, asked_at), coalesce(signed_at, 0)), settled_by = ?5 WHERE id = ?1",
            params![id, to_word(state), outcome.to_string(), time.map(to_nanos), by],
        )?;
        Ok(())
    }

    pub(super) fn count_again(&self, id: &str) -> Result<()> {
        self.db
            .execute("UPDATE spends SET released = 0 WHERE write_id = ?1", [id])?;
        Ok(())
    }

    pub(super) fn release(&self, id: &str) -> Result<()> {
        self.db
            .execute("UPDATE spends SET released = 1 WHERE write_id = ?1", [id])?;
        Ok(())
    }
}
