//! The one way to a signature. The guard knows no chain and no protocol.
//!
//! ```text
//! prepare → check → approve → reserve → for each step: recheck → sign → record → send → settle
//! ```
//!
//! A backend prepares a [`Plan`], which is data. The guard checks it against the limits and the journal,
//! keeps it until a [`Ticket`] decides it, then runs its steps in a task of its own. A chain's [`Driver`]
//! can sign only with an [`Authorized`] and send only with a [`Recorded`], and only the executor makes either.

mod admission;
mod attend;
mod batch;
mod driver;
mod evidence;
mod executor;
mod handover;
mod history;
mod journal;
mod keys;
mod limits;
mod plan;
mod proposal;
mod recover;
mod recovery;
mod repeats;
mod resend;
mod revision;
mod rules;
mod settled;
mod sign_in;
mod state;
mod step;
mod submit;
#[cfg(test)]
mod tests;
mod ticket;
mod turns;
mod waiting;
mod write;
mod written;

pub use driver::{Authorized, Driver, EarlierSteps, Progress, Recorded, Signed};
pub use evidence::{Evidence, Finality, Inclusion, Moved, Unmined};
pub use handover::{Handed, Handover};
pub use journal::{Answering, Earlier, Journal, Marks, Record};
pub use keys::Key;
pub use limits::{Limits, Recipient, Spend, SpendKind};
pub use plan::{CallId, Explorer, Fact, Order, Paid, Plan, Precision, Terms, View};
pub use proposal::{Call, CleanUp, Funds, Proposal, Row};
pub use recover::{Recover, Recovered, Review, SignedStep};
pub use repeats::RepeatOf;
pub use rules::{Revision, Rules};
pub use settled::StepOutcome;
pub use sign_in::{SignIn, SiweDomain};
pub use state::{State, WriteSummary};
pub use step::{Payload, Role, Step, Template};
pub use ticket::{Asking, TICKET_LIFE, Ticket, Verdict};
pub use waiting::{Guard, Submission};
pub use write::{Outcome, Write};
pub use written::WrittenLimits;
