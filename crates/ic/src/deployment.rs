//! One canister as the operator set it up, with the means to reach it.

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use candid::Principal;
use chaingate_core::{Code, Error, Names, Result, lock};
use tokio::time::{Instant, timeout};

use crate::Signer;
use crate::discover::{self, Module};
use crate::replica::Replica;
use crate::settings::{Listing, Rules, Unasked};

/// How long another config's local replica gets to say which network it is.
const IDENTITY_WAIT: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Deployment {
    pub id: Principal,
    pub listing: Option<Listing>,
    pub did: Option<PathBuf>,
    pub replica: Arc<Replica>,
    pub signer: Option<Signer>,
    /// Why the server takes no writes, if it takes none.
    pub writes: Result<()>,
    /// The config files' rules for this id, each with the network that it is for if that may be another.
    pub standing: Vec<(Rules, Option<Replica>)>,
    /// The one network on which the listing's leave to send unasked holds, if it may be another.
    pub unattended_only_on: Option<Replica>,
    pub skips_approval: bool,
    pub names: Names,
    /// For a governance canister, the ledger whose limits bind it.
    pub token: Option<Box<Deployment>>,
    /// Each listed canister, with the ledger whose tokens it stakes if that is known.
    pub peers: Vec<(Principal, Option<Principal>)>,
    /// The networks on which any canister has limits. `None` is the one in use.
    pub limited_networks: Vec<Option<Replica>>,
    /// Its module as last certified, and when that was asked for.
    pub last_module: Mutex<Option<(Module, Instant)>>,
    /// By the signer, when that was last certified.
    pub is_controlled: AtomicBool,
}

impl Deployment {
    pub fn not_listed(&self) -> Error {
        let message = format!(
            "{self} is not listed, so it takes no updates. The operator can list it with --canister NAME={}.",
            self.id
        );
        Error::new(Code::TargetNotListed, message)
    }

    /// The operator's name for it, or else its id.
    pub fn name(&self) -> String {
        self.listing
            .as_ref()
            .map_or_else(|| self.id.to_text(), |it| it.name.clone())
    }

    /// Who signs its queries.
    pub fn querier(&self) -> Signer {
        self.signer.clone().unwrap_or_else(Signer::anonymous)
    }

    pub fn note(&self, module: &Module, asked: Instant) {
        *lock(&self.last_module) = Some((module.clone(), asked));
        self.is_controlled.store(
            module.controllers.contains(&self.querier().principal()),
            Ordering::Relaxed,
        );
    }

    /// As certified no longer than `max_age` ago.
    pub async fn module(&self, max_age: Duration) -> Result<Module> {
        let last = lock(&self.last_module).clone();
        if let Some((module, _)) = last.filter(|(_, asked)| asked.elapsed() < max_age) {
            return Ok(module);
        }
        *lock(&self.last_module) = None;
        let (asked, module) = (
            Instant::now(),
            discover::module(&self.replica, self.id).await?,
        );
        self.note(&module, asked);
        Ok(module)
    }

    /// Every set of rules that binds this canister. The strictest wins.
    pub async fn rules(&self) -> Result<Vec<&Rules>> {
        let mut all: Vec<_> = self.listing.iter().map(|listing| &listing.rules).collect();
        for (rules, network) in &self.standing {
            // A network that does not answer could be this one under another URL.
            if self.is_on(network.as_ref()).await? != Some(false) {
                all.push(rules);
            }
        }
        Ok(all)
    }

    pub async fn is_on_a_limited_network(&self) -> Result<bool> {
        for network in &self.limited_networks {
            if self.is_on(network.as_ref()).await? != Some(false) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The network and the ledger's id: the one name that the operator cannot change.
    pub async fn asset_id(&self) -> Result<String> {
        let (network, _) = self.replica.identity().await?;
        Ok(format!("{network}/{}", self.id))
    }

    pub async fn may_go_unasked(&self, kind: Unasked) -> Result<bool> {
        let has_leave = self
            .listing
            .as_ref()
            .is_some_and(|it| it.unasked == Some(kind));
        Ok(has_leave && self.is_on(self.unattended_only_on.as_ref()).await? == Some(true))
    }

    /// Whether `--skip-local-approval` holds. What is on loopback may be a tunnel to mainnet.
    pub async fn waives_approval(&self) -> Result<bool> {
        self.replica.identity().await?;
        if self.skips_approval
            && self
                .replica
                .known_identity()
                .is_none_or(|identity| identity.is_mainnet)
        {
            let cause = "This replica has mainnet's root key, so --skip-local-approval cannot be used with it.";
            return Err(Error::unsent(
                Code::WritesDisabled,
                cause,
                "The operator can leave that out.",
            ));
        }
        Ok(self.skips_approval)
    }

    /// Whether `network` has our root key. `None` if it does not say.
    async fn is_on(&self, network: Option<&Replica>) -> Result<Option<bool>> {
        let Some(network) = network else {
            return Ok(Some(true));
        };
        let (ours, _) = self.replica.identity().await?;
        let theirs = timeout(IDENTITY_WAIT, network.identity())
            .await
            .ok()
            .and_then(Result::ok);
        Ok(theirs.map(|(theirs, _)| theirs == ours))
    }
}

impl fmt::Display for Deployment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.listing {
            Some(listing) => write!(f, "Canister {} ({})", listing.name, self.id),
            None => write!(f, "Canister {}", self.id),
        }
    }
}
