//! Who signs, and where their keys come from.

mod account;
pub mod cdp;
mod key;
mod keystore;
mod local;
pub mod relay;
mod source;
mod wallet;

pub use account::{Account, Relayer, Sealed, Signer, Submitted};
pub use keystore::Keystore;
pub use local::LocalKey;
pub use source::{KeySource, SignerKind};
pub use wallet::{BrowserWallet, sign_on_the_page};
