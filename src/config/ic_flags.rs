//! The Internet Computer's flags, laid over the config file.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use candid::Principal;
use chaingate_core::{Live, extend_with_new};
use chaingate_ic as ic;
use chaingate_ic::{Listing, Network, Standing};

use super::canisters;
use super::ic_file::{IcFile, LOCAL, SANDBOX, network};
use super::project::{Chosen, Files, Project, Wanted};
use crate::config::canisters::Entry;
use crate::keys::{Identity, Unlocked};

/// The id of the sandbox's play ledger, which is listed as `ledger` unless the operator lists it.
const PLAY_LEDGER: Principal = ic::known::ICP_LEDGER;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Internet Computer")]
pub struct IcOptions {
    /// Gives a canister typed tools and lets it take updates. On mainnet icp, ckbtc, nns-governance and others need no id
    #[arg(long = "canister", value_name = "NAME=ID")]
    pub(super) canisters: Vec<String>,

    /// Reads a canister's interface from a Candid file
    #[arg(long = "did", value_name = "NAME_OR_ID=PATH")]
    pub(super) dids: Vec<String>,

    /// Lists what an icp, dfx, Foundry or Hardhat project has deployed, on this machine unless a network is named
    #[arg(long, value_name = "DIR")]
    pub(super) project: Option<PathBuf>,

    /// Lists only this icp environment or dfx network of the project
    #[arg(long, value_name = "NAME")]
    pub(super) environment: Option<String>,

    /// Signs with this key, which turns updates on: a PEM file that only you can read, keyring:NAME, or an icp or dfx identity
    // A pasted key starts with dashes, and the usual complaint about those would print it.
    #[arg(long, value_name = "PEM_OR_NAME", allow_hyphen_values = true)]
    pub(super) identity: Option<PathBuf>,

    /// A file with that key's password. Without it, the password is asked for at the terminal
    #[arg(long, value_name = "FILE")]
    pub(super) identity_password_file: Option<PathBuf>,

    /// The network: ic (the default), local (127.0.0.1:8000), sandbox (embedded, with play money), a URL or one of the project's
    #[arg(long, value_name = "NETWORK")]
    pub(super) network: Option<String>,

    /// The network's root key in DER. Needed for a URL that is not on this machine
    #[arg(long, value_name = "HEX")]
    pub(super) root_key: Option<String>,

    /// Sends writes without asking, but only to this machine: a replica that is not mainnet, or chain 31337 or 1337
    #[arg(long)]
    pub(super) skip_local_approval: bool,
}

/// The network in use, and what a project has there.
#[derive(Default)]
pub struct IcTargets {
    /// `None` for the embedded sandbox.
    pub network: Option<Network>,
    pub canisters: Vec<Listing>,
    is_of_project: bool,
    /// Where the project's files say that the network is now.
    moving: Option<Live<Network>>,
}

impl IcOptions {
    pub fn names_targets(&self) -> bool {
        !self.canisters.is_empty()
            || self.project.is_some()
            || self.network.as_deref().map(str::trim) == Some(SANDBOX)
    }

