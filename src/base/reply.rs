//! What a successful call gives back.

use serde::Serialize;

use super::Json;

#[derive(Clone, Debug)]
pub struct Reply {
    pub result: Json,
    /// `None` for what chaingate says itself.
    pub trust: Option<Trust>,
    pub warnings: Vec<String>,
}

impl Reply {
    /// An answer that rests on no network's word.
    pub fn local(result: Json) -> Self {
        Self {
            result,
            trust: None,
            warnings: Vec::new(),
        }
    }
}

/// Whose word a result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    /// A whole subnet's.
    Certified,
    /// One node's.
    NodeSigned,
}
