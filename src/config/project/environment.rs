//! One set of a project's canisters, and where they run. `icp` calls it an environment, and `dfx` a network.

use std::collections::BTreeMap;
use std::path::PathBuf;

use candid::Principal;
use chaingate_http::Endpoint;
use chaingate_ic::Network;

use super::files::{Files, members};

pub const LOCAL: &str = "local";
pub const MAINNET: &str = "ic";
/// For a network that is not running. Whatever is on the usual port then is another project's.
pub const NO_PORT: u16 = 0;
const MAINNET_HOSTS: [&str; 4] = ["icp-api.io", "icp0.io", "ic0.app", "icp.net"];

#[derive(Clone, Debug)]
pub struct Environment {
    pub name: String,
    /// The project's name for its network.
    pub network: String,
    pub place: Place,
    /// Of two ids for one canister, the later wins.
    pub id_files: Vec<IdFile>,
    /// Its canisters soon pass to other people, so it is used only by name.
    pub is_borrowed: bool,
}

/// Only a network on this machine can be reached from one of these.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Mainnet,
    Here(Network),
    /// With its address, if that could be read.
    Elsewhere(Option<Endpoint>),
}

/// A JSON file with an object that has a member for each canister.
#[derive(Clone, Debug)]
pub struct IdFile {
    pub path: PathBuf,
    /// The key of that object, unless it is the whole file.
    pub list: Option<&'static str>,
    /// The keys from a member down to its id.
    pub keys: Vec<String>,
}

impl Environment {
    pub fn ids(&self, files: &Files) -> BTreeMap<String, Principal> {
        let mut ids = BTreeMap::new();
        for IdFile { path, list, keys } in &self.id_files {
            let json = files.json(path);
            let canisters = members(list.map_or(&json, |key| &json[key]));
            // dfx keeps its Candid UI there too, under a name of that form.
            for (name, member) in canisters.filter(|it| !it.0.starts_with("__")) {
                let written = keys.iter().fold(member, |json, key| &json[key]);
                if let Some(id) = written.as_str().and_then(|id| id.trim().parse().ok()) {
                    ids.insert(name.clone(), id);
                } else if !written.is_null() {
                    ids.remove(name);
                    files.skip(path, name, "its id is malformed. Deploy it again.");
                }
            }
        }
        ids
    }
}

impl Place {
    /// With no `root_key`, a replica on this machine is asked for its own.
    pub fn at(url: &str, root_key: Option<&str>) -> Self {
        let Ok(endpoint) = url.parse::<Endpoint>() else {
            return Self::Elsewhere(None);
        };
        let host = endpoint.url().host_str().unwrap_or_default();
        match Network::new(url, root_key) {
            Ok(network) if network.endpoint().is_loopback() => Self::Here(network),
            Ok(network) if network.is_mainnet() => Self::Mainnet,
            _ if MAINNET_HOSTS.contains(&host) => Self::Mainnet,
            _ => Self::Elsewhere(Some(endpoint)),
        }
    }

    /// Of a replica that listens on `host`.
    pub fn bound_to(host: &str, port: u16, root_key: Option<&str>) -> Self {
        let host = match host.trim_matches(['[', ']']) {
            "0.0.0.0" => "127.0.0.1",
            "::" | "::1" => "[::1]",
            _ => host,
        };
        Self::at(&format!("http://{host}:{port}"), root_key)
    }

    pub fn stopped() -> Self {
        Self::bound_to("127.0.0.1", NO_PORT, None)
    }

    /// Whether this is the network that the operator gave.
    pub fn is(&self, network: &Network) -> bool {
        let theirs = network.endpoint();
        let port = |it: &Endpoint| it.url().port_or_known_default();
        match self {
            _ if network.is_mainnet() => *self == Self::Mainnet,
            Self::Here(ours) => theirs.is_loopback() && port(ours.endpoint()) == port(theirs),
            Self::Elsewhere(Some(ours)) => ours.url().origin() == theirs.url().origin(),
            Self::Mainnet | Self::Elsewhere(None) => false,
        }
    }
}
