//! Fuzz checks of the Internet Computer's parsers.

mod accounts;
mod candid;
mod delegation;
mod keys;
mod upgrade;

pub use accounts::{account, account_seeds};
pub use candid::{interface, interface_seeds, literal, literal_seeds, value_seeds, values};
pub use delegation::{delegation, delegation_seeds};
pub use keys::{key, key_seeds};
pub use upgrade::{module, module_seeds};
