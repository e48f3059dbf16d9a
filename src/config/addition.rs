//! What `chaingate add` puts in a config file. It goes into a draft beside the file first, and the
//! draft takes the file's place only once every target has answered.

use std::io::Write;
use std::path::{Path, PathBuf};

use alloy_primitives::Address;
use candid::Principal;
use clap::ValueEnum;
use tempfile::NamedTempFile;
use toml_edit::{DocumentMut, Value};

use super::chains::Known;
use super::edit::{edit, set, table_at};
use super::evm_file::abi_source;
use super::evm_flags::{FLAG_CHAIN, name_and_address};
use super::file::{ConfigFile, read_text};
use super::flags::{existing_file, name_and_id};
use super::ic_flags::IcOptions;
use super::project::Project;
use super::{Options, is_there};
use crate::base::{file, foreign};
use crate::evm::{self, AbiSource, ChainSettings};
use crate::ic::Network;

pub struct Addition<'a> {
    pub path: PathBuf,
    /// Of the contracts, if there are any.
    pub chain: Option<ChainSettings>,
    pub contracts: Vec<NewContract>,
    /// What is deployed locally is redeployed all the time.
    pub pins_canisters: bool,
    canisters: Vec<NewCanister>,
    /// The names of the project's canisters.
    of_project: Vec<String>,
    is_new_chain: bool,
    options: &'a Options,
}

pub struct NewContract {
    pub name: String,
    pub address: Address,
    /// As the file will say it.
    pub abi: Option<String>,
    is_listed: bool,
}

struct NewCanister {
    name: String,
    id: Principal,
    did: Option<String>,
    is_listed: bool,
}

pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
}

impl Options {
    /// `targets` are further canisters and contracts, told apart by their form.
    pub fn addition(&self, targets: &[String]) -> Result<Addition<'_>, String> {
        let (path, file) = self.file_to_change()?;
        let is_contract = |text: &&String| {
            text.rsplit('=')
                .next()
                .is_some_and(|id| id.trim().to_lowercase().starts_with("0x"))
        };
        let (contracts, canisters): (Vec<_>, Vec<_>) = targets.iter().partition(is_contract);
        let (contracts, canisters): (Vec<_>, Vec<_>) = (
            contracts.into_iter().chain(&self.evm.contracts).collect(),
            canisters.into_iter().chain(&self.ic.canisters).collect(),
        );
        if self.venues.names_targets()
            || (contracts.is_empty() && canisters.is_empty() && self.ic.project.is_none())
        {
            return Err("name a canister or a contract, as in `chaingate add icp` or `chaingate add usdc=0x… --chain base`. A venue needs no adding.".to_owned());
        }

        if self.ic.skip_local_approval {
            return Err("--skip-local-approval is never saved. Give it when you serve, or to `chaingate install`.".to_owned());
        }
        let same_folder = |(given, saved): (&PathBuf, &PathBuf)| {
            given.canonicalize().ok() == saved.canonicalize().ok()
        };
        if !self
            .ic
            .project
            .as_ref()
            .zip(file.project.as_ref())
            .is_none_or(same_folder)
        {
            return Err(format!(
                "{} has another project, and a file has one. Give another file with --config.",
                file::shown(&path)
            ));
        }
        let network = self.ic.network(&file)?;
        let has_canisters = !file.canisters.is_empty() || file.project.is_some();
        if has_canisters && network != IcOptions::default().network(&file)? {
            return Err(format!(
                "the canisters of {} are on another network, and a file has one. Give another file with --config.",
                file::shown(&path)
            ));
        }
        if network.is_none() && !canisters.is_empty() {
            return Err("the embedded sandbox is new at each start, and lists its ledger by itself. Use --network sandbox when you serve.".to_owned());
        }
        let on_mainnet = network.as_ref().is_some_and(Network::is_mainnet);
        let of_project = self
            .ic
            .project
            .as_deref()
            .map(|folder| Project::open(folder)?.canisters(on_mainnet))
            .transpose()?
            .unwrap_or_default();
        let network_name = self.ic.network.as_deref().unwrap_or(file.network_name());
        let is_local = network_name.trim() == "local"
            || ((self.ic.project.is_some() || file.project.is_some()) && !on_mainnet);

