//! An MCP server that gives an AI agent any Internet Computer canister or EVM contract as typed tools.
//!
//! Reads run at once. A write is sent only after a person approves that exact call. The library
//! exists for the `chaingate` binary; `docs/architecture.md` maps its modules.

#![cfg_attr(
    not(unix),
    expect(dead_code, reason = "some methods are only for the service")
)]

mod approval;
mod cli;
mod config;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzz;
mod gateway;
mod keys;
mod listener;
mod mcp;
mod registry;
#[cfg(unix)]
mod service;

pub use cli::run;
pub use registry::Registry;
