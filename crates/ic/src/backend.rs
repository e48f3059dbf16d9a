//! The operator's canisters, and any other that a query names.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use candid::Principal;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, Result, lock};
use chaingate_guard::{Guard, Recover, Recovered, Row, SignedStep};
use chaingate_target::{
    Backend, BatchCall, CONFIRM_AFTER, Finding, Level, READ_WAIT, Target, not_in_a_batch,
};
use futures_util::future::OptionFuture;
use ic_agent::RequestId;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use crate::account::AccountId;
use crate::batch::{self, Update};
use crate::canister::Canister;
use crate::connection::Connection;
use crate::jobs::Jobs;
use crate::network::RootKey;
use crate::outcome::{Called, judge};
use crate::replica::Replica;
use crate::settings::Listing;
use crate::settle::{PendingUpdate, SignedUpdate, UpdateOutcome};
use crate::update::UPDATE_WAIT;
use crate::{Network, Settings, Signer, certified, discover, known, management};

/// How many unlisted canisters keep their interfaces cached.
const MAX_UNLISTED: usize = 64;

#[derive(Debug)]
pub struct Ic {
    connection: Arc<Connection>,
    listed: Vec<Arc<Canister>>,
    jobs: Jobs,
    /// The least recently used comes first.
    unlisted: Mutex<VecDeque<Arc<Canister>>>,
}

impl Ic {
    pub fn new(network: Network, settings: Settings) -> Self {
        let connection = Arc::new(Connection::new(network, settings));
        let open = |it: &Listing| Canister::new(Arc::clone(&connection), it.id, Some(it.clone()));
        let listed = connection.settings.canisters.iter().map(open).map(Arc::new);
        let listed = Vec::from_iter(listed);
        Self {
            jobs: Jobs::new(Arc::clone(&connection), listed.clone()),
            listed,
            connection,
            unlisted: Mutex::default(),
        }
    }

    /// The certified hash of a canister's module. The management canister has none.
    pub async fn module_hash(&self, id: Principal) -> Result<Option<Vec<u8>>> {
        if management::is_management(id) {
            return Ok(None);
        }
        let replica = self.connection.replica();
        let module = timeout(READ_WAIT, discover::module(&replica, id)).await;
        let late = |_| Error::new(Code::Unreachable, "The network did not answer in 60 s.");
        Ok(Some(module.map_err(late)??.hash))
    }

    fn by_id(&self, id: Principal) -> Arc<Canister> {
        if let Some(listed) = self.listed.iter().find(|it| it.principal() == id) {
            return Arc::clone(listed);
        }
        let mut unlisted = lock(&self.unlisted);
        let known = unlisted.iter().position(|it| it.principal() == id);
        let canister = known
            .and_then(|at| unlisted.remove(at))
            .unwrap_or_else(|| Arc::new(Canister::new(Arc::clone(&self.connection), id, None)));
        if unlisted.len() == MAX_UNLISTED {
            unlisted.pop_front();
        }
        unlisted.push_back(Arc::clone(&canister));
        canister
    }

    async fn look_up(&self, step: &SignedStep) -> Option<Recovered> {
        let replica = self.connection.replica();
        // Only its sender may read a request's status.
        let sender = self.connection.settings.signer.as_ref()?;
        if sender.principal().to_text() != step.signer
            || replica.identity().await.ok()?.0 != step.network
        {
            return None;
        }
        let signed = &SignedUpdate::deserialize(&step.recovery).ok()?;
        let request_id = RequestId::new(&hex::decode(&step.request_id).ok()?.try_into().ok()?);
        let outcome = PendingUpdate {
            replica: &replica,
            sender,
            request_id,
            signed,
        }
        .settle(None, drop)
        .await;

        let canister = self.by_id(step.payload.target.parse().ok()?);
        let binding = canister.binding(CONFIRM_AFTER).await;
        let trusted = binding.as_deref().ok().filter(|it| it.is_trusted());
        let called = trusted.and_then(|it| Called::new(it, sender.principal(), &step.payload));
        // A server that has the interface may yet read the answer or the blocks, so it is left for that one.
        let is_left = match outcome {
            UpdateOutcome::Replied(_) | UpdateOutcome::Rejected(_) => called.is_none(),
            UpdateOutcome::Forgotten => binding.as_ref().is_err_and(Error::is_silence),
            UpdateOutcome::Refused(_) | UpdateOutcome::NeverRan(_) => false,
        };
        if is_left {
            return None;
        }
        let (mut settled, evidence) = judge(outcome, called, signed).await;
        // The start that follows these in an upgrade was never signed.
        let while_stopped = [
            "stop_canister",
            "take_canister_snapshot",
            "install_code",
            "install_chunked_code",
        ];
        if management::is_management(canister.principal())
            && while_stopped.contains(&&*step.payload.method)
        {
            settled.note(management::MAY_BE_STOPPED);
        }
        Some(Recovered {
            settled,
            evidence,
            time: replica.now().min(signed.expiry),
        })
    }
}

#[async_trait]
impl Backend for Ic {
    fn listed(&self) -> Vec<Arc<dyn Target>> {
        self.listed.iter().map(|it| Arc::clone(it) as _).collect()
    }

    fn jobs(&self) -> Option<Arc<dyn Target>> {
        Some(Arc::new(self.jobs.clone()))
    }

