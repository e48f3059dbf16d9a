//! A signed transaction never expires, so one that a dead process left unsent stops its signer. If
//! the limits approved it, a retry of its call sends the same bytes again, which can run only once.

use std::time::Duration;

use chaingate_core::Result;
use tokio::time::{Instant, sleep};

use crate::admission::{LIMITS, check_limits};
use crate::journal::{Entry, JournalTx};
use crate::recover::SignedStep;
use crate::state::State;
use crate::{Guard, Order, Record};

/// About one block of a slow chain.
const MINING_WAIT: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(100);

impl Record {
    /// Whether a retry may get further than a look at the journal does.
    pub fn may_be_resent(&self) -> bool {
        self.state == State::Unknown && self.approved_by.as_deref() == Some(LIMITS)
    }
}

impl Guard {
    /// Gives the earlier write of the call, if it was sent again in place of `entry`.
    pub(crate) async fn resend(&self, entry: &Entry) -> Result<Option<Record>> {
        let is_plain = entry.plan.terms.order == Order::InTurn && entry.plan.terms.steps.len() == 1;
        if !is_plain || !entry.plan.routine || entry.plan.doubt.is_some() {
            return Ok(None);
        }
        let entry = entry.clone();
        let found = self.journal.read(move |tx| Ok(unsent(tx, entry)?));
        let Some(step) = found.await? else {
            return Ok(None);
        };
        if !self.recovery.resend(&step).await {
            return Ok(None);
        }
        let due = Instant::now() + MINING_WAIT;
        loop {
            let record = self.find(&step.write).await?;
            if record.state != State::Unknown || Instant::now() >= due {
                return Ok(Some(record));
            }
            sleep(PAUSE).await;
        }
    }
}

/// Today's limits must allow it as they would a new write.
fn unsent(tx: &JournalTx<'_>, mut entry: Entry) -> Result<Option<SignedStep>> {
    let past = tx.past(entry.plan.call)?;
    let Some(first) = past.repeat_of().filter(|_| !past.is_held()) else {
        return Ok(None);
    };
    let named = tx.first_of(entry.key.as_ref(), entry.plan.call)?;
    let is_meant = entry.key.is_none() || named.is_some_and(|named| named.id == first.id);
    if !is_meant || !tx.live_record(&first.id)?.may_be_resent() {
        return Ok(None);
    }
    entry.id = first.id;
    let is_allowed = check_limits(tx, &entry, entry.spends(true)).is_ok();
    let mut steps = tx.unsettled()?.into_iter();
    Ok(steps.find(|step| is_allowed && step.write == entry.id))
}