        let mut evm = evm::Settings {
            chains: file
                .evm
                .chains
                .iter()
                .map(|(chain, _)| chain.clone())
                .collect(),
            ..evm::Settings::default()
        };
        let chain = match contracts.is_empty() {
            true => None,
            false => Some(
                self.evm
                    .merge_node(&mut evm)?
                    .map(|at| evm.chains[at].clone())
                    .ok_or("a contract needs its chain. Give --chain NAME or --rpc-url URL.")?,
            ),
        };
        let addition = Addition {
            is_new_chain: chain.as_ref().is_some_and(|chain| {
                file.evm
                    .chains
                    .iter()
                    .all(|(other, _)| other.name != chain.name)
            }),
            contracts: contracts
                .iter()
                .map(|text| self.new_contract(text, contracts.len(), chain.as_ref(), &file))
                .collect::<Result<_, _>>()?,
            canisters: canisters
                .iter()
                .map(|text| self.new_canister(text, canisters.len(), on_mainnet, &file))
                .collect::<Result<_, _>>()?,
            of_project: of_project
                .into_iter()
                .map(|(listing, _)| listing.name)
                .collect(),
            pins_canisters: !is_local,
            options: self,
            chain,
            path,
        };
        super::check_names(addition.names().iter().map(String::as_str))?;
        let canisters: Vec<_> = addition
            .canisters
            .iter()
            .map(|it| vec![it.name.clone(), it.id.to_text()])
            .collect();
        let contracts: Vec<_> = addition
            .contracts
            .iter()
            .map(|it| vec![it.name.clone()])
            .collect();
        refuse_strays("--did", &self.ic.dids, &canisters)?;
        refuse_strays("--abi", &self.evm.abis, &contracts)?;
        Ok(addition)
    }

    fn new_canister(
        &self,
        text: &str,
        count: usize,
        on_mainnet: bool,
        file: &ConfigFile,
    ) -> Result<NewCanister, String> {
        let (name, id) = name_and_id(text, on_mainnet)
            .map_err(|cause| format!("{}: {cause}", foreign::name(text)))?;
        if let Some((other, _)) = file
            .canisters
            .iter()
            .find(|(other, _)| (other.name == name) != (other.id == id))
        {
            return Err(format!(
                "the config file lists {} as {} already. Choose another name, or edit the file.",
                other.id, other.name
            ));
        }
        let did = given_for(&self.ic.dids, &[&name, &id.to_text()], count)
            .map(|path| absolute(&existing_file(path.into())?))
            .transpose()?;
        Ok(NewCanister {
            is_listed: file.canisters.iter().any(|(other, _)| other.id == id),
            name,
            id,
            did,
        })
    }

    fn new_contract(
        &self,
        text: &str,
        count: usize,
        chain: Option<&ChainSettings>,
        file: &ConfigFile,
    ) -> Result<NewContract, String> {
        let (name, address) =
            name_and_address(text).map_err(|cause| format!("{}: {cause}", foreign::name(text)))?;
        let listed = file
            .evm
            .contracts
            .iter()
            .map(|it| &it.settings)
            .find(|other| other.name == name);
        if listed.is_some_and(|other| {
            other.address != address || chain.is_some_and(|chain| chain.name != other.chain)
        }) {
            return Err(format!(
                "the config file has another contract named {name}. Choose another name, or edit the file."
            ));
        }
        let written = |abi: &str| match abi_source(abi, abi.into())? {
            AbiSource::BuiltIn(name) => Ok(name.to_owned()),
            AbiSource::File(path) => absolute(&path),
        };
        Ok(NewContract {
            abi: given_for(&self.evm.abis, &[name], count)
                .map(written)
                .transpose()?,
            name: name.to_owned(),
            address,
            is_listed: listed.is_some(),
        })
    }
}

impl NewContract {
    pub fn lacks_an_abi(&self) -> bool {
        self.abi.is_none() && !self.is_listed
    }
}

