//! Where people keep their keys: the OS keyring, files under a password, and the stores of `icp` and `dfx`.

mod dfx;
mod icp;
mod identity;
mod index;
pub mod keyring;
pub mod password;

pub use identity::{Identity, Unlocked, others};
pub use index::{Chain, Entry, Index};
