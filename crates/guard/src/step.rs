//! What a yes lets be signed: exact bytes, or any that keep within bounds.

use chaingate_core::{Code, Error, Json, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const WORD: usize = 32;

/// One call, to the byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Payload {
    pub target: String,
    pub method: String,
    pub bytes: Vec<u8>,
}

/// Leave to sign one call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Step {
    pub target: String,
    pub method: String,
    pub role: Role,
    pub bytes: Template,
    /// What must still hold just before it is signed. Only its chain reads this.
    pub conditions: Json,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Template {
    Exact(Vec<u8>),
    /// Bytes of this length, whose every word is from `least`'s to `most`'s. A word is 32 bytes,
    /// big-endian, and counted from the end, so that a selector in front shifts none.
    Between {
        least: Vec<u8>,
        most: Vec<u8>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Role {
    /// Makes way for the main step, as an allowance does. It may prove needless.
    Preparation,
    /// What the write is for. A plan has one.
    Main,
    /// Undoes a preparation, whether or not the main step was sent.
    CleanUp,
}

impl Step {
    /// Its conditions, in the type that its chain wrote them from.
    pub fn conditions<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.conditions).map_err(Error::internal)
    }

    /// The call with these final bytes, if a yes to the step allows them.
    pub(crate) fn filled(&self, bytes: Vec<u8>) -> Result<Payload> {
        let payload = Payload {
            target: self.target.clone(),
            method: self.method.clone(),
            bytes,
        };
        Some(payload)
            .filter(|it| self.bytes.allows(&it.bytes))
            .ok_or_else(differs)
    }
}

impl Template {
    /// The smallest bytes that it allows.
    pub fn least(&self) -> &[u8] {
        let (Self::Exact(bytes) | Self::Between { least: bytes, .. }) = self;
        bytes
    }

    pub fn allows(&self, given: &[u8]) -> bool {
        match self {
            Self::Exact(bytes) => given == bytes,
            Self::Between { least, most } => {
                let bounds = least.rchunks(WORD).zip(most.rchunks(WORD));
                [least.len(), most.len()] == [given.len(); 2]
                    && (given.rchunks(WORD).zip(bounds))
                        .all(|(word, (least, most))| (least..=most).contains(&word))
            }
        }
    }
}

/// The refusal of a step that is outside what was approved.
pub(crate) fn differs() -> Error {
    let message = "A step differs from what was approved, so it was not signed. Call again.";
    Error::new(Code::TermsChanged, message)
}
