//! The Internet Computer backend: canisters' interfaces, keys, reads and updates.

mod account;
mod backend;
mod batch;
mod binding;
mod candid;
mod canister;
mod certified;
mod cmc;
mod connection;
mod delegation;
mod deployment;
mod deposit;
mod discover;
mod fault;
#[cfg(any(test, feature = "testing"))]
pub mod fuzz;
mod governance;
mod interface;
mod jobs;
mod key;
pub mod known;
mod labels;
mod ledger;
mod management;
mod meaning;
mod network;
mod outcome;
mod prepare;
mod reject;
mod replica;
mod settings;
mod settle;
mod signer;
mod standards;
mod transport;
mod update;
mod verifier;
mod view;

pub use account::{AccountId, contact_text};
pub use backend::Ic;
pub use key::Pem;

pub use ledger::is_ledger;
pub use network::{Network, parse_root_key};
pub use settings::{Listing, ModulePin, Rules, Settings, Standing, Unasked};
pub use signer::Signer;
