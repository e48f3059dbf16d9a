//! An installed module with its state. A message changes that state only if it commits.

use super::execution::{Context, Entry, Execution, Message};
use super::instrument;
use super::machine::{Machine, Snapshot};
use super::module::Module;
use crate::reject::{Cause, Reject};

const INSPECT: &str = "canister_inspect_message";

#[derive(Clone, Copy)]
pub struct Upgrade {
    pub skip_pre_upgrade: bool,
    pub main_memory: Option<MainMemory>,
}

/// What an upgrade does with the old module's main memory.
#[derive(Clone, Copy)]
pub enum MainMemory {
    Keep,
    Replace,
}

pub struct Instance {
    module: Module,
    committed: Snapshot,
    /// The last message's machine. Overwriting its memory is far cheaper than mapping a new one.
    spare: Option<Machine>,
}

impl Clone for Instance {
    fn clone(&self) -> Self {
        Self {
            module: self.module.clone(),
            committed: self.committed.clone(),
            spare: None,
        }
    }
}

impl Instance {
    pub fn install(module: Module, message: Message) -> Result<Self, Reject> {
        Self::boot(module, Snapshot::default(), "canister_init", message)
    }

    /// Returns the upgraded instance and leaves this one untouched, so a failure changes nothing.
    pub fn upgrade(
        &self,
        module: Module,
        options: Upgrade,
        message: Message,
    ) -> Result<Self, Reject> {
        let keeps_memory = match options.main_memory {
            Some(MainMemory::Keep) if !module.persists_main_memory() => {
                return Err(Cause::ContractViolation.because(
                    "wasm_memory_persistence = keep needs a module with enhanced orthogonal persistence",
                ));
            }
            None if self.module.persists_main_memory() => {
                return Err(Cause::ContractViolation.because(
                    "Enhanced orthogonal persistence needs the upgrade option wasm_memory_persistence",
                ));
            }
            Some(MainMemory::Keep) => true,
            Some(MainMemory::Replace) | None => false,
        };

        let mut old = Machine::new(&self.module)?;
        old.load(&self.committed)?;
        if !options.skip_pre_upgrade {
            old.run(
                Entry::Export("canister_pre_upgrade"),
                Context::PreUpgrade,
                message.clone(),
            )?;
        }
        let mut inherited = Snapshot::default();
        old.save(&mut inherited);
        inherited.globals.clear();
        inherited.durable.timer = 0;
        if !keeps_memory {
            inherited.memory.clear();
        }
        Self::boot(module, inherited, "canister_post_upgrade", message)
    }

    fn boot(
        module: Module,
        mut state: Snapshot,
        hook: &str,
        message: Message,
    ) -> Result<Self, Reject> {
        let mut machine = Machine::new(&module)?;
        machine.load(&state)?;
        machine.run(
            Entry::Export(instrument::START),
            Context::Start,
            message.clone(),
        )?;
        machine.run(Entry::Export(hook), Context::Init, message)?;
        machine.save(&mut state);
        Ok(Self {
            module,
            committed: state,
            spare: Some(machine),
        })
    }

    /// Lets the canister turn a call away. One that does not inspect messages takes them all.
    pub fn inspect(&mut self, message: Message) -> Result<(), Reject> {
        if !self.module.exports(INSPECT) {
            return Ok(());
        }
        let id = message.canister;
        if self
            .run(Entry::Export(INSPECT), Context::Inspect, message)?
            .accepted
        {
            return Ok(());
        }
        Err(Cause::RejectedByCanister.because(format!("Canister {id} rejected the message")))
    }

    pub fn take_timer_if_due(&mut self, time: u64) -> bool {
        let timer = &mut self.committed.durable.timer;
        (1..=time).contains(timer) && std::mem::take(timer) > 0
    }

    /// Only an update that does not trap commits. Whether it replies or rejects makes no difference.
    pub fn run(
        &mut self,
        entry: Entry<'_>,
        context: Context,
        message: Message,
    ) -> Result<Execution, Reject> {
        let mut machine = match self.spare.take() {
            Some(machine) => machine,
            None => Machine::new(&self.module)?,
        };
        machine.load(&self.committed)?;
        let execution = machine.run(entry, context, message)?;
        if context.commits() {
            machine.save(&mut self.committed);
        }
        // Growth that was not committed can only be undone by starting again.
        if machine.memory().len() == self.committed.memory.len() {
            self.spare = Some(machine);
        }
        Ok(execution)
    }

    pub fn module(&self) -> &Module {
        &self.module
    }

    pub fn certified_data(&self) -> &[u8] {
        &self.committed.durable.certified_data
    }

    pub fn main_memory_size(&self) -> u64 {
        self.committed.memory.len() as u64
    }

    pub fn stable_memory_size(&self) -> u64 {
        self.committed.durable.stable.len() as u64
    }
}
