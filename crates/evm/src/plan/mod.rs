//! Plans: of a contract's call, of a venue's write, and of a stuck transaction's cancellation.

pub mod ahead;
pub mod bounded;
pub mod exact;
pub mod prepare;
pub mod stuck;
pub mod view;
