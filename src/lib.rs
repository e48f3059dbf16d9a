//! An MCP server that gives an AI agent any Internet Computer canister or EVM contract as typed tools.
//!
//! Reads run at once. A write is sent only after a person approves that exact call. The library
//! exists for the `chaingate` binary; `docs/architecture.md` maps its modules.

mod approval;
mod base;
mod cli;
mod config;
mod evm;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzz;
mod gateway;
mod guard;
mod ic;
mod mcp;
#[cfg(feature = "sandbox")]
mod sandbox;
mod shape;
mod target;
mod venues;

pub use cli::run;
