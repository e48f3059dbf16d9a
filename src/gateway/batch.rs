//! `batch`: from its calls to one proposal, without those that its key has sent already.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use chaingate_core::{Code, Error, Reply, Result};
use chaingate_guard::{Call, CallId, Fact, Key, Proposal, Record, State};
use chaingate_target::{Backend, BatchCall, Calls, Effect, not_in_a_batch};
use futures_util::future::OptionFuture;
use serde_json::json;
use tokio::time::Instant;

use super::answer::Answer;
use super::asked::Asked;
use super::cut::Refetch;
use super::fixed::Fixed;
use super::given::Given;
use super::request::{PREPARE_WAIT, Request, find_method, split_key};
use super::writes::in_time;
use super::{Dispatch, Gateway};

const MAX_CALLS: usize = 100;

impl Gateway {
    pub(super) async fn batch(&self, given: &Given) -> Result<Dispatch> {
        let (calls, key) = (given.calls(), given.key()?);
        match calls.len() {
            0 => {
                return Err(Error::new(
                    Code::InvalidArgument,
                    "calls: there are none. Give at least one.",
                ));
            }
            1..=MAX_CALLS => {}
            count => {
                let message =
                    format!("calls: there are {count}, and a batch takes {MAX_CALLS}. Split them.");
                return Err(Error::new(Code::LimitExceeded, message));
            }
        }
        let due = Instant::now() + PREPARE_WAIT;
        // Looked up first, since a batch that was sent can often not be read or planned again.
        let first = OptionFuture::from(key.as_ref().map(|it| self.guard.named_by(it)))
            .await
            .transpose()?
            .flatten();
        let read = self.read_calls(&calls, key.as_ref(), first.is_some());
        let requests = in_time(due, read)
            .await
            .map_err(|it| resumed(it, first.as_ref()))?;
        let call = CallId::of_batch(requests.iter().map(|it| it.1));
        first.iter().try_for_each(|it| it.require_call(call))?;

        let mut sent = Vec::new();
        for (request, call) in &requests {
            let own = self.first_of(request.key.as_ref(), *call).await?;
            sent.push(
                own.filter(|it| it.state != State::AwaitingApproval)
                    .map(|it| (it.id, it.state)),
            );
        }
        if !sent.contains(&None) || first.as_ref().is_some_and(|it| it.state == State::Sending) {
            let message = "Each of these calls was sent under this idempotency_key already. write_status lists them.";
            let first = first.ok_or(Error::new(Code::InvalidArgument, message))?;
            return Ok(Dispatch::Replayed(self.guard.replay(first)));
        }

        let unsent = (1..).zip(requests).zip(&sent).filter(|it| it.1.is_none());
        let unsent = Vec::from_iter(unsent.map(|((number, (request, _)), _)| (number, request)));
        let mut proposal = match in_time(due, self.plan_batch(call, &unsent, sent)).await {
            Ok(proposal) => proposal,
            Err(error) => {
                return Ok(Dispatch::Answered(
                    self.refuse(call, resumed(error, first.as_ref())).await,
                ));
            }
        };
        proposal.key = key;
        if given.flag("dry_run") {
            return self.rehearse(proposal).await.map(Dispatch::Answered);
        }
        Ok(proposed(proposal, unsent))
    }

    pub(super) async fn batch_of_job(
        &self,
        job: Calls,
        asked: Request,
        due: Instant,
    ) -> Result<Dispatch> {
        let mut rows = Vec::new();
        for call in job.calls {
            let id = self.find(&call.target)?.id();
            let request = Request {
                tool: asked.tool.clone(),
                target: [call.target, id],
                method: call.method,
                arguments: call.arguments,
                key: None,
            };
            rows.push((call.number, request));
        }
        let mut proposal =
            in_time(due, self.plan_batch(job.job, &rows, vec![None; rows.len()])).await?;
        let view = &mut proposal.plan.view;
        view.headline = job.headline;
        view.warnings
            .retain(|it| job.moot_warning.is_none_or(|moot| !it.ends_with(moot)));
        view.facts.splice(..0, job.facts);
        view.facts.sort_by_key(Fact::rank);
        proposal.key = asked.key;
        Ok(proposed(proposal, rows))
    }

    async fn rehearse(&self, proposal: Proposal) -> Result<Answer> {
        let (view, needs_approval) = self.guard.rehearse(proposal).await?;
        let result = json!({
            "dry_run": true,
            "needs_approval": needs_approval,
            "headline": view.headline,
            "warnings": view.warnings,
            "facts": view.facts,
            "arguments": Vec::from_iter(view.arguments.lines()),
        });
        Ok(Answer::new(Ok(Reply::local(result)), Refetch::Never))
    }