    fn find(&self, id: &str) -> Option<Arc<dyn Target>> {
        if id == self.jobs.name() {
            return self.jobs();
        }
        let named =
            || known::mainnet_id(id).filter(|_| self.connection.replica().network().is_mainnet());
        Some(self.by_id(Principal::from_text(id).ok().or_else(named)?))
    }

    fn writes_enabled(&self) -> Result<()> {
        self.connection.writes_enabled()
    }

    async fn prepare_batch(&self, calls: &[BatchCall], guard: &Guard) -> Result<Vec<Row>> {
        let mut updates = Vec::new();
        for asked in calls {
            let canister = self
                .listed
                .iter()
                .find(|it| it.name() == asked.target)
                .ok_or_else(not_in_a_batch)?;
            updates.push(Update {
                asked,
                binding: canister.last_binding().await?,
            });
        }
        batch::rows(&updates, guard).await
    }

    fn unasked_writes(&self) -> Option<&'static str> {
        (self.connection.settings.skips_approval)
            .then_some("updates to canisters, but for canister_upgrade")
    }

    async fn reconnect(&self) -> bool {
        let replica = self.connection.replica();
        replica.known_identity().is_some() && self.connection.reconnect(&replica).await
    }

    async fn diagnose(&self) -> Vec<Finding> {
        let replica = self.connection.replica();
        let key = self.connection.settings.signer.as_ref();
        let key = key.map(|signer| signer.principal().to_text());
        let key = key.unwrap_or("none, so it reads anonymously".to_owned());
        let mut findings = vec![Finding::new(Level::Ok, "key ic", key)];
        let scope = self
            .connection
            .settings
            .signer
            .as_ref()
            .and_then(Signer::scope);
        findings.extend(scope.map(|it| {
            let is_current = it.check_update(None, Timestamp::now());
            Finding::of("delegation ic", is_current.map(|()| it.describe()))
        }));
        // A certificate is asked for by way of a canister.
        let mut listed = self.listed.iter().map(|canister| canister.principal());
        let route = listed
            .find(|id| !management::is_management(*id))
            .or(known::mainnet_id("icp").filter(|_| replica.network().is_mainnet()));
        let reached = async {
            let time = OptionFuture::from(route.map(|route| replica.certified_time(route)))
                .await
                .transpose();
            Ok((
                time.map_err(|error| replica.explain(&error))?,
                replica.identity().await?.1,
            ))
        };
        let reached: Result<_> = reached.await;
        let (time, name) = (
            reached.as_ref().ok().and_then(|it| it.0),
            reached.map(|it| it.1),
        );
        findings.push(Finding::of("network ic", name));
        findings.extend(time.map(|time| Finding::clock("ic", time)));
        findings.extend(
            OptionFuture::from(time.and(route).map(|it| try_endpoints(&replica, it))).await,
        );
        findings
    }

    async fn signers(&self) -> Vec<Json> {
        let signer = self.connection.settings.signer.as_ref();
        let principal = signer.map_or(Principal::anonymous(), Signer::principal);
        let mut json =
            json!({"chain": "ic", "principal": principal.to_text(), "anonymous": signer.is_none()});
        // Anyone can spend what is sent to the anonymous principal.
        if signer.is_some() {
            json["account_identifier"] = AccountId::of(principal.into()).to_string().into();
        }
        if let Some(scope) = signer.and_then(Signer::scope) {
            json["delegation"] = scope.describe();
        }
        vec![json]
    }

    fn networks(&self) -> Vec<Json> {
        let replica = self.connection.replica();
        let network = replica.network();
        let root_key = match network.root_key() {
            RootKey::Mainnet => "mainnet",
            RootKey::Given(_) => "given",
            RootKey::Fetched => "fetched from loopback",
        };
        vec![json!({"chain": "ic", "host": network.endpoint().to_string(), "root_key": root_key})]
    }
}

#[async_trait]
impl Recover for Ic {
    async fn settle(&self, step: &SignedStep) -> Option<Recovered> {
        timeout(UPDATE_WAIT, self.look_up(step)).await.ok()?
    }

    async fn has_expired(&self, step: &SignedStep) -> bool {
        let replica = self.connection.replica();
        let Ok(signed) = SignedUpdate::deserialize(&step.recovery) else {
            return false;
        };
        replica
            .identity()
            .await
            .is_ok_and(|(network, _)| network == step.network)
            && (replica.certified_time(signed.route).await).is_ok_and(|now| now > signed.expiry)
    }
}

/// Reading the time has tried `read_state`. No canister has this method, so a working endpoint rejects it.
async fn try_endpoints(replica: &Replica, canister: Principal) -> Finding {
    let (target, anonymous) = ((canister, "chaingate doctor"), Signer::anonymous());
    let ask = |querier| certified::ask::<()>(replica, querier, target, ());
    let (query, call) = tokio::join!(ask(Some(&anonymous)), ask(None));
    let lacks = |tried: Result<()>, loss| {
        Some(format!(
            "Without {loss}. {}",
            tried.err().filter(Error::is_silence)?
        ))
    };
    let losses = [
        lacks(query, "queries, no canister can be read"),
        lacks(call, "calls, there are no updates and no certified reads"),
    ];
    match Vec::from_iter(losses.into_iter().flatten()).join(" ") {
        none if none.is_empty() => Finding::new(
            Level::Ok,
            "methods ic",
            "state reads, queries and calls are answered",
        ),
        losses => Finding::new(Level::Warning, "methods ic", losses),
    }
}
