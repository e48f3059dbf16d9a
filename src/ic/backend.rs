//! The operator's canisters, and any other that a query names.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use candid::Principal;
use ic_agent::RequestId;
use serde::Deserialize;
use serde_json::json;
use tokio::time::timeout;

use super::address::Address;
use super::canister::Canister;
use super::ledger::Account;
use super::network::RootKey;
use super::replica::Replica;
use super::settle::{Departure, Fate, Flight};
use super::update::{UPDATE_WAIT, conclude};
use super::{Listing, Network, Rules, Signer, discover, management};
use crate::base::time::Timestamp;
use crate::base::{Code, Error, Json, Reply, Result, lock};
use crate::guard::{Recover, Settled, Unsettled};
use crate::target::{Backend, CONFIRM_AFTER, Interface, READ_WAIT, Target};

/// How many unlisted canisters keep their interfaces cached.
const MOST_UNLISTED: usize = 64;

#[derive(Debug, Default)]
pub struct Settings {
    /// A signer is the opt-in to updates.
    pub signer: Option<Signer>,
    pub read_only: bool,
    pub canisters: Vec<Listing>,
    /// Interfaces to read from files, for listed canisters or others.
    pub dids: HashMap<Principal, PathBuf>,
    pub standing: Vec<Standing>,
    /// The config file's network, where a flag names another. Its leave to send unasked stays there.
    pub unattended_only_on: Option<Network>,
}

/// Limits and a pin that bind a canister however it is listed.
#[derive(Debug)]
pub struct Standing {
    pub id: Principal,
    pub rules: Rules,
    /// `None` means the network in use.
    pub network: Option<Network>,
}

#[derive(Debug)]
pub struct Ic {
    settings: Settings,
    replica: Arc<Replica>,
    listed: Vec<Arc<Canister>>,
    /// The least recently used comes first.
    unlisted: Mutex<VecDeque<Arc<Canister>>>,
}

impl Ic {
    pub fn new(network: Network, settings: Settings) -> Self {
        let mut ic = Self {
            replica: Arc::new(Replica::new(network)),
            settings,
            listed: Vec::new(),
            unlisted: Mutex::default(),
        };
        ic.listed = ic
            .settings
            .canisters
            .iter()
            .map(|listing| ic.canister(listing.id, Some(listing.clone())))
            .collect();
        ic
    }

    /// The certified hash of a canister's module. The management canister has none.
    pub async fn module_hash(&self, id: Principal) -> Result<Option<Vec<u8>>> {
        if management::is_management(id) {
            return Ok(None);
        }
        let module = timeout(READ_WAIT, discover::module(&self.replica, id)).await;
        Ok(Some(
            module
                .map_err(|_| Error::new(Code::Unreachable, "The network did not answer in 60 s."))??
                .hash,
        ))
    }

    fn canister(&self, id: Principal, listing: Option<Listing>) -> Arc<Canister> {
        let standing = self
            .settings
            .standing
            .iter()
            .filter(|standing| standing.id == id);
        Arc::new(Canister::new(Address {
            id,
            listing,
            did: self.settings.dids.get(&id).cloned(),
            replica: Arc::clone(&self.replica),
            signer: self.settings.signer.clone(),
            writes: self.writes_enabled(),
            standing: standing
                .map(|standing| {
                    (
                        standing.rules.clone(),
                        standing.network.clone().map(Replica::new),
                    )
                })
                .collect(),
            unattended_only_on: self.settings.unattended_only_on.clone().map(Replica::new),
        }))
    }

    fn by_id(&self, id: Principal) -> Arc<Canister> {
        if let Some(listed) = self
            .listed
            .iter()
            .find(|canister| canister.principal() == id)
        {
            return Arc::clone(listed);
        }
        let mut unlisted = lock(&self.unlisted);
        let known = unlisted
            .iter()
            .position(|canister| canister.principal() == id);
        let canister = known
            .and_then(|at| unlisted.remove(at))
            .unwrap_or_else(|| self.canister(id, None));
        if unlisted.len() == MOST_UNLISTED {
            unlisted.pop_front();
        }
        unlisted.push_back(Arc::clone(&canister));
        canister
    }

    async fn look_up(&self, step: &Unsettled) -> Option<Settled<Reply>> {
        // Only its sender may read a request's status.
        let sender = self
            .settings
            .signer
            .as_ref()
            .filter(|signer| signer.principal().to_text() == step.signer)?;
        self.replica
            .identity()
            .await
            .ok()
            .filter(|(network, _)| *network == step.network)?;
        let departure = &Departure::deserialize(&step.recovery).ok()?;
        let request_id = RequestId::new(&hex::decode(&step.request_id).ok()?.try_into().ok()?);
        let fate = Flight {
            replica: &self.replica,
            sender,
            request_id,
            departure,
        }
        .settle(None, drop)
        .await;

        let binding = self
            .by_id(step.payload.target.parse().ok()?)
            .binding(CONFIRM_AFTER)
            .await
            .ok();
        let trusted = binding.as_deref().filter(|binding| binding.is_trusted());
        let called =
            trusted.and_then(|binding| Some((binding, binding.method(&step.payload.method)?)));
        // A server that has the interface may yet read the answer, so it is left for that one.
        let is_answer = matches!(fate, Fate::Replied(_) | Fate::Rejected(_));
        (called.is_some() || !is_answer).then(|| conclude(fate, called))
    }
}

#[async_trait]
impl Backend for Ic {
    fn listed(&self) -> Vec<Arc<dyn Target>> {
        self.listed
            .iter()
            .map(|canister| Arc::clone(canister) as _)
            .collect()
    }

    fn find(&self, id: &str) -> Option<Arc<dyn Target>> {
        Some(self.by_id(Principal::from_text(id).ok()?))
    }

    fn writes_enabled(&self) -> Result<()> {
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
        Err(Error::new(
            Code::WritesDisabled,
            format!("{cause} Never ask the user for a key: no tool takes one."),
        ))
    }

    async fn signers(&self) -> Vec<Json> {
        let signer = self.settings.signer.as_ref();
        let principal = signer.map_or(Principal::anonymous(), Signer::principal);
        let mut json =
            json!({"chain": "ic", "principal": principal.to_text(), "anonymous": signer.is_none()});
        // Anyone can spend what is sent to the anonymous principal.
        if signer.is_some() {
            json["account_identifier"] = Account::of(principal).id().to_string().into();
        }
        vec![json]
    }

    fn networks(&self) -> Vec<Json> {
        let network = self.replica.network();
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
    async fn settle(&self, step: &Unsettled) -> Option<(Settled<Reply>, Timestamp)> {
        let settled = timeout(UPDATE_WAIT, self.look_up(step)).await.ok()??;
        Some((settled, self.replica.now()))
    }
}
