//! What a venue builds on: typed calls, batches, state overrides, slippage floors, and plans of
//! several transactions with an exact allowance.

pub use crate::abi::{ADDRESS, Abi};
pub use crate::asset::{Allowance, Asset};
pub use crate::plan::bounded::{TxPlan, call_id};
pub use crate::quote::fees::with_room;
pub use crate::ratio::{WHOLE_BPS, mul_div, slippage_floor};
pub use crate::rpc::batch::{Answers, Batch};
pub use crate::rpc::caller::{CallRequest, Caller};
pub use crate::rpc::chain::{Chain, network};
pub use crate::rpc::overrides::Overrides;
pub use crate::rpc::receipt::Receipt;
pub use crate::rpc::scan::{Scan, Scanned, Stop, block_of};
pub use crate::rpc::snapshot::Snapshot;
pub use crate::rpc::token::Erc20;
pub use crate::simulation::simulator::no_longer;
pub use crate::transaction::Transaction;
pub use crate::tx::hooks::{Around, Final, Hooks};
pub use crate::tx::step::{Calldata, Grant, Payment};
pub use crate::words::{natural, word};
