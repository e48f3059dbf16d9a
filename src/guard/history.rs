//! What the guard tells of writes that it is not running itself.

use std::time::Duration;

use num_bigint::BigUint;
use tokio::time::timeout;

use super::{CallId, Guard, Record, Spend, State, Unsettled, View, Write};
use crate::base::time::Timestamp;
use crate::base::{Code, Error, Result, Sent, foreign};

/// How long an answer waits for crashed writes to be settled. They go on settling afterwards.
const RECOVERY_WAIT: Duration = Duration::from_secs(3);
const MIRROR_PAUSE: Duration = Duration::from_millis(250);

/// A write of the same call whose outcome is unknown.
#[derive(Debug)]
pub struct Earlier {
    pub id: String,
    /// What its one step was signed with.
    pub bytes: Vec<u8>,
}

impl Guard {
    /// Starts settling the writes that dead processes left, and waits a little for that.
    pub async fn recover(&self) -> Result<()> {
        let settling = self.recovery.start().await?;
        let _ = timeout(RECOVERY_WAIT, settling).await;
        Ok(())
    }

    pub async fn earlier_unknown(&self, call: CallId) -> Result<Option<Earlier>> {
        self.recover().await?;
        self.journal
            .read(move |book| book.earlier_unknown(call))
            .await
    }

    /// What `signer` has taken from `meter` in the day before `now`.
    pub async fn spent(&self, meter: String, signer: String, now: Timestamp) -> Result<BigUint> {
        self.journal
            .read(move |book| book.spent(&meter, &signer, now, None))
            .await
    }

    /// Refuses now what a write with this spend would be refused for, before more work goes into it.
    pub async fn check_spend(&self, spend: &Spend, signer: String, now: Timestamp) -> Result<()> {
        spend.check(
            &self.spent(spend.meter.clone(), signer, now).await?,
            &spend.amount,
        )
    }

    pub async fn check_journal(&self) -> Result<()> {
        self.journal.read(|book| book.check_integrity()).await
    }

    /// The latest writes, newest first.
    pub async fn latest(&self, most: usize) -> Result<Vec<Record>> {
        self.recover().await?;
        self.journal.read(move |book| book.latest(most)).await
    }

    pub async fn find(&self, id: &str) -> Result<Record> {
        self.recover().await?;
        let wanted = id.trim().to_lowercase();
        self.journal
            .read(move |book| book.find(&wanted))
            .await?
            .ok_or_else(|| {
                let message = format!(
                    "There is no write {}. Without an id, the latest ones are listed.",
                    foreign::name(id)
                );
                Error::new(Code::InvalidArgument, message)
            })
    }

    /// The step of the write `id` that the chain has given no word of.
    pub async fn unsettled(&self, id: &str) -> Result<Option<Unsettled>> {
        Ok(self
            .journal
            .read(|book| book.unsettled())
            .await?
            .into_iter()
            .find(|step| step.write == id))
    }

    /// Records a person's verdict on a write whose outcome is unknown. It is no proof, so it
    /// releases no spend.
    pub async fn resolve(&self, id: String, succeeded: bool) -> Result<()> {
        self.journal
            .change(move |book| book.resolve(&id, succeeded, Timestamp::now()))
            .await
    }

    /// A handle on the write `id`, which another process has, in `state`. It is kept current while it is held.
    pub(super) fn mirror(&self, id: String, state: State, view: View) -> Write {
        let write = Write::new(id.clone(), view);
        if state == State::Sending {
            write.start();
        }
        let (guard, mirror) = (self.clone(), write.clone());
        tokio::spawn(async move {
            let (state, result) = loop {
                tokio::time::sleep(MIRROR_PAUSE).await;
                if mirror.is_only_handle() {
                    return;
                }
                match guard.find(&id).await {
                    Ok(record) => {
                        if record.state == State::Sending {
                            mirror.start();
                        }
                        record
                            .request_id
                            .iter()
                            .for_each(|request_id| mirror.record(request_id.clone()));
                        if let Some(result) = record.result() {
                            break (record.state, result);
                        }
                    }
                    Err(error) => {
                        break (
                            State::Unknown,
                            Err(Error {
                                sent: Sent::Unknown,
                                ..error
                            }),
                        );
                    }
                }
            };
            mirror.end(state, result);
        });
        write
    }
}
