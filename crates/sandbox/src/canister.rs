//! Canisters: their life cycle, and which export a message reaches.

use std::collections::{BTreeMap, BTreeSet};

use candid::Principal;

use crate::chunks::Chunks;
use crate::log::Log;
use crate::reject::{Cause, Outcome, Reject};
use crate::settings::Settings;
use crate::snapshots::Snapshots;
use crate::subnet::{canister_id, canister_number, cbor};
use crate::tree::Tree;
use crate::wasm::{
    Context, Entry, Execution, Incoming, Instance, Message, Meter, MethodKind, Module, Upgrade,
};

/// `bkyz2-fmaaa-aaaaa-qaaaq-cai`, which local replicas have long given to the first canister.
const FIRST_NUMBER: u64 = 0x8000_0000_0010_0001;

/// What a canister starts with, unless it is given an amount. Only transfers change it.
const CYCLES: u128 = 100_000_000_000_000;

/// Who sent a message, and when it runs.
#[derive(Clone, Copy)]
pub struct Origin {
    pub caller: Principal,
    pub time: u64,
}

#[derive(Default)]
pub struct Canisters {
    living: BTreeMap<Principal, Canister>,
    /// Deleted canisters stay here, since an id is never given out twice.
    taken: BTreeSet<Principal>,
    pub meter: Meter,
}

impl Canisters {
    pub fn create(
        &mut self,
        specified_id: Option<Principal>,
        controllers: BTreeSet<Principal>,
    ) -> Result<&mut Canister, Reject> {
        let id = specified_id.unwrap_or_else(|| self.free_id());
        if canister_number(id).is_none() {
            let message = format!("The specified_id {id} is not a canister id");
            return Err(Cause::InvalidManagementPayload.because(message));
        }
        if !self.taken.insert(id) {
            return Err(Cause::IdTaken.because(format!("Canister {id} is already installed")));
        }
        Ok(self.living.entry(id).or_insert(Canister {
            id,
            controllers,
            settings: Settings::default(),
            is_running: true,
            version: 0,
            cycles: CYCLES,
            log: Log::default(),
            meter: self.meter.clone(),
            generation: 0,
            code: None,
            chunks: Chunks::default(),
            snapshots: Snapshots::default(),
        }))
    }

    pub fn get(&self, id: Principal) -> Result<&Canister, Reject> {
        self.living.get(&id).ok_or_else(|| not_found(id))
    }

    pub fn get_mut(&mut self, id: Principal) -> Result<&mut Canister, Reject> {
        self.living.get_mut(&id).ok_or_else(|| not_found(id))
    }

    pub fn delete(&mut self, id: Principal) -> Result<(), Reject> {
        if self.get(id)?.is_running {
            let message = format!("Canister {id} must be stopped before it is deleted");
            return Err(Cause::NotStopped.because(message));
        }
        self.living.remove(&id);
        Ok(())
    }

    pub fn all(&mut self) -> impl Iterator<Item = &mut Canister> {
        self.living.values_mut()
    }

    pub fn tree(&self) -> Tree {
        Tree::branch(self.living.values().map(|c| (c.id, c.tree())))
    }

    fn free_id(&self) -> Principal {
        (FIRST_NUMBER..)
            .map(canister_id)
            .find(|id| !self.taken.contains(id))
            .expect("there are more ids than memory can hold")
    }
}

fn not_found(id: Principal) -> Reject {
    Cause::CanisterNotFound.because(format!("Canister {id} not found"))
}

pub struct Canister {
    id: Principal,
    pub controllers: BTreeSet<Principal>,
    pub settings: Settings,
    /// A canister stops at once, and is never `stopping`.
    pub is_running: bool,
    /// Counts the changes to the canister's code, settings and state.
    pub version: u64,
    pub cycles: u128,
    pub log: Log,
    meter: Meter,
    /// Counts the changes of its code. A callback means nothing to another module.
    pub generation: u64,
    code: Option<Instance>,
    pub chunks: Chunks,
    pub snapshots: Snapshots,
}

impl Canister {
    pub fn id(&self) -> Principal {
        self.id
    }

    pub fn code(&self) -> Option<&Instance> {
        self.code.as_ref()
    }

    /// Replaces the code and all state. On failure the canister is as it was.
    pub fn install(&mut self, wasm: &[u8], arg: &[u8], origin: Origin) -> Result<(), Reject> {
        let log = Log::default();
        let message = Message {
            log: log.clone(),
            ..self.message("", arg, origin)
        };
        let installed = Instance::install(Module::parse(wasm)?, message);
        self.code = Some(installed.inspect_err(|_| self.log.append(&log))?);
        self.generation += 1;
        self.log = log;
        self.version += 1;
        Ok(())
    }

    /// Replaces the code and keeps stable state. On failure the canister is as it was.
    pub fn upgrade(
        &mut self,
        wasm: &[u8],
        arg: &[u8],
        options: Upgrade,
        origin: Origin,
    ) -> Result<(), Reject> {
        let message = self.message("", arg, origin);
        let old = self.code.as_ref().ok_or_else(|| no_code(self.id))?;
        self.code = Some(old.upgrade(Module::parse(wasm)?, options, message)?);
        self.generation += 1;
        self.version += 1;
        Ok(())
    }

