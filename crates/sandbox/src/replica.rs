//! Answers calls, queries and state reads, one at a time. Every method here may block.

use std::sync::{Mutex, MutexGuard, PoisonError};

use candid::Principal;
use ic_certification::Label;
use ic_transport_types::{
    EnvelopeContent, QueryResponse, ReadStateResponse, TransportCallResponse,
};

use crate::canister::{Canister, Canisters, Origin};
use crate::clock::Clock;
use crate::history::{History, Stage};
use crate::management::Command;
use crate::refusal::Refusal;
use crate::reject::{Cause, Outcome, Reject};
use crate::request::Request;
use crate::scheduler::Scheduler;
use crate::subnet::{Subnet, Topology};
use crate::tree::Tree;

const MAX_PATHS: usize = 1_000;

pub struct Replica {
    topology: Topology,
    state: Mutex<State>,
}

/// The subnets share one state, and differ only in who signs for it.
#[derive(Default)]
struct State {
    clock: Clock,
    canisters: Canisters,
    history: History,
    /// The status at which each new call stops, and those that have stopped.
    hold: Option<Stage>,
    held: Vec<(Stage, Principal, Request)>,
}

impl Replica {
    pub fn new() -> Result<Self, getrandom::Error> {
        let mut state = State::default();
        Ok(Self {
            topology: Topology::generate(state.clock.now())?,
            state: Mutex::new(state),
        })
    }

    pub fn root_key(&self) -> &[u8] {
        self.topology.root_key()
    }

    pub fn advance_time(&self, seconds: u64) -> Option<u64> {
        let mut state = self.lock().0;
        let time = state.clock.advance(seconds)?;
        state.run_tasks(true);
        Some(time)
    }

    /// Lets each held call run to its end, and holds later ones at `stage`.
    pub fn hold_calls(&self, stage: Option<Stage>) -> Result<(), Refusal> {
        let (mut state, time) = self.lock();
        state.hold = stage;
        for (stage, effective_id, request) in std::mem::take(&mut state.held) {
            // A call that has begun goes on past its expiry. One that is only queued does not.
            let outcome = match stage == Stage::Received && request.content_at(time).is_err() {
                true => Err(Cause::ExpiredInQueue.because("The call expired while it was queued")),
                false => state
                    .execute(effective_id, request.content(), time)?
                    .flatten(),
            };
            state.history.finish(request.id(), time, Some(&outcome));
        }
        Ok(())
    }

    /// Acts on the canisters directly, as the anonymous principal and without a request.
    pub fn administer<T>(&self, action: impl FnOnce(&mut Canisters, Origin) -> T) -> T {
        let (mut state, time) = self.lock();
        let caller = Principal::anonymous();
        action(&mut state.canisters, Origin { caller, time })
    }

    /// Runs a call to its end, unless it has come before or is to be held, and certifies its status.
    pub fn call(
        &self,
        effective_id: Principal,
        request: &Request,
    ) -> Result<TransportCallResponse, Refusal> {
        let subnet = self.subnet_of(effective_id)?;
        let (mut state, time) = self.lock();
        let content @ &EnvelopeContent::Call {
            sender,
            ingress_expiry,
            ..
        } = request.content_at(time)?
        else {
            return Err(Refusal::invalid("The request_type must be call"));
        };

        let id = request.id();
        state.history.prune(time);
        match state.hold {
            _ if state.history.has_come(id) => {}
            Some(stage @ (Stage::Received | Stage::Processing)) => {
                Target::of_call(effective_id, content)?;
                state.history.receive(id, sender, ingress_expiry, stage);
                state.held.push((stage, effective_id, request.clone()));
            }
            hold => {
                let outcome = match state.execute(effective_id, content, time)? {
                    Ok(outcome) => Some(outcome).filter(|_| hold != Some(Stage::Done)),
                    Err(screened_out) => {
                        return Ok(TransportCallResponse::NonReplicatedRejection(
                            screened_out.into(),
                        ));
                    }
                };
                let finished = state.clock.now();
                state
                    .history
                    .receive(id, sender, ingress_expiry, Stage::Processing);
                state.history.finish(id, finished, outcome.as_ref());
            }
        }
        if state.hold.is_some() || !state.history.has_finished(id) {
            return Ok(TransportCallResponse::Accepted);
        }

        let path = vec!["request_status".into(), id.as_slice().into()];
        let certificate = subnet.certify(&self.tree(&mut state), &[path]);
        Ok(TransportCallResponse::Replied { certificate })
    }

