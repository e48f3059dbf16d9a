//! What the guard tells of writes that it is not running itself.

use std::time::Duration;

use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Result, Sent, untrusted};
use futures_util::{Stream, stream};
use num_bigint::BigUint;
use tokio::time::{Instant, sleep, timeout};

use crate::journal::{Earlier, Journal, JournalTx};
use crate::keys::Key;
use crate::limits::{DAY, MONTH};
use crate::recover::SignedStep;
use crate::recovery::RECOVERY_WAIT;
use crate::state::{State, WriteSummary};
use crate::waiting::Submission;
use crate::{Answering, CallId, Guard, Record, RepeatOf, Spend, View, Write};

const PAGE: i64 = 200;
/// More than a chain could be asked about in the time that an answer waits.
const MAX_REFRESHED: usize = 2_000;
const MIRROR_PAUSE: Duration = Duration::from_millis(250);
/// An answer is noted just after it is written, and its caller's next call can come sooner.
const ANSWER_WAIT: Duration = Duration::from_secs(2);
const ANSWER_PAUSE: Duration = Duration::from_millis(20);

impl Guard {
    /// Starts settling the writes that dead processes left, and waits a little for that.
    pub async fn recover(&self) -> Result<()> {
        self.recovery.start().await?.await;
        Ok(())
    }

    /// Has the chains' next reads show what any process has just written.
    pub async fn catch_up(&self) -> Result<()> {
        self.recovery.catch_up().await
    }

    /// Brings these writes up to date with their chains.
    pub(crate) async fn refresh(&self, ids: Vec<String>) -> Result<()> {
        let steps = self.journal.read(move |tx| tx.not_final(&ids)).await?;
        let _ = timeout(RECOVERY_WAIT, self.recovery.review(steps)).await;
        self.recover().await
    }

    /// Brings the earlier writes of `call` up to date, before a new one is judged by them. With its
    /// `network`, also those whose spends a reorganisation may have brought back.
    pub(crate) async fn refresh_past(&self, call: CallId, network: Option<String>) -> Result<()> {
        let due = Instant::now() + ANSWER_WAIT;
        let past = loop {
            let is_answering = self.journal.collect_answers().await?;
            let past = self.journal.read(move |tx| tx.past(call)).await?;
            if !is_answering || !past.is_unanswered() || Instant::now() >= due {
                break past;
            }
            sleep(ANSWER_PAUSE).await;
        };
        let revisable = move |tx: &JournalTx<'_>| tx.revisable(call, network.as_deref());
        let ids = self.journal.read(revisable).await?;
        if ids.is_empty() && past.writes().next().is_none() {
            return Ok(());
        }
        self.refresh(ids).await
    }

    /// The write that `key` names, as it now stands. `None` if the key is free.
    pub async fn named_by(&self, key: &Key) -> Result<Option<Record>> {
        let named = || {
            let key = key.clone();
            self.journal.read(move |tx| tx.named_by(&key))
        };
        let Some(first) = named().await? else {
            return Ok(None);
        };
        self.refresh(vec![first.id]).await?;
        named().await
    }

    pub fn replay(&self, first: Record) -> Submission {
        Submission {
            replayed: true,
            ..Submission::joining(self.mirror(first), None)
        }
    }

    pub async fn has_writes(&self) -> bool {
        let latest = self.journal.read(|tx| tx.latest_ids(1)).await;
        latest.is_ok_and(|ids| !ids.is_empty())
    }

    /// The write that a refusal of `call` must name, if it is a repeat.
    pub async fn repeat_of(&self, call: CallId) -> Option<RepeatOf> {
        self.refresh_past(call, None).await.ok()?;
        let past = self.journal.read(move |tx| tx.past(call)).await.ok()?;
        past.repeat_of()
            .filter(|_| past.is_current(Timestamp::now()))
    }

    /// For an outcome that is about to be written to a caller. `None` if that would change nothing.
    pub fn answering(&self, write: WriteSummary) -> Option<Answering> {
        matches!(write.state, State::Succeeded | State::Failed)
            .then(|| self.journal.answering(write))
    }

    pub async fn earlier_unknown(&self, call: CallId) -> Result<Option<Earlier>> {
        self.recover().await?;
        self.journal.read(move |tx| tx.earlier_unknown(call)).await
    }

    /// What `signer` has taken of `asset_id` in the day before `now`.
    pub async fn spent(&self, asset_id: String, signer: String, now: Timestamp) -> Result<BigUint> {
        let [day, _] = self.spent_lately(asset_id, signer, now).await?;
        Ok(day)
    }

