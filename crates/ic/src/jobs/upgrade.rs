//! `canister_upgrade`: its checks, and what the person reads.

use std::sync::Arc;
use std::time::Duration;

use chaingate_core::{Code, Error, Result, amount, file, untrusted};
use chaingate_guard::{CallId, Fact, Order, Plan, Proposal, Terms, View};
use chaingate_target::Target;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::context::{Jobs, invalid};
use super::module_file::ModuleFile;
use super::tools::UPGRADE;
use super::upgrade_driver::{Steps, UpgradeDriver};
use crate::binding::{Binding, Origin};
use crate::candid::{compile_initialiser, compile_text};
use crate::deployment::Deployment;
use crate::management::{self, Running};
use crate::update::UpdateDriver;
use crate::{discover, view};

const MAX_NAMED_METHODS: usize = 5;

#[derive(Deserialize)]
pub struct UpgradeArgs {
    target: String,
    wasm: String,
    candid: Option<String>,
    arg_hex: Option<String>,
    replace_snapshot: Option<String>,
}

impl Jobs {
    /// Whatever the file now holds, so that a key goes on naming its first upgrade.
    pub(super) async fn upgrade_id(&self, given: &UpgradeArgs) -> Result<CallId> {
        let what = json!([
            given.wasm,
            given.candid,
            given.arg_hex,
            given.replace_snapshot
        ]);
        self.call_id(UPGRADE, self.canister(&given.target)?, what)
            .await
    }

    pub(super) async fn upgrade(&self, given: UpgradeArgs) -> Result<Proposal> {
        let (canister, call) = (
            self.canister(&given.target)?,
            self.upgrade_id(&given).await?,
        );
        let deployment = canister.deployment();
        let project = self.connection.settings.project.clone().ok_or_else(|| {
            let cause =
                "An upgrade takes its module from an icp or dfx project, and this server has none.";
            Error::unsent(
                Code::WritesDisabled,
                cause,
                "The operator can start it with --project DIR.",
            )
        })?;
        canister
            .admits_write(UPGRADE)
            .map_err(|it| it.about(&deployment))?;
        let (management, signer) = (self.management().await?, deployment.querier());
        signer.check_update(management.deployment.id, deployment.replica.now())?;
        let (old_hash, is_pinned) = replaceable(&deployment)
            .await
            .map_err(|it| it.about(&deployment))?;
        let (module, status) = tokio::try_join!(
            ModuleFile::read(project, given.wasm),
            management::status(&deployment, deployment.id)
        )?;
        let (arg, shown_arg) = match (given.candid, given.arg_hex) {
            (text, None) => arguments(&module, text.as_deref()).await?,
            (None, Some(digits)) => (
                hex::decode(&digits).map_err(Error::internal)?,
                format!("not decoded: 0x{digits}"),
            ),
            _ => return Err(invalid("arg_hex", "give either this or `candid`.")),
        };

        let was_running = status.status == Running::Yes;
        let replaced = given
            .replace_snapshot
            .as_deref()
            .map(hex::decode)
            .transpose()
            .map_err(Error::internal)?;
        let steps = Steps {
            canister: deployment.id,
            old_hash: &old_hash,
            interface_digest: management.digest(),
        }
        .of_upgrade(&module, arg.clone(), replaced)?;
        let (old, new) = (hex::encode(&old_hash), hex::encode(module.hash));
        let (interface, is_safe) = compatibility(&deployment, &module).await?;
        let warnings = [
            (!is_safe).then(|| "This may break the canister's present clients.".to_owned()),
            is_pinned.then(|| {
                "Its pin is not renewed, so its writes stop until `chaingate pin`.".to_owned()
            }),
            given
                .replace_snapshot
                .map(|id| format!("The snapshot {id} would be lost.")),
            (!was_running).then(|| "It is stopped now, and would be started.".to_owned()),
        ];
        let sending = Vec::from_iter(steps.iter().map(|it| &*it.method));
        let mut view = View {
            headline: format!("Upgrade {}, after a snapshot", canister.name()),
            warnings: warnings.into_iter().flatten().collect(),
            facts: vec![
                Fact::new("Pays", "only the canister's own cycles"),
                Fact::new("Interface", interface),
                Fact::new(
                    "File",
                    format!(
                        "{}, {} bytes",
                        untrusted::literal(&file::shown(&module.path)),
                        amount::grouped(&module.bytes.len())
                    ),
                ),
                Fact::new("Old hash", &old),
                Fact::new("New hash", &new),
                Fact::new(
                    "Canister",
                    format!("{} ({})", deployment.id, canister.name()),
                ),
            ],
            arguments: shown_arg,
            evidence: vec![Fact::new("Steps", sending.join(", "))],
            ..View::default()
        };
        view::place(&mut view, &deployment, signer.principal()).await?;
        let (network, _) = deployment.replica.identity().await?;
        let terms = Terms {
            signer: signer.principal().to_text(),
            network: network.clone(),
            code: format!("{old}{new}{}", hex::encode(Sha256::digest(arg))),
            caps: String::new(),
            order: Order::Any,
            spends: Vec::new(),
            steps,
        };
        let plan = Plan {
            is_repeatable: true,
            ..Plan::new(call, terms, view, deployment.replica.now())
        };
        let updates = UpdateDriver {
            binding: management,
            signer,
            network,
            was_asked: true,
        };
        Ok(Proposal::new(
            plan,
            UpgradeDriver::new(updates, Arc::clone(canister), new, was_running),
        ))
    }