    pub fn query(
        &self,
        effective_id: Principal,
        request: &Request,
    ) -> Result<QueryResponse, Refusal> {
        let subnet = self.subnet_of(effective_id)?;
        let (mut state, time) = self.lock();
        let &EnvelopeContent::Query {
            sender: caller,
            canister_id,
            ref method_name,
            ref arg,
            ..
        } = request.content_at(time)?
        else {
            return Err(Refusal::invalid("The request_type must be query"));
        };

        let origin = Origin { caller, time };
        let outcome = match Target::resolve(effective_id, canister_id, method_name, arg)? {
            Target::Management(command) => {
                command.and_then(|command| command.query(&state.canisters, caller))
            }
            Target::Canister { id, method, arg } => {
                // A BLS signature costs more than most queries, so only those that can read it pay.
                let canister = state.canisters.get(id);
                let certificate = canister.is_ok_and(Canister::reads_certificate).then(|| {
                    let path = [b"canister", id.as_slice(), b"certified_data"].map(Label::from);
                    subnet.certify(&self.tree(&mut state), &[path.into()])
                });
                let canister = state.canisters.get_mut(id);
                canister.and_then(|canister| canister.query(method, arg, origin, certificate))
            }
        };
        drop(state);
        Ok(subnet.sign_query(request.id(), outcome, time))
    }

    pub fn read_state(
        &self,
        effective_id: Principal,
        request: &Request,
    ) -> Result<ReadStateResponse, Refusal> {
        let subnet = self.subnet_of(effective_id)?;
        let (mut state, time) = self.lock();
        let EnvelopeContent::ReadState { sender, paths, .. } = request.content_at(time)? else {
            return Err(Refusal::invalid("The request_type must be read_state"));
        };
        state.history.prune(time);
        state.authorize(paths, *sender, effective_id)?;

        let tree = self.tree(&mut state);
        drop(state);
        let certificate = subnet.certify(&tree, paths);
        Ok(ReadStateResponse { certificate })
    }

    fn subnet_of(&self, id: Principal) -> Result<&Subnet, Refusal> {
        let subnet = self.topology.subnet_of(id);
        subnet.ok_or_else(|| Refusal::Invalid(format!("No subnet holds the canister id {id}")))
    }

    /// The state, and the time at which it was locked.
    fn lock(&self) -> (MutexGuard<'_, State>, u64) {
        // A message commits only after it has finished, so a panic leaves nothing half done.
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.run_tasks(false);
        let now = state.clock.now();
        (state, now)
    }

    fn tree(&self, state: &mut State) -> Tree {
        Tree::branch(self.topology.description().chain([
            ("time", Tree::number(state.clock.now())),
            ("canister", state.canisters.tree()),
            ("request_status", state.history.tree()),
        ]))
    }
}

impl State {
    /// The middle error is a call that a real node screens out before consensus.
    fn execute(
        &mut self,
        effective_id: Principal,
        call: &EnvelopeContent,
        time: u64,
    ) -> Result<Result<Outcome, Reject>, Refusal> {
        let origin = Origin {
            caller: *call.sender(),
            time,
        };
        let outcome = Target::of_call(effective_id, call)?.call(&mut self.canisters, origin);
        self.run_tasks(true);
        Ok(outcome)
    }

    /// Nothing runs between requests, so each request first lets the timers catch up.
    fn run_tasks(&mut self, beats: bool) {
        Scheduler::new(&mut self.canisters, self.clock.now()).run_tasks(beats);
    }

