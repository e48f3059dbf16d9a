//! Where JSON does not fit its shape, and why.

use super::number::NumberError;
use super::push_segment;
use crate::{Cause, Code, Error, untrusted};

/// The path is collected on the way out, so that reading good input builds none.
#[derive(Debug)]
pub struct Mismatch {
    code: Code,
    innermost_first: Vec<String>,
    /// Never repeats the value, which could be a secret.
    problem: String,
}

impl Mismatch {
    pub fn too_deep() -> Self {
        Self::limit(format!(
            "values may nest {} levels at most.",
            super::MAX_DEPTH
        ))
    }

    pub fn limit(problem: String) -> Self {
        Self {
            code: Code::LimitExceeded,
            ..problem.into()
        }
    }

    pub fn under(mut self, segment: impl ToString) -> Self {
        self.innermost_first.push(segment.to_string());
        self
    }
}

impl From<String> for Mismatch {
    fn from(problem: String) -> Self {
        Self {
            code: Code::InvalidArgument,
            innermost_first: Vec::new(),
            problem,
        }
    }
}

impl From<Cause> for Mismatch {
    fn from(cause: Cause) -> Self {
        cause.to_string().into()
    }
}

impl From<NumberError> for Mismatch {
    fn from(error: NumberError) -> Self {
        error.to_string().into()
    }
}

impl From<&str> for Mismatch {
    fn from(problem: &str) -> Self {
        problem.to_owned().into()
    }
}

impl From<Mismatch> for Error {
    fn from(mismatch: Mismatch) -> Self {
        let mut path = String::new();
        for segment in mismatch.innermost_first.iter().rev() {
            push_segment(&mut path, segment);
        }
        let subject = match path.as_str() {
            "" => "Arguments".to_owned(),
            path => format!("Argument {}", untrusted::sentence(path)),
        };
        Self::new(mismatch.code, mismatch.problem).about(subject)
    }
}
