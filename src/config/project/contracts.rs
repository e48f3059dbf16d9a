//! A project's contracts, and the chains that they are listed on.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};
use chaingate_evm::{AbiSource, ChainSettings, ContractSettings};

use super::deployed::{Deployed, Record, newest};
use super::files::Files;
use super::foundry::{self, Foundry};
use super::hardhat;
use crate::config::names::Namer;

/// Where anvil and Hardhat's node listen unless told otherwise.
const USUAL_NODE: &str = "http://127.0.0.1:8545";

#[derive(Debug)]
pub struct Contracts {
    foundry: Foundry,
    ignition: Vec<Record>,
    hardhat_deploy: Vec<Record>,
}

impl Contracts {
    /// `None` if the folder is no EVM project.
    pub fn open(files: &Files, folder: &Path) -> Option<Self> {
        let found = Self {
            foundry: Foundry::open(files, folder),
            ignition: hardhat::ignition_records(files, folder),
            hardhat_deploy: hardhat::deploy_records(files, folder),
        };
        let is_configured =
            folder.join(foundry::MANIFEST).exists() || hardhat::is_configured(folder);
        (is_configured || found.records().next().is_some()).then_some(found)
    }

    pub fn chain_ids(&self) -> BTreeSet<u64> {
        self.records().map(|it| it.chain).collect()
    }

    /// The development chain that was last deployed to. No other is used without being named.
    pub fn development_chain(&self, files: &Files, name: String) -> Option<ChainSettings> {
        let mut chain = ChainSettings::new(name, USUAL_NODE.parse().ok()?);
        let id = self.last_developed_on(files, &chain)?;
        chain.endpoint = self.foundry.node(files, id).unwrap_or(chain.endpoint);
        chain.chain_id = Some(id);
        Some(chain)
    }

    /// The id of a chain that is known only by its node, which must then agree. Nothing is contacted.
    pub fn id_of(&self, files: &Files, chain: &ChainSettings) -> Result<Option<u64>> {
        if let Some(id) = self.last_developed_on(files, chain) {
            return Ok(Some(id));
        }
        let ids = self.chain_ids();
        if ids.len() > 1 {
            bail!(
                "the project is deployed on chains {ids:?}, and --rpc-url could be for any. Add --chain NAME, or give the chain and its chain_id in a config file."
            );
        }
        Ok(ids.first().copied())
    }

    /// Those on the chains of `chains`. With several, only a development chain's keep their bare names.
    pub fn on(&self, files: &Files, chains: &[&ChainSettings]) -> Vec<ContractSettings> {
        let (mut found, mut unlisted) = (Vec::new(), self.chain_ids());
        for chain in chains {
            let Some(id) = chain.chain_id.filter(|id| unlisted.remove(id)) else {
                continue;
            };
            for mut contract in self.deployed(files, id) {
                if chains.len() > 1 && !chain.is_development(id) {
                    contract.name = format!("{}_{}", chain.name, contract.name);
                }
                found.push((chain, contract));
            }
        }
        files.bound(&mut found, "contracts");
        let mut namer = Namer::keeping(found.iter().map(|it| &*it.1.name));
        let settings = |(chain, it): (&&ChainSettings, Deployed)| ContractSettings {
            name: namer.name(&it.name),
            chain: chain.name.clone(),
            address: it.address,
            abi: AbiSource::File(it.artifact),
            methods: Default::default(),
            reads: Vec::new(),
            within_limits: false,
            is_of_project: true,
        };
        found.into_iter().map(settings).collect()
    }

    fn deployed(&self, files: &Files, chain: u64) -> Vec<Deployed> {
        let mut all = self.foundry.deployed(files, chain);
        for record in self.ignition.iter().filter(|it| it.chain == chain) {
            all.extend(hardhat::of_ignition(files, record));
        }
        for record in self.hardhat_deploy.iter().filter(|it| it.chain == chain) {
            all.extend(hardhat::of_deploy(files, record));
        }
        newest(all)
    }

    fn last_developed_on(&self, files: &Files, chain: &ChainSettings) -> Option<u64> {
        let records = self.records().filter(|it| chain.is_development(it.chain));
        Some(records.max_by_key(|it| files.modified(&it.path))?.chain)
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        let all = self.foundry.records.iter();
        all.chain(&self.ignition).chain(&self.hardhat_deploy)
    }
}
