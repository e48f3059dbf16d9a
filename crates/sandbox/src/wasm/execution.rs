//! One message: what a canister is told, and what it says and asks for in return.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use candid::Principal;

use super::heap::violation;
use super::stable::StableMemory;
use crate::log::Log;
use crate::reject::{Cause, Outcome, Reject};

/// Where a message begins.
#[derive(Clone, Copy)]
pub enum Entry<'a> {
    Export(&'a str),
    Closure(Closure),
}

/// A function in the module's table, and its one argument.
#[derive(Clone, Copy)]
pub struct Closure {
    pub function: u64,
    pub environment: u64,
}

/// A call of another canister.
pub struct Call {
    pub callee: Principal,
    pub method: String,
    pub arg: Vec<u8>,
    pub cycles: u128,
    pub callbacks: Callbacks,
}

impl Call {
    pub fn bytes(&self) -> usize {
        self.method.len() + self.arg.len()
    }
}

/// What the queues will still take.
#[derive(Clone, Copy, Default)]
pub struct Room {
    pub calls: usize,
    pub bytes: usize,
}

/// Counts the instructions of every message, trapped or not. Clones are one count.
#[derive(Clone, Default)]
pub struct Meter(Arc<AtomicU64>);

impl Meter {
    pub fn add(&self, instructions: u64) {
        self.0.fetch_add(instructions, Ordering::Relaxed);
    }

    pub fn total(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Clone, Copy)]
pub struct Callbacks {
    pub on_reply: Closure,
    pub on_reject: Closure,
    /// Runs if either of the others traps.
    pub on_cleanup: Option<Closure>,
}

/// What a message knows of the call that it serves, and of the response that it handles.
#[derive(Clone, Default)]
pub struct Incoming {
    /// The cycles that came with the call, and have not been accepted.
    pub available: u128,
    /// Also set where there is nobody to answer.
    pub is_answered: bool,
    pub refunded: u128,
    pub reject: Option<Reject>,
    pub room: Room,
}

/// Why a canister is running, which decides what it may do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Context {
    Start,
    /// `canister_init` or `canister_post_upgrade`.
    Init,
    PreUpgrade,
    Inspect,
    /// An update method, a callback, a timer or a heartbeat.
    Update,
    Cleanup,
    /// A query method that was sent as a call.
    ReplicatedQuery,
    Query,
}

impl Context {
    /// Far below mainnet's, so that an endless loop holds up the interpreter for only seconds.
    pub fn instruction_limit(self) -> u64 {
        match self {
            Self::Start | Self::Init | Self::PreUpgrade => 5_000_000_000,
            Self::Inspect | Self::Update | Self::Cleanup | Self::ReplicatedQuery | Self::Query => {
                1_000_000_000
            }
        }
    }

    /// The size of the largest reply, or `None` where there is nobody to answer.
    pub(super) fn reply_limit(self) -> Option<usize> {
        match self {
            Self::Update | Self::ReplicatedQuery => Some(2 << 20),
            Self::Query => Some(3 << 20),
            Self::Start | Self::Init | Self::PreUpgrade | Self::Inspect | Self::Cleanup => None,
        }
    }

    /// Whether what it changes lasts, unless it traps.
    pub fn commits(self) -> bool {
        !matches!(self, Self::Inspect | Self::ReplicatedQuery | Self::Query)
    }
}

/// All that a running canister can learn about itself and its caller.
#[derive(Clone)]
pub struct Message {
    pub canister: Principal,
    pub controllers: BTreeSet<Principal>,
    pub is_running: bool,
    pub version: u64,
    pub cycles: u128,
    pub caller: Principal,
    pub time: u64,
    pub method: String,
    pub arg: Vec<u8>,
    pub certificate: Option<Vec<u8>>,
    pub incoming: Incoming,
    pub log: Log,
    pub meter: Meter,
}

/// The state that the system keeps for a canister, across upgrades too.
#[derive(Clone, Default)]
pub struct Durable {
    pub stable: StableMemory,
    pub certified_data: Vec<u8>,
    /// When its timer fires. Zero if it is not set, as after an upgrade.
    pub timer: u64,
}

/// One message, and what the canister has said to it so far.
pub struct Execution {
    pub context: Context,
    pub message: Message,
    pub reply: Vec<u8>,
    /// The call that is being put together.
    pub draft: Option<Call>,
    pub calls: Vec<Call>,
    pub answer: Option<Outcome>,
    pub accepted: bool,
}

impl Execution {
    pub fn new(context: Context, message: Message) -> Self {
        Self {
            context,
            message,
            reply: Vec::new(),
            draft: None,
            calls: Vec::new(),
            answer: None,
            accepted: false,
        }
    }

    /// A call that is never performed gives its cycles back.
    pub(super) fn discard_draft(&mut self) {
        let unsent = self.draft.take().map_or(0, |draft| draft.cycles);
        self.message.cycles = self.message.cycles.saturating_add(unsent);
    }

    /// For a message that makes no calls.
    pub fn outcome(self) -> Outcome {
        self.answer
            .unwrap_or_else(|| Err(did_not_reply(self.message.canister)))
    }

    pub(super) fn reply_limit(&self) -> Result<usize, Reject> {
        match self.context.reply_limit() {
            Some(limit) if self.answer.is_none() && !self.message.incoming.is_answered => Ok(limit),
            _ => Err(violation("there is no call left to answer")),
        }
    }

    pub(super) fn certificate(&self) -> Result<&[u8], Reject> {
        let certificate = self.message.certificate.as_deref();
        certificate.ok_or_else(|| violation("only a query has a data certificate"))
    }
}

pub fn did_not_reply(id: Principal) -> Reject {
    Cause::DidNotReply.because(format!("Canister {id} did not reply to the call"))
}
