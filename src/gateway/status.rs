//! `write_status`: what became of one write, or of the latest ones.

use chaingate_core::{Reply, Result};
use chaingate_guard::Record;
use serde_json::json;

use super::cut::Refetch;
use super::given::Given;
use super::part::Part;
use super::{Answer, Gateway};

const LATEST: usize = 10;

impl Gateway {
    pub(super) async fn write_status(&self, given: &Given) -> Result<Answer> {
        if !self.had_writes {
            self.writes_enabled()?;
        }
        if given.text("id").is_empty() {
            let brief = |record| Record {
                arguments: None,
                outcome: None,
                ..record
            };
            let writes: Vec<_> = self
                .guard
                .latest(LATEST)
                .await?
                .into_iter()
                .map(brief)
                .collect();
            return Ok(Answer::new(
                Ok(Reply::local(json!({"writes": writes}))),
                Refetch::Never,
            ));
        }
        let record = self.guard.find(given.text("id")).await?;
        let part = Part::new(given.text("path"), given.count("offset"));
        let reply = Reply::local(part.take_from(json!(record))?);
        Ok(Answer::new(Ok(reply), Refetch::Status(part)).about(record.write()))
    }
}
