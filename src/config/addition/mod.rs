//! What `chaingate add` is asked to put in a config file, checked against what is there.

mod draft;

use std::path::{Path, PathBuf};

use alloy_primitives::Address;
use anyhow::{Context, Result, bail};
use candid::Principal;
use chaingate_core::{file, untrusted};
use chaingate_evm::{AbiSource, ChainSettings};
use chaingate_ic::{Listing, Network};
use chaingate_settings::file::existing_file;

use super::Options;
use super::canisters::name_and_id;
use super::evm_file::abi_source;
use super::evm_flags::name_and_address;
use super::file::ConfigFile;
use super::ic_file::SANDBOX;
use super::ic_flags::IcOptions;
use super::names::{Namer, check_names};
use super::project::{Files, Project};

pub use draft::Draft;

pub struct Addition<'a> {
    pub path: PathBuf,
    /// Of the contracts, if there are any.
    pub chain: Option<ChainSettings>,
    pub contracts: Vec<NewContract>,
    /// What is deployed locally is redeployed all the time.
    pub pins_canisters: bool,
    canisters: Vec<NewCanister>,
    /// The names of the project's canisters and contracts.
    of_project: Vec<String>,
    /// Whether `--project` says where the canisters are.
    has_own_network: bool,
    /// A file with a project is of the local network unless it says otherwise.
    must_name_mainnet: bool,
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
    /// The name of the ledger that binds it.
    token: Option<String>,
    is_listed: bool,
}

impl Options {
    /// `targets` are further canisters and contracts, told apart by their form.
    pub fn addition(&self, targets: &[String]) -> Result<Addition<'_>> {
        let (path, file) = self.file_to_change()?;
        let is_contract = |text: &&String| {
            let id = text.rsplit('=').next().unwrap_or(text);
            id.trim().to_lowercase().starts_with("0x")
        };
        let (mut contracts, mut canisters): (Vec<_>, Vec<_>) =
            targets.iter().partition(is_contract);
        contracts.extend(&self.evm.contracts);
        canisters.extend(&self.ic.canisters);
        let (shown, project) = (file::shown(&path), self.ic.project.as_deref());
        if self.venues.names_targets()
            || (contracts.is_empty() && canisters.is_empty() && self.ic.project.is_none())
        {
            bail!(
                "name a canister or a contract, as in `chaingate add icp` or `chaingate add usdc=0x… --chain base`. A venue needs no adding."
            );
        }

        if self.ic.skip_local_approval {
            bail!(
                "--skip-local-approval is never saved. Give it when you serve, or to `chaingate install`."
            );
        }
        let named = self.ic.network.as_deref().map(str::trim);
        let is_projects =
            |name: &str| !matches!(name, "ic" | "local" | SANDBOX) && !name.contains("://");
        if self.ic.environment.is_some() || (project.is_some() && named.is_some_and(is_projects)) {
            bail!(
                "a project's environment is never saved. Give it when you serve, or to `chaingate install`."
            );
        }
        if let Some((given, saved)) = project.zip(file.ic.project.as_ref())
            && given.canonicalize().ok() != saved.canonicalize().ok()
        {
            bail!(
                "{shown} has another project, and a file has one. Give another file with --config."
            );
        }
        let network = self.ic.network(&file.ic)?;
        let has_canisters = !file.ic.canisters.is_empty() || file.ic.project.is_some();
        if has_canisters && network != IcOptions::default().network(&file.ic)? {
            bail!(
                "the canisters of {shown} are on another network, and a file has one. Give another file with --config."
            );
        }
        if network.is_none() && !canisters.is_empty() {
            bail!(
                "the embedded sandbox is new at each start, and lists its ledger by itself. Use --network sandbox when you serve."
            );
        }
        let on_mainnet = network.as_ref().is_some_and(Network::is_mainnet);
        let files = Files::default();
        let project = project.map(|it| Project::open(it, &files)).transpose()?;
        let of_project = project
            .as_ref()
            .map(|it| self.names_in(it, &file, !contracts.is_empty()));
        let network_name = self.ic.network.as_deref().unwrap_or(file.ic.network_name());
        let is_local = network_name.trim() == "local"
            || ((self.ic.project.is_some() || file.ic.project.is_some()) && !on_mainnet);

