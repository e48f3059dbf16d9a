//! The checks of a batch: each call's own, and the limits and the balances for all of them together.

use std::collections::BTreeMap;
use std::sync::Arc;

use chaingate_core::{Code, Error, Result};
use num_bigint::BigUint;

use crate::admission::{self, Admission, Admitted, check_limits};
use crate::journal::{Claim, Entry, JournalTx};
use crate::proposal::Funds;

/// Each call is given with its number.
pub struct Checks {
    pub batch: Arc<Entry>,
    pub sent: Vec<(usize, String)>,
    pub rows: Vec<(usize, Arc<Entry>)>,
    pub funds: Vec<Funds>,
}

pub struct Verdicts {
    pub claim: Claim,
    pub unattended: bool,
    /// Whether its key has sent some of its calls before.
    pub is_resumed: bool,
    pub rows: Vec<(usize, Admitted)>,
}

impl Checks {
    /// `cannot_ask` is why no person can be asked, if so.
    pub fn admit(&self, tx: &JournalTx<'_>, cannot_ask: Option<Error>) -> Result<Verdicts> {
        let batch = &self.batch;
        tx.first_of(batch.key.as_ref(), batch.plan.call)?;
        let claim = tx.open_write(batch, None)?;
        let ids = Vec::from_iter(self.rows.iter().map(|it| &*it.1.id));
        let mut rows = Vec::new();
        for (number, entry) in &self.rows {
            let admission = admission::admit(tx, entry, cannot_ask.clone(), &ids);
            let mut admitted =
                match admission.map_err(|it| it.about(format_args!("Call {number}")))? {
                    Admission::Admitted(admitted) => admitted,
                    Admission::Replay(other) | Admission::Elsewhere(other) => {
                        let cause =
                            format!("Call {number} is under way already, as write {}.", other.id);
                        return Err(Error::unsent(
                            Code::SignerBusy,
                            cause,
                            "Call again once write_status shows that it has ended.",
                        ));
                    }
                };
            // The batch's own claim serves, and a hundred open files would be too many.
            admitted.claim = Claim::default();
            rows.push((*number, admitted));
        }
        let own = self.rows.iter().map(|(number, entry)| (*number, &entry.id));
        for (number, id) in own.chain(self.sent.iter().map(|(number, id)| (*number, id))) {
            tx.add_row(&batch.id, Some(number), id)?;
        }

        let unattended = rows.iter().all(|it| it.1.unattended);
        tx.tentatively(|| {
            for (number, entry) in &self.rows {
                let checked = check_limits(tx, entry, entry.spends(unattended));
                checked
                    .map_err(|it| it.about(format_args!("Call {number}, after those before it")))?;
                tx.reserve(entry, "", unattended, entry.now())?;
            }
            Ok(())
        })?;
        self.check_funds()?;
        Ok(Verdicts {
            is_resumed: !self.sent.is_empty(),
            claim,
            unattended,
            rows,
        })
    }

    fn check_funds(&self) -> Result<()> {
        let mut needs = BTreeMap::<_, (BigUint, &Funds)>::new();
        for funds in &self.funds {
            let key = (&funds.asset, &funds.account);
            needs.entry(key).or_insert((BigUint::ZERO, funds)).0 += &funds.needed;
        }
        let Some((
            needed,
            Funds {
                account,
                unit,
                held,
                ..
            },
        )) = needs.into_values().find(|it| it.0 > it.1.held)
        else {
            return Ok(());
        };
        let cause = format!(
            "With their fees these calls may take {}, and {account} has {}.",
            unit.format(&needed),
            unit.format(held)
        );
        Err(Error::unsent(
            Code::SimulationFailed,
            cause,
            "Fund it, or send less.",
        ))
    }
}

/// Spends the limits of all the calls, or of none. Each comes with the writes that its approval knew of.
pub fn reserve(
    tx: &JournalTx<'_>,
    batch: &Entry,
    rows: &[(Arc<Entry>, Vec<String>)],
    approver: &str,
) -> Result<()> {
    tx.first_of(batch.key.as_ref(), batch.plan.call)?;
    tx.name(&batch.id, batch.key.as_ref())?;
    tx.reserve(batch, approver, false, batch.now())?;
    for (entry, seen) in rows {
        let twins = rows.iter().filter(|it| it.0.plan.call == entry.plan.call);
        let seen = Vec::from_iter(twins.map(|it| it.0.id.clone()).chain(seen.clone()));
        admission::reserve(tx, entry, &seen, approver, entry.now())?;
    }
    Ok(())
}
