//! The questions that the guard asks of an open journal.

use std::collections::HashMap;
use std::time::Duration;

use chaingate_core::Json;
use chaingate_core::time::Timestamp;
use num_bigint::BigUint;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::fault::Result;
use super::{Disk, Fault};
use crate::recover::SignedStep;
use crate::settled::StepStatus;
use crate::{CallId, Payload, Terms};

/// On a node without the `finalized` tag nothing is ever final, and each of these costs requests.
const MAX_REVISED: i64 = 8;
const NODE_LAG: Duration = Duration::from_secs(60);

/// The journal, while no one else can change it.
pub struct JournalTx<'a> {
    pub(super) db: &'a Connection,
    pub(super) disk: Option<&'a Disk>,
}

/// A write of the same call whose outcome is unknown.
#[derive(Debug)]
pub struct Earlier {
    pub id: String,
    /// What its one step was signed with.
    pub bytes: Vec<u8>,
}

impl JournalTx<'_> {
    /// Whether the process that runs this unfinished write is alive. A batch holds one claim for all its calls.
    pub fn is_claimed(&self, id: &str) -> bool {
        let sql = "SELECT batch_id FROM batch_rows WHERE write_id = ?1";
        let batches = || self.rows(sql, [id], |row| Ok(row.get::<_, String>(0)?));
        self.disk.is_none_or(|disk| {
            disk.is_claimed(id)
                || batches().map_or(true, |all| all.iter().any(|it| disk.is_claimed(it)))
        })
    }

    pub fn check_integrity(&self) -> Result<()> {
        match self
            .db
            .pragma_query_value(None, "integrity_check", |row| row.get::<_, String>(0))?
            .as_str()
        {
            "ok" => Ok(()),
            _ => Err(Fault::Corrupt),
        }
    }

    /// A live write of `call` that was admitted and has not yet reserved.
    pub fn admitted_call(&self, call: CallId, except: &[&str]) -> Result<Option<String>> {
        let sql = "SELECT id FROM writes WHERE call = ?1 AND state = 'awaiting_approval'";
        let ids: Vec<String> = self.rows(sql, [call.to_string()], |row| Ok(row.get(0)?))?;
        Ok(ids
            .into_iter()
            .find(|id| !except.contains(&&**id) && self.is_claimed(id)))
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

    /// What `signer` took of `asset_id` after `since`. Writes that were sent with
    /// the same bytes can pay only once, so they count once, and those of `except` not at all.
    pub fn spent(
        &self,
        asset_id: &str,
        signer: &str,
        since: Timestamp,
        except: Option<&str>,
    ) -> Result<BigUint> {
        let sql =
            "SELECT coalesce(repeats, id), id, amount FROM spends JOIN writes ON id = write_id
                   WHERE meter = ?1 AND signer = ?2 AND spent_at > ?3 AND NOT released";
        let rows = self.rows(sql, params![asset_id, signer, to_nanos(since)], |row| {
            Ok((
                row.get::<_, String>(0)?,
                row.get::<_, String>(1)?,
                amount(row, 2)?,
            ))
        })?;
        let mut payments = HashMap::<String, HashMap<String, BigUint>>::new();
        for (first, id, amount) in rows.into_iter().filter(|it| Some(it.0.as_str()) != except) {
            *payments.entry(first).or_default().entry(id).or_default() += amount;
        }
        Ok(payments
            .into_values()
            .filter_map(|copies| copies.into_values().max())
            .sum())
    }

    /// The signer's oldest write on this network that has a signed step with no word of it.
    /// One that a reorganisation removed or a node refused does not count: the next may take its nonce.
    pub fn unsettled_write(&self, signer: &str, network: &str) -> Result<Option<String>> {
        let sql = "SELECT id FROM steps JOIN writes ON id = write_id
                   WHERE mark = 'unknown' AND block IS NULL AND unmined IS NULL AND state IN ('sending', 'unknown')
                       AND takes_turns AND signer = ?1 AND network = ?2 ORDER BY seq LIMIT 1";
        Ok(self
            .rows(sql, [signer, network], |row| Ok(row.get(0)?))?
            .pop())
    }

    pub fn last_recovery(&self, signer: &str, network: &str) -> Result<Option<Json>> {
        // The `+` and the CROSS JOIN keep SQLite to reading the steps from the newest back.
        let sql = "SELECT recovery FROM steps CROSS JOIN writes ON id = write_id
                   WHERE +mark IN ('succeeded', 'void', 'failed', 'unreadable') AND takes_turns AND signer = ?1 AND network = ?2 ORDER BY steps.rowid DESC LIMIT 1";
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
    pub fn unsettled(&self) -> Result<Vec<SignedStep>> {
        self.steps(
            "mark = 'unknown' AND state != 'sending' ORDER BY steps.rowid",
            [],
        )
    }

    /// The steps of these ended writes that a reorganisation could still remove, newest first.
    pub fn not_final(&self, ids: &[String]) -> Result<Vec<SignedStep>> {
        let which = "finality != 'finalized' AND state != 'sending' AND id IN (SELECT value FROM json_each(?1)
                UNION SELECT write_id FROM batch_rows WHERE batch_id IN (SELECT value FROM json_each(?1)))
                     ORDER BY steps.rowid DESC";
        self.steps(which, [serde_json::json!(ids).to_string()])
    }

    /// The latest writes that a new one of `call` could be misjudged by, should their blocks have
    /// changed: its own, and on `network` those that are taken to have moved nothing.
    pub fn revisable(&self, call: CallId, network: Option<&str>) -> Result<Vec<String>> {
        let sql = "SELECT id FROM steps JOIN writes ON id = write_id
                   WHERE finality != 'finalized' AND (call = ?1 OR mark = 'void' AND network = ?2)
                       AND id IN (SELECT id FROM writes WHERE call = ?1 UNION SELECT write_id FROM steps WHERE mark = 'void')
                   ORDER BY call = ?1 DESC, seq DESC LIMIT ?3";
        let asked = params![call.to_string(), network, MAX_REVISED];
        self.rows(sql, asked, |row| Ok(row.get(0)?))
    }

    /// The main steps of `call` that a node refused, and that could still run.
    pub fn refused(&self, call: CallId) -> Result<Vec<SignedStep>> {
        let which =
            "call = ?1 AND mark = 'unknown' AND unmined IS NOT NULL AND position + 1 = slots";
        self.steps(which, [call.to_string()])
    }

    /// Oldest first.
    pub fn just_mined(&self) -> Result<Vec<SignedStep>> {
        let which = "steps.rowid > (SELECT max(rowid) FROM steps) - ?1 AND block IS NOT NULL AND mark != 'unknown'
                     AND local_at > ?2 ORDER BY steps.rowid";
        self.steps(which, [MAX_REVISED, to_nanos(Timestamp::now() - NODE_LAG)])
    }

    /// The steps with this request id that are held to be in a block.
    pub fn included(&self, request_id: &str) -> Result<Vec<SignedStep>> {
        let which = "request_id = ?1 AND block IS NOT NULL AND mark != 'unknown'";
        self.steps(which, [request_id])
    }

    /// The steps of `id`, and of every unknown write that was sent with its bytes.
    pub fn steps_of_copies(&self, id: &str) -> Result<Vec<SignedStep>> {
        let which = "state = 'unknown' AND coalesce(repeats, id) = (SELECT coalesce(repeats, id) FROM writes WHERE id = ?1)";
        self.steps(which, [id])
    }

    fn steps(&self, which: &str, params: impl Params) -> Result<Vec<SignedStep>> {
        let sql = format!(
            "SELECT id, signer, network, steps.target, steps.method, bytes, request_id, recovery, position, slots - 1,
                 settled_by IS 'person', block, block_hash, unmined
             FROM steps JOIN writes ON id = write_id WHERE {which}"
        );
        self.rows(&sql, params, |row| {
            let position =
                |column| usize::try_from(row.get::<_, i64>(column)?).map_err(|_| Fault::Corrupt);
            Ok(SignedStep {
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
                block: row.get::<_, Option<i64>>(11)?.map(i64::unsigned_abs),
                block_hash: row.get(12)?,
                unmined: row
                    .get::<_, Option<String>>(13)?
                    .map(from_word)
                    .transpose()?,
            })
        })
    }

    pub(super) fn statuses(&self, id: &str) -> Result<Vec<StepStatus>> {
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
    row.get::<_, String>(column)?
        .parse()
        .map_err(|_| Fault::Corrupt)
}

/// A state or a status, in the word that results use for it.
pub(super) fn to_word(value: impl Serialize) -> String {
    serde_json::json!(value)
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

pub(super) fn from_word<T: DeserializeOwned>(word: String) -> Result<T> {
    serde_json::from_value(word.into()).map_err(|_| Fault::Corrupt)
}

/// A result may nest deeper than the parser allows by default, and no deeper than a reply may.
pub(super) fn from_json(text: &str) -> Result<Json> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    serde::Deserialize::deserialize(&mut parser).map_err(|_| Fault::Corrupt)
}

pub(super) fn to_nanos(time: Timestamp) -> i64 {
    time.0.try_into().unwrap_or(i64::MAX)
}

pub(super) fn from_nanos(nanos: i64) -> Timestamp {
    Timestamp(nanos.try_into().unwrap_or(0))
}
