//! `idempotency_key`: a caller's own name for one write.

use chaingate_core::{Code, Error, Result};

const MAX_CHARS: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key(String);

impl Key {
    pub const ARGUMENT: &str = "idempotency_key";

    pub fn new(text: &str) -> Result<Self> {
        if !text.trim().is_empty() && text.chars().nth(MAX_CHARS).is_none() {
            return Ok(Self(text.to_owned()));
        }
        Err(Self::malformed())
    }

    pub fn malformed() -> Error {
        let message = format!(
            "{}: expected text of 1 to {MAX_CHARS} characters. Leave it out if there is none.",
            Self::ARGUMENT
        );
        Error::new(Code::InvalidArgument, message)
    }

    /// The key of one of the calls of the batch that has this key.
    #[must_use]
    pub fn of_call(&self, number: usize) -> Self {
        Self(format!("{}#{number}", self.0))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}
