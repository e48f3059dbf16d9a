//! One line of `chaingate doctor`.

use chaingate_core::time::Timestamp;
use chaingate_core::{Error, Result};

/// A certificate or a deadline is refused from three minutes of drift on.
const MAX_DRIFT_SECONDS: u64 = 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Ok,
    Warning,
    Failure,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub level: Level,
    pub subject: String,
    /// What was found and, unless that is well, the fix.
    pub text: String,
}

impl Finding {
    pub fn new(level: Level, subject: impl ToString, text: impl ToString) -> Self {
        Self {
            level,
            subject: subject.to_string(),
            text: text.to_string(),
        }
    }

    pub fn of(subject: impl ToString, checked: Result<impl ToString, Error>) -> Self {
        match checked {
            Ok(text) => Self::new(Level::Ok, subject, text),
            Err(error) => Self::new(Level::Failure, subject, error),
        }
    }

    /// This machine's clock against the time that `network` has just given.
    pub fn clock(network: &str, theirs: Timestamp) -> Self {
        let (ours, theirs) = (Timestamp::now().seconds(), theirs.seconds());
        let (drift, subject) = (ours.abs_diff(theirs), format!("clock {network}"));
        if drift <= MAX_DRIFT_SECONDS {
            let near = format!("within {} s of the network", drift.max(1));
            return Self::new(Level::Ok, subject, near);
        }
        let way = if ours > theirs { "ahead of" } else { "behind" };
        let far = format!(
            "This machine is {drift} s {way} the network. Set its clock, or check that the node is in step."
        );
        Self::new(Level::Warning, subject, far)
    }
}
