//! A canister as a target: its interface, cached by module hash and confirmed as it ages.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use candid::Principal;
use tokio::time::Instant;

use super::address::Address;
use super::binding::{Binding, Origin};
use super::candid::{compile_file, compile_text};
use super::{discover, management, prepare};
use crate::base::{Code, Error, Json, Result, lock};
use crate::guard::Guard;
use crate::target::{CONFIRM_AFTER, Interface, Target};

#[derive(Debug)]
pub struct Canister {
    address: Arc<Address>,
    name: String,
    /// The interface, and when the check that last confirmed it began.
    cached: Mutex<Option<(Arc<Binding>, Instant)>>,
    /// Callers that find the interface stale share one refresh.
    refreshing: tokio::sync::Mutex<()>,
}

impl Canister {
    pub fn new(address: Address) -> Self {
        Self {
            name: address
                .listing
                .as_ref()
                .map_or_else(|| address.id.to_text(), |listing| listing.name.clone()),
            address: Arc::new(address),
            cached: Mutex::new(None),
            refreshing: tokio::sync::Mutex::new(()),
        }
    }

    pub fn principal(&self) -> Principal {
        self.address.id
    }

    pub async fn binding(&self, most_age: Duration) -> Result<Arc<Binding>> {
        let asked = Instant::now();
        let fresh = || {
            lock(&self.cached)
                .clone()
                .filter(|(_, confirmed)| *confirmed + most_age > asked)
        };
        if let Some((binding, _)) = fresh() {
            return Ok(binding);
        }
        let _turn = self.refreshing.lock().await;
        if let Some((binding, _)) = fresh() {
            return Ok(binding);
        }
        let began = Instant::now();
        let known = lock(&self.cached).clone().map(|(binding, _)| binding);
        let loaded = self.load(known).await;
        match &loaded {
            Ok(binding) => *lock(&self.cached) = Some((Arc::clone(binding), began)),
            Err(error) if error.is_silence() => {}
            Err(_) => *lock(&self.cached) = None,
        }
        loaded.map_err(|error| error.about(&self.address))
    }

    async fn load(&self, known: Option<Arc<Binding>>) -> Result<Arc<Binding>> {
        let Address {
            id, did, replica, ..
        } = &*self.address;
        let (origin, compiled) = if let Some(path) = did {
            (
                Origin::File(path.clone()),
                compile_file(path.clone()).await?,
            )
        } else if management::is_management(*id) {
            let message = "the management canister publishes no interface. The operator can give it \
                           with --did aaaaa-aa=FILE.";
            return Err(Error::new(Code::InterfaceUnavailable, message));
        } else {
            if let Some(known) = &known
                && let Origin::Metadata(hash) = known.source_of_interface()
                && discover::module(replica, *id).await?.hash == *hash
            {
                return Ok(Arc::clone(known));
            }
            let published = discover::interface(replica, *id).await?;
            let origin = if published.certified {
                Origin::Metadata
            } else {
                Origin::Fallback
            };
            (
                origin(published.module.hash),
                compile_text(published.text).await?,
            )
        };
        let binding = Binding::new(Arc::clone(&self.address), origin, compiled);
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
        self.address.id.to_text()
    }

    fn kind(&self) -> &'static str {
        "canister"
    }

    fn writes_enabled(&self) -> Result<()> {
        self.address.writes.clone()
    }

    fn offers(&self, method: &str) -> bool {
        self.address
            .listing
            .as_ref()
            .is_some_and(|listing| listing.methods.admits(method))
    }

    async fn limits(&self, guard: &Guard) -> Result<Option<Json>> {
        let rules = self.address.rules().await?;
        if !rules.iter().any(|rules| rules.has_limits()) {
            return Ok(None);
        }
        prepare::limits_left(&*self.binding(CONFIRM_AFTER).await?, &rules, guard)
            .await
            .map(Some)
    }

    async fn interface(&self, most_age: Duration) -> Result<Arc<dyn Interface>> {
        Ok(self.binding(most_age).await?)
    }
}
