//! A developer's folder, as `icp`, `dfx`, Foundry or Hardhat left it. Its files may come from anyone,
//! so they give ids, addresses and ABIs, and of networks only those on this machine.

mod canisters;
mod contracts;
mod deployed;
mod dfx;
mod environment;
mod files;
mod foundry;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
mod hardhat;
mod icp;
#[cfg(test)]
mod tests;
mod yaml;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use chaingate_core::{Live, file, untrusted};
use chaingate_ic::Network;

pub use canisters::{Chosen, Wanted};
use contracts::Contracts;
use environment::{Environment, LOCAL};
pub use files::{Files, Watch};

#[derive(Debug)]
pub struct Project<'a> {
    pub files: &'a Files,
    pub contracts: Option<Contracts>,
    folder: PathBuf,
    has_canisters: bool,
    dfx: dfx::Shared,
}

impl<'a> Project<'a> {
    pub fn open(folder: &Path, files: &'a Files) -> Result<Self> {
        let has = |name| files.exists(&folder.join(name));
        let project = Self {
            files,
            contracts: Contracts::open(files, folder),
            folder: folder.to_owned(),
            has_canisters: has(icp::MANIFEST) || has(dfx::MANIFEST),
            dfx: dfx::Shared::of_user(),
        };
        ensure!(
            project.has_canisters || project.contracts.is_some(),
            "{} has no icp.yaml, dfx.json, foundry.toml or hardhat.config file. Name the project's own folder.",
            file::shown(folder)
        );
        Ok(project)
    }

    pub fn has_canisters(&self) -> bool {
        self.has_canisters
    }

    pub fn choose(&self, wanted: &Wanted) -> Result<Chosen> {
        wanted.choose(&self.environments(wanted), self.files)
    }

    /// As the files say at each use.
    pub fn live_network(&self, wanted: Wanted) -> Live<Network> {
        let folder = self.folder.clone();
        Live::new(move || {
            let chosen = Project::open(&folder, &Files::default())?.choose(&wanted)?;
            let network = chosen.network.filter(|_| chosen.follows_project);
            network.context("the project's network has left this machine.")
        })
    }

    pub fn warn_of_no_canisters(&self) {
        let mut all = self.environments(&Wanted::default());
        all.retain(|it| !it.ids(self.files).is_empty());
        let names = Vec::from_iter(all.iter().map(|it| &*it.name)).join(", ");
        let (folder, tool) = (file::shown(&self.folder), self.tool());
        let others = match names.is_empty() {
            true => String::new(),
            false => format!(
                ", or give --environment with one of {}",
                untrusted::sentence(&names)
            ),
        };
        self.files.warn(format!(
            "{folder} has no canister deployed on this network. Run `{tool} deploy` there{others}."
        ));
    }

    pub fn warn_of_no_contracts(&self) {
        let ids = self.contracts.as_ref().map(Contracts::chain_ids);
        let others = match ids.filter(|it| !it.is_empty()) {
            Some(ids) => format!(" It has records of chains {ids:?}, which --chain can name."),
            None => String::new(),
        };
        self.files.warn(format!(
            "{} has no contract deployed on a development chain or a listed one. Deploy with `forge script --broadcast`, Ignition or hardhat-deploy.{others}",
            file::shown(&self.folder)
        ));
    }

    /// A project that is moving from one to the other has both, and `icp` leaves a folder once it is used.
    fn tool(&self) -> &'static str {
        let has = |name| self.folder.join(name).exists();
        match has(icp::MANIFEST) && (has(".icp") || !has(dfx::MANIFEST)) {
            true => "icp",
            false => "dfx",
        }
    }

    fn environments(&self, wanted: &Wanted) -> Vec<Environment> {
        let (files, folder) = (self.files, &self.folder);
        let url = wanted.network.as_deref().filter(|it| it.contains("://"));
        let (mut all, mut others) = (Vec::new(), Vec::new());
        if files.exists(&folder.join(icp::MANIFEST)) {
            all = icp::environments(files, folder);
        }
        if files.exists(&folder.join(dfx::MANIFEST)) {
            others = dfx::environments(files, folder, &self.dfx, url);
        }
        if self.tool() == "dfx" {
            std::mem::swap(&mut all, &mut others);
        }
        // The other tool may still hold the ids of what was deployed before the move.
        for other in others.into_iter().filter(|it| it.name != LOCAL) {
            match all.iter_mut().find(|it| it.name == other.name) {
                Some(own) if own.ids(files).is_empty() && !other.ids(files).is_empty() => {
                    *own = other;
                }
                Some(_) => {}
                None => all.push(other),
            }
        }
        all
    }
}
