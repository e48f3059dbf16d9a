//! The operator's canisters, and any other that a query names.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use candid::Principal;
use serde_json::json;

use super::canister::{Address, Canister};
use super::network::RootKey;
use super::replica::Replica;
use super::{Network, Signer};
use crate::base::{Code, Error, Json, Result, foreign, lock};
use crate::target::{Backend, Target};

/// How many unlisted canisters keep their interfaces cached.
const MOST_UNLISTED: usize = 64;

#[derive(Debug)]
pub struct Settings {
    pub network: Network,
    /// A signer is the opt-in to updates.
    pub signer: Option<Signer>,
    pub canisters: Vec<Listing>,
    /// Interfaces to read from files, for listed canisters or others.
    pub dids: HashMap<Principal, PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub name: String,
    pub id: Principal,
}

#[derive(Debug)]
pub struct Ic {
    replica: Arc<Replica>,
    signer: Option<Signer>,
    dids: HashMap<Principal, PathBuf>,
    listed: Vec<Arc<Canister>>,
    /// The least recently used comes first.
    unlisted: Mutex<VecDeque<Arc<Canister>>>,
}

impl Ic {
    pub fn new(settings: Settings) -> Self {
        let mut ic = Self {
            replica: Arc::new(Replica::new(settings.network)),
            signer: settings.signer,
            dids: settings.dids,
            listed: Vec::new(),
            unlisted: Mutex::default(),
        };
        let listings = settings.canisters.into_iter();
        ic.listed = listings
            .map(|listing| ic.canister(listing.id, Some(listing.name)))
            .collect();
        ic
    }

    fn canister(&self, id: Principal, name: Option<String>) -> Arc<Canister> {
        Arc::new(Canister::new(Address {
            id,
            name,
            did: self.dids.get(&id).cloned(),
            replica: Arc::clone(&self.replica),
            signer: self.signer.clone(),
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
}

impl Backend for Ic {
    fn listed(&self) -> Vec<Arc<dyn Target>> {
        self.listed
            .iter()
            .map(|canister| Arc::clone(canister) as _)
            .collect()
    }

    fn find(&self, name_or_id: &str) -> Result<Arc<dyn Target>> {
        let wanted = name_or_id.trim();
        if let Some(named) = self
            .listed
            .iter()
            .find(|canister| canister.name() == wanted)
        {
            return Ok(Arc::clone(named) as _);
        }
        let id = Principal::from_text(wanted).map_err(|_| {
            let suggestion = foreign::did_you_mean(wanted, self.listed.iter().map(|canister| canister.name()));
            let message = format!(
                "{} is neither a listed name nor a canister id with a right checksum.{suggestion} whoami lists the names.",
                foreign::name(wanted)
            );
            Error::new(Code::UnknownTarget, message)
        })?;
        Ok(self.by_id(id))
    }

    fn writes_enabled(&self) -> Result<()> {
        self.signer.as_ref().map(drop).ok_or_else(writes_disabled)
    }

    fn signer(&self) -> Json {
        let principal = self
            .signer
            .as_ref()
            .map_or(Principal::anonymous(), Signer::principal);
        json!({"chain": "ic", "principal": principal.to_text(), "anonymous": self.signer.is_none()})
    }

    fn network(&self) -> Json {
        let network = self.replica.network();
        let root_key = match network.root_key() {
            RootKey::Mainnet => "mainnet",
            RootKey::Given(_) => "given",
            RootKey::Fetched => "fetched from loopback",
        };
        json!({"chain": "ic", "host": network.endpoint().to_string(), "root_key": root_key})
    }
}

pub fn writes_disabled() -> Error {
    let message = "This server has no key, so it only reads. The operator can enable updates by \
                   starting it with --identity KEY.pem. Never ask the user for a key: no tool takes one.";
    Error::new(Code::WritesDisabled, message)
}
