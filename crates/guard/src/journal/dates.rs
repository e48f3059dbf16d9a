//! Correcting what a block that was dated far ahead left in the journal. Its spends would
//! otherwise count until that date.

use std::time::Duration;

use chaingate_core::time::Timestamp;
use rusqlite::params;

use super::JournalTx;
use super::fault::Result;
use super::tx::to_nanos;

/// More than any node lags, or any clock is off, on a working chain.
const MAX_AHEAD: Duration = Duration::from_secs(60 * 60);

/// Both clocks must say so, or one stale answer from a node would free a day's spends.
const MISDATED: &str = "max(asked_at, coalesce(signed_at, 0), coalesce(ended_at, 0)) > ?2 + ?3
    AND max(asked_at, coalesce(signed_at, 0), coalesce(ended_at, 0)) > local_at + ?3";

impl JournalTx<'_> {
    /// The network of `asset_id`, if one of its spends is dated after `now` and is wrong.
    pub fn misdated(&self, asset_id: &str, now: Timestamp) -> Result<Option<String>> {
        let sql = format!(
            "SELECT network FROM spends JOIN writes ON id = write_id WHERE meter = ?1 AND spent_at > ?2 AND {MISDATED} LIMIT 1"
        );
        let asked = params![asset_id, to_nanos(now), max_ahead()];
        Ok(self.rows(&sql, asked, |row| Ok(row.get(0)?))?.pop())
    }

    /// Gives each such write this machine's time for it, or the chain's last sound time before it if that is later.
    pub fn redate(&self, network: &str, now: Timestamp) -> Result<()> {
        let sql = format!(
            "SELECT id, max(local_at, coalesce((
                 SELECT max(asked_at) FROM writes AS sound WHERE network = ?1 AND seq <= own.seq AND asked_at <= ?2), 0))
             FROM writes AS own WHERE network = ?1 AND {MISDATED}"
        );
        let asked = params![network, to_nanos(now), max_ahead()];
        let dates = self.rows(&sql, asked, |row| {
            Ok((row.get::<_, String>(0)?, row.get::<_, i64>(1)?))
        })?;
        for date in dates {
            for sql in [
                "UPDATE writes SET asked_at = min(asked_at, ?2), signed_at = min(signed_at, ?2), ended_at = min(ended_at, ?2) WHERE id = ?1",
                "UPDATE spends SET spent_at = min(spent_at, ?2) WHERE write_id = ?1",
            ] {
                self.db.execute(sql, date.clone())?;
            }
        }
        Ok(())
    }
}

fn max_ahead() -> i64 {
    to_nanos(Timestamp(0) + MAX_AHEAD)
}
