//! Runs one message and all that it leads to, first in and first out, until nothing is left.

use std::collections::VecDeque;

use candid::Principal;

use crate::canister::{Canisters, Origin};
use crate::management;
use crate::reject::{Cause, Outcome, Reject};
use crate::wasm::{Call, Callbacks, Context, Entry, Execution, Incoming, Message, did_not_reply};

/// Past either of these, what is left is dropped, or canisters that never stop would hold the sandbox.
const MAX_CALLS: usize = 1_000;
const MAX_INSTRUCTIONS: u64 = 10_000_000_000;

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
    calls: usize,
    instructions: u64,
    /// The user's.
    outcome: Option<Outcome>,
}

impl<'a> Scheduler<'a> {
    pub fn new(canisters: &'a mut Canisters, time: u64) -> Self {
        Self {
            canisters,
            time,
            contexts: Vec::new(),
            queue: VecDeque::new(),
            calls: 0,
            instructions: 0,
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
        let message = format!(
            "The sandbox stops a call after {MAX_CALLS} calls between canisters, or {MAX_INSTRUCTIONS} instructions"
        );
        self.outcome
            .unwrap_or(Err(Cause::QueueFull.because(message)))
    }

    /// Fires each timer that is due, and each heartbeat if it `beats`. Gives whether there was any.
    pub fn tick(mut self, beats: bool) -> bool {
        let time = self.time;
        let tasks = self.canisters.all().flat_map(|it| {
            let id = it.id();
            it.take_tasks(time, beats)
                .into_iter()
                .map(move |task| (id, task))
        });
        let tasks = Vec::from_iter(tasks);
        for (canister, task) in &tasks {
            let at = self.open(*canister, Principal::management_canister(), 0, None);
            let ran = self.run(at, Entry::Export(task), Context::Update, |_| {});
            self.settle(at, ran);
        }
        self.drain();
        !tasks.is_empty()
    }

    fn drain(&mut self) {
        while self.instructions < MAX_INSTRUCTIONS
            && let Some(delivery) = self.queue.pop_front()
        {
            match delivery {
                Delivery::Request(..) if self.calls == MAX_CALLS => return,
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
        self.calls += 1;
        let (caller, waiter) = (
            self.contexts[from].canister,
            Waiter::Canister(from, callbacks),
        );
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
            caller,
            waiter,
            available,
            ..
        } = self.contexts[at];
        let canister = self.canisters.get_mut(canister)?;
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
                self.instructions += execution.instructions;
                self.queue.extend(
                    execution
                        .calls
                        .into_iter()
                        .map(|it| Delivery::Request(at, it)),
                );
                (execution.answer, did_not_reply(context.canister))
            }
            Err(trap) => {
                self.instructions += u64::from(trap.cause == Cause::InstructionLimit)
                    * Context::Update.instruction_limit();
                (None, trap)
            }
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
            Waiter::Canister(to, callbacks) => self.queue.push_back(Delivery::Response {
                to,
                callbacks,
                outcome,
                refund,
            }),
        }
    }
}
