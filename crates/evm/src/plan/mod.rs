//! Plans: of a contract's call, of a venue's write, and of a stuck transaction's cancellation.

pub mod ahead;
pub mod bounded;
pub mod exact;
mod labels;
mod opening;
pub mod prepare;
mod reading;
pub mod stuck;
pub mod view;
mod warnings;
