//! A call as a tree: its arguments, and the calls that are packed inside them.

mod decoder;
pub mod handover;
mod router;
mod safe;
mod text;
mod tree;

pub use decoder::{decode_any, decode_call};
pub use safe::{callees, owned_safes, refund};
pub use text::show_arguments;
pub use tree::{Decoded, plain_members};

#[cfg(test)]
mod tests;