    async fn read_calls(
        &self,
        calls: &[Given],
        key: Option<&Key>,
        is_retry: bool,
    ) -> Result<Vec<(Request, CallId)>> {
        self.catch_up().await;
        let (mut tables, mut requests) = (HashMap::new(), Vec::new());
        for (number, call) in (1..).zip(calls) {
            let read = async {
                let target = self.find(call.text("target"))?;
                if !is_retry {
                    self.takes_writes(Fixed::Batch.name(), &*target)?;
                }
                let table = match tables.entry(target.name().to_owned()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        new.insert(self.catalog.table(&*target, Duration::ZERO).await?)
                    }
                };
                let method = find_method(&*target, table, call.text("method"))?;
                if method.effect != Effect::Write {
                    return Err(Error::new(
                        Code::InvalidArgument,
                        "it is no write, and a batch takes only those. Use `query`.",
                    ));
                }
                let arguments = call.arguments_of(method, &*table.interface).await?;
                let arguments = self.with_calls_encoded(method, &arguments).await?;
                let (None, arguments) = split_key(method, &arguments, None)? else {
                    return Err(Error::new(
                        Code::InvalidArgument,
                        "it has an idempotency_key of its own. Give one for the batch, beside `calls`.",
                    ));
                };
                let id = table.interface.identify(method, &arguments).await?;
                let request = Request {
                    tool: Fixed::Batch.name().to_owned(),
                    target: [target.name().to_owned(), target.id()],
                    method: method.name.clone(),
                    arguments,
                    key: key.map(|it| it.of_call(number)),
                };
                Ok((request, id))
            };
            requests.push(
                read.await
                    .map_err(|it: Error| it.about(format_args!("Call {number}")))?,
            );
        }
        Ok(requests)
    }

    /// The write that `key` names, unless that is proved never to have run.
    async fn first_of(&self, key: Option<&Key>, call: CallId) -> Result<Option<Record>> {
        let Some(key) = key else { return Ok(None) };
        let first = self.guard.named_by(key).await?;
        first.iter().try_for_each(|it| it.require_call(call))?;
        Ok(first)
    }

    async fn plan_batch(
        &self,
        call: CallId,
        unsent: &[(usize, Request)],
        sent: Vec<Option<(String, State)>>,
    ) -> Result<Proposal> {
        for (_, request) in unsent {
            self.takes_writes(&request.tool, &*self.find(&request.target[0])?)?;
        }
        let calls = Vec::from_iter(unsent.iter().map(|(number, request)| BatchCall {
            number: *number,
            target: request.target[0].clone(),
            method: request.method.clone(),
            arguments: request.arguments.clone(),
        }));
        let has_all = |backend: &&Arc<dyn Backend>| {
            let listed = backend.listed();
            calls
                .iter()
                .all(|call| listed.iter().any(|it| it.name() == call.target))
        };
        let elsewhere = "calls: each must be to a listed target, and all on one network. Make a batch for each network.";
        let backend = self
            .backends
            .iter()
            .find(has_all)
            .ok_or(Error::new(Code::InvalidArgument, elsewhere))?;
        let mut rows = backend
            .prepare_batch(&calls, &self.guard)
            .await?
            .into_iter()
            .zip(unsent);
        let each = sent.into_iter().map(|sent| match sent {
            Some((id, state)) => Some(Call::Sent(id, state)),
            None => rows.next().map(|(mut row, (_, request))| {
                self.stamp(&mut row.proposal, request);
                Call::Planned(Box::new(row))
            }),
        });
        Proposal::batch(
            call,
            each.collect::<Option<_>>().ok_or_else(not_in_a_batch)?,
        )
    }
}

fn proposed(batch: Proposal, rows: Vec<(usize, Request)>) -> Dispatch {
    let requests = rows.into_iter().map(|it| it.1).collect();
    Dispatch::Proposed(
        Box::new(batch),
        Asked {
            verbatim: None,
            requests,
            parsed: None,
        },
    )
}

/// Or "nothing was sent" could be taken to be about the whole batch.
fn resumed(mut error: Error, first: Option<&Record>) -> Error {
    if let Some(Record { id, .. }) = first {
        error.note(format!(
            "Its idempotency_key has sent calls before, which write_status shows as write {id}."
        ));
    }
    error
}
