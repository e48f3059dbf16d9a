//! The Internet Computer backend: canisters' interfaces, keys, reads and updates.

mod address;
mod backend;
mod binding;
mod candid;
mod canister;
mod certified;
mod discover;
mod fault;
mod key;
pub mod known;
mod ledger;
mod listing;
mod management;
mod network;
mod prepare;
mod reject;
mod replica;
mod settle;
mod signer;
mod site;
mod transport;
mod update;

pub use backend::{Ic, Settings, Standing};
pub use key::load_key;
#[cfg(feature = "sandbox")]
pub use key::throwaway_pem;
pub use ledger::AccountId;
pub use listing::{Listing, ModulePin, Rules};
pub use network::{Network, parse_root_key};
pub use signer::Signer;
