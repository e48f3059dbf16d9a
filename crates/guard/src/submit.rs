//! From a proposal to a write: a new one, or an earlier one that it turns out to be.

use std::sync::Arc;

use chaingate_core::{Error, Result};

use crate::Write;
use crate::admission::{self, Admission};
use crate::attend::Attendance;
use crate::journal::Entry;
use crate::proposal::{Proposal, Work};
use crate::state::State;
use crate::step::Role;
use crate::ticket::{Asking, Ticket};
use crate::waiting::{Guard, Submission};

impl Guard {
    /// Checks the plan and opens a write for it, or joins the live one that is the same call.
    /// `asking` is where a person would be asked, or why none can be.
    pub async fn submit(&self, proposal: Proposal, asking: Result<Asking>) -> Result<Submission> {
        let Proposal {
            plan,
            key,
            rules,
            work,
        } = proposal;
        let entry = Arc::new(Entry::new(plan, key, rules)?);
        let driver = match work {
            Work::Steps(_)
                if entry
                    .plan
                    .terms
                    .steps
                    .iter()
                    .all(|it| it.role != Role::Main) =>
            {
                return Err(Error::internal("a plan has no main step"));
            }
            Work::Steps(driver) => driver,
            Work::Batch(calls) => {
                let earlier = entry.plan.doubt.clone();
                return Box::pin(self.submit_batch(entry, calls, asking))
                    .await
                    .map_err(|mut error| {
                        earlier.iter().for_each(|it| error.note(it));
                        error
                    });
            }
        };
        let (plan, call) = (&entry.plan, entry.plan.call);
        let network = plan.terms.network.clone();
        self.refresh_past(call, Some(network)).await?;
        if let Some(first) = self.resend(&entry).await? {
            return Ok(Submission {
                replayed: entry.key.is_some(),
                ..self.replay(first)
            });
        }
        let key = entry.key.clone();
        let named = self.journal.read(move |tx| tx.first_of(key.as_ref(), call));
        let named = match named.await? {
            // Its form may have been abandoned, so it is joined below, and shown again.
            Some(first) if first.state != State::AwaitingApproval => return Ok(self.replay(first)),
            named => named,
        };
        self.refuse_if_stuck(plan).await?;
        let _turn = self.submitting.lock().await;
        if let Some(mut joined) = self.join(plan, asking.as_ref().ok()) {
            joined.replayed = named.is_some();
            if let Some(key) = entry.key.clone().filter(|_| named.is_none()) {
                let id = joined.write.summary().id;
                self.journal
                    .change(move |tx| {
                        tx.first_of(Some(&key), call)?;
                        tx.name(&id, Some(&key))
                    })
                    .await?;
            }
            return Ok(joined);
        }
        self.await_closed(call).await;

        let ticket = Ticket::new()?;
        let (checked, cannot_ask) = (Arc::clone(&entry), asking.clone().err());
        let mut admitted = match self
            .journal
            .change(move |tx| Ok(admission::admit(tx, &checked, cannot_ask, &[])?))
            .await?
        {
            Admission::Admitted(admitted) => admitted,
            Admission::Replay(first) => return Ok(self.replay(first)),
            Admission::Elsewhere(other) => {
                return Ok(Submission::joining(self.mirror(other), None));
            }
        };

        let mut view = plan.view.clone();
        view.warnings.append(&mut admitted.warnings);
        view.evidence.append(&mut admitted.evidence);
        let write = Write::new(
            entry.id.clone(),
            view,
            entry.plan.time,
            admitted.repeat_of.take(),
        );
        let (submission, question) = self.open(
            plan,
            &write,
            asking.ok().filter(|_| !admitted.unattended),
            ticket,
        );
        tokio::spawn(self.clone().attend(Attendance {
            write,
            entry,
            admitted,
            driver,
            question,
        }));
        Ok(submission)
    }
}
