//! The venue's own commands.

pub mod cdp;
pub mod pin;
