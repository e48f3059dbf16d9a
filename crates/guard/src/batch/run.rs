//! The life of an admitted batch: its calls in order, up to the first that fails, and then its clean-ups.

use std::collections::BTreeMap;
use std::sync::Arc;

use chaingate_core::time::Deadline;
use chaingate_core::{Code, Error, Json, Reply, Result, Sent, lock};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::admission::{self, Verdicts};
use crate::admission::{Admitted, LIMITS};
use crate::attend::{End, approval};
use crate::executor::{AnyDriver, Executor};
use crate::journal::Entry;
use crate::plan::Order;
use crate::proposal::{Proposal, Row, Work};
use crate::revision;
use crate::settled::StepLog;
use crate::state::State;
use crate::ticket::{TICKET_LIFE, cancelled};
use crate::turns::Turn;
use crate::waiting::{Guard, Question};
use crate::write::Write;

/// As many as a node's pool is sure to keep for one sender.
const MAX_IN_FLIGHT: usize = 16;

/// A call that has yet to run.
pub struct Pending {
    number: usize,
    pub entry: Arc<Entry>,
    driver: Box<dyn AnyDriver>,
    overlaps: bool,
    /// Each under the number of the call that makes it needless.
    clean_ups: Vec<Self>,
}

impl Pending {
    pub fn new(number: usize, row: Row) -> Result<Self> {
        let Proposal {
            plan,
            key,
            rules,
            work: Work::Steps(driver),
        } = row.proposal
        else {
            return Err(Error::internal("a batch holds a batch"));
        };
        let clean_ups = row
            .clean_ups
            .into_iter()
            .map(|it| Self::new(it.user, it.proposal.into()));
        Ok(Self {
            number,
            entry: Arc::new(Entry::new(plan, key, rules)?),
            driver,
            overlaps: row.overlaps,
            clean_ups: clean_ups.collect::<Result<_>>()?,
        })
    }
}

struct Run<'a> {
    guard: &'a Guard,
    batch: &'a Write,
    approver: &'static str,
    /// Cancelled with the batch, and by the first failure.
    stop: CancellationToken,
}

impl Guard {
    pub(super) async fn attend_batch(
        self,
        entry: Arc<Entry>,
        write: Write,
        (rows, verdicts): (Vec<Pending>, Verdicts),
        question: Option<Question>,
    ) {
        let rows = Vec::from_iter(
            rows.into_iter()
                .zip(verdicts.rows.into_iter().map(|it| it.1)),
        );
        let mut turn = None;
        let approver = match approval(question, &entry.plan, &write).await {
            Ok(approver) => {
                write.start();
                let reserved = self
                    .reserve_rows(&entry, &write, &rows, approver, &mut turn)
                    .await;
                reserved
                    .map(|()| approver)
                    .map_err(|it| Box::new(End::refused(it)))
            }
            unapproved => unapproved,
        };
        let (state, result) = match approver {
            Err(end) => {
                for (Pending { entry, .. }, _) in &rows {
                    let own = write.row(entry.id.clone(), CancellationToken::new());
                    drop(self.record_end(entry, &own, *end.clone()).await);
                }
                let (is_refused, own) = (
                    end.state == State::Refused,
                    self.record_end(&entry, &write, *end).await,
                );
                self.outcome_of(&write)
                    .await
                    .filter(|_| is_refused)
                    .unwrap_or(own)
            }
            Ok(approver) => {
                let run = Run {
                    guard: &self,
                    batch: &write,
                    approver,
                    stop: write.cancellation().child_token(),
                };
                let mut end = End::after((StepLog::default(), Ok(Reply::local(Json::Null))));
                end.state = match run.all(rows).await {
                    // Or its key would be free again.
                    State::Refused if verdicts.is_resumed => State::Failed,
                    state => state,
                };
                drop(self.record_end(&entry, &write, end).await);
                self.outcome_of(&write)
                    .await
                    .unwrap_or((State::Unknown, Err(unrecorded())))
            }
        };
        drop((verdicts.claim, turn));
        self.publish(&write, state, result).await;
    }

    async fn reserve_rows(
        &self,
        batch: &Arc<Entry>,
        write: &Write,
        rows: &[(Pending, Admitted)],
        approver: &'static str,
        turn: &mut Option<Turn>,
    ) -> Result<()> {
        let executor = self.executor(write, batch, approver, Vec::new());
        *turn = self
            .take_turn(&batch.plan.terms, write, executor.stale)
            .await?;
        for (Pending { entry, .. }, _) in rows {
            while let Err(error) = revision::confirm(&self.journal, entry, approver == LIMITS).await
            {
                executor.outlast(error).await?;
            }
        }
        executor.require_wanted()?;
        let rows = Vec::from_iter(
            rows.iter()
                .map(|(row, admitted)| (Arc::clone(&row.entry), admitted.seen.clone())),
        );
        let batch = Arc::clone(batch);
        self.journal
            .change(move |tx| Ok(admission::reserve(tx, &batch, &rows, approver)?))
            .await
    }

