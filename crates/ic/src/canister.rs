//! A canister as a target: its interface, cached by module hash and confirmed as it ages.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use candid::Principal;
use chaingate_core::{Error, Json, Result, lock};
use chaingate_guard::Guard;
use chaingate_target::{CONFIRM_AFTER, Interface, Level, READ_WAIT, Target};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use crate::binding::{Binding, Origin};
use crate::candid::{compile_file, compile_text};
use crate::connection::Connection;
use crate::deployment::Deployment;
use crate::standards;
use crate::{Listing, discover, management, prepare};

#[derive(Debug)]
pub struct Canister {
    connection: Arc<Connection>,
    /// Replaced when the replica is restarted or the canister is redeployed.
    deployment: Mutex<Arc<Deployment>>,
    name: String,
    /// The interface, and when the check that last confirmed it began.
    cached: Mutex<Option<(Arc<Binding>, Instant)>>,
    /// Callers that find the interface stale share one refresh.
    refreshing: tokio::sync::Mutex<()>,
    upgraded: Notify,
}

impl Canister {
    pub fn new(connection: Arc<Connection>, id: Principal, listing: Option<Listing>) -> Self {
        Self {
            name: listing
                .as_ref()
                .map_or_else(|| id.to_text(), |listing| listing.name.clone()),
            deployment: Mutex::new(Arc::new(connection.deployment(id, listing))),
            connection,
            cached: Mutex::new(None),
            refreshing: tokio::sync::Mutex::new(()),
            upgraded: Notify::new(),
        }
    }

    pub fn principal(&self) -> Principal {
        self.deployment().id
    }

    pub fn deployment(&self) -> Arc<Deployment> {
        let mut deployment = lock(&self.deployment);
        let id = deployment
            .listing
            .as_ref()
            .and_then(|listing| listing.redeployed.as_ref()?.current().ok())
            .unwrap_or(deployment.id);
        if id != deployment.id || !Arc::ptr_eq(&deployment.replica, &self.connection.replica()) {
            *deployment = Arc::new(self.connection.deployment(id, deployment.listing.clone()));
        }
        Arc::clone(&deployment)
    }

    /// Without asking the network.
    pub fn known_binding(&self) -> Option<Arc<Binding>> {
        lock(&self.cached).clone().map(|it| it.0)
    }

    pub async fn note_upgrade(&self) {
        // A failure is met again by whoever next needs the interface.
        let _ = timeout(READ_WAIT, self.binding(Duration::ZERO)).await;
        self.upgraded.notify_one();
    }

    /// As it was confirmed a moment ago, even for a project's canister.
    pub async fn last_binding(&self) -> Result<Arc<Binding>> {
        self.binding_at(&self.deployment(), CONFIRM_AFTER).await
    }

    pub async fn binding(&self, max_age: Duration) -> Result<Arc<Binding>> {
        let deployment = self.deployment();
        // A developer expects the code that they have just deployed.
        let is_developed = deployment
            .listing
            .as_ref()
            .is_some_and(|listing| listing.redeployed.is_some());
        match self
            .binding_at(
                &deployment,
                if is_developed {
                    Duration::ZERO
                } else {
                    max_age
                },
            )
            .await
        {
            Err(error)
                if error.is_silence()
                    && Box::pin(self.connection.reconnect(&deployment.replica)).await =>
            {
                self.binding_at(&self.deployment(), max_age).await
            }
            binding => binding,
        }
    }

    async fn binding_at(
        &self,
        deployment: &Arc<Deployment>,
        max_age: Duration,
    ) -> Result<Arc<Binding>> {
        let cached = || {
            lock(&self.cached)
                .clone()
                .filter(|(binding, _)| Arc::ptr_eq(&binding.deployment, deployment))
        };
        let asked = Instant::now();
        let fresh = || cached().filter(|(_, confirmed)| *confirmed + max_age > asked);
        if let Some((binding, _)) = fresh() {
            return Ok(binding);
        }
        let _turn = self.refreshing.lock().await;
        if let Some((binding, _)) = fresh() {
            return Ok(binding);
        }
        let began = Instant::now();
        let loaded = Box::pin(Self::load(deployment, cached().map(|(binding, _)| binding))).await;
        match &loaded {
            Ok(binding) => *lock(&self.cached) = Some((Arc::clone(binding), began)),
            Err(error) if error.is_silence() => {}
            Err(_) => *lock(&self.cached) = None,
        }
        loaded.map_err(|error| error.about(deployment))
    }

