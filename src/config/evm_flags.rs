//! The EVM flags and the key's variable, laid over the config file.

use std::collections::HashSet;
use std::path::PathBuf;

use alloy_primitives::Address;
use anyhow::{Context, Result, bail, ensure};
use chaingate_core::untrusted;
use chaingate_evm as evm;
use chaingate_evm::config::{KEY_VARIABLE, flagged_node};
use chaingate_evm::{ChainSettings, ContractSettings, KeySource, read_address};
use chaingate_venue::config::Flagged;
use zeroize::Zeroizing;

use super::chains::Known;
use super::evm_file::{EvmFile, abi_source};
use super::names::{Namer, check_name};
use super::project::Project;

/// The name of a chain that only `--rpc-url` or a project gives.
pub const FLAG_CHAIN: &str = "evm";

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "EVM")]
pub struct EvmOptions {
    /// Gives an EVM contract typed tools. Writes need a pin, and so a config file
    #[arg(long = "contract", value_name = "NAME=ADDRESS")]
    pub(super) contracts: Vec<String>,

    /// A contract's ABI: a file, or erc20, erc721, erc1155 or erc4626
    #[arg(long = "abi", value_name = "NAME=PATH_OR_BUILT_IN")]
    pub(super) abis: Vec<String>,

    /// The contracts' chain: one in the config file, or a known one such as base, arbitrum or ethereum
    #[arg(long, value_name = "NAME")]
    chain: Option<String>,

    /// An EVM node, on https or on this machine
    #[arg(long, value_name = "URL")]
    pub(super) rpc_url: Option<String>,

    /// A file with the EVM key in hex. Only you may be able to read it
    #[arg(long, value_name = "PATH")]
    pub(super) evm_key_file: Option<PathBuf>,

    /// Turns EVM writes on. Needs a key
    #[arg(long)]
    pub(super) allow_writes: bool,
}

/// The venues that are on beside the contracts.
#[derive(Clone, Copy, Debug)]
pub struct Beside {
    pub any: bool,
    pub has_key: bool,
}

impl EvmOptions {
    pub fn names_targets(&self) -> bool {
        !self.contracts.is_empty() || self.chain.is_some()
    }

    pub fn names_a_chain(&self) -> bool {
        self.chain.is_some() || self.rpc_url.is_some()
    }