    /// One path that `sender` may not read refuses the whole request.
    fn authorize(
        &self,
        paths: &[Vec<Label>],
        sender: Principal,
        effective_id: Principal,
    ) -> Result<(), Refusal> {
        if paths.len() > MAX_PATHS {
            return Err(Refusal::invalid("A state read takes at most 1,000 paths"));
        }
        let mut request_read = None;
        for path in paths {
            let labels: Vec<&[u8]> = path.iter().map(Label::as_bytes).collect();
            match labels[..] {
                [b"time"]
                | [b"subnet"]
                | [b"subnet", _]
                | [b"subnet", _, b"public_key" | b"type" | b"canister_ranges"]
                | [b"subnet", _, b"node"]
                | [b"subnet", _, b"node", _]
                | [b"subnet", _, b"node", _, b"public_key"] => {}
                [b"canister", id, ..] if id != effective_id.as_slice() => {
                    let message = format!("A path names a canister other than {effective_id}");
                    return Err(Refusal::Invalid(message));
                }
                [b"canister", _, b"module_hash" | b"controllers"] => {}
                [b"canister", _, b"metadata", name] => {
                    let name = String::from_utf8_lossy(name);
                    let canister = self.canisters.get(effective_id);
                    if canister.is_ok_and(|canister| canister.hides_metadata(&name, sender)) {
                        return Err(Refusal::Forbidden(format!(
                            "Only the controllers of {effective_id} may read the section {name}"
                        )));
                    }
                }
                [b"request_status", id]
                | [
                    b"request_status",
                    id,
                    b"status" | b"reply" | b"reject_code" | b"reject_message" | b"error_code",
                ] => {
                    if *request_read.get_or_insert(id) != id {
                        return Err(Refusal::invalid("A state read takes one request id"));
                    }
                    if self.history.owner(id).is_some_and(|owner| owner != sender) {
                        let message = "Only its sender may read the status of a request";
                        return Err(Refusal::Forbidden(message.into()));
                    }
                }
                _ => return Err(Refusal::NotFound("Invalid path requested".into())),
            }
        }
        Ok(())
    }
}

/// Whom a call or query is for, once that agrees with the effective canister id in its URL.
enum Target<'a> {
    Management(Result<Command, Reject>),
    Canister {
        id: Principal,
        method: &'a str,
        arg: &'a [u8],
    },
}

impl<'a> Target<'a> {
    fn of_call(effective_id: Principal, content: &'a EnvelopeContent) -> Result<Self, Refusal> {
        let EnvelopeContent::Call {
            canister_id,
            method_name,
            arg,
            ..
        } = content
        else {
            return Err(Refusal::invalid("The request_type must be call"));
        };
        Self::resolve(effective_id, *canister_id, method_name, arg)
    }

    fn resolve(
        effective_id: Principal,
        id: Principal,
        method: &'a str,
        arg: &'a [u8],
    ) -> Result<Self, Refusal> {
        let (subject, target) = if id == Principal::management_canister() {
            let command = Command::parse(method, arg);
            let subject = command.as_ref().ok().and_then(Command::subject);
            (subject, Self::Management(command))
        } else {
            (Some(id), Self::Canister { id, method, arg })
        };
        match subject {
            Some(subject) if subject != effective_id => Err(Refusal::Invalid(format!(
                "The effective canister id must be {subject}, not {effective_id}"
            ))),
            _ => Ok(target),
        }
    }

    /// The outer error is a call that a real node screens out before consensus, leaving no status.
    fn call(self, canisters: &mut Canisters, origin: Origin) -> Result<Outcome, Reject> {
        match self {
            Self::Management(command) => {
                let command = command?.authorize(canisters, origin.caller)?;
                Ok(command.execute(canisters, origin))
            }
            Self::Canister { id, method, arg } => {
                canisters.get_mut(id)?.inspect(method, arg, origin)?;
                Ok(Scheduler::new(canisters, origin.time).call((id, method, arg), origin.caller))
            }
        }
    }
}