    /// With no code, or with a snapshot's.
    pub fn reset(&mut self, code: Option<Instance>) {
        self.code = code;
        self.generation += 1;
        self.version += 1;
    }

    /// Whether the canister will take this call at all.
    pub fn inspect(&mut self, method: &str, arg: &[u8], origin: Origin) -> Result<(), Reject> {
        let message = Message {
            log: Log::default(),
            ..self.message(method, arg, origin)
        };
        self.running_code()?.inspect(message)
    }

    pub fn call(
        &mut self,
        method: &str,
        arg: &[u8],
        origin: Origin,
        incoming: Incoming,
    ) -> Result<Execution, Reject> {
        let (id, message) = (
            self.id,
            Message {
                incoming,
                ..self.message(method, arg, origin)
            },
        );
        let (kind, context) = match self.running_code()?.module().method_kind(method) {
            Some(kind @ MethodKind::Update) => (kind, Context::Update),
            Some(kind @ MethodKind::Query) => (kind, Context::ReplicatedQuery),
            Some(MethodKind::CompositeQuery) => {
                return Err(Cause::CompositeQueryInCall
                    .because("Composite query cannot be called in replicated mode"));
            }
            None => {
                return Err(Cause::MethodNotFound
                    .because(format!("Canister {id} has no update method '{method}'")));
            }
        };
        self.run(
            Entry::Export(&format!("{}{method}", kind.export_prefix())),
            context,
            message,
        )
    }

    /// The exports that the system calls now: its timer's if that is due, and its heartbeat's if it `beats`.
    pub fn take_tasks(&mut self, time: u64, beats: bool) -> Vec<&'static str> {
        let Ok(code) = self.running_code() else {
            return Vec::new();
        };
        let tasks = [
            // First, since it is taken now, and the other may use up the instructions.
            ("canister_global_timer", code.take_timer_if_due(time)),
            ("canister_heartbeat", beats),
        ];
        tasks
            .into_iter()
            .filter(|it| it.1 && code.module().exports(it.0))
            .map(|it| it.0)
            .collect()
    }

    /// Even a stopped canister gets the responses to its calls.
    pub fn run(
        &mut self,
        entry: Entry<'_>,
        context: Context,
        message: Message,
    ) -> Result<Execution, Reject> {
        let execution = self
            .code
            .as_mut()
            .ok_or_else(|| no_code(self.id))?
            .run(entry, context, message)?;
        if context != Context::Query {
            self.cycles = execution.message.cycles;
        }
        self.version += u64::from(context.commits());
        Ok(execution)
    }

    pub fn query(
        &mut self,
        method: &str,
        arg: &[u8],
        origin: Origin,
        certificate: Option<Vec<u8>>,
    ) -> Outcome {
        let message = Message {
            certificate,
            log: Log::default(),
            ..self.message(method, arg, origin)
        };
        let id = self.id;
        let code = self.running_code()?;
        match code.module().method_kind(method) {
            Some(kind @ (MethodKind::Query | MethodKind::CompositeQuery)) => code
                .run(
                    Entry::Export(&format!("{}{method}", kind.export_prefix())),
                    Context::Query,
                    message,
                )?
                .outcome(),
            Some(MethodKind::Update) | None => Err(Cause::MethodNotFound
                .because(format!("Canister {id} has no query method '{method}'"))),
        }
    }

    /// Whether a query could ask for the certificate of the canister's certified data.
    pub fn reads_certificate(&self) -> bool {
        self.code().is_some_and(|c| c.module().reads_certificate())
    }

    pub fn hides_metadata(&self, name: &str, reader: Principal) -> bool {
        !self.controllers.contains(&reader)
            && self.code().is_some_and(|c| c.module().is_private(name))
    }

    fn running_code(&mut self) -> Result<&mut Instance, Reject> {
        if !self.is_running {
            return Err(Cause::Stopped.because(format!("Canister {} is stopped", self.id)));
        }
        self.code.as_mut().ok_or_else(|| no_code(self.id))
    }

    pub fn message(&self, method: &str, arg: &[u8], origin: Origin) -> Message {
        Message {
            canister: self.id,
            controllers: self.controllers.clone(),
            is_running: self.is_running,
            version: self.version,
            cycles: self.cycles,
            caller: origin.caller,
            time: origin.time,
            method: method.to_owned(),
            arg: arg.to_vec(),
            certificate: None,
            incoming: Incoming::default(),
            log: self.log.clone(),
            meter: self.meter.clone(),
        }
    }

    fn tree(&self) -> Tree {
        let mut children = vec![("controllers", Tree::leaf(cbor(&self.controllers)))];
        if let Some(code) = &self.code {
            children.extend([
                ("module_hash", Tree::leaf(code.module().hash())),
                ("metadata", code.module().metadata().clone()),
                ("certified_data", Tree::leaf(code.certified_data())),
            ]);
        }
        Tree::branch(children)
    }
}

fn no_code(id: Principal) -> Reject {
    Cause::NoCode.because(format!("Canister {id} contains no Wasm module"))
}

/// The Candid encoding of `()`.
pub const NO_VALUES: &[u8] = b"DIDL\0\0";
