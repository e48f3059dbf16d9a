//! What the gateway sees of a chain: targets with methods, whose calls yield a reply or a plan.

mod backend;
mod filter;
mod finding;
#[cfg(any(test, feature = "testing"))]
mod fuzz;
mod holding;
mod interface;
mod method;
pub mod times;
mod unit;
mod write;

use std::time::Duration;

pub use backend::{Backend, Curation, Target};
pub use filter::{MethodFilter, matches};
pub use finding::{Finding, Level};
pub use holding::{Holding, StandingAllowance};
pub use interface::{CallContext, EventQuery, Interface, Report};
pub use method::{Effect, Method, Parameter, within_call_limit};
pub use unit::{AMOUNT_HELP, KnownUnit, ambiguity};
pub use write::{BatchCall, Calls, Prepared, not_in_a_batch, writes_disabled};

/// How long an interface is used before it is confirmed again.
pub const CONFIRM_AFTER: Duration = Duration::from_secs(60);
/// How long a read may take, its interface included.
pub const READ_WAIT: Duration = Duration::from_secs(60);

/// A contract's method that signs EIP-712 data. No function can have this name, and it has no typed tool.
pub const SIGN_TYPED_DATA: &str = "sign-typed-data";
