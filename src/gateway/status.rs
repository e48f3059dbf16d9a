//! `write_status`: what became of one write, or of the latest ones.

use std::time::Duration;

use chaingate_core::{Reply, Result};
use chaingate_guard::{Record, State};
use chaingate_target::Report;
use serde_json::json;
use tokio::time::{Instant, sleep_until};

use super::cut::Refetch;
use super::given::Given;
use super::part::Part;
use super::{Answer, Gateway};

const LATEST: usize = 10;
const MAX_WAIT: Duration = Duration::from_secs(45);
const LOOK_EVERY: Duration = Duration::from_millis(250);

impl Gateway {
    pub(super) async fn write_status(&self, given: &Given, report: &Report) -> Result<Answer> {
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
        let due =
            Instant::now() + Duration::from_secs(given.number("wait").unwrap_or(0)).min(MAX_WAIT);
        let mut record = self.guard.find(given.text("id")).await?;
        // It may be another process's, so only the journal tells.
        while Instant::now() < due {
            report.send_replace(
                match record.state {
                    State::AwaitingApproval => "Waiting for approval",
                    State::Sending | State::Unknown => "Waiting for the network",
                    _ => break,
                }
                .to_owned(),
            );
            sleep_until(due.min(Instant::now() + LOOK_EVERY)).await;
            record = self.guard.find(given.text("id")).await?;
        }
        let part = Part::new(given.text("path"), given.count("offset"));
        let reply = Reply::local(part.take_from(json!(record))?);
        Ok(Answer::new(Ok(reply), Refetch::Status(part)).about(record.write()))
    }
}
