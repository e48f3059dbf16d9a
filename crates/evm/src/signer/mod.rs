//! Who signs, and where their keys come from.

mod account;
pub mod cdp;
mod key;
mod local;
pub mod relay;
mod source;

pub use account::{Account, Relayer, Sealed, Signer, Submitted};
pub use source::{KeySource, SignerKind};
