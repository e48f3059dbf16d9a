//! Signing typed data. A signature is a write: whoever holds it can act on it.

mod driver;
mod meaning;
mod plan;
mod recovery;
mod safe;
mod wording;

pub use driver::Delivery;
#[cfg(any(test, feature = "testing"))]
pub use meaning::Meaning;
pub use plan::{TYPED_DATA, call_id, plan, plan_for};
pub use recovery::{Authorization, SignedMessage};
