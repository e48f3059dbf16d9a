//! How a command ends badly, and the exit status that says so.

use std::fmt::Display;

/// Why a command did not succeed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The options, or a file that they name, are wrong.
    #[error("{0}")]
    Usage(String),
    /// The command was understood, then refused or failed.
    #[error("{0}")]
    Failed(String),
}

impl Failure {
    pub fn usage(cause: impl Display) -> Self {
        Self::Usage(format!("{cause:#}"))
    }

    pub fn failed(cause: impl Display) -> Self {
        Self::Failed(format!("{cause:#}"))
    }

    #[must_use]
    pub fn noting(mut self, sentence: &str) -> Self {
        let (Self::Usage(message) | Self::Failed(message)) = &mut self;
        message.extend([" ", sentence]);
        self
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            Self::Usage(_) => 2,
            Self::Failed(_) => 1,
        }
    }
}

/// What is wrong with the operator's settings, after each place that it is in.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::usage(error)
    }
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        Self::Failed(error.to_string())
    }
}
