//! Signing typed data. A signature is a write: whoever holds it can act on it.

mod driver;
mod meaning;
mod plan;
mod recovery;
mod safe;
mod wording;

pub use driver::Delivery;
pub use plan::{TYPED_DATA, call_id, plan, plan_for};
pub use recovery::{Authorization, SignedMessage};
