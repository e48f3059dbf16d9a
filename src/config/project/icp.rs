//! The environments of an `icp` project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use chaingate_core::{Json, file};
use chaingate_ic::parse_root_key;

use super::environment::{Environment, IdFile, LOCAL, MAINNET, Place};
use super::files::{Files, is_file_name, items};

pub const MANIFEST: &str = "icp.yaml";

pub fn environments(files: &Files, folder: &Path) -> Vec<Environment> {
    let root = workspace(files, folder);
    let networks = declared(files, &root, "networks");
    let mut on = BTreeMap::from([LOCAL, MAINNET].map(|it| (it.to_owned(), it.to_owned())));
    for (name, keys) in declared(files, &root, "environments") {
        on.insert(name, keys["network"].as_str().unwrap_or(LOCAL).to_owned());
    }
    let environment = |(name, network): (String, String)| {
        let (place, store) = match (&*network, networks.get(&network)) {
            (MAINNET, _) => (Place::Mainnet, "data"),
            (_, Some(keys)) if keys["mode"] == "connected" => (connected(keys), "data"),
            (LOCAL, _) | (_, Some(_)) => (managed(files, &root, &network), "cache"),
            (_, None) => {
                let why = "its network is not declared. Add it under `networks`.";
                files.skip(&root.join(MANIFEST), &name, why);
                return None;
            }
        };
        let ids = IdFile {
            path: root.join(format!(".icp/{store}/mappings/{name}.ids.json")),
            list: None,
            keys: Vec::new(),
        };
        Some(Environment {
            name,
            network,
            place,
            id_files: vec![ids],
            is_borrowed: false,
        })
    };
    on.into_iter().filter_map(environment).collect()
}

/// A dependency's ids and networks are kept by the outermost project above it that depends on it.
fn workspace(files: &Files, folder: &Path) -> PathBuf {
    let own = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    let above = own.ancestors().skip(1);
    let projects = above.filter(|it| it.join(MANIFEST).is_file());
    let root = projects.filter(|it| depends_on(files, it, &own)).last();
    root.unwrap_or(folder).to_owned()
}

fn depends_on(files: &Files, root: &Path, member: &Path) -> bool {
    let (mut seen, mut unread) = (BTreeSet::new(), vec![root.to_owned()]);
    while let Some(project) = unread.pop() {
        let manifest = files.yaml(&project.join(MANIFEST));
        let folder = |it: &Json| project.join(it["path"].as_str()?).canonicalize().ok();
        let folders = items(&manifest["dependencies"]).filter_map(folder);
        unread.extend(folders.filter(|it| seen.insert(it.clone())));
    }
    seen.contains(member)
}

/// The entries of one of the manifest's lists, by name. Each is written there, or is the path of a file.
fn declared(files: &Files, root: &Path, list: &str) -> BTreeMap<String, Json> {
    let path = root.join(MANIFEST);
    let named = |item: &Json| {
        let keys = match item.as_str() {
            Some(own) => Json::clone(&files.yaml(&root.join(own))),
            None => item.clone(),
        };
        let name = keys["name"].as_str();
        let Some(name) = name.filter(|it| is_file_name(it)) else {
            let why = "it is missing, or has no name that can be a file's. Correct it.";
            files.skip(&path, item.as_str().or(name).unwrap_or(list), why);
            return None;
        };
        Some((name.to_owned(), keys))
    };
    items(&files.yaml(&path)[list]).filter_map(named).collect()
}

fn connected(keys: &Json) -> Place {
    let url = keys["api-url"].as_str().or(keys["url"].as_str());
    let url = url.unwrap_or_default();
    match keys["root-key"].as_str() {
        Some("mainnet") => Place::Mainnet,
        Some("fetch") | None => Place::at(url, None),
        root_key => Place::at(url, root_key),
    }
}

/// A network that `icp` starts says where it is only while it runs.
fn managed(files: &Files, root: &Path, network: &str) -> Place {
    let path = root.join(format!(".icp/cache/networks/{network}/descriptor.json"));
    let descriptor = files.json(&path);
    let (gateway, root_key) = (&descriptor["gateway"], descriptor["root-key"].as_str());
    let host = gateway["ip"].as_str().unwrap_or("127.0.0.1");
    match gateway["port"].as_u64().and_then(|it| it.try_into().ok()) {
        Some(port) if root_key.is_none_or(|key| parse_root_key(key).is_ok()) => {
            Place::bound_to(host, port, root_key)
        }
        _ if descriptor.is_null() => Place::stopped(),
        _ => {
            files.warn(format!(
                "{} is skipped, as its port or its root key is malformed. Start the network again.",
                file::shown(&path)
            ));
            Place::stopped()
        }
    }
}
