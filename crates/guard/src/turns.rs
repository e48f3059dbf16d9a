//! Chains that order a signer's writes by a nonce. There its plans queue and run one at a time, across
//! processes, and none while a signed step is unsettled.

use std::sync::Arc;
use std::time::Duration;

use chaingate_core::time::Deadline;
use chaingate_core::{Code, Error, Result, lock};
use tokio::sync::OwnedMutexGuard;
use tokio::time::sleep;

use crate::evidence::Unmined;
use crate::journal::{Claim, JournalTx};
use crate::state::State;
use crate::ticket::cancelled;
use crate::{Guard, Order, Plan, Terms, Write};

/// Each holds a file open.
const MAX_QUEUED: usize = 64;
const PAUSE: Duration = Duration::from_millis(40);

/// Held from before the reservation to the end of the write.
pub struct Turn {
    _across_processes: Claim,
    _in_this_one: OwnedMutexGuard<()>,
}

impl Guard {
    /// Nobody is asked about a write that could not be sent. One behind a live write can.
    pub(crate) async fn refuse_if_stuck(&self, plan: &Plan) -> Result<()> {
        if plan.terms.order != Order::InTurn {
            return Ok(());
        }
        self.recover().await?;
        let plan = plan.clone();
        (self.journal)
            .read(move |tx| Ok(refuse_if_unsettled(tx, &plan, Some(State::Sending))?))
            .await
    }

    pub(crate) async fn take_turn(
        &self,
        terms: &Terms,
        write: &Write,
        stale: Deadline,
    ) -> Result<Option<Turn>> {
        if terms.order == Order::Any {
            return Ok(None);
        }
        let key = [terms.signer.clone(), terms.network.clone()];
        let queue = Arc::clone(lock(&self.queues).entry(key).or_default());
        let crowded = |cause| {
            Error::unsent(
                Code::SignerBusy,
                cause,
                "Call again once write_status shows that they have ended.",
            )
        };
        if Arc::strong_count(&queue) > MAX_QUEUED + 1 {
            return Err(crowded(format!(
                "{MAX_QUEUED} writes of this signer are queued already"
            )));
        }
        let activity = write.activity();
        write.report("Waiting for an earlier write of this signer".to_owned());
        let free = async {
            let _in_this_one = queue.lock_owned().await;
            loop {
                match self.journal.try_turn(&terms.signer, &terms.network)? {
                    None => sleep(PAUSE).await,
                    Some(_across_processes) => {
                        break Ok(Turn {
                            _across_processes,
                            _in_this_one,
                        });
                    }
                }
            }
        };
        let turn = tokio::select! {
            biased;
            turn = free => turn,
            () = write.cancellation().cancelled() => Err(cancelled()),
            () = stale.passed() => Err(crowded("Other writes of this signer took ten minutes".to_owned())),
        }?;
        write.report(activity);
        self.recover().await?;
        self.catch_up().await?;
        Ok(Some(turn))
    }
}

/// A write in the state `overlooked` does not count.
pub fn refuse_if_unsettled(
    tx: &JournalTx<'_>,
    plan: &Plan,
    overlooked: Option<State>,
) -> Result<()> {
    let Terms {
        signer,
        network,
        order,
        ..
    } = &plan.terms;
    if *order != Order::InTurn {
        return Ok(());
    }
    if let Some(id) = tx.unsettled_write(signer, network)?
        && tx.state(&id)? != overlooked
    {
        let message = format!(
            "Write {id} of this signer is signed and not yet settled, so this one was not sent. If that was this same call, do \
             not make it again. write_status follows it, and the operator can rebroadcast or cancel it with `chaingate resolve {id}`."
        );
        return Err(Error::new(Code::SignerBusy, message));
    }
    let refused = tx.refused(plan.call)?;
    let Some(first) = refused
        .iter()
        .find(|it| it.unmined == Some(Unmined::Displaced))
    else {
        return Ok(());
    };
    let cause = format!(
        "A node refused this same call as write {}, and the transaction that took its nonce is not final, so it could still run.",
        first.write
    );
    Err(Error::unsent(
        Code::SignerBusy,
        cause,
        "Call again once write_status shows that it never ran.",
    ))
}
