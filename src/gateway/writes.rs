//! From a request for a write to its plan, or to the earlier write that it turns out to be.

use std::time::Duration;

use chaingate_core::shape::Value;
use chaingate_core::{Code, Error, Result};
use chaingate_guard::{CallId, Key, Proposal, Record, State};
use chaingate_target::times::timeless;
use chaingate_target::{Effect, Method, Prepared, Target};
use tokio::time::{Instant, timeout, timeout_at};

use super::catalog::Table;
use super::cut::Refetch;
use super::request::{Request, find_method};
use super::{Answer, Asked, Dispatch, Gateway};

/// For telling whether a call that is refused anyway is a repeat.
const IDENTIFY_WAIT: Duration = Duration::from_secs(4);

impl Gateway {
    pub(super) fn takes_writes(&self, tool: &str, target: &dyn Target) -> Result<()> {
        target
            .writes_enabled()
            .and(self.is_running())
            .map_err(|error| error.about(tool))
    }

    /// A key is looked up first, since a payment that was made can often not be planned again.
    pub(super) async fn write(
        &self,
        request: Request,
        target: &dyn Target,
        table: &Table,
        due: Instant,
    ) -> Result<Dispatch> {
        let method = find_method(target, table, &request.method)?;
        let identify = || table.interface.identify(method, &request.arguments);
        let mut first = match &request.key {
            Some(key) => self.guard.named_by(key).await?,
            None => None,
        };
        if let Some(first) = &first {
            match in_time(due, identify()).await {
                Ok(call) => first.require_call(call)?,
                // It may or may not be the same call.
                Err(mut error) => {
                    let Record { id, state, .. } = first;
                    error.note(format!(
                        "This {} names write {id}, whose state is {state}: write_status shows which call that was.",
                        Key::ARGUMENT
                    ));
                    return Ok(Dispatch::Answered(
                        Answer::from(error).naming(first.as_repeated()),
                    ));
                }
            }
        }
        // The guard may yet show its form again, or send its bytes again.
        let goes_on = |it: &Record| it.state == State::AwaitingApproval || it.may_be_resent();
        let is_unfinished = |it: &mut Record| matches!(it.state, State::Failed | State::Unknown);
        first.take_if(|it| table.interface.resumes(method) && is_unfinished(it));
        if let Some(first) = first.clone().filter(|it| !goes_on(it)) {
            return Ok(Dispatch::Replayed(self.guard.replay(first)));
        }

        Ok(match (self.propose(&request, target, due).await, first) {
            (Ok((Prepared::Planned(plan), method, values)), _) => Dispatch::Proposed(
                plan,
                Asked {
                    verbatim: None,
                    requests: vec![request],
                    parsed: Some((method, values)),
                },
            ),
            (Ok((Prepared::Calls(calls), ..)), _) => self.batch_of_job(calls, request, due).await?,
            (_, Some(first)) => Dispatch::Replayed(self.guard.replay(first)),
            (Ok((Prepared::Answered(reply), ..)), None) => {
                Dispatch::Answered(Answer::new(Ok(reply), Refetch::Never).moving_nothing())
            }
            (Err(error), None) => Dispatch::Answered(match self.guard.has_writes().await {
                true => match timeout(IDENTIFY_WAIT, identify()).await {
                    Ok(Ok(call)) => self.refuse(call, error).await,
                    _ => error.into(),
                },
                false => error.into(),
            }),
        })
    }

    pub(super) fn stamp(&self, proposal: &mut Proposal, request: &Request) {
        proposal.key.clone_from(&request.key);
        // A yes from a place where the operator no longer asks is none.
        proposal.plan.terms.caps += &format!(" {:?}", self.approve);
    }

    /// The answer to a call that was not admitted.
    pub async fn refuse(&self, call: CallId, error: Error) -> Answer {
        Answer::from(error).repeating(self.guard.repeat_of(call).await)
    }

    /// Also gives the method as it was confirmed, and the arguments as it read them.
    pub(super) async fn propose(
        &self,
        request: &Request,
        target: &dyn Target,
        due: Instant,
    ) -> Result<(Prepared, Method, Vec<Value>)> {
        self.takes_writes(&request.tool, target)?;
        let prepare = async {
            self.catch_up().await;
            // Nobody is asked about a call to code that has been replaced since it was cached.
            let table = self.catalog.table(target, Duration::ZERO).await?;
            let method = find_method(target, &table, &request.method)?;
            if method.effect == Effect::Read {
                let message = "The target was upgraded, and this method is now a read. Call again.";
                return Err(Error::new(Code::CodeChanged, message));
            }
            let arguments = &request.arguments;
            let mut prepared = table
                .interface
                .prepare(method, arguments, &self.guard)
                .await?;
            if let Prepared::Planned(proposal) = &mut prepared {
                self.stamp(proposal, request);
            }
            let values = method.read_arguments(&timeless(method, arguments))?;
            Ok((prepared, method.clone(), values))
        };
        in_time(due, prepare).await
    }
}

pub(super) async fn in_time<T>(due: Instant, checks: impl Future<Output = Result<T>>) -> Result<T> {
    timeout_at(due, checks).await.unwrap_or_else(|_| {
        let cause = "The network did not answer the checks before the write in 40 s.";
        Err(Error::unsent(Code::Unreachable, cause, "").transient(true))
    })
}
