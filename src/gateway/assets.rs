//! `holdings`, `transaction` and `payments`: what a wallet would show.

use std::sync::Arc;
use std::time::Duration;

use chaingate_core::{Code, Error, Json, Reply, Result, merged};
use chaingate_target::{CONFIRM_AFTER, Target};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::cut::Refetch;
use super::given::Given;
use super::{Answer, Gateway};

/// Short of a read's own deadline, so that one slow asset costs only its own row.
const HOLDINGS_WAIT: Duration = Duration::from_secs(50);
const ASSETS_AT_ONCE: usize = 16;

impl Gateway {
    pub(super) async fn holdings(&self, given: &Given) -> Result<Answer> {
        let (owner, due) = (given.text_if_given("owner"), Instant::now() + HOLDINGS_WAIT);
        let rows = Vec::from_iter(
            self.catalog
                .targets()
                .map(|it| self.holding(Arc::clone(it), owner, due)),
        );
        let rows: Vec<_> = stream::iter(rows).buffered(ASSETS_AT_ONCE).collect().await;
        let assets = Vec::from_iter(rows.into_iter().flatten());
        if assets.is_empty() {
            let message = match owner {
                Some(_) => {
                    "owner: that is no contact, and no address or account on the chain of any listed token."
                }
                None => "No listed token or coin has a signer. Give an `owner`.",
            };
            return Err(Error::new(Code::InvalidArgument, message));
        }
        Ok(Answer::new(
            Ok(Reply::local(json!({"assets": assets}))),
            Refetch::Never,
        ))
    }

    pub(super) async fn transaction(&self, given: &Given) -> Result<Answer> {
        let table = self
            .catalog
            .table(&*self.find(given.text("target"))?, CONFIRM_AFTER)
            .await?;
        Ok(Answer::new(
            table.interface.transaction(given.text("id").trim()).await,
            Refetch::Never,
        ))
    }

    pub(super) async fn payments(&self, given: &Given) -> Result<Answer> {
        let table = self
            .catalog
            .table(&*self.find(given.text("target"))?, CONFIRM_AFTER)
            .await?;
        let payments = table
            .interface
            .payments(given.text_if_given("owner"), given.number("before"));
        Ok(Answer::new(payments.await, Refetch::Never))
    }

    /// `None` for a target that is no asset of that owner's.
    async fn holding(
        &self,
        target: Arc<dyn Target>,
        owner: Option<&str>,
        due: Instant,
    ) -> Option<Json> {
        let read = async {
            let table = self.catalog.table(&*target, CONFIRM_AFTER).await?;
            let Some(holding) = table.interface.holding(owner).await? else {
                return Ok(None);
            };
            let mut row = json!(holding);
            if owner.is_none()
                && target.writes_enabled().is_ok()
                && let Some(limits) = target.limits(&self.guard).await?
            {
                row["limits"] = limits;
            }
            Ok(Some(row))
        };
        let late = Error::new(Code::Unreachable, "The network did not answer in time.");
        let row = timeout_at(due, read)
            .await
            .unwrap_or(Err(late))
            .unwrap_or_else(|error| Some(json!({"error": error})))?;
        Some(merged(json!({"target": target.name()}), row))
    }
}