    async fn load(
        deployment: &Arc<Deployment>,
        known: Option<Arc<Binding>>,
    ) -> Result<Arc<Binding>> {
        let Deployment {
            id,
            did,
            replica,
            signer,
            ..
        } = &**deployment;
        let (origin, compiled) = if let Some(path) = did {
            (
                Origin::File(path.clone()),
                compile_file(path.clone()).await?,
            )
        } else if management::is_management(*id) {
            (Origin::Standard, management::interface().await?)
        } else {
            if let Some(known) = &known
                && let Origin::Metadata(hash) = known.source_of_interface()
                && deployment.module(Duration::ZERO).await?.hash == *hash
            {
                return Ok(Arc::clone(known));
            }
            let (asked, published) = (
                Instant::now(),
                discover::interface(replica, *id, signer.as_ref()).await,
            );
            let (origin, text) = match published.inspect(|it| deployment.note(&it.module, asked)) {
                Ok(it) if it.certified => (Origin::Metadata(it.module.hash), it.text),
                Ok(it) => (Origin::Fallback(it.module.hash), it.text),
                Err(error) if discover::is_unpublished(&error) => (
                    Origin::Standard,
                    standards::interface(deployment).await?.ok_or(error)?,
                ),
                Err(error) => return Err(error),
            };
            (origin, compile_text(text).await?)
        };
        let binding = Binding::new(Arc::clone(deployment), origin, compiled);
        Ok(known
            .filter(|known| known.is_same(&binding))
            .unwrap_or_else(|| Arc::new(binding)))
    }
}

#[async_trait]
impl Target for Canister {
    fn name(&self) -> &str {
        &self.name
    }

    fn id(&self) -> String {
        self.deployment().id.to_text()
    }

    fn kind(&self) -> &'static str {
        "canister"
    }

    fn writes_enabled(&self) -> Result<()> {
        self.deployment().writes.clone()
    }

    fn admits_write(&self, method: &str) -> Result<()> {
        self.writes_enabled()?;
        let deployment = self.deployment();
        match &deployment.listing {
            Some(listing) if listing.methods.admits(method) => Ok(()),
            Some(listing) => Err(listing.methods.refusal(method)),
            None => Err(deployment.not_listed()),
        }
    }

    fn offers(&self, method: &str) -> bool {
        self.deployment()
            .listing
            .as_ref()
            .is_some_and(|listing| listing.methods.admits(method))
    }

    async fn limits(&self, guard: &Guard) -> Result<Option<Json>> {
        let deployment = self.deployment();
        let rules = deployment.rules().await?;
        if !rules.iter().any(|rules| rules.has_limits()) {
            return Ok(None);
        }
        prepare::limits_left(&*self.binding(CONFIRM_AFTER).await?, &rules, guard)
            .await
            .map(Some)
    }

    async fn diagnose_pin(&self) -> Option<(Level, String)> {
        let checked = async {
            let binding = self.binding(CONFIRM_AFTER).await?;
            let rules = binding.deployment.rules().await?;
            prepare::pinned_module(&binding, &rules).await?;
            Ok::<_, Error>((
                binding.is_trusted(),
                rules.iter().any(|rules| rules.module_hash().is_some()),
            ))
        };
        Some(match checked.await {
            Err(error) => (Level::Failure, error.to_string()),
            Ok((false, _)) => (
                Level::Warning,
                "Its interface is not certified, so it takes no updates. Give one with --did."
                    .to_owned(),
            ),
            Ok((_, true)) => (Level::Ok, "holds".to_owned()),
            Ok((_, false)) => (
                Level::Ok,
                "none, so an upgrade would not stop its updates".to_owned(),
            ),
        })
    }

    async fn upgraded(&self) {
        self.upgraded.notified().await;
    }

    async fn interface(&self, max_age: Duration) -> Result<Arc<dyn Interface>> {
        Ok(self.binding(max_age).await?)
    }
}