impl Addition<'_> {
    pub fn names(&self) -> Vec<String> {
        [
            self.of_project.clone(),
            self.canister_names(),
            self.contract_names(),
        ]
        .concat()
    }

    pub fn canister_names(&self) -> Vec<String> {
        self.canisters
            .iter()
            .map(|canister| canister.name.clone())
            .collect()
    }

    pub fn contract_names(&self) -> Vec<String> {
        self.contracts
            .iter()
            .map(|contract| contract.name.clone())
            .collect()
    }

    /// `chain_id` is the node's word for the contracts' chain.
    pub fn draft(&self, chain_id: Option<u64>) -> Result<Draft, String> {
        let before = if is_there(&self.path) {
            read_text(&self.path)?
        } else {
            String::new()
        };
        let copy = || {
            let path = std::path::absolute(&self.path)?;
            let folder = path.parent().unwrap_or(&path);
            file::create_private_folder(folder)?;
            let mut file = NamedTempFile::new_in(folder)?;
            file.write_all(before.as_bytes()).map(|()| file)
        };
        let file = copy().map_err(|cause| {
            format!(
                "nothing can be written beside {}: {cause}",
                file::shown(&self.path)
            )
        })?;
        edit(file.path(), |document| self.write(document, chain_id))?;
        Ok(Draft {
            file,
            path: self.path.clone(),
        })
    }

    fn write(&self, document: &mut DocumentMut, chain_id: Option<u64>) -> Result<(), String> {
        let (ic, evm) = (&self.options.ic, &self.options.evm);
        let mut remove =
            |table: &[&str], key| table_at(document, table).map(|table| set(table, key, None));
        // What a flag replaces must not stay behind to contradict it.
        if ic.project.is_some() && ic.network.is_none() {
            remove(&["ic"], "network")?;
            remove(&["ic"], "root_key")?;
        }
        if let Some(chain) = self
            .chain
            .as_ref()
            .filter(|_| evm.rpc_url.is_some() && !self.is_new_chain)
        {
            remove(&["chains", &chain.name], "rpc_url_file")?;
        }
        let mut put = |table: &[&str], key: &str, value: Option<Value>| {
            value.map_or(Ok(()), |value| {
                table_at(document, table).map(|table| set(table, key, Some(value)))
            })
        };
        let path = |path: &Option<PathBuf>| {
            path.as_deref()
                .map(absolute)
                .transpose()
                .map(|path| path.map(Value::from))
        };
        put(
            &["ic"],
            "network",
            ic.network.as_deref().map(|name| name.trim().into()),
        )?;
        put(
            &["ic"],
            "root_key",
            ic.root_key.as_deref().map(|key| key.trim().into()),
        )?;
        put(&["ic"], "project", path(&ic.project)?)?;
        let named = ic
            .identity
            .as_ref()
            .filter(|key| !key.is_file())
            .map(|name| name.to_string_lossy().into_owned().into());
        put(&["ic"], "identity", named.or(path(&ic.identity)?))?;
        put(
            &[],
            "read_only",
            self.options.read_only.then(|| true.into()),
        )?;
        put(
            &[],
            "approve",
            self.options
                .approve
                .and_then(|place| place.to_possible_value())
                .map(|place| place.get_name().into()),
        )?;
        put(&["evm"], "key_file", path(&evm.evm_key_file)?)?;
        put(
            &["evm"],
            "allow_writes",
            evm.allow_writes.then(|| true.into()),
        )?;
        for NewCanister {
            name,
            id,
            did,
            is_listed,
        } in &self.canisters
        {
            if *is_listed && did.is_none() {
                continue;
            }
            put(&["canisters", name], "id", Some(id.to_text().into()))?;
            put(&["canisters", name], "did", did.as_ref().map(Value::from))?;
        }

        let Some((chain, id)) = self.chain.as_ref().zip(chain_id) else {
            return Ok(());
        };
        let chain_name = Known::with_id(id)
            .filter(|_| self.is_new_chain && chain.name == FLAG_CHAIN)
            .map_or(chain.name.clone(), Known::name);
        if self.is_new_chain || evm.rpc_url.is_some() {
            put(
                &["chains", &chain_name],
                "rpc_url",
                Some(chain.endpoint.url().as_str().into()),
            )?;
            put(
                &["chains", &chain_name],
                "chain_id",
                i64::try_from(id).ok().map(Value::from),
            )?;
        }
        for contract in &self.contracts {
            let table = ["contracts", contract.name.as_str()];
            put(&table, "chain", Some((&chain_name).into()))?;
            put(&table, "address", Some(contract.address.to_string().into()))?;
            put(&table, "abi", contract.abi.as_ref().map(Value::from))?;
        }
        Ok(())
    }
}

impl Draft {
    pub fn options(&self) -> Options {
        Options::of_file(self.file.path())
    }

    /// A message about the draft, as one about the file.
    pub fn as_the_file(&self, message: &str) -> String {
        message.replace(&file::shown(self.file.path()), &file::shown(&self.path))
    }

    pub fn commit(&self) -> Result<(), String> {
        file::replace(&self.path, &read_text(self.file.path())?)
            .map_err(|cause| format!("{} was not changed: {cause}", file::shown(&self.path)))
    }
}

/// The value of `NAME=VALUE` for one of `names`. With one target, a bare value is its own.
fn given_for<'a>(given: &'a [String], names: &[&str], targets: usize) -> Option<&'a str> {
    given.iter().find_map(|text| match text.split_once('=') {
        Some((name, value)) => names.contains(&name.trim()).then_some(value),
        None => (targets == 1).then_some(text),
    })
}

/// `targets` has the names of each.
fn refuse_strays(option: &str, given: &[String], targets: &[Vec<String>]) -> Result<(), String> {
    let is_used = |text: &&String| match text.split_once('=') {
        Some((name, _)) => targets.iter().flatten().any(|own| own == name.trim()),
        None => targets.len() == 1,
    };
    given
        .iter()
        .find(|text| !is_used(text))
        .map_or(Ok(()), |stray| {
            Err(format!(
                "{option} {} names none of what is being added. Write it as NAME=PATH.",
                foreign::sentence(stray)
            ))
        })
}

fn absolute(path: &Path) -> Result<String, String> {
    let whole = std::path::absolute(path)
        .ok()
        .and_then(|path| path.into_os_string().into_string().ok());
    whole.ok_or_else(|| {
        format!(
            "the path {} cannot go in a config file. Rename it.",
            file::shown(path)
        )
    })
}
