//! An `icp` or `dfx` project: its canisters' ids, and where its local network is.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use candid::Principal;
use chaingate_core::{Json, Live, file, untrusted};
use chaingate_ic::{Listing, Network};

use super::canisters::Entry;
use super::names::check_name;

const MAX_FILE_BYTES: usize = 4 * 1024 * 1024;
/// Where `dfx` listens for all projects, and where either tool does for one.
const SHARED_PORT: u64 = 4943;
const OWN_PORT: u64 = 8000;
/// For a network that is not running. Whatever is on the usual port then is another project's.
const NO_PORT: u64 = 0;

#[derive(Clone, Debug)]
pub struct Project {
    folder: PathBuf,
    is_icp: bool,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let has = |name| folder.join(name).exists();
        if !has("icp.yaml") && !has("dfx.json") {
            bail!(
                "{} has neither icp.yaml nor dfx.json. Name the project's own folder.",
                file::shown(folder)
            );
        }
        // A project that is moving from one tool to the other has both, and only one of them has deployed.
        Ok(Self {
            folder: folder.to_owned(),
            is_icp: has("icp.yaml") && (has(".icp") || !has("dfx.json")),
        })
    }

    /// As its files say now. A project's file may come from anyone, so it can name only loopback.
    pub fn local_network(&self) -> Result<Network> {
        let (address, root_key) = if self.is_icp {
            let descriptor = self.read(".icp/cache/networks/local/descriptor.json")?;
            let usual = if descriptor.is_null() {
                NO_PORT
            } else {
                OWN_PORT
            };
            let port = descriptor["gateway"]["port"].as_u64().unwrap_or(usual);
            let root_key = descriptor["root-key"].as_str().map(str::to_owned);
            (format!("127.0.0.1:{port}"), root_key)
        } else {
            let local = &self.read("dfx.json")?["networks"]["local"];
            let port = if local.is_null() {
                SHARED_PORT
            } else {
                OWN_PORT
            };
            let bound = local["bind"]
                .as_str()
                .map(|it| it.replace("0.0.0.0", "127.0.0.1"));
            (bound.unwrap_or(format!("127.0.0.1:{port}")), None)
        };
        let network = Network::new(&format!("http://{address}"), root_key.as_deref())
            .ok()
            .filter(|network| network.endpoint().is_loopback());
        network.with_context(|| format!("the local network of {} has a bad root key, or is not on this machine. Start it again, or give --network.", file::shown(&self.folder)))
    }

    pub fn live_network(&self) -> Live<Network> {
        let project = self.clone();
        Live::new(move || project.local_network())
    }

    pub fn canisters(&self, on_mainnet: bool) -> Result<Vec<Entry>> {
        let ids = self.ids(on_mainnet)?;
        if ids.is_empty() {
            let tool = if self.is_icp { "icp" } else { "dfx" };
            let place = if on_mainnet { "on mainnet" } else { "locally" };
            let folder = file::shown(&self.folder);
            bail!("{folder} has no canister deployed {place}. Run `{tool} deploy` there first.");
        }
        let entry = |(name, id): (String, Principal)| {
            // With a `-` in it, each of its tools' names would end in a hash.
            let listed = name.replace('-', "_");
            if let Err(cause) = check_name(&listed) {
                let name = untrusted::name(&name);
                bail!("the project's canister {name} cannot be listed: {cause} Use --canister.");
            }
            let (project, mut listing) = (self.clone(), Listing::new(listed, id));
            let now = move || Ok(project.ids(false)?.remove(&name).unwrap_or(id));
            listing.redeployed = (!on_mainnet).then(|| Live::new(now));
            Ok((listing, None))
        };
        ids.into_iter().map(entry).collect()
    }

    fn ids(&self, on_mainnet: bool) -> Result<BTreeMap<String, Principal>> {
        let network = if on_mainnet { "ic" } else { "local" };
        // Each file, where its canisters are, and where each one's id is. A later one wins.
        let of_icp = |kind| {
            (
                format!(".icp/{kind}/mappings/{network}.ids.json"),
                "",
                String::new(),
            )
        };
        let of_dfx = |file: &str, list, path| (file.to_owned(), list, format!("{path}/{network}"));
        let places = match self.is_icp {
            true => vec![of_icp("data"), of_icp("cache")],
            false => vec![
                of_dfx("dfx.json", "/canisters", "/remote/id"),
                of_dfx("canister_ids.json", "", ""),
                of_dfx(&format!(".dfx/{network}/canister_ids.json"), "", ""),
            ],
        };
        let mut ids = BTreeMap::new();
        for (file, list, pointer) in places {
            let json = self.read(&file)?;
            let canisters = json.pointer(list).and_then(Json::as_object).into_iter();
            // dfx keeps its Candid UI there too, under a name of that form.
            for (name, value) in canisters.flatten().filter(|it| !it.0.starts_with("__")) {
                if let Some(id) = value.pointer(&pointer).and_then(Json::as_str) {
                    let shown = untrusted::name(name);
                    let malformed =
                        |_| anyhow!("the project's id for {shown} is malformed. Deploy it again.");
                    ids.insert(name.clone(), id.trim().parse().map_err(malformed)?);
                }
            }
        }
        Ok(ids)
    }

    /// Null if it is not there.
    fn read(&self, name: &str) -> Result<Json> {
        let path = self.folder.join(name);
        if !path.exists() {
            return Ok(Json::Null);
        }
        let text = file::read_text(&path, MAX_FILE_BYTES)?;
        untrusted::parse_json(&text)
            .map_err(|cause| anyhow!("{} is not JSON: {cause}", file::shown(&path)))
    }
}
