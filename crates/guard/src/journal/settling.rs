//! What is written to the journal about a write once its own process is done with it: by recovery,
//! after a reorganisation, and on a person's verdict.

use chaingate_core::{Code, Error, Json, Reply, Sent};
use rusqlite::params;

use super::fault::Result;
use super::tx::to_word;
use super::{Ending, JournalTx};
use crate::recover::{Recovered, Review, SignedStep};
use crate::settled::{StepStatus, conclude};
use crate::state::State;
use crate::{Evidence, StepOutcome};

impl JournalTx<'_> {
    /// Evidence from the chain overrules a person's verdict, and the lack of it does not.
    pub fn end_recovered(&self, step: &SignedStep, recovered: Recovered) -> Result<()> {
        let Recovered {
            mut settled,
            mut evidence,
            time,
        } = recovered;
        if let StepOutcome::Unknown(_) = settled {
            let sql = "UPDATE steps SET unmined = ?3 WHERE write_id = ?1 AND position = ?2 AND mark = 'unknown'";
            let (position, unmined) = (
                i64::try_from(step.position).ok(),
                evidence.unmined.map(to_word),
            );
            self.db
                .execute(sql, params![step.write, position, unmined])?;
            return Ok(());
        }
        let successor = self.successor(step)?;
        if let Some(later) = &successor {
            let message = format!(
                "It was not on the chain when write {later} sent the same transaction again. That one has its outcome."
            );
            settled = StepOutcome::NeverRan(Error::new(Code::Rejected, message));
            evidence = Evidence::default();
        }
        let (id, (status, result)) = (&step.write, settled.split());
        let mut statuses = self.statuses(id)?;
        match statuses.get_mut(step.position) {
            Some(own @ StepStatus::Unknown) => *own = status,
            _ => return Ok(()),
        }
        self.set_evidence(id, step.position, &evidence)?;
        let mut result = match statuses.get(step.main) {
            _ if step.position == step.main => result,
            Some(StepStatus::Succeeded) => Ok(Reply {
                result: Json::Null,
                ..result.unwrap_or_else(|_| Reply::local(Json::Null))
            }),
            _ => Err(stopped_short(result)),
        };
        let state = conclude(&statuses, &mut result);
        let was_unknown = self.state(id)? == Some(State::Unknown);
        // A clean-up says nothing new of a write that has its outcome, or is still waiting for it.
        let is_aside =
            step.position != step.main && (!was_unknown || statuses.contains(&StepStatus::Unknown));
        if is_aside || (state == State::Unknown && !was_unknown) {
            // A request is forgotten only after it has expired.
            if status == StepStatus::Forgotten
                && self.state(id)? == Some(State::Failed)
                && step.has_verdict
            {
                self.release(id)?;
            }
            return self.set_statuses(id, &statuses);
        }
        if state == State::NeverRan && (successor.is_some() || step.unmined.is_some()) {
            self.pass_keys_on(id)?;
        }
        self.end_write(
            id,
            &Ending {
                state,
                statuses,
                evidence: Vec::new(),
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
            _ if !self.statuses(id)?.is_empty() => (
                State::Unknown,
                Code::OutcomeUnknown,
                Sent::Unknown,
                "chaingate stopped after signing this write, so it may have run. Do not call again before \
                 write_status has settled it or a person has checked.",
            ),
            // What it says is then read from its calls.
            Some(State::Sending) if !self.batch_rows(id)?.is_empty() => (
                State::Failed,
                Code::OutcomeUnknown,
                Sent::Unknown,
                "chaingate stopped during this batch.",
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

    pub fn resolve(&self, id: &str, succeeded: bool, releases: bool) -> Result<()> {
        if self.state(id)? != Some(State::Unknown) {
            let message = format!(
                "The outcome of write {id} is not unknown, so there is nothing to resolve."
            );
            return Err(Error::new(Code::InvalidArgument, message).into());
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
        for copy in self.unknown_copies(id)?.into_iter().chain([id.to_owned()]) {
            self.set_outcome(&copy, state, &result, None, Some("person"))?;
            if releases {
                self.release(&copy)?;
            }
        }
        if succeeded { Ok(()) } else { self.hold(id) }
    }

    pub fn record_review(&self, step: &SignedStep, review: Review) -> Result<()> {
        let id = &step.write;
        // Another process may have looked first, and found it in a new block since.
        let still = "write_id = ?1 AND position = ?2 AND block = ?3 AND block_hash IS ?4 AND mark != 'unknown'";
        let position = i64::try_from(step.position).ok();
        let block = step.block.and_then(|block| i64::try_from(block).ok());
        if let Review::Stands(finality) = review {
            let sql = format!("UPDATE steps SET finality = ?5 WHERE {still}");
            self.db.execute(
                &sql,
                params![id, position, block, step.block_hash, to_word(finality)],
            )?;
            return Ok(());
        }
        let sql = format!(
            "UPDATE steps SET mark = 'unknown', finality = NULL, moved = NULL WHERE {still}"
        );
        if self
            .db
            .execute(&sql, params![id, position, block, step.block_hash])?
            == 0
        {
            return Ok(());
        }
        self.count_again(id)?;
        let message = format!(
            "Transaction {} was mined, and a reorganisation of the chain has removed it. It is gone for now and can still be \
             mined, so do not call again: write_status follows it, and the operator can rebroadcast or cancel it with `chaingate resolve {id}`.",
            step.request_id
        );
        let gone = Error {
            sent: Sent::Unknown,
            ..Error::new(Code::OutcomeUnknown, message)
        };
        self.set_outcome(id, State::Unknown, &Err(gone), None, None)
    }

    /// A repeat that took the place of the write `id` has made its payment, so its keys are not free.
    fn pass_keys_on(&self, id: &str) -> Result<()> {
        let sql = "UPDATE keys SET write_id = coalesce((
                       SELECT later.id FROM writes own JOIN writes later ON later.call = own.call AND later.seq > own.seq
                       WHERE own.id = ?1 AND later.state IN ('sending', 'unknown', 'succeeded', 'failed') ORDER BY later.seq
                   ), ?1) WHERE write_id = ?1";
        self.db.execute(sql, [id])?;
        Ok(())
    }

    /// A later write that signed the very bytes of `step`, which is one transaction with it.
    fn successor(&self, step: &SignedStep) -> Result<Option<String>> {
        let sql = "SELECT write_id FROM steps WHERE request_id = ?1 AND mark != 'never_ran'
                       AND rowid > (SELECT max(rowid) FROM steps WHERE write_id = ?2)";
        let later = self.rows(sql, [&step.request_id, &step.write], |row| Ok(row.get(0)?));
        Ok(later?.pop())
    }
}

/// The outcome of a write whose main step did not go through, with what another step left behind.
fn stopped_short(other: Result<Reply, Error>) -> Error {
    let left = other.map_or_else(|error| error.to_string(), |reply| reply.warnings.join(" "));
    let message = format!(
        "chaingate stopped part of the way through this write, and its main step did not take effect. {left}"
    );
    Error::new(Code::OutcomeUnknown, message.trim_end())
}
