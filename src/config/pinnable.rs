//! What `chaingate pin` needs of the options. No key is loaded.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use chaingate_evm as evm;
use chaingate_evm::Pin;
use chaingate_ic::{Listing, Network};
use chaingate_settings::file::read_text;
use chaingate_venue::config::Given;
use chaingate_venue::plugin::{Configured, Plugin};

use super::{Options, own_file};

/// What a config file lists, with the pins that it has.
#[derive(Debug)]
pub struct Pinnable {
    pub path: PathBuf,
    pub network: Option<Network>,
    pub canisters: Vec<Listing>,
    pub evm: evm::Settings,
    pub contracts: Vec<(String, Option<Pin>)>,
}

impl Options {
    pub fn pinnable(&self) -> Result<Pinnable> {
        let path = self.config.clone().or_else(own_file);
        let path =
            path.context("pins are kept in a config file, and there is none. Give --config FILE.")?;
        let file = self.load(&path)?;
        let (mut evm, mut contracts) = (file.evm.only_chains(), Vec::new());
        for contract in file.evm.contracts {
            contracts.push((contract.settings.name.clone(), contract.pin));
            evm.contracts.push(contract.settings);
        }
        self.evm.merge_node(&mut evm)?;
        Ok(Pinnable {
            path: self.draft.clone().unwrap_or(path),
            network: self.ic.network(&file.ic)?,
            canisters: file.ic.canisters.into_iter().map(|it| it.0).collect(),
            contracts,
            evm,
        })
    }

    /// The file that its renewed pins go in, and the venue with no key, whether or not it is on.
    pub fn venue_to_pin(&self, venue: &dyn Plugin) -> Result<(PathBuf, Arc<dyn Configured>)> {
        // A misspelt file would lose the node that it names.
        self.config.as_deref().map(read_text).transpose()?;
        let ((path, file), evm) = (self.file_to_change()?, evm::Settings::default());
        let given = Given {
            table: file.source.root()?.under(&["venues", venue.about().name])?,
            loads_keys: false,
            ..self.given(&evm, self.evm.flagged(&Default::default()))
        };
        Ok((path, venue.configure(given)?))
    }
}

impl Pinnable {
    pub fn names(&self) -> Vec<&str> {
        let canisters = self.canisters.iter().map(|it| &*it.name);
        canisters
            .chain(self.contracts.iter().map(|it| &*it.0))
            .collect()
    }
}
