//! Counting a write's spends. An allowance counts when it is granted, and not again when it is used.

use std::collections::HashMap;

use chaingate_core::time::Timestamp;
use num_bigint::BigUint;
use rusqlite::params;

use super::entry::Entry;
use super::fault::{Fault, Result};
use super::tx::{JournalTx, amount, to_nanos, to_word};
use crate::limits::{MONTH, Spend, SpendKind};

const UNUSED_GRANT: &str = "(kind = 'grant' AND state = 'succeeded'
    OR kind = 'grant' AND state = 'sending' AND id IN (
        SELECT write_id FROM batch_rows WHERE batch_id IN (SELECT batch_id FROM batch_rows WHERE write_id = ?5)) OR kind = 'advance' AND state = 'failed' AND NOT EXISTS (
    SELECT 1 FROM steps WHERE steps.write_id = id AND position + 1 = slots AND mark NOT IN ('void', 'never_ran')))";

/// A spend, and the part of it that each spender's allowance has counted already.
pub struct Covered<'a> {
    pub spend: &'a Spend,
    parts: Vec<(String, BigUint)>,
}

impl Covered<'_> {
    /// What counts against the limits now.
    pub fn rest(&self) -> BigUint {
        &self.spend.amount - self.parts.iter().map(|it| &it.1).sum::<BigUint>()
    }
}

impl JournalTx<'_> {
    /// No part of an allowance covers two of `spends`.
    pub fn cover<'a>(
        &self,
        entry: &Entry,
        spends: impl IntoIterator<Item = &'a Spend>,
    ) -> Result<Vec<Covered<'a>>> {
        let (mut all, mut taken) = (Vec::new(), HashMap::<_, BigUint>::new());
        for spend in spends {
            let mut covered = Covered {
                spend,
                parts: Vec::new(),
            };
            for allowance in spend.drawn_on.iter().map(|it| spend.allowance(it)) {
                let taken = taken
                    .entry((&spend.asset_id, allowance.clone()))
                    .or_default();
                let unused = self.unused(entry, &spend.asset_id, &allowance)? - &*taken;
                let part = unused.min(covered.rest());
                *taken += &part;
                covered.parts.push((allowance, part));
            }
            all.push(covered);
        }
        Ok(all)
    }

    /// Each use of an allowance gets a row of its own, which counts nothing and is not shown.
    pub(super) fn record_spends(
        &self,
        entry: &Entry,
        unattended: bool,
        now: Timestamp,
    ) -> Result<()> {
        let sql = "INSERT INTO spends (write_id, meter, spent_at, kind, amount, covered, formatted, recipient, shown_as)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)";
        for covered in self.cover(entry, entry.spends(unattended))? {
            let (spend, rest) = (covered.spend, covered.rest());
            let insert = |kind: SpendKind,
                          [amount, covered]: [&BigUint; 2],
                          key: Option<&str>,
                          shown: Option<&str>| {
                let (amount, covered, formatted) = (
                    amount.to_string(),
                    covered.to_string(),
                    spend.unit.format(&spend.amount),
                );
                self.db.execute(
                    sql,
                    params![
                        entry.id,
                        spend.asset_id,
                        to_nanos(now),
                        to_word(kind),
                        amount,
                        covered,
                        formatted,
                        key,
                        shown
                    ],
                )
            };
            let shown = spend.recipient.as_ref().map(|it| &*it.shown);
            let key = spend.recipient.as_ref().map(|it| match spend.kind {
                SpendKind::Grant => spend.allowance(&it.key),
                _ => it.key.clone(),
            });
            let own = match spend.kind {
                SpendKind::Draw => BigUint::ZERO,
                _ => &spend.amount - &rest,
            };
            for (allowance, part) in covered.parts {
                insert(
                    SpendKind::Draw,
                    [&BigUint::ZERO, &part],
                    Some(&allowance),
                    None,
                )?;
            }
            insert(spend.kind, [&rest, &own], key.as_deref(), shown)?;
        }
        Ok(())
    }

    /// How much of `allowance` is unused, and was granted recently enough for a limit to still count it.
    fn unused(&self, entry: &Entry, asset_id: &str, allowance: &str) -> Result<BigUint> {
        let sum = |column: &str, which: &str| {
            let sql = format!(
                "SELECT {column} FROM spends JOIN writes ON id = write_id
                 WHERE meter = ?1 AND signer = ?2 AND recipient = ?3 AND spent_at > ?4 AND NOT released AND id != ?5 AND {which}"
            );
            let (signer, since) = (&entry.plan.terms.signer, to_nanos(entry.plan.time - MONTH));
            let amounts = self.rows(
                &sql,
                params![asset_id, signer, allowance, since, entry.id],
                |row| amount(row, 0),
            );
            Ok::<BigUint, Fault>(amounts?.into_iter().sum())
        };
        let granted = sum("amount", UNUSED_GRANT)? + sum("covered", UNUSED_GRANT)?;
        let used = sum("covered", "kind = 'draw'")?;
        Ok(&granted - used.min(granted.clone()))
    }
}
