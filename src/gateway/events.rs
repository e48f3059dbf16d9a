//! `events`: a listed contract's logs.

use chaingate_core::{Code, Error, Result};
use chaingate_target::{CONFIRM_AFTER, EventQuery, Report};

use super::cut::Refetch;
use super::given::Given;
use super::{Answer, Gateway};

const USUAL_LIMIT: usize = 50;
const MAX_LIMIT: usize = 1_000;

impl Gateway {
    pub(super) async fn events(&self, given: &Given, report: &Report) -> Result<Answer> {
        let limit = given
            .number("limit")
            .map_or(Some(USUAL_LIMIT), |limit| limit.try_into().ok());
        let out_of_range = || {
            Error::new(
                Code::InvalidArgument,
                format!("limit: expected 1 to {MAX_LIMIT}."),
            )
        };
        let query = EventQuery {
            event: given.text("event").to_owned(),
            filter: given.object("filter"),
            from_block: given.number("from_block"),
            to_block: given.number("to_block"),
            limit: limit
                .filter(|limit| (1..=MAX_LIMIT).contains(limit))
                .ok_or_else(out_of_range)?,
        };
        let table = self
            .catalog
            .table(&*self.find(given.text("target"))?, CONFIRM_AFTER)
            .await?;
        Ok(Answer::new(
            table.interface.events(&query, report).await,
            Refetch::FewerEvents,
        ))
    }
}