    /// With our own interface, whatever the operator has listed.
    async fn management(&self) -> Result<Binding> {
        let deployment = self
            .connection
            .deployment(candid::Principal::management_canister(), None);
        Ok(Binding::new(
            Arc::new(deployment),
            Origin::Standard,
            management::interface().await?,
        ))
    }
}

/// The hash of the module that the signer may replace, and whether that is pinned.
async fn replaceable(canister: &Deployment) -> Result<(Vec<u8>, bool)> {
    let (module, rules) = tokio::try_join!(canister.module(Duration::ZERO), canister.rules())?;
    rules
        .iter()
        .try_for_each(|it| it.check_pin(Some(&module.hash)))?;
    if rules.iter().any(|it| it.has_limits()) {
        let cause = "it has limits, and what new code would spend cannot be worked out.";
        return Err(Error::unsent(
            Code::SpendUnknown,
            cause,
            "The operator can upgrade it with icp or dfx.",
        ));
    }
    let signer = canister.querier().principal();
    if !module.controllers.contains(&signer) {
        let cause = format!("the signer, {signer}, is not among its controllers.");
        return Err(Error::unsent(
            Code::SimulationFailed,
            cause,
            "A controller can add it.",
        ));
    }
    Ok((
        module.hash,
        rules.iter().any(|it| it.module_hash().is_some()),
    ))
}

/// Encoded at the module's own types, and as text that is decoded from those bytes.
async fn arguments(module: &ModuleFile, given: Option<&str>) -> Result<(Vec<u8>, String)> {
    let section = |name| module.metadata.get(name).cloned();
    let declared = compile_initialiser(
        section("candid:service").unwrap_or_default(),
        section("candid:args"),
    )
    .await;
    let service = declared
        .map_err(|it| it.about("The module's interface"))?
        .service;
    let method = service
        .methods()
        .first()
        .ok_or_else(|| Error::internal("an initialiser has no method"))?;
    let values = async {
        method.read_arguments(
            &service
                .parse_arguments(method, given.unwrap_or("()"))
                .await?,
        )
    };
    let unfit = |cause| {
        invalid(
            "candid",
            format_args!(
                "the module declares the arguments {}. {cause}",
                method.signature
            ),
        )
    };
    let bytes = service.encode_arguments(method, &values.await.map_err(unfit)?)?;
    let shown = service.show_arguments(method, &bytes)?;
    Ok((bytes, shown))
}

/// In words, and whether the old interface's clients are sure to go on working.
async fn compatibility(canister: &Deployment, module: &ModuleFile) -> Result<(String, bool)> {
    // Never the operator's file, which describes the new build by now.
    let old =
        match discover::interface(&canister.replica, canister.id, canister.signer.as_ref()).await {
            Err(error) if error.is_silence() => return Err(error),
            old => old.ok().filter(|it| it.certified).map(|it| it.text),
        };
    let new = module.metadata.get("candid:service").cloned();
    let (Ok(old), Ok(new)) = tokio::join!(
        compile_text(old.unwrap_or_default()),
        compile_text(new.unwrap_or_default())
    ) else {
        return Ok((
            "not compared, since one of the two modules shows none".to_owned(),
            false,
        ));
    };
    let broken = new.service.breaks(&old.service);
    let named = Vec::from_iter(
        broken
            .iter()
            .take(MAX_NAMED_METHODS)
            .map(|it| untrusted::name(it)),
    )
    .join(", ");
    Ok(match broken.len() {
        0 => ("breaks no client of the old one".to_owned(), true),
        1..=MAX_NAMED_METHODS => (format!("BREAKS the clients of {named}"), false),
        count => (
            format!(
                "BREAKS the clients of {named} and {} more",
                count - MAX_NAMED_METHODS
            ),
            false,
        ),
    })
}
