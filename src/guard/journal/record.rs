//! A write as `write_status` and `history` show it.

use rusqlite::{Params, Row};
use serde::{Deserialize, Serialize};

use super::Book;
use super::book::{from_json, from_nanos, from_word};
use crate::base::{Error, Json, Reply, Result};
use crate::guard::{State, WriteSummary};

#[derive(Clone, Debug, Serialize)]
pub struct Record {
    pub id: String,
    pub state: State,
    pub time: String,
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
    pub spends: Vec<RecordedSpend>,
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
        }
    }

    /// What its own caller was told. `None` while it has not ended.
    pub fn result(&self) -> Option<Result<Reply>> {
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

impl Book<'_> {
    pub fn find(&self, id: &str) -> Result<Option<Record>> {
        Ok(self.records("WHERE id = ?1", [id])?.pop())
    }

    /// Newest first.
    pub fn latest(&self, most: usize) -> Result<Vec<Record>> {
        self.records(
            "ORDER BY seq DESC LIMIT ?1",
            [i64::try_from(most).unwrap_or(i64::MAX)],
        )
    }

    fn records(&self, which: &str, params: impl Params) -> Result<Vec<Record>> {
        let sql = format!(
            "SELECT *, (SELECT request_id FROM steps WHERE write_id = id ORDER BY position DESC) AS request_id FROM writes {which}"
        );
        self.rows(&sql, params, |row| self.record(row))
    }

    fn record(&self, row: &Row<'_>) -> Result<Record> {
        let id: String = row.get("id")?;
        let spends = self.rows("SELECT * FROM spends WHERE write_id = ?1", [&id], |spend| {
            Ok(RecordedSpend {
                amount: spend.get("amount")?,
                formatted: spend.get("formatted")?,
                recipient: spend.get("shown_as")?,
                released: spend.get("released")?,
            })
        })?;
        Ok(Record {
            id,
            state: from_word(row.get("state")?)?,
            time: from_nanos(row.get("asked_at")?).to_string(),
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
        })
    }
}
