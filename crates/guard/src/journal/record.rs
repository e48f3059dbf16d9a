//! A write as `write_status` and `history` show it.

use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, Reply};
use rusqlite::{Params, Row};
use serde::{Deserialize, Serialize};

use super::fault::Result;
use super::tx::{from_json, from_nanos, from_word};
use super::{Fault, JournalTx};
use crate::keys::Key;
use crate::plan::CallId;
use crate::settled::StepStatus;
use crate::state::{State, WriteSummary};
use crate::{Finality, Moved, RepeatOf};

#[derive(Clone, Debug, Serialize)]
pub struct Record {
    #[serde(skip)]
    pub seq: i64,
    pub id: String,
    pub state: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finality: Option<Finality>,
    pub time: String,
    #[serde(skip)]
    pub asked_at: Timestamp,
    #[serde(skip)]
    pub call: String,
    /// Whether a step was mined, and is no longer on the chain.
    #[serde(skip)]
    pub was_removed: bool,
    pub summary: String,
    pub target: String,
    pub method: String,
    pub signer: String,
    pub network: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arguments: Option<String>,
    pub approved_by: Option<String>,
    pub settled_by: Option<String>,
    pub request_id: Option<String>,
    pub repeats: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    pub spends: Vec<RecordedSpend>,
    /// `None` where a step took effect and nothing recorded what it moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub moved: Option<Vec<Moved>>,
    /// A batch's, which the records of its calls have already.
    #[serde(skip)]
    pub moved_by_rows: Option<Vec<Moved>>,
    #[serde(skip)]
    pub is_batch: bool,
    /// What each step paid the network or the ledger.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fees: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Json>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RecordedSpend {
    pub amount: String,
    pub formatted: String,
    pub recipient: Option<String>,
    pub released: bool,
}

impl Record {
    pub fn write(&self) -> WriteSummary {
        WriteSummary {
            id: self.id.clone(),
            state: self.state,
            request_id: self.request_id.clone(),
            finality: self.finality,
        }
    }

    pub fn as_repeated(&self) -> RepeatOf {
        RepeatOf {
            id: self.id.clone(),
            state: self.state,
            time: self.asked_at,
        }
    }

    /// For the write that a key names.
    pub fn require_call(&self, call: CallId) -> Result<(), Error> {
        if self.call == call.to_string() {
            return Ok(());
        }
        let cause = format!(
            "This {} names write {}, which is another call.",
            Key::ARGUMENT,
            self.id
        );
        Err(Error::unsent(
            Code::InvalidArgument,
            cause,
            "write_status shows that one; give another payment its own key.",
        ))
    }

    /// What its own caller was told. `None` while it has not ended.
    pub fn result(&self) -> Option<Result<Reply, Error>> {
        let outcome = self.outcome.as_ref()?;
        let read = match outcome.get("error") {
            Some(error) => Error::deserialize(error).map(Err),
            None => Reply::deserialize(outcome).map(Ok),
        };
        Some(read.unwrap_or_else(|cause| {
            Err(Error {
                sent: self.state.sent(),
                ..Error::internal(cause)
            })
        }))
    }
}

