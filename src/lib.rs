//! An MCP server that gives an AI agent any Internet Computer canister as typed tools.

mod cli;

pub use cli::run;
