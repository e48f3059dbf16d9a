//! What the journal knows of a call's earlier writes: their answers, their keys, and a person's no.

use chaingate_core::Sent;
use chaingate_core::time::Timestamp;
use rusqlite::{Row, params};

use super::fault::Result;
use super::tx::{from_nanos, from_word, to_word};
use super::{JournalTx, Record};
use crate::repeats::{Past, SameCall};
use crate::state::State;
use crate::{CallId, Key, RepeatOf, Spend, SpendKind, Terms};

const MAIN_STATUS: &str =
    "(SELECT mark FROM steps WHERE write_id = writes.id AND position + 1 = slots)";

const LAST_ANSWERED: &str = "SELECT coalesce(max(seq), 0) FROM writes WHERE call = ?1 AND state = 'succeeded' AND answered_as IS state";

impl JournalTx<'_> {
    pub fn past(&self, call: CallId) -> Result<Past> {
        let sql = format!(
            "SELECT id, state, asked_at, coalesce(ended_at, signed_at, asked_at), local_at,
                 answered_as IS state AND NOT is_repeatable OR state = 'failed' AND settled_by IS 'person',
                 {MAIN_STATUS} IS 'already_done', settled_by IS 'person'
             FROM writes
             WHERE call = ?1 AND NOT (is_repeatable AND state IN ('succeeded', 'failed') AND seq <= ({LAST_ANSWERED}))
               AND (state IN ('sending', 'unknown', 'succeeded')
                 OR state = 'failed' AND (settled_by = 'person' OR {MAIN_STATUS} IN ('failed', 'succeeded', 'unknown')))
             ORDER BY seq DESC"
        );
        let same = self.rows(&sql, [call.to_string()], |row| {
            Ok(SameCall {
                write: repeat_of(row)?,
                ended: from_nanos(row.get(3)?),
                local: from_nanos(row.get(4)?),
                was_answered: row.get(5)?,
                is_duplicate: row.get(6)?,
                has_verdict: row.get(7)?,
            })
        })?;
        let sql = "SELECT write_id, state, asked_at FROM holds WHERE call = ?1";
        let hold = self.rows(sql, [call.to_string()], repeat_of)?.pop();
        Ok(Past::new(same, hold))
    }

    /// What the write `id` repeats, as that now stands. Another may have been sent since it was admitted.
    pub fn repeated_by(&self, id: &str, call: CallId) -> Result<Option<RepeatOf>> {
        let sql = "SELECT state, repeat_of FROM writes WHERE id = ?1";
        let own = self.rows(sql, [id], |row| {
            Ok((from_word(row.get(0)?)?, row.get::<_, Option<String>>(1)?))
        })?;
        let Some((state, named)) = own.into_iter().next() else {
            return Ok(None);
        };
        let Some(named) = named else {
            let past = self.past(call)?;
            let meanwhile = past
                .writes()
                .next()
                .filter(|_| past.is_current(Timestamp::now()));
            return Ok(meanwhile
                .filter(|_| State::sent(state) == Sent::No)
                .cloned());
        };
        let sql = "SELECT id, state, asked_at FROM writes WHERE id = ?1";
        match self.rows(sql, [named], repeat_of)?.pop() {
            Some(earlier) => Ok(Some(earlier)),
            None => Ok(self.past(call)?.repeat_of()),
        }
    }

    /// The latest write that paid this amount to this recipient, by whatever call, and when it did.
    pub fn equal_payment(
        &self,
        terms: &Terms,
        spend: &Spend,
    ) -> Result<Option<(String, Timestamp)>> {
        let (SpendKind::Payment, Some(recipient)) = (spend.kind, &spend.recipient) else {
            return Ok(None);
        };
        let sql = "SELECT id, coalesce(ended_at, asked_at) FROM spends JOIN writes ON id = write_id
                   WHERE recipient = ?1 AND meter = ?2 AND amount = ?3 AND signer = ?4
                       AND kind = 'payment' AND state = 'succeeded' AND NOT released
                   ORDER BY seq DESC LIMIT 1";
        let equal = params![
            recipient.key,
            spend.asset_id,
            spend.amount.to_string(),
            terms.signer
        ];
        Ok(self
            .rows(sql, equal, |row| Ok((row.get(0)?, from_nanos(row.get(1)?))))?
            .pop())
    }

    /// A success was approved by someone who had been told of the earlier ones, so it answers for those too.
    pub fn record_answer(&self, id: &str, state: State) -> Result<()> {
        self.db.execute(
            "UPDATE writes SET answered_as = state WHERE state IN ('succeeded', 'failed') AND EXISTS (
                 SELECT 1 FROM writes AS own WHERE own.id = ?1 AND own.state = ?2 AND own.call = writes.call
                     AND (own.seq = writes.seq OR own.seq > writes.seq AND own.state = 'succeeded'))
             AND call = (SELECT call FROM writes WHERE id = ?1)",
            [id, &to_word(state)])?;
        self.batch_rows(id)?
            .iter()
            .try_for_each(|(_, row)| self.record_answer(&row.id, row.state))
    }

    /// From now on only a person may approve the call of the write `id`.
    pub fn hold(&self, id: &str) -> Result<()> {
        self.db.execute(
            "INSERT OR REPLACE INTO holds SELECT call, id, state, asked_at FROM writes WHERE id = ?1",
            [id],
        )?;
        Ok(())
    }

    pub fn lift_hold(&self, call: CallId) -> Result<()> {
        self.db
            .execute("DELETE FROM holds WHERE call = ?1", [call.to_string()])?;
        Ok(())
    }

    /// `None` if the key is new, or its write sent nothing.
    pub fn named_by(&self, key: &Key) -> Result<Option<Record>> {
        let which = "WHERE id = (SELECT write_id FROM keys WHERE key = ?1)
                     AND state NOT IN ('declined', 'expired', 'refused', 'never_ran')";
        Ok(self.records(which, [key.as_str()])?.pop())
    }

    /// The write that `key` names, which must be of `call`.
    pub fn first_of(&self, key: Option<&Key>, call: CallId) -> Result<Option<Record>> {
        let first = key.map(|key| self.named_by(key)).transpose()?.flatten();
        first.iter().try_for_each(|it| it.require_call(call))?;
        Ok(first)
    }

    pub fn name(&self, id: &str, key: Option<&Key>) -> Result<()> {
        if let Some(key) = key {
            self.db.execute(
                "INSERT OR REPLACE INTO keys VALUES (?1, ?2)",
                [key.as_str(), id],
            )?;
        }
        Ok(())
    }
}

fn repeat_of(row: &Row<'_>) -> Result<RepeatOf> {
    Ok(RepeatOf {
        id: row.get(0)?,
        state: from_word(row.get(1)?)?,
        time: from_nanos(row.get(2)?),
    })
}
