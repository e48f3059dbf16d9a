//! An MCP server that gives an AI agent any Internet Computer canister as typed tools.

mod cli;
#[cfg(feature = "sandbox")]
mod sandbox;

pub use cli::run;
