//! The tools for neurons and for a developer's own canisters.

mod context;
mod inspect;
mod module_file;
mod neurons;
mod stake;
mod tools;
mod top_up;
mod upgrade;
mod upgrade_driver;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use async_trait::async_trait;
use chaingate_core::shape::ShapeId;
use chaingate_core::{Error, Json, JsonObject, Reply, Result};
use chaingate_guard::{CallId, Guard};
use chaingate_target::{Curation, Effect, Interface, Method, Prepared, Target};
use serde::de::DeserializeOwned;

use crate::governance::Governance;
use crate::prepare;
#[cfg(any(test, feature = "testing"))]
pub use module_file::metadata;
use tools::{LIST, LOGS, PROPOSALS, STAKE, STATUS, TOOLS, TOP_UP, UPGRADE, VOTE};

pub use context::Jobs;

fn given<T: DeserializeOwned>(tool: &Method, arguments: &JsonObject) -> Result<T> {
    let canonical = tool
        .params
        .write(&tool.shapes, &tool.read_arguments(arguments)?)?;
    serde_json::from_value(canonical.into()).map_err(Error::internal)
}

#[async_trait]
impl Target for Jobs {
    /// No listed name has a space.
    fn name(&self) -> &str {
        "ic jobs"
    }

    fn id(&self) -> String {
        self.name().to_owned()
    }

    fn kind(&self) -> &'static str {
        "jobs"
    }

    fn writes_enabled(&self) -> Result<()> {
        self.connection.writes_enabled()
    }

    fn offers(&self, tool: &str) -> bool {
        let settings = &self.connection.settings;
        let bindings = || self.listed.iter().filter_map(|it| it.known_binding());
        let governing =
            || bindings().filter(|it| Governance::of(it).is_some() && settings.signer.is_some());
        let controls = || {
            bindings().any(|it| {
                it.ledger().is_none() && it.deployment.is_controlled.load(Ordering::Relaxed)
            })
        };
        let develops = || settings.project.is_some() || (settings.signer.is_some() && controls());
        match tool {
            LIST | PROPOSALS | VOTE => governing().next().is_some(),
            STAKE => governing().any(|it| self.ledger_of(&it).is_ok()),
            TOP_UP => develops() && bindings().any(|it| top_up::method_of(&it).is_some()),
            UPGRADE => settings.project.is_some(),
            _ => develops(),
        }
    }

    fn curation(&self, tool: &Method) -> Option<Curation> {
        Some(Curation {
            description: tool.note?,
            is_destructive: tool.effect == Effect::Write,
        })
    }

    async fn limits(&self, _: &Guard) -> Result<Option<Json>> {
        Ok(None)
    }

    async fn interface(&self, _: Duration) -> Result<Arc<dyn Interface>> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Interface for Jobs {
    fn methods(&self) -> &[Method] {
        &*TOOLS
    }

    fn source(&self, tool: &Method, _: Option<ShapeId>) -> (&'static str, String) {
        ("description", tool.note.unwrap_or_default().to_owned())
    }

    async fn writable(&self) -> Result<()> {
        self.writes_enabled()
    }

    async fn read(&self, tool: &Method, arguments: &JsonObject, _: bool) -> Result<Reply> {
        match &*tool.name {
            LIST => self.list(given(tool, arguments)?).await,
            PROPOSALS => self.proposals(given(tool, arguments)?).await,
            STATUS => self.status(given(tool, arguments)?).await,
            LOGS => self.logs(given(tool, arguments)?).await,
            _ => Err(Error::internal("a write was read")),
        }
    }

    fn pays(&self, tool: &Method) -> bool {
        [STAKE, TOP_UP].contains(&&*tool.name)
    }

    fn resumes(&self, tool: &Method) -> bool {
        [STAKE, VOTE].contains(&&*tool.name)
    }

    async fn identify(&self, tool: &Method, arguments: &JsonObject) -> Result<CallId> {
        match &*tool.name {
            VOTE => Ok(self.read_vote(given(tool, arguments)?).await?.job),
            STAKE => Ok(self.read_stake(given(tool, arguments)?).await?.job),
            UPGRADE => self.upgrade_id(&given(tool, arguments)?).await,
            _ => {
                let payment = self.payment_for(&given(tool, arguments)?).await?;
                prepare::call_id(&payment.ledger, &payment.method, &payment.arguments).await
            }
        }
    }

    async fn prepare(
        &self,
        tool: &Method,
        arguments: &JsonObject,
        guard: &Guard,
    ) -> Result<Prepared> {
        match &*tool.name {
            VOTE => {
                self.read_vote(given(tool, arguments)?)
                    .await?
                    .prepare()
                    .await
            }
            STAKE => {
                self.read_stake(given(tool, arguments)?)
                    .await?
                    .prepare(guard)
                    .await
            }
            UPGRADE => Box::pin(self.upgrade(given(tool, arguments)?))
                .await
                .map(Into::into),
            _ => Box::pin(self.top_up(given(tool, arguments)?, guard)).await,
        }
    }
}
