//! One instantiation of a module in the interpreter, and the snapshots that it loads and saves.

use wasmi::{Extern, Func, Global, Store, StoreLimitsBuilder, TrapCode, Val, ValType};

use super::execution::{Closure, Context, Durable, Entry, Execution, Message};
use super::heap::out_of_instructions;
use super::module::Module;
use super::system_api::{self, Host};
use super::{PAGE, instrument};
use crate::reject::{Cause, Reject};

const LARGEST_MEMORY: usize = 512 << 20;
const LARGEST_TABLE: usize = 1_000_000;
const MAX_TABLES: usize = 16;

/// Everything that a canister keeps between messages.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub memory: Vec<u8>,
    /// Empty, to leave the module's initial values alone.
    pub globals: Vec<Val>,
    pub durable: Durable,
}

pub struct Machine {
    store: Store<Host>,
    instance: wasmi::Instance,
    globals: Vec<Global>,
}

impl Machine {
    /// Instantiates the module without running any of it.
    pub fn new(module: &Module) -> Result<Self, Reject> {
        let module = module.compiled();
        let limits = StoreLimitsBuilder::new()
            .memory_size(LARGEST_MEMORY)
            .table_elements(LARGEST_TABLE)
            .tables(MAX_TABLES)
            .build();
        let mut store = Store::new(module.engine(), Host::new(limits));
        store.limiter(|host| &mut host.limits);

        let imports: Vec<Extern> = module
            .imports()
            .filter_map(|import| Some((import.name(), import.ty().func()?.clone())))
            .map(|(name, ty)| system_api::link(&mut store, name, ty).into())
            .collect();
        let instance = wasmi::Instance::new(&mut store, module, &imports).map_err(|error| {
            Cause::InvalidWasm.because(format!("The Wasm module cannot be started: {error}"))
        })?;

        store.data_mut().memory = instance.get_memory(&store, instrument::MEMORY);
        // Sorted, so that every instantiation lists them in the order of a snapshot.
        let mut names: Vec<_> = module.exports().map(|export| export.name()).collect();
        names.retain(|name| name.starts_with(instrument::GLOBAL_PREFIX));
        names.sort_unstable();
        let globals = names
            .into_iter()
            .filter_map(|name| instance.get_global(&store, name))
            .collect();
        Ok(Self {
            store,
            instance,
            globals,
        })
    }

    pub fn memory(&self) -> &[u8] {
        let memory = self.store.data().memory;
        memory.map_or(&[], |memory| memory.data(&self.store))
    }

    /// Memory cannot shrink: whatever lies past the snapshot's is left as it is.
    pub fn load(&mut self, snapshot: &Snapshot) -> Result<(), Reject> {
        let missing = snapshot.memory.len().saturating_sub(self.memory().len());
        if let Some(memory) = self.store.data().memory {
            memory
                .grow(&mut self.store, (missing / PAGE) as u64)
                .map_err(|error| Cause::OutOfMemory.because(format!("Out of memory: {error}")))?;
            memory.data_mut(&mut self.store)[..snapshot.memory.len()]
                .copy_from_slice(&snapshot.memory);
        }
        for (global, value) in self.globals.iter().zip(&snapshot.globals) {
            global
                .set(&mut self.store, value.clone())
                .expect("the value was saved from this mutable global");
        }
        self.store.data_mut().durable = snapshot.durable.clone();
        Ok(())
    }

    pub fn save(&self, snapshot: &mut Snapshot) {
        snapshot.memory.clear();
        snapshot.memory.extend_from_slice(self.memory());
        snapshot.globals = self.globals.iter().map(|g| g.get(&self.store)).collect();
        snapshot.durable = self.store.data().durable.clone();
    }

    /// An export that the module lacks does nothing. An error is a trap.
    pub fn run(
        &mut self,
        entry: Entry<'_>,
        context: Context,
        message: Message,
    ) -> Result<Execution, Reject> {
        let (canister, log, time) = (message.canister, message.log.clone(), message.time);
        let meter = message.meter.clone();
        let execution = Execution::new(context, message);
        let callable = match entry {
            Entry::Closure(closure) => self
                .resolve(closure)
                .ok_or(wasmi::Error::from(TrapCode::BadSignature)),
            Entry::Export(name) => match self.instance.get_func(&self.store, name) {
                Some(function) => Ok((function, Vec::new())),
                None => return Ok(execution),
            },
        };
        self.store.data_mut().execution = Some(execution);
        let ran = callable.and_then(|(function, params)| {
            self.store.set_fuel(context.instruction_limit())?;
            let ran = function.call(&mut self.store, &params, &mut []);
            meter.add(context.instruction_limit() - self.store.get_fuel()?);
            ran
        });
        let execution = self.store.data_mut().execution.take();
        match ran {
            Ok(()) => {
                let mut execution = execution.expect("it was set above, and only taken here");
                execution.discard_draft();
                Ok(execution)
            }
            Err(error) => {
                let Reject { cause, message } = classify(&error);
                log.add(time, &format!("[TRAP]: {message}"));
                Err(cause.because(format!("Error from Canister {canister}: {message}")))
            }
        }
    }

    /// Its argument is as wide as the module's pointers.
    fn resolve(
        &self,
        Closure {
            function,
            environment,
        }: Closure,
    ) -> Option<(Func, Vec<Val>)> {
        let table = self.instance.get_table(&self.store, instrument::TABLE)?;
        let function = **table.get(&self.store, function)?.as_func()?.val()?;
        let param = match function.ty(&self.store).params() {
            [ValType::I32] => Val::I32(u32::try_from(environment).ok()?.cast_signed()),
            [ValType::I64] => Val::I64(environment.cast_signed()),
            _ => return None,
        };
        Some((function, vec![param]))
    }
}

fn classify(error: &wasmi::Error) -> Reject {
    if let Some(reject) = error.downcast_ref::<Reject>() {
        return reject.clone();
    }
    match error.as_trap_code() {
        Some(TrapCode::OutOfFuel) => out_of_instructions(),
        _ => Cause::Trapped.because(format!("Canister trapped: {error}")),
    }
}
