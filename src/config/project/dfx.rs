//! The networks of a `dfx` project: its own, and those that the user's projects share.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use chaingate_core::{Json, file};

use super::environment::{Environment, IdFile, LOCAL, MAINNET, Place};
use super::files::{Files, is_file_name, members};

pub const MANIFEST: &str = "dfx.json";
const PLAYGROUND: &str = "playground";
const SHARED_BIND: &str = "127.0.0.1:4943";
const OWN_BIND: &str = "127.0.0.1:8000";
/// The id of a canister on any network for which it has no other.
const ANY_NETWORK: &str = "__default";

/// Where `dfx` keeps what belongs to no one project.
#[derive(Clone, Debug, Default)]
pub struct Shared {
    pub networks: Option<PathBuf>,
    pub data: Option<PathBuf>,
}

impl Shared {
    pub fn of_user() -> Self {
        let root = file::in_variable("DFX_CONFIG_ROOT").or(file::in_home(""));
        let data = match env::consts::OS {
            "macos" => file::in_home("Library/Application Support/org.dfinity.dfx"),
            _ => (file::in_variable("XDG_DATA_HOME").or(file::in_home(".local/share")))
                .map(|it| it.join("dfx")),
        };
        Self {
            networks: root.map(|it| it.join(".config/dfx/networks.json")),
            data,
        }
    }
}

/// `url` is the operator's, which `dfx` may have been given in place of a name.
pub fn environments(
    files: &Files,
    folder: &Path,
    shared: &Shared,
    url: Option<&str>,
) -> Vec<Environment> {
    let manifest = files.json(&folder.join(MANIFEST));
    let (own, own_data) = (&manifest["networks"], folder.join(".dfx"));
    let of_user = shared.networks.as_ref().map(|path| files.json(path));
    let of_user = of_user.unwrap_or_default();
    let declared = members(own).chain(members(&of_user)).map(|it| &**it.0);
    let names = BTreeSet::from_iter(declared.chain([LOCAL, MAINNET, PLAYGROUND]));

    let mut all = Vec::new();
    for name in names {
        if !is_file_name(name) {
            let why = "a network's name must be able to be a folder's. Rename it.";
            files.skip(&folder.join(MANIFEST), name, why);
            continue;
        }
        let (keys, data, bind) = match own.get(name) {
            _ if name == MAINNET => (&Json::Null, None, ""),
            Some(keys) => (keys, Some(&*own_data), OWN_BIND),
            None => (&of_user[name], shared.data.as_deref(), SHARED_BIND),
        };
        let provider = keys["providers"][0].as_str();
        let is_borrowed = !keys["playground"].is_null() || (name == PLAYGROUND && keys.is_null());
        let is_built_in = keys.is_null() && name != LOCAL;
        let place = match provider {
            _ if is_built_in => Place::Mainnet,
            Some(url) => Place::at(url, None),
            None => {
                let port = data.map(|it| it.join(format!("network/{name}/webserver-port")));
                bound(files, keys["bind"].as_str().unwrap_or(bind), port)
            }
        };
        let is_persistent = match keys["type"].as_str() {
            Some(kind) => kind == "persistent",
            None => is_built_in || provider.is_some(),
        };
        all.push(Environment {
            is_borrowed,
            ..environment(folder, name, place, is_persistent && !is_borrowed)
        });
    }
    if let Some(url) = url {
        let name = url.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if files.exists(&own_data.join(&name)) {
            all.push(environment(folder, &name, Place::at(url, None), false));
        }
    }
    all
}

fn environment(folder: &Path, name: &str, place: Place, is_persistent: bool) -> Environment {
    let deployed = match is_persistent {
        true => "canister_ids.json".to_owned(),
        false => format!(".dfx/{name}/canister_ids.json"),
    };
    let ids = |file: &str, list, keys: &[&str]| IdFile {
        path: folder.join(file),
        list,
        keys: keys.iter().map(|&key| key.to_owned()).collect(),
    };
    let declared = |keys: &[&str]| ids(MANIFEST, Some("canisters"), keys);
    Environment {
        name: name.to_owned(),
        network: name.to_owned(),
        place,
        id_files: vec![
            // A pulled canister has the same id everywhere.
            declared(&["id"]),
            ids(&deployed, None, &[ANY_NETWORK]),
            ids(&deployed, None, &[name]),
            declared(&["remote", "id", ANY_NETWORK]),
            declared(&["remote", "id", name]),
        ],
        is_borrowed: false,
    }
}

/// The port that a replica really took, which `port_file` holds, wins over the one in `bind`.
fn bound(files: &Files, bind: &str, port_file: Option<PathBuf>) -> Place {
    let taken = port_file.and_then(|path| {
        let text = files.text(&path).filter(|it| !it.trim().is_empty())?;
        let port = text.trim().parse().ok();
        if port.is_none() {
            let path = file::shown(&path);
            files.warn(format!(
                "{path} is skipped, as it holds no port. Start dfx again."
            ));
        }
        port
    });
    let (host, port) = bind.rsplit_once(':').unwrap_or((bind, ""));
    match taken.or(port.parse().ok()) {
        Some(port) => Place::bound_to(host, port, None),
        None => Place::Elsewhere(None),
    }
}