        let mut evm = file.evm.only_chains();
        let mut chain = None;
        if !contracts.is_empty() {
            let unplaced = "a contract needs its chain. Give --chain NAME or --rpc-url URL.";
            let at = self.evm.merge_node(&mut evm)?.context(unplaced)?;
            chain = Some(evm.chains.swap_remove(at));
        }
        let is_new = |new: &ChainSettings| file.evm.chains.iter().all(|it| it.0.name != new.name);
        let contract = |it: &&String| self.new_contract(it, contracts.len(), chain.as_ref(), &file);
        let canister = |it: &&String| self.new_canister(it, canisters.len(), on_mainnet, &file);
        let addition = Addition {
            is_new_chain: chain.as_ref().is_some_and(is_new),
            contracts: contracts.iter().map(contract).collect::<Result<_>>()?,
            canisters: canisters.iter().map(canister).collect::<Result<_>>()?,
            of_project: of_project.transpose()?.unwrap_or_default(),
            must_name_mainnet: on_mainnet && project.as_ref().is_some_and(|it| !it.has_canisters()),
            has_own_network: project.is_some_and(|it| it.has_canisters()),
            pins_canisters: !is_local,
            options: self,
            chain,
            path,
        };
        check_names(addition.names().iter().map(String::as_str))?;
        let mut names = addition.canister_names();
        names.extend(addition.canisters.iter().map(|it| it.id.to_text()));
        refuse_strays("--did", &self.ic.dids, &names, canisters.len())?;
        let names = addition.contract_names();
        refuse_strays("--abi", &self.evm.abis, &names, contracts.len())?;
        Ok(addition)
    }

    /// A chain is saved only with a contract that is added beside the project.
    fn names_in(
        &self,
        project: &Project<'_>,
        file: &ConfigFile,
        saves_chain: bool,
    ) -> Result<Vec<String>> {
        if project.contracts.is_some() && self.evm.names_a_chain() && !saves_chain {
            bail!(
                "a project's chain is not saved. Put it under [chains] in the config file, or give it to `chaingate install`."
            );
        }
        let canisters = self.ic.targets(&file.ic, Some(project))?.canisters;
        let mut evm = file.evm.only_chains();
        if !saves_chain {
            self.evm.merge_project(&mut evm, project, None)?;
        }
        let names = canisters.into_iter().map(|it| it.name);
        let mut namer = Namer::default();
        let names = names.chain(evm.contracts.into_iter().map(|it| it.name));
        Ok(names.map(|name| namer.name(&name)).collect())
    }

    fn new_canister(
        &self,
        text: &str,
        count: usize,
        on_mainnet: bool,
        file: &ConfigFile,
    ) -> Result<NewCanister> {
        let (name, id) = name_and_id(text, on_mainnet).context(untrusted::name(text))?;
        let mut listed = file.ic.canisters.iter().map(|(listing, _)| listing);
        if let Some(Listing { name, id, .. }) = listed.find(|it| (it.name == name) != (it.id == id))
        {
            bail!(
                "the config file lists {id} as {name} already. Choose another name, or edit the file."
            );
        }
        let did = given_for(&self.ic.dids, &[&name, &id.to_text()], count)
            .map(|path| absolute(&existing_file(path.into())?))
            .transpose()?;
        Ok(NewCanister {
            is_listed: file.ic.canisters.iter().any(|(other, _)| other.id == id),
            name,
            id,
            did,
            token: None,
        })
    }

    fn new_contract(
        &self,
        text: &str,
        count: usize,
        chain: Option<&ChainSettings>,
        file: &ConfigFile,
    ) -> Result<NewContract> {
        let (name, address) = name_and_address(text).context(untrusted::name(text))?;
        let mut listed = file.evm.contracts.iter().map(|it| &it.settings);
        let listed = listed.find(|other| other.name == name);
        if listed.is_some_and(|other| {
            other.address != address || chain.is_some_and(|chain| chain.name != other.chain)
        }) {
            bail!(
                "the config file has another contract named {name}. Choose another name, or edit the file."
            );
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
        let (canisters, contracts) = (self.canister_names(), self.contract_names());
        [self.of_project.clone(), canisters, contracts].concat()
    }

    /// Adds the governance, the ledger and any index of the SNS whose root is named `root`.
    pub fn add_sns(
        &mut self,
        root: &str,
        [governance, ledger]: [Principal; 2],
        index: Option<Principal>,
    ) -> Result<()> {
        let (_, file) = self.options.file_to_change()?;
        let mut add = |part, id, token: Option<String>| {
            let in_file = file.ic.canisters.iter().find(|it| it.0.id == id);
            let name = in_file.map_or(format!("{root}_{part}"), |it| it.0.name.clone());
            if self.canisters.iter().all(|it| it.id != id) {
                let new = self
                    .options
                    .new_canister(&format!("{name}={id}"), 0, false, &file)?;
                self.canisters.push(new);
            }
            let added = self
                .canisters
                .iter_mut()
                .find(|it| it.id == id)
                .context("a canister was lost")?;
            added.token = token.filter(|_| in_file.is_none_or(|it| it.0.token.is_none()));
            anyhow::Ok(added.name.clone())
        };
        let ledger = add("ledger", ledger, None)?;
        add("governance", governance, Some(ledger))?;
        index.map(|id| add("index", id, None)).transpose()?;
        check_names(self.names().iter().map(String::as_str))
    }

    /// The group and the name of each entry that the file did not have.
    pub fn new_entries(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let canisters = self.canisters.iter().filter(|it| !it.is_listed);
        let contracts = self.contracts.iter().filter(|it| !it.is_listed);
        (canisters.map(|it| ("canisters", &*it.name)))
            .chain(contracts.map(|it| ("contracts", &*it.name)))
    }

    pub fn canister_names(&self) -> Vec<String> {
        self.canisters.iter().map(|it| it.name.clone()).collect()
    }

    pub fn contract_names(&self) -> Vec<String> {
        self.contracts.iter().map(|it| it.name.clone()).collect()
    }
}

/// The value of `NAME=VALUE` for one of `names`. With one target, a bare value is its own.
fn given_for<'a>(given: &'a [String], names: &[&str], targets: usize) -> Option<&'a str> {
    given.iter().find_map(|text| match text.split_once('=') {
        Some((name, value)) => names.contains(&name.trim()).then_some(value),
        None => (targets == 1).then_some(text),
    })
}

fn refuse_strays(option: &str, given: &[String], names: &[String], targets: usize) -> Result<()> {
    let is_used = |text: &&String| match text.split_once('=') {
        Some((name, _)) => names.iter().any(|own| own == name.trim()),
        None => targets == 1,
    };
    match given
        .iter()
        .find(|it| !is_used(it))
        .map(|it| untrusted::sentence(it))
    {
        Some(stray) => {
            bail!("{option} {stray} names none of what is being added. Write it as NAME=PATH.")
        }
        None => Ok(()),
    }
}

fn absolute(path: &Path) -> Result<String> {
    let (whole, shown) = (std::path::absolute(path).ok(), file::shown(path));
    let whole = whole.and_then(|path| path.into_os_string().into_string().ok());
    whole.with_context(|| format!("the path {shown} cannot go in a config file. Rename it."))
}
