//! The questions that the guard asks of an open journal.

use std::collections::HashMap;

use num_bigint::BigUint;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Disk, Entry, Fault};
use crate::base::time::Timestamp;
use crate::base::{Error, Json, Result};
use crate::guard::limits::DAY;
use crate::guard::settled::Mark;
use crate::guard::{CallId, Earlier, Payload, Spend, SpendKind, State, Terms, Unsettled};

const UNUSED_GRANT: &str = "(kind = 'grant' AND state = 'succeeded' OR kind = 'advance' AND state = 'failed' AND NOT EXISTS (
    SELECT 1 FROM steps WHERE steps.write_id = id AND position + 1 = slots AND mark NOT IN ('void', 'never_ran')))";

/// The journal, while no one else can change it.
pub struct Book<'a> {
    pub(super) db: &'a Connection,
    pub(super) disk: Option<&'a Disk>,
}

/// A write of the same call that changed something, or may have.
#[derive(Debug)]
pub struct SameCall {
    pub id: String,
    pub state: State,
    pub ended: Option<Timestamp>,
}

#[derive(Debug)]
pub struct Unfinished {
    pub id: String,
    pub state: State,
    pub call: String,
}

impl SameCall {
    pub fn is_unknown(&self) -> bool {
        matches!(self.state, State::Sending | State::Unknown)
    }
}

