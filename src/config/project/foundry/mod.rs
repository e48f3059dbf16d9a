//! What `forge script --broadcast` records of its deployments.

mod artifacts;
mod history;

use std::path::{Path, PathBuf};

use chaingate_core::{Json, file};
use chaingate_http::Endpoint;
use toml_edit::DocumentMut;

use super::deployed::{Deployed, Record};
use super::files::{Files, items};
use artifacts::Artifacts;
use history::History;

pub const MANIFEST: &str = "foundry.toml";
/// Older versions count a run's time in seconds, and no count of milliseconds is as low as this.
const MOST_SECONDS: u128 = 100_000_000_000;

#[derive(Debug)]
pub struct Foundry {
    /// The latest run of each function of each script. Dry runs are in folders of their own.
    pub records: Vec<Record>,
    broadcast: PathBuf,
    cache: PathBuf,
    out: PathBuf,
}

impl Foundry {
    pub fn open(files: &Files, folder: &Path) -> Self {
        let config = config(files, &folder.join(MANIFEST));
        let path = |key, usual| {
            let profile = config.get("profile").and_then(|it| it.get("default"));
            folder.join(
                profile
                    .and_then(|it| it.get(key)?.as_str())
                    .unwrap_or(usual),
            )
        };
        let broadcast = path("broadcast", "broadcast");
        let mut records = Vec::new();
        for (script, runs) in files.list(&broadcast) {
            for (name, runs) in files.list(&runs) {
                if let Ok(chain) = name.parse() {
                    let runs = files.list(&runs).into_iter();
                    let latest = runs.filter(|it| it.0.ends_with("-latest.json"));
                    records.extend(latest.map(|(_, path)| Record { chain, path }));
                } else if script == "multi" && name.ends_with("-latest") {
                    for (_, path) in files.list(&runs) {
                        records.extend(of_several_chains(files, &path));
                    }
                }
            }
        }
        Self {
            records,
            broadcast,
            cache: path("cache_path", "cache"),
            out: path("out", "out"),
        }
    }

    pub fn deployed(&self, files: &Files, chain: u64) -> Vec<Deployed> {
        let mut runs = Vec::new();
        for Record { path, .. } in self.records.iter().filter(|it| it.chain == chain) {
            let mut whole = files.record(path);
            let time = match whole["timestamp"].as_u64().map(u128::from) {
                Some(seconds) if seconds < MOST_SECONDS => seconds * 1000,
                time => time.unwrap_or_else(|| files.modified(path)),
            };
            match whole.get_mut("deployments").map(Json::take) {
                Some(Json::Array(parts)) => {
                    let here = parts.into_iter().filter(|it| it["chain"] == chain);
                    runs.extend(here.map(|run| (time, path, run)));
                }
                _ => runs.push((time, path, whole)),
            }
        }
        if runs.is_empty() {
            return Vec::new();
        }
        runs.sort_by_key(|it| it.0);
        let mut history = History::default();
        for (time, path, run) in &runs {
            history.add(files, path, run, *time);
        }
        history.deployed(files, &Artifacts::under(files, &self.out))
    }

    /// The node that the newest run was sent to, if that is on this machine.
    pub fn node(&self, files: &Files, chain: u64) -> Option<Endpoint> {
        let records = self.records.iter().filter(|it| it.chain == chain);
        let newest = records.max_by_key(|it| files.modified(&it.path))?;
        let twin = newest.path.strip_prefix(&self.broadcast).ok()?;
        let sent = files.json(&self.cache.join(twin));
        let node: Endpoint = sent["transactions"][0]["rpc"].as_str()?.parse().ok()?;
        node.is_loopback().then_some(node)
    }
}

fn config(files: &Files, path: &Path) -> DocumentMut {
    let config = files.text(path).unwrap_or_default().parse();
    config.unwrap_or_else(|_| {
        let path = file::shown(path);
        files.warn(format!(
            "{path} is skipped, as it is not TOML. `forge config` says where."
        ));
        DocumentMut::new()
    })
}

fn of_several_chains(files: &Files, path: &Path) -> Vec<Record> {
    let whole = files.record(path);
    let chains = items(&whole["deployments"]).filter_map(|it| it["chain"].as_u64());
    let record = |chain| Record {
        chain,
        path: path.to_owned(),
    };
    let chains = std::collections::BTreeSet::from_iter(chains);
    chains.into_iter().map(record).collect()
}
