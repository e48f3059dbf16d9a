//! The one road to a signature. The guard knows no chain and no protocol.
//!
//! ```text
//! prepare → check → approve → for each step: recheck → sign → record → send → settle
//! ```
//!
//! A backend prepares and checks a [`Plan`]. The guard keeps it until a [`Ticket`] decides it, then
//! runs its job in a task of its own. The job can sign only with a [`Permit`] and send only with a
//! [`Receipt`], and only [`Road::send`] makes either.

mod plan;
mod road;
#[cfg(test)]
mod tests;
mod waiting;
mod write;

pub use plan::{Fact, Plan, Slot, Terms, View};
pub use road::{Permit, Receipt, Road, Settled, Step};
pub use waiting::{Guard, Submission, Ticket, Verdict};
pub use write::{Outcome, Progress, Write, WriteSummary};
