//! Runs canister modules in an interpreter, and undoes what must not last.

mod calls_api;
mod execution;
mod heap;
mod instance;
mod instrument;
mod machine;
mod module;
mod stable;
mod system_api;
#[cfg(test)]
mod tests;

pub use self::execution::{
    Call, Callbacks, Context, Entry, Execution, Incoming, Message, Meter, Room, did_not_reply,
};
pub use self::instance::{Instance, MainMemory, Upgrade};
pub use self::module::{MethodKind, Module, inflate};

/// The unit in which both main and stable memory grow.
const PAGE: usize = 64 << 10;
