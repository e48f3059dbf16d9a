//! Fuzz checks of the EVM's parsers.

mod abi;
mod calls;
mod keys;
mod signatures;

pub use abi::{abi, abi_seeds, address, address_seeds, value_seeds, values};
pub use calls::{nested_call, nested_call_seeds};
pub use keys::{key, key_seeds};
pub use signatures::{offer, offer_seeds, typed_data, typed_data_seeds};