impl Book<'_> {
    /// Whether the process that runs this unfinished write is alive.
    pub fn is_claimed(&self, id: &str) -> bool {
        self.disk.is_none_or(|disk| disk.is_claimed(id))
    }

    pub fn check_integrity(&self) -> Result<()> {
        match self
            .db
            .pragma_query_value(None, "integrity_check", |row| row.get::<_, String>(0))?
            .as_str()
        {
            "ok" => Ok(()),
            _ => Err(Fault::Corrupt.into()),
        }
    }

    /// Newest first.
    pub fn same_calls(&self, call: CallId) -> Result<Vec<SameCall>> {
        let sql = "SELECT id, state, ended_at FROM writes
                   WHERE call = ?1 AND (state IN ('sending', 'unknown', 'succeeded')
                       OR state = 'failed' AND EXISTS (
                           SELECT 1 FROM steps WHERE write_id = writes.id AND position + 1 = slots
                               AND mark IN ('failed', 'succeeded', 'unknown')))
                   ORDER BY seq DESC";
        self.rows(sql, [call.to_string()], |row| {
            Ok(SameCall {
                id: row.get(0)?,
                state: from_word(row.get(1)?)?,
                ended: row.get::<_, Option<i64>>(2)?.map(from_nanos),
            })
        })
    }

    /// A live write of `call` that was admitted and has not yet reserved.
    pub fn admitted_call(&self, call: CallId) -> Result<Option<String>> {
        let sql = "SELECT id FROM writes WHERE call = ?1 AND state = 'awaiting_approval'";
        let ids: Vec<String> = self.rows(sql, [call.to_string()], |row| Ok(row.get(0)?))?;
        Ok(ids.into_iter().find(|id| self.is_claimed(id)))
    }

    pub fn earlier_unknown(&self, call: CallId) -> Result<Option<Earlier>> {
        let sql = "SELECT coalesce(repeats, id), bytes FROM writes JOIN steps ON write_id = id
                   WHERE call = ?1 AND state = 'unknown' ORDER BY seq DESC LIMIT 1";
        let earlier = self.db.query_row(sql, [call.to_string()], |row| {
            Ok(Earlier {
                id: row.get(0)?,
                bytes: row.get(1)?,
            })
        });
        Ok(earlier.optional()?)
    }

    /// What `signer` took from `meter` in the day before `now`, or since. Writes that were sent with
    /// the same bytes can pay only once, so they count once, and those of `except` not at all.
    pub fn spent(
        &self,
        meter: &str,
        signer: &str,
        now: Timestamp,
        except: Option<&str>,
    ) -> Result<BigUint> {
        let sql = "SELECT coalesce(repeats, id), amount FROM spends JOIN writes ON id = write_id
                   WHERE meter = ?1 AND signer = ?2 AND spent_at > ?3 AND NOT released";
        let rows = self.rows(sql, params![meter, signer, to_nanos(now - DAY)], |row| {
            Ok((row.get::<_, String>(0)?, amount(row, 1)?))
        })?;
        let mut payments = HashMap::<String, BigUint>::new();
        for (first, amount) in rows
            .into_iter()
            .filter(|(first, _)| Some(first.as_str()) != except)
        {
            let most = payments.entry(first).or_default();
            *most = amount.max(most.clone());
        }
        Ok(payments.into_values().sum())
    }

    /// How much of a draw was counted in the last day, as an allowance to its recipient that is still unused.
    pub fn covered(&self, entry: &Entry, spend: &Spend) -> Result<BigUint> {
        let (SpendKind::Draw, Some(recipient)) = (spend.kind, &spend.recipient) else {
            return Ok(BigUint::ZERO);
        };
        let sum = |column: &str, which: &str| {
            let sql = format!(
                "SELECT {column} FROM spends JOIN writes ON id = write_id
                 WHERE meter = ?1 AND signer = ?2 AND recipient = ?3 AND spent_at > ?4 AND NOT released AND {which}"
            );
            let of_recipient = params![
                spend.meter,
                entry.terms.signer,
                recipient.key,
                to_nanos(entry.time - DAY)
            ];
            Ok::<BigUint, Error>(
                self.rows(&sql, of_recipient, |row| amount(row, 0))?
                    .into_iter()
                    .sum(),
            )
        };
        let (granted, used) = (
            sum("amount", UNUSED_GRANT)?,
            sum("covered", "kind = 'draw'")?,
        );
        Ok((&granted - used.min(granted.clone())).min(spend.amount.clone()))
    }

    /// The signer's oldest write on this network that has a signed step with no word of it.
    pub fn unsettled_write(&self, signer: &str, network: &str) -> Result<Option<Unfinished>> {
        let sql = "SELECT id, state, call FROM steps JOIN writes ON id = write_id
                   WHERE mark = 'unknown' AND state IN ('sending', 'unknown') AND signer = ?1 AND network = ?2 ORDER BY seq LIMIT 1";
        Ok(self
            .rows(sql, [signer, network], |row| {
                Ok(Unfinished {
                    id: row.get(0)?,
                    state: from_word(row.get(1)?)?,
                    call: row.get(2)?,
                })
            })?
            .pop())
    }

    pub fn last_recovery(&self, signer: &str, network: &str) -> Result<Option<Json>> {
        let sql = "SELECT recovery FROM steps JOIN writes ON id = write_id
                   WHERE mark IN ('succeeded', 'void') AND signer = ?1 AND network = ?2 ORDER BY steps.rowid DESC LIMIT 1";
        Ok(self
            .rows(sql, [signer, network], |row| {
                from_json(&row.get::<_, String>(0)?)
            })?
            .pop())
    }

    pub fn has_paid(&self, terms: &Terms, recipient: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM spends JOIN writes ON id = write_id
                   WHERE recipient = ?1 AND signer = ?2 AND network = ?3 AND state = 'succeeded')";
        Ok(self
            .db
            .query_row(sql, [recipient, &terms.signer, &terms.network], |row| {
                row.get(0)
            })?)
    }

    /// The ids of unfinished writes whose process is gone.
    pub fn orphans(&self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM writes WHERE state IN ('awaiting_approval', 'sending')";
        let mut ids: Vec<String> = self.rows(sql, [], |row| Ok(row.get(0)?))?;
        ids.retain(|id| !self.is_claimed(id));
        Ok(ids)
    }

    /// The steps of ended writes that the chain may still have word of.
    pub fn unsettled(&self) -> Result<Vec<Unsettled>> {
        let sql = "SELECT id, signer, network, steps.target, steps.method, bytes, request_id, recovery, position, slots - 1,
                       settled_by IS 'person'
                   FROM steps JOIN writes ON id = write_id WHERE mark = 'unknown' AND state != 'sending' ORDER BY steps.rowid";
        self.rows(sql, [], |row| {
            let position = |column| {
                Ok::<_, Error>(
                    usize::try_from(row.get::<_, i64>(column)?).map_err(|_| Fault::Corrupt)?,
                )
            };
            Ok(Unsettled {
                write: row.get(0)?,
                signer: row.get(1)?,
                network: row.get(2)?,
                payload: Payload {
                    target: row.get(3)?,
                    method: row.get(4)?,
                    bytes: row.get(5)?,
                },
                request_id: row.get(6)?,
                recovery: from_json(&row.get::<_, String>(7)?)?,
                position: position(8)?,
                main: position(9)?,
                has_verdict: row.get(10)?,
            })
        })
    }

    pub(super) fn marks(&self, id: &str) -> Result<Vec<Mark>> {
        self.rows(
            "SELECT mark FROM steps WHERE write_id = ?1 ORDER BY position",
            [id],
            |row| from_word(row.get(0)?),
        )
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.db
            .prepare(sql)?
            .query_and_then(params, read)?
            .collect()
    }
}

pub(super) fn amount(row: &Row<'_>, column: usize) -> Result<BigUint> {
    Ok(row
        .get::<_, String>(column)?
        .parse()
        .map_err(|_| Fault::Corrupt)?)
}

/// A state or a mark, in the word that results use for it.
pub(super) fn to_word(value: impl Serialize) -> String {
    serde_json::json!(value)
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

pub(super) fn from_word<T: DeserializeOwned>(word: String) -> Result<T> {
    Ok(serde_json::from_value(word.into()).map_err(|_| Fault::Corrupt)?)
}

/// A result may nest deeper than the parser allows by default, and no deeper than a reply may.
pub(super) fn from_json(text: &str) -> Result<Json> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    Ok(serde::Deserialize::deserialize(&mut parser).map_err(|_| Fault::Corrupt)?)
}

pub(super) fn to_nanos(time: Timestamp) -> i64 {
    time.0.try_into().unwrap_or(i64::MAX)
}

pub(super) fn from_nanos(nanos: i64) -> Timestamp {
    Timestamp(nanos.try_into().unwrap_or(0))
}
