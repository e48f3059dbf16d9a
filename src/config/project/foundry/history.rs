//! What stands on a chain after a project's runs, taken from the oldest.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use alloy_primitives::{Address, B256, keccak256};
use chaingate_core::Json;

use super::artifacts::Artifacts;
use crate::config::project::deployed::{Deployed, address_of};
use crate::config::project::files::{Files, items};

/// ERC-1967's events, by which a proxy or a beacon says what it now leads to.
const UPGRADES: [&str; 2] = ["Upgraded(address)", "BeaconUpgraded(address)"];

#[derive(Default)]
pub struct History<'a> {
    created: Vec<Created<'a>>,
    /// From a proxy or a beacon to what it leads to, in order, each with its run's time.
    links: Vec<(Address, Address, u128)>,
}

struct Created<'a> {
    name: &'a str,
    address: Address,
    code: &'a str,
    path: &'a Path,
    time: u128,
}

impl<'a> History<'a> {
    pub fn add(&mut self, files: &Files, path: &'a Path, run: &'a Json, time: u128) {
        let failed = items(&run["receipts"]).filter(|it| it["status"] == "0x0");
        let unmined = failed.map(|it| &it["transactionHash"]);
        let unmined = unmined.chain(items(&run["pending"]));
        let unmined = HashSet::<&Json>::from_iter(unmined.chain([&Json::Null]));
        let is_mined = |it: &&Json| it.get("hash").is_none_or(|hash| !unmined.contains(hash));

        let (mut created, mut links) = (Vec::new(), Vec::new());
        for sent in items(&run["transactions"]).filter(is_mined) {
            let mut add = |record: &'a Json, address: &Json, code: &'a Json| {
                // It may have its source file's path before it.
                let name = record["contractName"].as_str()?.rsplit(':').next();
                let name = name.filter(|it| !it.is_empty())?;
                let address = address_of(files, path, name, address)?;
                let code = code.as_str().unwrap_or_default();
                created.push(Created {
                    name,
                    address,
                    code,
                    path,
                    time,
                });
                Some((name, address))
            };
            let (address, code) = (&sent["contractAddress"], &sent["transaction"]["input"]);
            if matches!(sent["transactionType"].as_str(), Some("CREATE" | "CREATE2")) {
                match add(sent, address, code) {
                    // Not every proxy announces what it was made with.
                    Some((name, proxy)) if name.ends_with("Proxy") || is_beacon(name) => {
                        let first = parsed(&sent["arguments"][0]);
                        links.extend(first.map(|logic| (proxy, logic, time)));
                    }
                    None if sent["contractName"].as_str().is_none_or(str::is_empty) => {
                        let why =
                            "forge recorded no name for it. List it with --contract and --abi.";
                        files.skip(path, address.as_str().unwrap_or_default(), why);
                    }
                    _ => {}
                }
            }
            for inner in items(&sent["additionalContracts"]) {
                add(inner, &inner["address"], &inner["initCode"]);
            }
        }
        let logs = items(&run["receipts"]).flat_map(|it| items(&it["logs"]));
        links.extend(logs.filter_map(upgrade).map(|(from, to)| (from, to, time)));

        // An address is taken only once, so the chain was reset after the run that had it.
        let taken = HashSet::<Address>::from_iter(created.iter().map(|it| it.address));
        let replaced = self.created.iter().filter(|it| taken.contains(&it.address));
        if let Some(reset) = replaced.map(|it| it.time).max() {
            self.created.retain(|it| it.time > reset);
            self.links.retain(|it| it.2 > reset);
        }
        self.created.extend(created);
        self.links.extend(links);
    }

    /// A proxy takes the name and the ABI of the logic behind it.
    pub fn deployed(&self, files: &Files, artifacts: &Artifacts) -> Vec<Deployed> {
        let at = HashMap::<_, _>::from_iter(self.created.iter().map(|it| (it.address, it)));
        let links = HashMap::<_, _>::from_iter(self.links.iter().map(|it| (it.0, it.1)));
        let behind = |it: &Created<'_>| at.get(links.get(&it.address)?).copied();
        let led_to = HashSet::<Address>::from_iter(self.links.iter().map(|it| it.1));

        let deployed = |own: &Created<'_>| {
            let logic = match behind(own).filter(|_| !is_beacon(own.name)) {
                Some(beacon) if is_beacon(beacon.name) => behind(beacon),
                logic => logic,
            };
            let Created { name, code, .. } = logic.unwrap_or(own);
            let Some(artifact) = artifacts.find(files, name, code) else {
                files.skip(own.path, name, "it has no artifact. Run `forge build`.");
                return None;
            };
            let is_logic = logic.is_none() && led_to.contains(&own.address) && !is_beacon(name);
            Some(Deployed {
                name: format!("{name}{}", if is_logic { "_Implementation" } else { "" }),
                address: own.address,
                artifact,
                time: own.time,
            })
        };
        self.created.iter().filter_map(deployed).collect()
    }
}

fn is_beacon(name: &str) -> bool {
    name.ends_with("Beacon")
}

fn upgrade(log: &Json) -> Option<(Address, Address)> {
    let event: B256 = parsed(&log["topics"][0])?;
    UPGRADES.iter().find(|it| keccak256(it) == event)?;
    let logic = Address::from_word(parsed(&log["topics"][1])?);
    Some((parsed(&log["address"])?, logic))
}

fn parsed<T: std::str::FromStr>(json: &Json) -> Option<T> {
    json.as_str()?.parse().ok()
}
