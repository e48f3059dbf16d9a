//! The EVM backend: contracts' ABIs and pins, reads and logs, simulations, and transactions.

mod abi;
mod backend;
mod binding;
mod bounds;
mod chain;
mod contract;
mod effects;
mod events;
mod fees;
mod intent;
mod key;
mod native;
mod pin;
mod prepare;
mod proxy;
mod rpc;
mod send;
mod settings;
mod settle;
mod signer;
mod simulate;
mod spends;
mod stuck;
mod token;
mod view;

pub use abi::{AbiSource, read_address};
pub use backend::Evm;
pub use key::KeySource;
pub use pin::Pin;
pub use proxy::Implementation;
pub use settings::{ChainRules, ChainSettings, ContractRules, ContractSettings, Settings};
pub use stuck::Stuck;
