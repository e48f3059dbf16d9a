//! The node: JSON-RPC, and the questions that everything else asks of a chain.
//!
//! A request goes from `chain` to `client`, which chooses its block, and on to `nodes`, which sends it.

pub mod answer;
pub mod batch;
pub mod block;
pub mod caller;
pub mod chain;
pub mod client;
pub mod known;
pub mod last_write;
pub mod nodes;
pub mod overrides;
pub mod prelude;
pub mod receipt;
pub mod refusal;
pub mod scan;
pub mod snapshot;
pub mod token;
