//! What a venue builds on: typed calls, batches, state overrides, slippage floors, and plans of
//! several transactions with an exact allowance.

mod batch;
mod caller;
mod courier;
mod errand;
mod overrides;
mod ratio;

pub use batch::{Answers, Batch};
pub use caller::{Attempt, Caller};
pub use courier::Courier;
pub use errand::{Errand, Grant, Payment};
pub use overrides::Overrides;
pub use ratio::{WHOLE_BPS, mul_div, slippage_floor};

pub use super::abi::{ADDRESS, Abi};
pub use super::chain::{Chain, natural, network, word};
pub use super::fees::with_room;
pub use super::mined::Mined;
pub use super::prepare::no_longer;
pub use super::scan::{Scan, Scanned, Stop, block_of};
pub use super::spends::Asset;
pub use super::token::{Allowance, Erc20};
pub use super::transaction::Transaction;
