//! The Internet Computer backend: canisters' interfaces, keys, reads and updates.

mod backend;
mod binding;
mod candid;
mod canister;
mod discover;
mod fault;
mod key;
mod management;
mod network;
mod reject;
mod replica;
mod settle;
mod signer;
mod transport;
mod update;

pub use backend::{Ic, Listing, Settings};
pub use key::load_key;
#[cfg(feature = "sandbox")]
pub use key::throwaway_pem;
pub use network::Network;
pub use signer::Signer;