    pub fn flagged(&self, file: &EvmFile) -> Flagged<'_> {
        let is_for_a_venue = file.chains.is_empty() && !self.names_targets();
        Flagged {
            rpc_url: self.rpc_url.as_deref().filter(|_| is_for_a_venue),
            key: self.evm_key_file.is_some(),
            allow_writes: self.allow_writes,
        }
    }

    /// `project` is one that has contracts.
    pub fn merge(
        &self,
        file: EvmFile,
        project: Option<&Project<'_>>,
        read_only: bool,
        venues: Beside,
    ) -> Result<evm::Settings> {
        let mut settings = evm::Settings {
            allow_writes: self.allow_writes || file.allow_writes,
            read_only,
            contacts: file.contacts.clone(),
            x402_origins: file.x402_origins.clone(),
            ..evm::Settings::default()
        };
        let key = self.key_source(&file)?;
        let only_venues =
            venues.any && file.chains.is_empty() && !self.names_targets() && project.is_none();
        match (&key, settings.allow_writes) {
            (None, true) if !venues.has_key => {
                bail!(
                    "EVM writes are allowed and there is no key. Give --evm-key-file, {KEY_VARIABLE} or a keystore."
                );
            }
            (Some(_), false) if !read_only && !only_venues => tracing::warn!(
                "There is an EVM key but no --allow-writes, so contracts are read-only."
            ),
            _ => {}
        }
        (settings.chains, settings.chain_rules) = file.chains.into_iter().unzip();
        let contracts = file.contracts.into_iter().map(|it| (it.settings, it.rules));
        (settings.contracts, settings.contract_rules) = contracts.unzip();

        let chain = (!only_venues).then(|| self.merge_node(&mut settings));
        let mut chain = chain.transpose()?.flatten();
        if let Some(project) = project {
            self.merge_project(&mut settings, project, chain)?;
            chain = chain.or((settings.chains.len() == 1).then_some(0));
        }
        self.merge_contracts(&mut settings, chain)?;
        drop_repeats(&mut settings);
        settings.signer = key.map(|key| key.load()).transpose()?;
        Ok(settings)
    }

    /// Gives the place of the chain that the flags are about, if that is clear.
    pub fn merge_node(&self, settings: &mut evm::Settings) -> Result<Option<usize>> {
        let endpoint = flagged_node(self.rpc_url.as_deref())?;
        let chains = &mut settings.chains;
        let at = match (self.chain.as_deref().map(str::trim), &endpoint) {
            (Some(name), _) => {
                let is_it = |chain: &ChainSettings| {
                    chain.name == name
                        || Known::named(name)
                            .is_some_and(|known| chain.chain_id == Some(known.id()))
                };
                let listed = chains
                    .iter()
                    .position(|chain| chain.name == name)
                    .or_else(|| chains.iter().position(is_it));
                if listed.is_none() {
                    chains.push(
                        Known::find(name)
                            .and_then(|known| known.settings(endpoint.clone()))
                            .context("--chain")?,
                    );
                }
                listed.unwrap_or(chains.len() - 1)
            }
            (None, Some(endpoint)) if chains.is_empty() => {
                chains.push(ChainSettings::new(FLAG_CHAIN.to_owned(), endpoint.clone()));
                0
            }
            _ if chains.len() == 1 => 0,
            (None, Some(_)) => bail!(
                "--rpc-url could be for any of the config file's chains. Name one with --chain, or set rpc_url there."
            ),
            (None, None) => return Ok(None),
        };
        if let Some(endpoint) = endpoint {
            chains[at].endpoint = endpoint;
        }
        Ok(Some(at))
    }

    /// Lists the project's contracts on the chain that a flag names, which is at `flagged`, or else on
    /// every listed chain and the project's development chain.
    pub fn merge_project(
        &self,
        settings: &mut evm::Settings,
        project: &Project<'_>,
        flagged: Option<usize>,
    ) -> Result<()> {
        let (Some(contracts), files) = (&project.contracts, project.files) else {
            return Ok(());
        };
        let (chains, flagged) = (
            &mut settings.chains,
            flagged.filter(|_| self.names_a_chain()),
        );
        for chain in chains.iter_mut().filter(|it| it.chain_id.is_none()) {
            chain.chain_id = contracts.id_of(files, chain)?;
        }
        if flagged.is_none() {
            let mut namer = Namer::default();
            chains.iter().for_each(|it| namer.reserve(&it.name));
            settings
                .contracts
                .iter()
                .for_each(|it| namer.reserve(&it.name));
            let own = contracts.development_chain(files, namer.name(FLAG_CHAIN));
            let own = own.filter(|own| chains.iter().all(|it| it.chain_id != own.chain_id));
            chains.extend(own);
        }
        let used = chains
            .iter()
            .enumerate()
            .filter(|(at, _)| flagged.is_none_or(|it| it == *at));
        let found = contracts.on(files, &Vec::from_iter(used.map(|it| it.1)));
        if found.is_empty() {
            project.warn_of_no_contracts();
        }
        settings.contracts.extend(found);
        Ok(())
    }

    /// `--evm-key-file` stands in for the file's `key_file`. Any other two sources are an error.
    fn key_source(&self, file: &EvmFile) -> Result<Option<KeySource>> {
        let digits = Zeroizing::new(std::env::var(KEY_VARIABLE).unwrap_or_default());
        let path = self.evm_key_file.clone().or(file.key_file.clone());
        let mut sources = Vec::from_iter(path.map(KeySource::file));
        sources.extend((!digits.is_empty()).then(|| KeySource::variable(KEY_VARIABLE, &digits)));
        sources.extend(file.other_keys.iter().cloned());
        if let [one, other, ..] = &sources[..] {
            let (one, other) = (one.name, other.name);
            bail!("there are two EVM keys: {one} and {other}. Keep one.");
        }
        Ok(sources.pop())
    }

    fn merge_contracts(&self, settings: &mut evm::Settings, chain: Option<usize>) -> Result<()> {
        let mut abis = Vec::new();
        for text in &self.abis {
            let flag = format!("--abi {}", untrusted::sentence(text));
            let only = match &self.contracts[..] {
                [only] => only.split_once('=').map(|(name, _)| (name, text.as_str())),
                _ => None,
            };
            let Some((name, abi)) = text.split_once('=').or(only) else {
                bail!("{flag}: write it as NAME=PATH or NAME=erc20.");
            };
            abis.push((name.trim(), abi_source(abi, abi.into()).context(flag)?));
        }
        let (mut flagged, contracts) = (HashSet::new(), &mut settings.contracts);
        for text in &self.contracts {
            let flag = format!("--contract {}", untrusted::name(text));
            let (name, address) = name_and_address(text).context(flag.clone())?;
            ensure!(
                flagged.insert(name),
                "{flag}: that name is given twice. Choose another."
            );
            if let Some(listed) = contracts.iter_mut().find(|it| it.name == name) {
                // Leave to send unasked was given for one contract, not for a name.
                listed.within_limits &= listed.address == address;
                listed.is_of_project &= listed.address == address;
                listed.address = address;
                continue;
            }
            let Some(chain) = chain.map(|at| &settings.chains[at]) else {
                bail!(
                    "{flag}: it needs one chain. Give --chain or --rpc-url, or list it in the config file."
                );
            };
            let Some((_, abi)) = abis.iter().find(|(own, _)| *own == name) else {
                bail!("{flag}: it needs an ABI. Add --abi {name}=PATH.");
            };
            contracts.push(ContractSettings {
                name: name.to_owned(),
                chain: chain.name.clone(),
                address,
                abi: abi.clone(),
                methods: Default::default(),
                reads: Vec::new(),
                within_limits: false,
                is_of_project: false,
            });
        }
        for (name, abi) in abis {
            let Some(listed) = contracts.iter_mut().find(|it| it.name == name) else {
                let name = untrusted::name(name);
                bail!("--abi {name}: no contract has that name. Add --contract.");
            };
            listed.abi = abi;
        }
        Ok(())
    }
}

/// A contract that the operator lists keeps their `methods`, which a second listing would get around.
fn drop_repeats(settings: &mut evm::Settings) {
    let id = |chain: &str| settings.chains.iter().find(|it| it.name == chain)?.chain_id;
    let place = |it: &ContractSettings| (id(&it.chain), it.address);
    let own = settings.contracts.iter().filter(|it| !it.is_of_project);
    let own = HashSet::<_>::from_iter(own.map(place));
    settings
        .contracts
        .retain(|it| !it.is_of_project || !own.contains(&place(it)));
}

pub fn name_and_address(text: &str) -> Result<(&str, Address)> {
    let (name, address) = text.split_once('=').context("write it as NAME=ADDRESS.")?;
    let address = read_address(address)?;
    check_name(name.trim()).map(|()| (name.trim(), address))
}