impl JournalTx<'_> {
    pub fn find(&self, id: &str) -> Result<Option<Record>> {
        Ok(self.records("WHERE id = ?1", [id])?.pop())
    }

    /// For a write that this same transaction has just found.
    pub fn live_record(&self, id: &str) -> Result<Record> {
        self.find(id)?.ok_or(Fault::Corrupt)
    }

    pub fn latest_ids(&self, most: usize) -> Result<Vec<String>> {
        let sql = "SELECT id FROM writes ORDER BY seq DESC LIMIT ?1";
        let most = i64::try_from(most).unwrap_or(i64::MAX);
        self.rows(sql, [most], |row| Ok(row.get(0)?))
    }

    /// Newest first.
    pub fn latest(&self, most: usize) -> Result<Vec<Record>> {
        self.records(
            "ORDER BY seq DESC LIMIT ?1",
            [i64::try_from(most).unwrap_or(i64::MAX)],
        )
    }

    /// Newest first.
    pub fn before(&self, seq: i64, most: i64) -> Result<Vec<Record>> {
        self.records("WHERE seq < ?1 ORDER BY seq DESC LIMIT ?2", [seq, most])
    }

    pub(super) fn records(&self, which: &str, params: impl Params) -> Result<Vec<Record>> {
        let sql = format!(
            "SELECT *, (SELECT request_id FROM steps WHERE write_id = id ORDER BY position DESC) AS request_id,
                 (SELECT key FROM keys WHERE write_id = id ORDER BY rowid) AS key,
                 EXISTS (SELECT 1 FROM steps WHERE write_id = id AND mark = 'unknown' AND block IS NOT NULL) AS was_removed
             FROM writes {which}"
        );
        self.rows(&sql, params, |row| self.record(row))
    }

    /// What the steps of `id` moved, and the finality of the least final.
    fn evidence(&self, id: &str) -> Result<(Option<Vec<Moved>>, Option<Finality>)> {
        let sql = "SELECT mark, moved, finality FROM steps WHERE write_id = ?1 ORDER BY position";
        let steps = self.rows(sql, [id], |step| {
            let moved = match step.get::<_, Option<String>>(1)? {
                _ if !from_word::<StepStatus>(step.get(0)?)?.took_effect() => Some(Vec::new()),
                Some(text) => serde_json::from_str(&text).map_err(|_| Fault::Corrupt)?,
                None => None,
            };
            let finality = step.get::<_, Option<String>>(2)?.map(from_word::<Finality>);
            Ok((moved, finality.transpose()?))
        })?;
        let finality = steps.iter().filter_map(|(_, finality)| *finality).min();
        let moved: Option<Vec<_>> = steps.into_iter().map(|(moved, _)| moved).collect();
        Ok((moved.map(|moved| moved.concat()), finality))
    }

    fn record(&self, row: &Row<'_>) -> Result<Record> {
        let id: String = row.get("id")?;
        let sql = "SELECT * FROM spends WHERE write_id = ?1 AND (recipient IS NULL OR shown_as IS NOT NULL)";
        let spends = self.rows(sql, [&id], |spend| {
            Ok(RecordedSpend {
                amount: spend.get("amount")?,
                formatted: spend.get("formatted")?,
                recipient: spend.get("shown_as")?,
                released: spend.get("released")?,
            })
        })?;
        let (state, asked_at) = (
            from_word(row.get("state")?)?,
            from_nanos(row.get("asked_at")?),
        );
        let (moved, finality) = self.evidence(&id)?;
        let is_on_a_persons_word =
            row.get::<_, Option<String>>("settled_by")?.as_deref() == Some("person");
        let is_batch = row.get::<_, i64>("slots")? == 0;
        let sql = "SELECT fee FROM steps WHERE write_id = ?1 AND fee IS NOT NULL AND mark != 'unknown' ORDER BY position";
        let mut record = Record {
            fees: self.rows(sql, [&id], |step| Ok(step.get(0)?))?,
            is_batch,
            moved_by_rows: None,
            seq: row.get("seq")?,
            id,
            state,
            finality: finality.filter(|_| state != State::Unknown),
            time: asked_at.to_string(),
            asked_at,
            call: row.get("call")?,
            was_removed: row.get("was_removed")?,
            idempotency_key: row.get("key")?,
            moved: moved.filter(|_| !is_on_a_persons_word && !is_batch),
            summary: row.get("summary")?,
            target: row.get("target")?,
            method: row.get("method")?,
            signer: row.get("signer")?,
            network: row.get("network")?,
            arguments: row.get("arguments")?,
            approved_by: row.get("approved_by")?,
            settled_by: row.get("settled_by")?,
            request_id: row.get("request_id")?,
            repeats: row.get("repeats")?,
            spends,
            outcome: row
                .get::<_, Option<String>>("outcome")?
                .as_deref()
                .map(from_json)
                .transpose()?,
        };
        if is_batch {
            self.sum_up(&mut record)?;
        }
        Ok(record)
    }
}
