//! What a venue is built from. A venue is curated tools for one site's contracts. It has its ABIs
//! pinned in the binary and builds its plans on `chaingate_evm`: it has no code to sign, send, record or ask.

pub mod argument;
pub mod backend;
pub mod config;
pub mod console;
pub mod plugin;
pub mod tool;

pub use backend::Venue;
