//! The network that the operator chose, with their settings. A developer's replica is restarted
//! with a new root key, so the replica in use can be replaced.
//!
//! Whatever was prepared keeps the replica that it was prepared on. An approval or a signed update
//! therefore never carries over to the new one.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use candid::Principal;
use chaingate_core::{Names, Result, lock};
use chaingate_target::writes_disabled;
use tokio::time::timeout;

use crate::deployment::Deployment;
use crate::replica::Replica;
use crate::{Listing, Network, Settings, known};

const IDENTITY_WAIT: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Connection {
    pub settings: Settings,
    names: Names,
    replica: Mutex<Arc<Replica>>,
}

impl Connection {
    pub fn new(network: Network, settings: Settings) -> Self {
        Self {
            names: settings.names(),
            settings,
            replica: Mutex::new(Arc::new(Replica::new(network))),
        }
    }

    pub fn replica(&self) -> Arc<Replica> {
        Arc::clone(&lock(&self.replica))
    }

    /// After `failed` gave no answer that could be believed: whether a local replica has taken its place.
    pub async fn reconnect(&self, failed: &Arc<Replica>) -> bool {
        let network = self
            .settings
            .project_network
            .as_ref()
            .and_then(|network| network.current().ok());
        let network = network.unwrap_or_else(|| failed.network().clone());
        let has_moved = network != *failed.network();
        let known = failed.known_identity();
        if !network.endpoint().is_loopback()
            || known.as_ref().is_some_and(|known| known.is_mainnet)
            || !(has_moved || network.fetches_root_key())
        {
            return false;
        }
        let fresh = Replica::new(network);
        let _ = timeout(IDENTITY_WAIT, fresh.identity()).await;
        let is_new = fresh.known_identity().is_some_and(|now| {
            !now.is_mainnet && (has_moved || known.is_some_and(|known| known != now))
        });
        let mut current = lock(&self.replica);
        if is_new && Arc::ptr_eq(&current, failed) {
            tracing::info!(
                "The replica at {} was restarted.",
                fresh.network().endpoint()
            );
            *current = Arc::new(fresh);
        }
        !Arc::ptr_eq(&current, failed)
    }

    pub fn deployment(&self, id: Principal, listing: Option<Listing>) -> Deployment {
        let token = self.token_of(id, listing.as_ref());
        let listed = |id| {
            self.settings
                .canisters
                .iter()
                .find(|it| it.id == id)
                .cloned()
        };
        Deployment {
            token: token.map(|id| Box::new(self.without_token(id, listed(id)))),
            ..self.without_token(id, listing)
        }
    }

    fn token_of(&self, id: Principal, listing: Option<&Listing>) -> Option<Principal> {
        let is_nns = id == known::NNS_GOVERNANCE && self.replica().network().is_mainnet();
        listing
            .and_then(|it| it.token)
            .or(is_nns.then_some(known::ICP_LEDGER))
    }

    fn limited_networks(&self) -> Vec<Option<Replica>> {
        let Settings {
            canisters,
            standing,
            ..
        } = &self.settings;
        let listed = canisters
            .iter()
            .filter(|it| it.rules.has_limits())
            .map(|_| None);
        let standing = standing.iter().filter(|it| it.rules.has_limits());
        let mut networks = Vec::from_iter(listed.chain(standing.map(|it| it.network.as_ref())));
        networks.dedup();
        networks
            .into_iter()
            .map(|it| it.cloned().map(Replica::new))
            .collect()
    }

    fn without_token(&self, id: Principal, listing: Option<Listing>) -> Deployment {
        let settings = &self.settings;
        let standing = settings
            .standing
            .iter()
            .filter(|standing| standing.id == id);
        Deployment {
            id,
            did: settings
                .dids
                .get(&listing.as_ref().map_or(id, |listing| listing.id))
                .cloned(),
            listing,
            replica: self.replica(),
            signer: settings.signer.clone(),
            writes: self.writes_enabled(),
            standing: standing
                .map(|standing| {
                    (
                        standing.rules.clone(),
                        standing.network.clone().map(Replica::new),
                    )
                })
                .collect(),
            unattended_only_on: settings.unattended_only_on.clone().map(Replica::new),
            skips_approval: settings.skips_approval,
            names: self.names.clone(),
            token: None,
            peers: settings
                .canisters
                .iter()
                .map(|it| (it.id, self.token_of(it.id, Some(it))))
                .collect(),
            limited_networks: self.limited_networks(),
            last_module: Mutex::default(),
            is_controlled: false.into(),
        }
    }

    pub fn writes_enabled(&self) -> Result<()> {
        let cause = match self.settings {
            Settings {
                read_only: true, ..
            } => {
                "This server is read-only. The operator can enable updates by starting it with a key and \
                 without --read-only (or read_only in the config file)."
            }
            Settings { signer: None, .. } => {
                "This server has no key, so it only reads. The operator can enable updates by starting it \
                 with --identity KEY.pem."
            }
            _ => return Ok(()),
        };
        Err(writes_disabled(cause))
    }
}