    async fn outcome_of(&self, batch: &Write) -> Option<(State, Result<Reply>)> {
        let id = batch.summary().id;
        let record = self.journal.read(move |tx| tx.find(&id)).await.ok()??;
        batch.set_evidence(record.moved_by_rows.clone(), record.finality);
        Some((record.state, record.result()?))
    }
}

impl Run<'_> {
    /// Gives the state to record. What is shown of it is read from its calls.
    async fn all(&self, rows: Vec<(Pending, Admitted)>) -> State {
        let (mut flying, mut states) = (FuturesUnordered::new(), BTreeMap::new());
        let (mut last, mut clean_ups) = (None, Vec::new());
        for (mut row, admitted) in rows {
            // One that a node has refused before must take that transaction's place.
            let overlaps = row.overlaps && admitted.refused.is_empty();
            let previous = last.take().filter(|_| overlaps);
            let room = if previous.is_some() { MAX_IN_FLIGHT } else { 1 };
            // Set before the wait, so that a machine which sleeps through that signs no more.
            let stale = Deadline::after(TICKET_LIFE);
            while flying.len() >= room
                && let Some((number, state)) = flying.next().await
            {
                states.insert(number, state);
            }
            self.batch
                .report(format!("Sending call {} of the batch", row.number));
            let write = self.batch.row(row.entry.id.clone(), self.stop.clone());
            let mut executor =
                self.guard
                    .executor(&write, &row.entry, self.approver, admitted.refused);
            executor.stale = stale;
            executor.behind = previous.filter(|_| row.entry.plan.terms.order == Order::InTurn);
            if overlaps {
                let (follower, accepted) = oneshot::channel();
                *lock(&executor.progress.follower) = Some(follower);
                last = Some(accepted.shared());
            }
            let number = row.number;
            clean_ups.extend(row.clean_ups.drain(..).map(|it| (number, it)));
            flying.push(self.call(row, executor));
        }
        states.extend(flying.collect::<Vec<_>>().await);

        let is =
            |number, wanted: &[State]| states.get(&number).is_some_and(|it| wanted.contains(it));
        for (grant, clean_up) in clean_ups {
            if is(grant, &[State::Succeeded, State::Unknown])
                && !is(clean_up.number, &[State::Succeeded])
                && let Err(error) = self.clean_up(clean_up).await
            {
                tracing::warn!("An allowance of a batch was not revoked. {error}");
            }
        }
        match states.values() {
            all if all.clone().all(|it| *it == State::Succeeded) => State::Succeeded,
            all if all.clone().all(|it| it.sent() == Sent::No) => State::Refused,
            _ => State::Failed,
        }
    }

    async fn call(&self, row: Pending, executor: Executor) -> (usize, State) {
        let write = executor.progress.write.clone();
        let lapse = row
            .entry
            .lapse(row.entry.spends(true))
            .filter(|_| executor.unattended);
        let mut end = match (self.stop.is_cancelled(), lapse) {
            (true, _) => End::refused(cancelled()),
            (_, Some(lapse)) => End::refused(Error::unsent(Code::NotApproved, lapse, "")),
            _ => End::after(executor.run(row.driver).await),
        };
        let was_stopped = self.stop.is_cancelled() && !self.batch.is_cancelled();
        if was_stopped && end.state == State::Refused {
            end = End::refused(Error::unsent(
                Code::NotApproved,
                "Another call of its batch failed.",
                "",
            ));
        }
        if end.state != State::Succeeded {
            self.stop.cancel();
        }
        (
            row.number,
            self.guard.record_end(&row.entry, &write, end).await.0,
        )
    }

    async fn clean_up(&self, Pending { entry, driver, .. }: Pending) -> Result<()> {
        self.batch.report("Revoking an allowance".to_owned());
        let (batch, opened, approver) =
            (self.batch.summary().id, Arc::clone(&entry), self.approver);
        let open = self.guard.journal.change(move |tx| {
            tx.open_write(&opened, None)?;
            tx.add_row(&batch, None, &opened.id)?;
            tx.reserve(&opened, approver, false, opened.now())
        });
        open.await?;
        let write = self.batch.row(entry.id.clone(), CancellationToken::new());
        let executor = self.guard.executor(&write, &entry, approver, Vec::new());
        let end = End::after(executor.run(driver).await);
        self.guard.record_end(&entry, &write, end).await.1.map(drop)
    }
}

fn unrecorded() -> Error {
    let message = "The journal failed during this batch, so some of its calls may have been sent. Do not call again before a person has checked.";
    Error {
        sent: Sent::Unknown,
        ..Error::new(Code::JournalUnavailable, message)
    }
}
