//! The EVM backend: contracts' ABIs and pins, reads and logs, simulations, and transactions.

mod abi;
mod backend;
mod binding;
mod bounds;
pub mod cdp;
mod chain;
mod contract;
pub mod curated;
mod effects;
mod events;
mod fees;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
mod intent;
mod key;
mod mined;
mod native;
mod pin;
mod prepare;
mod proxy;
mod quote;
mod quoted;
mod ratio;
mod rpc;
mod scan;
mod send;
mod settings;
mod settle;
mod signer;
mod simulate;
mod spends;
mod stuck;
mod token;
mod transaction;
mod view;
mod words;

pub use abi::{AbiSource, read_address};
pub use backend::Evm;
pub use key::KeySource;
pub use native::refuse_certified;
pub use pin::Pin;
pub use proxy::{Implementation, logic_behind};
pub use settings::{ChainRules, ChainSettings, ContractRules, ContractSettings, Settings};
pub use signer::Signer;
pub use stuck::{Stuck, WaysOut};