    /// The same, and then in the 30 days before `now`.
    pub async fn spent_lately(
        &self,
        asset_id: String,
        signer: String,
        now: Timestamp,
    ) -> Result<[BigUint; 2]> {
        let asked = asset_id.clone();
        let misdated = self.journal.read(move |tx| tx.misdated(&asked, now));
        if let Some(network) = misdated.await? {
            self.journal
                .change(move |tx| tx.redate(&network, now))
                .await?;
        }
        let both = move |tx: &JournalTx<'_>| {
            let [day, month] =
                [DAY, MONTH].map(|span| tx.spent(&asset_id, &signer, now - span, None));
            Ok([day?, month?])
        };
        self.journal.read(both).await
    }

    /// Refuses now what a write with this spend would be refused for, before more work goes into it.
    pub async fn check_spend(&self, spend: &Spend, signer: String, now: Timestamp) -> Result<()> {
        let spent = self
            .spent_lately(spend.asset_id.clone(), signer, now)
            .await?;
        spend.check(
            |span| Ok(spent[usize::from(span > DAY)].clone()),
            &spend.amount,
        )
    }

    pub async fn check_journal(&self) -> Result<()> {
        self.journal.read(|tx| tx.check_integrity()).await
    }

    /// The latest writes, newest first.
    pub async fn latest(&self, most: usize) -> Result<Vec<Record>> {
        let ids = self.journal.read(move |tx| tx.latest_ids(most));
        self.refresh(ids.await?).await?;
        self.journal.read(move |tx| tx.latest(most)).await
    }

    /// Every write, newest first, a page at a time. The journal is free between pages.
    pub async fn pages(&self) -> Result<impl Stream<Item = Result<Vec<Record>>> + use<>> {
        let ids = self.journal.read(|tx| tx.latest_ids(MAX_REFRESHED));
        self.refresh(ids.await?).await?;
        let next = |(journal, before): (Journal, i64)| async move {
            let page = journal.read(move |tx| tx.before(before, PAGE)).await?;
            let last = page.last().map(|it| it.seq);
            Ok(last.map(|last| (page, (journal, last))))
        };
        Ok(stream::try_unfold((self.journal.clone(), i64::MAX), next))
    }

    pub async fn find(&self, id: &str) -> Result<Record> {
        let wanted = id.trim().to_lowercase();
        self.refresh(vec![wanted.clone()]).await?;
        self.journal
            .read(move |tx| tx.find(&wanted))
            .await?
            .ok_or_else(|| {
                let message = format!(
                    "There is no write {}. Without an id, the latest ones are listed.",
                    untrusted::name(id)
                );
                Error::new(Code::InvalidArgument, message)
            })
    }

    /// The step of the write `id` that the chain has given no word of.
    pub async fn unsettled(&self, id: &str) -> Result<Option<SignedStep>> {
        Ok(self
            .journal
            .read(|tx| tx.unsettled())
            .await?
            .into_iter()
            .find(|step| step.write == id))
    }

    /// Records a person's verdict on a write whose outcome is unknown, and gives whether that
    /// released its spend. It does so only for a failure whose requests can no longer run.
    pub async fn resolve(&self, id: String, succeeded: bool) -> Result<bool> {
        let asked = id.clone();
        let steps = self.journal.read(move |tx| tx.steps_of_copies(&asked));
        let mut releases = !succeeded;
        for step in steps.await? {
            releases = releases
                && timeout(RECOVERY_WAIT, self.recovery.has_expired(&step)).await == Ok(true);
        }
        self.journal
            .change(move |tx| tx.resolve(&id, succeeded, releases))
            .await?;
        Ok(releases)
    }

    /// A handle on a write that has ended, or that runs elsewhere. It is kept current while it is held.
    pub(crate) fn mirror(&self, first: Record) -> Write {
        let write = Write::new(first.id.clone(), View::default(), first.asked_at, None);
        if write.follow(&first) {
            return write;
        }
        let (guard, mirror) = (self.clone(), write.clone());
        tokio::spawn(async move {
            loop {
                sleep(MIRROR_PAUSE).await;
                if mirror.is_only_handle() {
                    return;
                }
                match guard.find(&first.id).await {
                    Ok(record) if mirror.follow(&record) => return,
                    Ok(_) => {}
                    Err(error) => {
                        let sent = Sent::Unknown;
                        return mirror.end(State::Unknown, Err(Error { sent, ..error }));
                    }
                }
            }
        });
        write
    }
}
