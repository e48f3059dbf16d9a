//! Chains that order a signer's writes by a nonce. There one plan runs at a time, across processes,
//! and none while a signed step is unsettled.

use std::time::Duration;

use chaingate_core::{Code, Error, Result};
use tokio::time::{Instant, sleep, timeout};

use crate::journal::{Claim, JournalTx};
use crate::state::State;
use crate::{CallId, Guard, Order, Terms};

/// About one block of a slow chain.
pub(crate) const TURN_WAIT: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(40);

impl Guard {
    /// Gives a write that is on its way a moment to be mined, so that calls made together all pass.
    pub(crate) async fn await_quiet(&self, terms: &Terms, call: CallId) -> Result<()> {
        if terms.order != Order::InTurn {
            return Ok(());
        }
        let due = Instant::now() + TURN_WAIT;
        loop {
            self.recover().await?;
            let (signer, network) = (terms.signer.clone(), terms.network.clone());
            match self
                .journal
                .read(move |tx| tx.unsettled_write(&signer, &network))
                .await?
            {
                Some(other) if other.state == State::Sending && other.call == call.to_string() => {
                    return Ok(());
                }
                Some(other) if other.state == State::Sending && Instant::now() < due => {
                    sleep(PAUSE).await
                }
                Some(other) => return Err(busy(&other.id)),
                None => return Ok(()),
            }
        }
    }

    /// Held from before the reservation to the end of the write.
    pub(crate) async fn take_turn(&self, terms: &Terms) -> Result<Option<Claim>> {
        if terms.order == Order::Any {
            return Ok(None);
        }
        let free = async {
            loop {
                match self.journal.try_turn(&terms.signer, &terms.network) {
                    Ok(None) => sleep(PAUSE).await,
                    taken => break taken,
                }
            }
        };
        let turn = timeout(TURN_WAIT, free).await.map_err(|_| {
            let message = "Another write of this signer is still on its way, so this one was not sent. Call again once write_status shows that it has ended.";
            Error::new(Code::SignerBusy, message)
        })??;
        self.recover().await?;
        Ok(turn)
    }
}

pub fn refuse_if_unsettled(tx: &JournalTx<'_>, terms: &Terms) -> Result<()> {
    match tx.unsettled_write(&terms.signer, &terms.network)? {
        Some(other) if terms.order == Order::InTurn => Err(busy(&other.id)),
        _ => Ok(()),
    }
}

fn busy(id: &str) -> Error {
    let message = format!(
        "Write {id} of this signer is signed and not yet settled, so this one was not sent. If that was this same call, do \
         not make it again. write_status follows it, and the operator can rebroadcast or cancel it with `chaingate resolve {id}`."
    );
    Error::new(Code::SignerBusy, message)
}
