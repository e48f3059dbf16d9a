//! A tool's answer as the one JSON object that a caller gets.

use serde_json::json;

use super::cut::{self, Refetch};
use super::definitions;
use super::part::Part;
use crate::base::{Error, Json, Reply, Result};
use crate::guard::{Outcome, WriteSummary};

#[derive(Debug)]
pub struct Answer {
    result: Result<Reply>,
    write: Option<WriteSummary>,
    refetch: Refetch,
}

impl Answer {
    pub(super) fn new(result: Result<Reply>, refetch: Refetch) -> Self {
        Self {
            result,
            write: None,
            refetch,
        }
    }

    /// `part` is where in the method's whole result this one stands.
    pub(super) fn read(reply: Reply, part: Part) -> Self {
        Self::new(Ok(reply), Refetch::Query(part))
    }

    /// An answer about a write that goes on, or that ended for another caller.
    #[must_use]
    pub fn about(mut self, write: WriteSummary) -> Self {
        self.write = Some(write);
        self
    }

    #[must_use]
    pub fn warn(mut self, warning: &str) -> Self {
        match &mut self.result {
            Ok(reply) => reply.warnings.push(warning.to_owned()),
            Err(error) => error.message.extend([" ", warning]),
        }
        self
    }

    pub fn is_error(&self) -> bool {
        self.result.is_err()
    }

    /// Never cut.
    pub fn whole(self) -> Json {
        let mut json = match self.result {
            Ok(reply) => json!(reply),
            Err(error) => json!({"error": error}),
        };
        if let Some(write) = self.write {
            json["write"] = json!(write);
            if json.get("result").is_some() && json.get("warnings").is_none() {
                json["warnings"] = json!([]);
            }
        }
        json
    }

    /// Cut to what clients pass on to a model.
    pub fn fitted(self) -> Json {
        let (payload, refetch) = match self.result {
            Ok(_) => ("/result", self.refetch.clone()),
            Err(_) if self.write.is_some() => {
                ("/error/detail", Refetch::Outcome("/outcome/error/detail"))
            }
            Err(_) => ("/error/detail", Refetch::Never),
        };
        let json = match refetch {
            Refetch::Narrower => definitions::shorten(self.whole()),
            _ => self.whole(),
        };
        cut::fit(json, payload, &refetch)
    }
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        Self::new(Err(error), Refetch::Never)
    }
}

impl From<Outcome> for Answer {
    fn from(outcome: Outcome) -> Self {
        Self::new(outcome.result, Refetch::Outcome("/outcome/result")).about(outcome.write)
    }
}
