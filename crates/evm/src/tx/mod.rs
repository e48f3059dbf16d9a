//! A transaction from its signature to what became of it.

pub mod driver;
pub mod finality;
pub mod hooks;
pub mod moved;
pub mod nonce;
pub mod occupant;
pub mod outcome;
pub mod recheck;
pub mod relay;
pub mod settle;
pub mod signed;
pub mod step;
