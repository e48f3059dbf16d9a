//! A batch in the journal. Its outcome is read from its calls, so it is never behind theirs.

use chaingate_core::{Code, Error, Json, Reply, Sent};
use rusqlite::params;
use serde_json::json;

use super::fault::Result;
use super::record::Record;
use super::tx::JournalTx;
use crate::keys::Key;
use crate::plan::CallId;
use crate::state::State;

/// A call's own record has a longer result, or a hundred of them would crowd out the states.
const MAX_RESULT_CHARS: usize = 100;

impl JournalTx<'_> {
    /// A clean-up has no `number`.
    pub fn add_row(&self, batch: &str, number: Option<usize>, id: &str) -> Result<()> {
        let number = number.and_then(|it| i64::try_from(it).ok());
        self.db.execute(
            "INSERT INTO batch_rows VALUES (?1, ?2, ?3)",
            params![batch, number, id],
        )?;
        Ok(())
    }

    /// Gives a batch that is under way, and each of its calls, a further key.
    pub fn name_batch(&self, id: &str, call: CallId, key: &Key) -> Result<()> {
        self.first_of(Some(key), call)?;
        for (number, row) in self.batch_rows(id)? {
            let own = number
                .and_then(|it| it.try_into().ok())
                .map(|it| key.of_call(it));
            if let Some(own) = own
                && self.named_by(&own)?.is_none()
            {
                self.name(&row.id, Some(&own))?;
            }
        }
        self.name(id, Some(key))
    }

    /// Runs `work`, and undoes what it changed.
    pub fn tentatively<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.db.execute_batch("SAVEPOINT tentative")?;
        let worked = work();
        self.db
            .execute_batch("ROLLBACK TO tentative; RELEASE tentative")?;
        worked
    }

    /// The calls of `batch` with their numbers, and then its clean-ups.
    pub(super) fn batch_rows(&self, batch: &str) -> Result<Vec<(Option<i64>, Record)>> {
        let sql = "SELECT number, write_id FROM batch_rows JOIN writes ON id = write_id
            WHERE batch_id = ?1 AND slots > 0 ORDER BY number NULLS LAST";
        self.rows(sql, [batch], |row| {
            Ok((row.get(0)?, self.live_record(&row.get::<_, String>(1)?)?))
        })
    }

    pub(super) fn sum_up(&self, batch: &mut Record) -> Result<()> {
        if !matches!(
            batch.state,
            State::Succeeded | State::Failed | State::Refused
        ) {
            return Ok(());
        }
        let rows = self.batch_rows(&batch.id)?;
        let (calls, clean_ups): (Vec<_>, Vec<_>) = rows.iter().partition(|it| it.0.is_some());
        let mut listed = json!({"calls": Json::from_iter(calls.iter().map(|it| entry(&it.1)))});
        if !clean_ups.is_empty() {
            listed["clean_ups"] = clean_ups.iter().map(|it| entry(&it.1)).collect();
        }
        let sent = |which| calls.iter().filter(|it| it.1.state.sent() == which).count();
        let (yes, unknown) = (sent(Sent::Yes), sent(Sent::Unknown));

        // A call that was only stopped is not the cause.
        let failures = calls.iter().filter(|it| it.1.state != State::Succeeded);
        let cause = failures
            .map(|(number, row)| (number.unwrap_or_default(), row.state, failure(row)))
            .min_by_key(|(_, state, error)| {
                (
                    state.sent() != Sent::Unknown,
                    error.code == Code::NotApproved,
                )
            });
        (batch.state, batch.outcome) = match cause {
            None => {
                let trust = calls.first().and_then(|it| it.1.result()?.ok()?.trust);
                (
                    State::Succeeded,
                    Some(json!(Reply {
                        trust,
                        ..Reply::local(listed)
                    })),
                )
            }
            Some((number, _, error)) => {
                let state = match (yes, unknown) {
                    (0, 0) => State::Refused,
                    (_, 0) => State::Failed,
                    _ => State::Unknown,
                };
                let mut message = format!(
                    "Of {} calls, {yes} reached the chain, and {unknown} more may have. About call {number} alone: {error}",
                    calls.len(),
                );
                if clean_ups.iter().any(|it| it.1.state != State::Succeeded) {
                    message +=
                        " An allowance of this batch could not be revoked, and may still stand.";
                } else if !clean_ups.is_empty() {
                    message += " What the batch had allowed for a later call is revoked.";
                }
                if let Some(detail) = error.detail {
                    listed["cause"] = *detail;
                }
                let error = Error {
                    sent: state.sent(),
                    ..Error::new(error.code, message).with_detail(listed)
                };
                (state, Some(json!({"error": error})))
            }
        };
        batch.finality = rows
            .iter()
            .filter_map(|it| it.1.finality)
            .min()
            .filter(|_| unknown == 0);
        batch.moved_by_rows = Some(
            rows.into_iter()
                .filter_map(|it| it.1.moved)
                .flatten()
                .collect(),
        );
        Ok(())
    }
}

fn failure(row: &Record) -> Error {
    let unrecorded = || {
        Error::new(
            Code::OutcomeUnknown,
            "Its outcome is not in the journal yet. Do not call again.",
        )
    };
    row.result()
        .and_then(|it| it.err())
        .unwrap_or_else(unrecorded)
}

fn entry(row: &Record) -> Json {
    let mut entry = json!({"id": row.id, "state": row.state, "sent": row.state.sent()});
    if let Some(request_id) = &row.request_id {
        entry["request_id"] = json!(request_id);
    }
    match row.result() {
        Some(Ok(reply)) if reply.result.to_string().len() <= MAX_RESULT_CHARS => {
            entry["result"] = reply.result
        }
        Some(Err(error)) => entry["code"] = json!(error.code),
        Some(Ok(_)) | None => {}
    }
    entry
}
