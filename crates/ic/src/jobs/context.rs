//! The listed canisters, and what every job needs.

use std::sync::Arc;

use chaingate_core::{Code, Error, Json, JsonObject, Reply, Result, Trust, untrusted};
use chaingate_guard::CallId;
use chaingate_target::Target;

use crate::canister::Canister;
use crate::connection::Connection;

#[derive(Clone, Debug)]
pub struct Jobs {
    pub(super) connection: Arc<Connection>,
    pub(super) listed: Arc<[Arc<Canister>]>,
}

impl Jobs {
    pub fn new(connection: Arc<Connection>, listed: Vec<Arc<Canister>>) -> Self {
        Self {
            connection,
            listed: listed.into(),
        }
    }

    pub(super) fn canister(&self, target: &str) -> Result<&Arc<Canister>> {
        let found = self
            .listed
            .iter()
            .find(|it| [it.name(), &it.id()].contains(&target.trim()));
        found.ok_or_else(|| {
            let suggestion =
                untrusted::did_you_mean(target, self.listed.iter().map(|it| it.name()));
            let message = format!(
                "target: {} is no listed canister.{suggestion} whoami lists the names.",
                untrusted::name(target)
            );
            Error::new(Code::UnknownTarget, message)
        })
    }

    /// `what` tells this job from any other of the same tool on that canister.
    pub(super) async fn call_id(
        &self,
        tool: &str,
        canister: &Canister,
        what: Json,
    ) -> Result<CallId> {
        let deployment = canister.deployment();
        let (signer, network) = (
            deployment.querier().principal().to_text(),
            deployment.replica.identity().await?.0,
        );
        Ok(CallId::new(
            &signer,
            &network,
            &canister.id(),
            tool,
            &what.to_string(),
        ))
    }
}

pub(super) fn invalid(key: &str, problem: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidArgument, format!("{key}: {problem}"))
}

pub(super) fn object(json: Json) -> JsonObject {
    serde_json::from_value(json).unwrap_or_default()
}

pub(super) fn node_signed(result: Json) -> Reply {
    Reply {
        trust: Some(Trust::NodeSigned),
        ..Reply::local(result)
    }
}
