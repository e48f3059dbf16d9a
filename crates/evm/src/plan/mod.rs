//! Plans: of a contract's call, of a batch, of a venue's write, and of a stuck transaction's cancellation.

pub mod ahead;
pub mod batch;
pub mod bounded;
pub mod exact;
pub mod labels;
mod opening;
pub mod prepare;
mod reading;
pub mod stuck;
pub mod view;
mod warnings;
