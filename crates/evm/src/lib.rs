//! The EVM backend: contracts' ABIs and pins, reads and logs, simulations, and transactions.

mod abi;
mod asset;
mod backend;
mod calls;
mod coin_token;
pub mod config;
mod contract;
pub mod curated;
mod diagnose;
#[cfg(any(test, feature = "testing"))]
pub mod fuzz;
mod listing;
mod pin;
mod plan;
mod quote;
mod ratio;
mod rpc;
mod settings;
mod signature;
mod signer;
mod simulation;
mod transaction;
mod tx;
mod words;
mod wrapped;
mod x402;

pub use abi::{AbiSource, read_address};
pub use backend::Evm;
pub use contract::native::refuse_certified;
pub use listing::proxy::logic_behind;
pub use pin::{Implementation, Pin};
pub use plan::stuck::{Stuck, WaysOut};
pub use settings::{ChainRules, ChainSettings, ContractRules, ContractSettings, Settings};
pub use signer::cdp;
pub use signer::{
    BrowserWallet, KeySource, Keystore, LocalKey, Relayer, Sealed, Signer, SignerKind, Submitted,
};
pub use x402::NAME as X402;
