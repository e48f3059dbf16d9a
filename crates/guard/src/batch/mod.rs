//! Many calls under one approval. Each is a write of its own, which the executor runs like any other.

mod admission;
mod run;
mod view;

use std::sync::Arc;

use chaingate_core::{Code, Error, Result};

use crate::journal::Entry;
use crate::plan::{CallId, Plan, Terms, View};
use crate::proposal::{Call, Proposal, Work};
use crate::state::State;
use crate::ticket::{Asking, Ticket};
use crate::waiting::{Guard, Submission};
use crate::write::Write;
use admission::Checks;
use run::Pending;

impl Proposal {
    /// `call` stands for all of `calls`, of which at least one is planned.
    pub fn batch(call: CallId, calls: Vec<Call>) -> Result<Self> {
        let planned = (1..).zip(&calls).filter_map(|(number, call)| match call {
            Call::Planned(row) => Some((number, &**row)),
            Call::Sent(..) => None,
        });
        let rows = Vec::from_iter(planned);
        let plans = || rows.iter().map(|it| &it.1.proposal.plan);
        let first = plans()
            .next()
            .ok_or_else(|| Error::internal("a batch has nothing to send"))?;
        let parties = |it: &Plan| (it.terms.signer.clone(), it.terms.network.clone());
        if plans().any(|it| parties(it) != parties(first)) {
            return Err(Error::new(
                Code::InvalidArgument,
                "calls: they are on several networks. Make a batch for each.",
            ));
        }
        let terms = Terms {
            code: plans().map(|it| &*it.terms.code).collect(),
            spends: Vec::new(),
            steps: Vec::new(),
            ..first.terms.clone()
        };
        let mut plan = Plan::new(call, terms, view::of(&rows, calls.len()), first.time);
        plan.waived = plans().all(|it| it.waived);
        // Or "nothing was sent" could be taken to be about all of its calls.
        plan.doubt = (rows.len() < calls.len()).then(|| {
            format!(
                "Its idempotency_key sent {} of its calls before, as write_status shows.",
                calls.len() - rows.len()
            )
        });
        Ok(Self {
            plan,
            key: None,
            rules: None,
            work: Work::Batch(calls),
        })
    }
}

impl Guard {
    /// What a person would be shown of a batch, and whether one would be asked. It leaves no trace.
    pub async fn rehearse(&self, batch: Proposal) -> Result<(View, bool)> {
        let Work::Batch(calls) = batch.work else {
            return Err(Error::internal("only a batch is rehearsed"));
        };
        let entry = Arc::new(Entry::new(batch.plan, batch.key, None)?);
        let (checks, _) = self.look_into(&entry, calls, true).await?;
        let verdicts = self
            .journal
            .change(move |tx| tx.tentatively(|| Ok(checks.admit(tx, None)?)))
            .await?;
        Ok((
            view::warned(&entry.plan.view, &verdicts),
            !verdicts.unattended,
        ))
    }

    pub(crate) async fn submit_batch(
        &self,
        entry: Arc<Entry>,
        calls: Vec<Call>,
        asking: Result<Asking>,
    ) -> Result<Submission> {
        let (checks, rows) = self.look_into(&entry, calls, asking.is_ok()).await?;
        let _turn = self.submitting.lock().await;
        if let Some(joined) = self.join(&entry.plan, asking.as_ref().ok()) {
            let (id, batch) = (joined.write.summary().id, Arc::clone(&entry));
            if let Some(key) = entry.key.clone() {
                self.journal
                    .change(move |tx| tx.name_batch(&id, batch.plan.call, &key))
                    .await?;
            }
            return Ok(joined);
        }
        self.await_closed(entry.plan.call).await;

        let (ticket, cannot_ask) = (Ticket::new()?, asking.clone().err());
        let verdicts = self
            .journal
            .change(move |tx| Ok(checks.admit(tx, cannot_ask)?))
            .await?;
        let view = view::warned(&entry.plan.view, &verdicts);
        let write = Write::new(entry.id.clone(), view, entry.plan.time, None);
        let (submission, question) = self.open(
            &entry.plan,
            &write,
            asking.ok().filter(|_| !verdicts.unattended),
            ticket,
        );
        tokio::spawn(
            self.clone()
                .attend_batch(entry, write, (rows, verdicts), question),
        );
        Ok(submission)
    }

    /// Gives each call its entry, once the journal is up to date with its earlier writes.
    async fn look_into(
        &self,
        batch: &Arc<Entry>,
        calls: Vec<Call>,
        can_ask: bool,
    ) -> Result<(Checks, Vec<Pending>)> {
        let needs_a_yes = |call: &Call| matches!(call, Call::Planned(row) if !row.proposal.plan.routine || row.proposal.plan.doubt.is_some());
        let will_ask = can_ask && calls.iter().any(needs_a_yes);
        let mut checks = Checks {
            batch: Arc::clone(batch),
            sent: Vec::new(),
            rows: Vec::new(),
            funds: Vec::new(),
        };
        let (mut rows, mut failed) = (Vec::new(), Vec::new());
        for (number, call) in (1..).zip(calls) {
            let mut row = match call {
                Call::Planned(row) => *row,
                Call::Sent(id, state) => {
                    failed.extend((state != State::Succeeded).then(|| format!("Call {number} was sent before and is not sent again, though its state is {state}.")));
                    checks.sent.push((number, id));
                    continue;
                }
            };
            let plan = &mut row.proposal.plan;
            // Or its fee would be held to the limit of unattended ones.
            plan.routine &= !will_ask;
            if let Some((twin, _)) = checks
                .rows
                .iter()
                .find(|it| it.1.plan.call == plan.call)
                .filter(|_| !plan.waived)
            {
                plan.doubt = Some(format!("It is the same as call {twin}. A yes runs both."));
            }
            if !failed.is_empty() {
                plan.doubt =
                    Some(Vec::from_iter(failed.drain(..).chain(plan.doubt.take())).join(" "));
            }
            let network = rows.is_empty().then(|| plan.terms.network.clone());
            self.refresh_past(plan.call, network).await?;
            checks.funds.append(&mut row.funds);
            let pending = Pending::new(number, row)?;
            checks.rows.push((number, Arc::clone(&pending.entry)));
            rows.push(pending);
        }
        self.refuse_if_stuck(&batch.plan).await?;
        Ok((checks, rows))
    }
}
