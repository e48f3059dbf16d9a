//! Runs one message and all that it leads to, first in and first out, until nothing is left.

use std::collections::VecDeque;

use candid::Principal;

use crate::canister::{Canisters, Origin};
use crate::management;
use crate::reject::{Cause, Outcome, Reject};
use crate::wasm::{
    Call, Callbacks, Context, Entry, Execution, Incoming, Message, Room, did_not_reply,
};

/// Past any of these no further call is performed, or canisters that never stop would hold the sandbox.
const ROOM: Room = Room {
    calls: 1_000,
    bytes: 64 << 20,
};
const MAX_INSTRUCTIONS: u64 = 10_000_000_000;
/// A timer may set itself again, to fire at once.
const MAX_ROUNDS: usize = 10;

/// Who waits for an answer.
#[derive(Clone, Copy)]
enum Waiter {
    User,
    /// By the index of its call context.
    Canister(usize, Callbacks),
}

/// A call that a canister is serving, or a task of its own.
struct CallContext {
    canister: Principal,
    /// Of its code, when the call began.
    generation: u64,
    caller: Principal,
    /// `None` once it is answered.
    waiter: Option<Waiter>,
    available: u128,
    /// Its own calls that have had no response.
    outstanding: usize,
}

enum Delivery {
    Request(usize, Call),
    Response {
        to: usize,
        callbacks: Callbacks,
        outcome: Outcome,
        refund: u128,
    },
}

pub struct Scheduler<'a> {
    canisters: &'a mut Canisters,
    time: u64,
    contexts: Vec<CallContext>,
    queue: VecDeque<Delivery>,
    room: Room,
    /// The meter's reading at the start.
    began_at: u64,
    /// The user's.
    outcome: Option<Outcome>,
}

impl<'a> Scheduler<'a> {
    pub fn new(canisters: &'a mut Canisters, time: u64) -> Self {
        Self {
            began_at: canisters.meter.total(),
            canisters,
            time,
            contexts: Vec::new(),
            queue: VecDeque::new(),
            room: ROOM,
            outcome: None,
        }
    }

    /// A user's call.
    pub fn call(
        mut self,
        (id, method, arg): (Principal, &str, &[u8]),
        caller: Principal,
    ) -> Outcome {
        self.begin((id, method, arg), caller, 0, Waiter::User);
        self.drain();
        self.outcome.unwrap_or_else(|| Err(did_not_reply(id)))
    }

    /// Fires each timer that is due, and each heartbeat if it `beats`. What the limits leave waits for the next request.
    pub fn run_tasks(mut self, beats: bool) {
        for round in 0..MAX_ROUNDS {
            let opened = self.contexts.len();
            for id in Vec::from_iter(self.canisters.all().map(|it| it.id())) {
                self.begin_tasks(id, beats && round == 0);
            }
            if self.contexts.len() == opened {
                break;
            }
            self.drain();
        }
    }

    fn begin_tasks(&mut self, id: Principal, beats: bool) {
        let has_room = self.spent() < MAX_INSTRUCTIONS && self.room.calls > 0;
        let (true, Ok(canister)) = (has_room, self.canisters.get_mut(id)) else {
            return;
        };
        for task in canister.take_tasks(self.time, beats) {
            let at = self.open(id, Principal::management_canister(), 0, None);
            let ran = self.run(at, Entry::Export(task), Context::Update, |_| {});
            self.settle(at, ran);
        }
    }

    fn spent(&self) -> u64 {
        self.canisters.meter.total() - self.began_at
    }

    fn drain(&mut self) {
        while let Some(delivery) = self.queue.pop_front() {
            match delivery {
                Delivery::Request(from, call) => self.request(from, call),
                Delivery::Response {
                    to,
                    callbacks,
                    outcome,
                    refund,
                } => self.respond(to, callbacks, outcome, refund),
            }
        }
    }

    fn request(
        &mut self,
        from: usize,
        Call {
            callee,
            method,
            arg,
            mut cycles,
            callbacks,
        }: Call,
    ) {
        let (caller, waiter) = (
            self.contexts[from].canister,
            Waiter::Canister(from, callbacks),
        );
        if self.spent() >= MAX_INSTRUCTIONS {
            return self.answer(waiter, Err(out_of_time()), cycles);
        }
        if callee != Principal::management_canister() {
            return self.begin((callee, &method, &arg), caller, cycles, waiter);
        }
        let outcome = management::for_a_canister(
            self.canisters,
            (&method, &arg),
            Origin {
                caller,
                time: self.time,
            },
            &mut cycles,
        );
        self.answer(waiter, outcome, cycles);
    }

