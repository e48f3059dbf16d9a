//! What Hardhat Ignition and hardhat-deploy record of their deployments.

use std::collections::HashMap;
use std::path::Path;

use chaingate_core::{Json, file, untrusted};

use super::deployed::{Deployed, Record, address_of};
use super::files::{Files, is_file_name, members};

const ADDRESSES: &str = "deployed_addresses.json";

pub fn is_configured(folder: &Path) -> bool {
    let endings = ["js", "cjs", "mjs", "ts", "cts", "mts"];
    let config = |ending| folder.join(format!("hardhat.config.{ending}"));
    endings.iter().any(|it| config(it).exists())
}

pub fn ignition_records(files: &Files, folder: &Path) -> Vec<Record> {
    let mut records = Vec::new();
    for (name, deployment) in files.list(&folder.join("ignition/deployments")) {
        let (path, journal) = (deployment.join(ADDRESSES), deployment.join("journal.jsonl"));
        if !files.exists(&path) {
            continue;
        }
        // Only a deployment that was given no name of its own is named after its chain.
        let by_name = name.strip_prefix("chain-").and_then(|it| it.parse().ok());
        let by_journal = || {
            let text = files.long_text(&journal)?;
            let first = text.lines().find(|line| !line.trim().is_empty())?;
            untrusted::parse_json::<Json>(first).ok()?["chainId"].as_u64()
        };
        match by_name.or_else(by_journal) {
            Some(chain) => records.push(Record { chain, path }),
            None => no_chain(files, &deployment, "its journal.jsonl"),
        }
    }
    records
}

pub fn of_ignition(files: &Files, Record { path, .. }: &Record) -> Vec<Deployed> {
    let addresses = files.json(path);
    // Each key is `Module#Name`.
    let short = |key: &str| key.rsplit('#').next().unwrap_or(key).to_owned();
    let mut uses = HashMap::new();
    for (key, _) in members(&addresses) {
        *uses.entry(short(key)).or_insert(0) += 1;
    }
    let deployed = |(key, address): (&String, &Json)| {
        let artifact = path.with_file_name("artifacts").join(format!("{key}.json"));
        if !is_file_name(key) || !files.exists(&artifact) {
            files.skip(path, key, "it has no file in artifacts. Deploy it again.");
            return None;
        }
        let name = Some(short(key)).filter(|it| uses.get(it) == Some(&1));
        Some(Deployed {
            name: name.unwrap_or_else(|| key.clone()),
            address: address_of(files, path, key, address)?,
            artifact,
            time: files.modified(path),
        })
    };
    members(&addresses).filter_map(deployed).collect()
}

pub fn deploy_records(files: &Files, folder: &Path) -> Vec<Record> {
    let mut records = Vec::new();
    for (_, path) in files.list(&folder.join("deployments")) {
        // The first is version 1's, and the second version 2's.
        let alone = files.text(&path.join(".chainId"));
        let written = alone.or_else(|| match &files.json(&path.join(".chain"))["chainId"] {
            Json::String(id) => Some(id.clone()),
            id => id.as_u64().map(|id| id.to_string()),
        });
        match written.and_then(|id| id.trim().parse().ok()) {
            Some(chain) => records.push(Record { chain, path }),
            // Many other tools have a folder of that name.
            None if path.is_dir() && is_configured(folder) => {
                no_chain(files, &path, "a file .chainId there");
            }
            None => {}
        }
    }
    records
}

pub fn of_deploy(files: &Files, Record { path, .. }: &Record) -> Vec<Deployed> {
    let mut all = files.list(path);
    all.retain(|(name, _)| name.ends_with(".json") && !name.starts_with('.'));
    let time = all.iter().map(|it| files.modified(&it.1)).max();
    let deployed = |(name, artifact): (String, std::path::PathBuf)| {
        let name = name.strip_suffix(".json")?;
        let record = Some(files.record(&artifact)).filter(|it| !it.is_null())?;
        Some(Deployed {
            name: name.to_owned(),
            address: address_of(files, &artifact, name, &record["address"])?,
            artifact,
            time: time?,
        })
    };
    all.into_iter().filter_map(deployed).collect()
}

fn no_chain(files: &Files, folder: &Path, place: &str) {
    let folder = file::shown(folder);
    files.warn(format!(
        "{folder} is skipped, as {place} does not give its chain's id. Deploy it again."
    ));
}