    pub fn project<'a>(&self, file: &IcFile, files: &'a Files) -> Result<Option<Project<'a>>> {
        let folder = self.project.as_ref().or(file.project.as_ref());
        folder.map(|it| Project::open(it, files)).transpose()
    }

    /// `None` for the embedded sandbox.
    pub fn network(&self, file: &IcFile) -> Result<Option<Network>> {
        let files = Files::default();
        let targets = self.targets(file, self.project(file, &files)?.as_ref())?;
        Ok(targets.network)
    }

    pub fn targets(&self, file: &IcFile, project: Option<&Project<'_>>) -> Result<IcTargets> {
        let name = self.network.as_deref().unwrap_or(file.network_name());
        // The file's root key is its own network's.
        let is_files = self.network.is_none() || !matches!(name.trim(), "ic" | SANDBOX);
        let files_key = file.root_key.as_deref().filter(|_| is_files);
        let root_key = self.root_key.as_deref().or(files_key);
        let Some(project) = project.filter(|it| it.has_canisters()) else {
            ensure!(
                self.environment.is_none(),
                "--environment is for an icp or dfx project. Give one with --project. For contracts, give --chain."
            );
            // A project that has lost its canisters, as by a checkout, must not move the others to mainnet.
            let by_flags = self.project.is_some() && !self.canisters.is_empty();
            let network = match (self.network.as_ref(), &self.project, &file.project) {
                (None, Some(_), Some(_)) => Self::default().network(file)?,
                (None, ..) if file.network.is_none() && (by_flags || file.project.is_some()) => {
                    network(LOCAL, root_key)?
                }
                _ => network(name, root_key)?,
            };
            return Ok(IcTargets {
                network,
                ..IcTargets::default()
            });
        };

        let in_file = file.network.as_deref().filter(|_| self.project.is_none());
        let trimmed = |text: Option<&str>| text.map(|it| it.trim().to_owned());
        let mut wanted = Wanted {
            environment: trimmed(self.environment.as_deref()),
            network: trimmed(self.network.as_deref().or(in_file)),
            root_key: self.root_key.clone(),
        };
        if wanted.is_outside_project() {
            wanted.root_key = root_key.map(str::to_owned);
        }
        let chosen = project.choose(&wanted)?;
        let canisters = chosen.canisters(project.files);
        if canisters.is_empty() {
            project.warn_of_no_canisters();
        }
        let Chosen {
            network,
            follows_project,
            ..
        } = chosen;
        Ok(IcTargets {
            network,
            canisters,
            is_of_project: true,
            moving: follows_project.then(|| project.live_network(wanted)),
        })
    }

    pub fn unlock(&self, file: &IcFile) -> Result<Option<Unlocked>> {
        let identity = self
            .identity
            .as_deref()
            .map(Identity::of_flag)
            .or(file.identity.clone());
        let password_file = self
            .identity_password_file
            .clone()
            .or(file.password_file.clone());
        let identity = identity.map(|it| Identity {
            password_file,
            ..it
        });
        identity
            .map(|it| it.unlock("--identity-password-file, or ic.password_file"))
            .transpose()
    }

    pub fn merge(
        &self,
        file: &mut IcFile,
        targets: &IcTargets,
        read_only: bool,
    ) -> Result<ic::Settings> {
        let network = targets.network.as_ref();
        let names_project =
            self.project.is_some() || self.network.is_some() || self.environment.is_some();
        let overridden = (self.network.is_some() && file.network.is_some())
            || (targets.is_of_project && names_project);
        let unattended_only_on = overridden.then(|| Self::default().network(file));
        let unattended_only_on = unattended_only_on.transpose()?.flatten();
        // A flag may give one of the file's canisters another name, or its name to another.
        let standing = rules_of(file, None);
        let on_mainnet = network.is_some_and(Network::is_mainnet);
        if let Some(name) = file.known_on_mainnet.as_ref().filter(|_| !on_mainnet) {
            bail!(
                "the config file's canister {name} is known by its name only on mainnet. For this network, give its id there."
            );
        }
        let mut entries = std::mem::take(&mut file.canisters);
        let of_project = Vec::from_iter(targets.canisters.iter().map(|it| (it.clone(), None)));
        extend_with_new(&mut entries, &of_project, |one, other| {
            one.0.name == other.0.name || one.0.id == other.0.id
        });
        let mut entries = canisters::merge_canisters(entries, &self.canisters, on_mainnet)?;
        if overridden && unattended_only_on.is_none() && network.is_some() {
            entries.iter_mut().for_each(|it| it.0.unasked = None);
        }
        let is_ledger = |(it, _): &Entry| it.id == PLAY_LEDGER || it.name == "ledger";
        if network.is_none() && !entries.iter().any(is_ledger) {
            entries.insert(0, (Listing::new("ledger".to_owned(), PLAY_LEDGER), None));
        }
        let is_remote = |it: &Network| it.is_mainnet() || !it.endpoint().is_loopback();

        Ok(ic::Settings {
            dids: canisters::merge_dids(&entries, &self.dids)?,
            canisters: entries.into_iter().map(|(listing, _)| listing).collect(),
            signer: self.unlock(file)?.map(|it| it.signer),
            read_only,
            standing,
            contacts: file.contacts.clone(),
            removed: Vec::new(),
            unattended_only_on,
            project: self
                .project
                .clone()
                .or(file.project.clone())
                .filter(|_| targets.is_of_project),
            project_network: targets.moving.clone(),
            skips_approval: self.skip_local_approval && !network.is_some_and(is_remote),
        })
    }
}

/// The limits and pins of the user's own file.
pub fn own_rules(file: &IcFile, on_sandbox: bool) -> Result<Vec<Standing>> {
    if rules_of(file, None).is_empty() {
        return Ok(Vec::new());
    }
    let network = IcOptions::default().network(file)?;
    // The embedded sandbox has a new root key each time, so it is no other network.
    let binds = network.is_none() == on_sandbox;
    let rules = rules_of(file, network.as_ref());
    Ok(if binds { rules } else { Vec::new() })
}

fn rules_of(file: &IcFile, network: Option<&Network>) -> Vec<Standing> {
    let listings = file.canisters.iter().map(|(listing, _)| listing);
    let ruled = listings
        .filter(|listing| listing.rules.has_limits() || listing.rules.module_hash().is_some());
    ruled
        .map(|listing| Standing {
            id: listing.id,
            rules: listing.rules.clone(),
            network: network.cloned(),
        })
        .collect()
}