    fn begin(
        &mut self,
        (id, method, arg): (Principal, &str, &[u8]),
        caller: Principal,
        available: u128,
        waiter: Waiter,
    ) {
        let (at, origin) = (
            self.open(id, caller, available, Some(waiter)),
            Origin {
                caller,
                time: self.time,
            },
        );
        let incoming = Incoming {
            available,
            room: self.room,
            ..Incoming::default()
        };
        let ran = self
            .canisters
            .get_mut(id)
            .and_then(|it| it.call(method, arg, origin, incoming));
        self.settle(at, ran);
    }

    fn respond(&mut self, to: usize, callbacks: Callbacks, outcome: Outcome, refund: u128) {
        self.contexts[to].outstanding -= 1;
        if let Ok(canister) = self.canisters.get_mut(self.contexts[to].canister) {
            canister.cycles = canister.cycles.saturating_add(refund);
        }
        let closure = if outcome.is_ok() {
            callbacks.on_reply
        } else {
            callbacks.on_reject
        };
        let ran = self.run(to, Entry::Closure(closure), Context::Update, |message| {
            message.incoming.refunded = refund;
            match outcome {
                Ok(reply) => message.arg = reply,
                Err(reject) => message.incoming.reject = Some(reject),
            }
        });
        if let (Err(_), Some(cleanup)) = (&ran, callbacks.on_cleanup) {
            drop(self.run(to, Entry::Closure(cleanup), Context::Cleanup, |_| {}));
        }
        self.settle(to, ran);
    }

    fn open(
        &mut self,
        canister: Principal,
        caller: Principal,
        available: u128,
        waiter: Option<Waiter>,
    ) -> usize {
        self.contexts.push(CallContext {
            canister,
            generation: self.canisters.get(canister).map_or(0, |it| it.generation),
            caller,
            waiter,
            available,
            outstanding: 0,
        });
        self.contexts.len() - 1
    }

    fn run(
        &mut self,
        at: usize,
        entry: Entry<'_>,
        context: Context,
        fill: impl FnOnce(&mut Message),
    ) -> Result<Execution, Reject> {
        let CallContext {
            canister,
            generation,
            caller,
            waiter,
            available,
            ..
        } = self.contexts[at];
        // Cleanups get as much again, so that locks are released.
        if self.spent() >= MAX_INSTRUCTIONS * if context == Context::Cleanup { 2 } else { 1 } {
            return Err(out_of_time());
        }
        let canister = self.canisters.get_mut(canister)?;
        if canister.generation != generation {
            let message = format!(
                "The code of canister {} was replaced during the call",
                canister.id()
            );
            return Err(Cause::RejectedByCanister.because(message));
        }
        let mut message = canister.message(
            "",
            &[],
            Origin {
                caller,
                time: self.time,
            },
        );
        message.incoming = Incoming {
            available,
            is_answered: waiter.is_none(),
            room: self.room,
            ..Incoming::default()
        };
        fill(&mut message);
        canister.run(entry, context, message)
    }

    /// A message that traps has made no calls, and its trap is the answer only once no response can bring another.
    fn settle(&mut self, at: usize, ran: Result<Execution, Reject>) {
        let context = &mut self.contexts[at];
        let (answer, failure) = match ran {
            Ok(execution) => {
                context.available = execution.message.incoming.available;
                context.outstanding += execution.calls.len();
                self.room = execution.message.incoming.room;
                self.queue.extend(
                    execution
                        .calls
                        .into_iter()
                        .map(|it| Delivery::Request(at, it)),
                );
                (execution.answer, did_not_reply(context.canister))
            }
            Err(trap) => (None, trap),
        };
        if let Some(outcome) = answer.or((context.outstanding == 0).then_some(Err(failure)))
            && let Some(waiter) = context.waiter.take()
        {
            let refund = std::mem::take(&mut context.available);
            self.answer(waiter, outcome, refund);
        }
    }

    fn answer(&mut self, waiter: Waiter, outcome: Outcome, refund: u128) {
        match waiter {
            Waiter::User => self.outcome = Some(outcome),
            Waiter::Canister(to, callbacks) => {
                let bytes = outcome
                    .as_ref()
                    .map_or_else(|it| it.message.len(), Vec::len);
                let outcome = match self.room.bytes.checked_sub(bytes) {
                    Some(left) => {
                        self.room.bytes = left;
                        outcome
                    }
                    None => {
                        Err(Cause::QueueFull.because("The sandbox has no room for this response"))
                    }
                };
                self.queue.push_back(Delivery::Response {
                    to,
                    callbacks,
                    outcome,
                    refund,
                });
            }
        }
    }
}

fn out_of_time() -> Reject {
    Cause::QueueFull.because(format!(
        "The sandbox stops a call after {MAX_INSTRUCTIONS} instructions in all"
    ))
}
