//! Candid: interface text to methods and shapes, and values to and from the wire.
//!
//! The `candid` crates parse, encode and decode. Their type checker is not used, because small
//! files make it hang or overflow the stack, and their types are not `Send`. [`lower`] checks the
//! syntax tree in linear time into [`Types`], from which the codec's types are made for each call.

mod compatible;
mod compile;
mod decode;
mod encode;
mod literal;
mod lower;
mod parse;
mod refusal;
mod service;
mod source;
mod stack;
#[cfg(test)]
mod tests;
mod text;
mod types;
mod unread;
mod wire_types;

pub use compile::{Compiled, MAX_DID_BYTES, compile_file, compile_initialiser, compile_text};
pub use service::Service;
pub use types::Mode;
