//! The operator's flags and config file, checked and turned into each module's own settings.
//!
//! Flags win over the file, key by key. Limits and pins are the exception: those in the user's own
//! file apply however a canister was listed.

mod edit;
mod evm_file;
mod evm_flags;
mod file;
mod flags;
mod folders;
mod limits;
mod pins;
mod section;
mod venues;

use std::path::{Path, PathBuf};

use candid::Principal;

use crate::approval::Approve;
use crate::base::Live;
use crate::evm::{self, Pin};
use crate::ic::{self, Listing, Network, Standing};
use crate::venues::mineswap;
use evm_flags::{Beside, EvmOptions};
use file::ConfigFile;
use venues::{Surroundings, VenueOptions, VenuesFile};

pub use folders::Folders;
pub use pins::{NewPin, record as record_pin, record_renewal};
pub use venues::{Venues, cents};

const SANDBOX: &str = "sandbox";
/// The id of the sandbox's play ledger, which is listed as `ledger` unless the operator lists it.
const PLAY_LEDGER: Principal = Principal::from_slice(&[0, 0, 0, 0, 0, 0, 0, 2, 1, 1]);

/// The options that say what a server offers.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// Gives a canister typed tools and lets it take updates. A bare id is named after its first five characters
    #[arg(long = "canister", value_name = "NAME=ID")]
    canisters: Vec<String>,

    /// Reads a canister's interface from a Candid file
    #[arg(long = "did", value_name = "NAME_OR_ID=PATH")]
    dids: Vec<String>,

    /// Signs with this key, which turns updates on. Only you may be able to read the file
    // A pasted key starts with dashes, and the usual complaint about those would print it.
    #[arg(long, value_name = "PEM", allow_hyphen_values = true)]
    identity: Option<PathBuf>,

    /// The network: ic (the default), local (127.0.0.1:8000), sandbox (embedded, with play money) or a URL
    #[arg(long, value_name = "NETWORK")]
    network: Option<String>,

    /// The network's root key in DER. Needed for a URL that is not on this machine
    #[arg(long, value_name = "HEX")]
    root_key: Option<String>,

    #[command(flatten)]
    evm: EvmOptions,

    #[command(flatten)]
    venues: VenueOptions,

    /// Takes no write of any kind, whatever else is set. Queries are still signed
    #[arg(long)]
    read_only: bool,

    /// Where a person approves a write [default: auto]
    #[arg(long, value_name = "PLACE")]
    approve: Option<Approve>,

    /// The config file. With neither this nor --canister, --contract or --venue, your own is used
    #[arg(long, value_name = "FILE", env = "CHAINGATE_CONFIG")]
    config: Option<PathBuf>,
}

/// Checked options. Nothing has been started or contacted.
#[derive(Debug)]
pub struct Config {
    /// `None` is the embedded sandbox, which has no address until it runs.
    pub network: Option<Network>,
    pub ic: ic::Settings,
    pub evm: evm::Settings,
    pub venues: Venues,
    pub approve: Approve,
}

/// What a config file lists, with the pins that it has. No key is loaded.
#[derive(Debug)]
pub struct Pinnable {
    pub path: PathBuf,
    pub network: Option<Network>,
    pub canisters: Vec<Listing>,
    pub evm: evm::Settings,
    pub contracts: Vec<(String, Option<Pin>)>,
}

impl Options {
    pub fn pinnable(&self) -> Result<Pinnable, String> {
        let path = self
            .config
            .clone()
            .or_else(own_file)
            .ok_or("pins are kept in a config file, and there is none. Give --config FILE.")?;
        let mut file = ConfigFile::load(&path)?;
        let (contracts, pins): (Vec<_>, Vec<_>) = std::mem::take(&mut file.evm.contracts)
            .into_iter()
            .map(|it| (it.settings, it.pin))
            .unzip();
        let mut evm = evm::Settings {
            chains: file.evm.chains.drain(..).map(|(chain, _)| chain).collect(),
            contracts,
            ..evm::Settings::default()
        };
        self.evm.merge_node(&mut evm)?;
        Ok(Pinnable {
            path,
            network: self.network(&file)?,
            canisters: file
                .canisters
                .into_iter()
                .map(|(listing, _)| listing)
                .collect(),
            contracts: evm
                .contracts
                .iter()
                .map(|contract| contract.name.clone())
                .zip(pins)
                .collect(),
            evm,
        })
    }

    /// Whether the config file has a canister or contract of this name.
    pub fn lists(&self, name: &str) -> bool {
        self.pinnable().is_ok_and(|it| {
            it.canisters.iter().any(|listing| listing.name == name)
                || it.contracts.iter().any(|(own, _)| own == name)
        })
    }

    /// The file that its renewed pins go in, and the venue with no key.
    pub fn mineswap_to_pin(&self) -> Result<(PathBuf, mineswap::Settings), String> {
        let path = self
            .config
            .clone()
            .map_or_else(|| Folders::find().map(|folders| folders.config_file()), Ok)?;
        let file = if self.config.is_some() || is_there(&path) {
            ConfigFile::load(&path)?
        } else {
            ConfigFile::default()
        };
        let around = Surroundings {
            evm: &evm::Settings::default(),
            flagged: self.evm.flagged(&Default::default()),
            renewed: self.renewed(),
            loads_keys: false,
        };
        Ok((
            path,
            self.venues
                .mineswap(file.venues, &VenuesFile::default(), &[], &around)?,
        ))
    }

    fn renewed(&self) -> Live<mineswap::OwnerState> {
        let own = Folders::find().ok().map(|folders| folders.config_file());
        pins::renewed(self.config.iter().cloned().chain(own).collect())
    }

    fn network(&self, file: &ConfigFile) -> Result<Option<Network>, String> {
        match &self.network {
            // The file's root key is its own network's.
            Some(name) => network(
                name,
                self.root_key
                    .as_deref()
                    .or(file.root_key.as_deref().filter(|_| !is_built_in(name))),
            ),
            None => network(
                file.network_name(),
                self.root_key.as_deref().or(file.root_key.as_deref()),
            ),
        }
    }

    /// The error gives the cause and the cure.
    pub fn check(&self) -> Result<Config, String> {
        let own_path = own_file();
        let names_targets = !self.canisters.is_empty()
            || self.evm.names_targets()
            || self.venues.names_targets()
            || self.network.as_deref().map(str::trim) == Some(SANDBOX);
        let path = self
            .config
            .as_ref()
            .or(own_path.as_ref().filter(|_| !names_targets));
        let mut file = path
            .map(|path| ConfigFile::load(path))
            .transpose()?
            .unwrap_or_default();
        file.lacks_a_pin.take().map_or(Ok(()), Err)?;

        let network = self.network(&file)?;
        let overridden = self.network.is_some() && file.network.is_some();
        let unattended_only_on = if overridden {
            self::network(file.network_name(), file.root_key.as_deref())?
        } else {
            None
        };
        // A flag may give one of the file's canisters another name, or its name to another.
        let mut standing = rules_of(&file, None);
        let mut entries = flags::merge_canisters(file.canisters, &self.canisters)?;
        if overridden && unattended_only_on.is_none() && network.is_some() {
            entries
                .iter_mut()
                .for_each(|(listing, _)| listing.within_limits = false);
        }
        if network.is_none()
            && !entries
                .iter()
                .any(|(listing, _)| listing.id == PLAY_LEDGER || listing.name == "ledger")
        {
            entries.insert(0, (Listing::new("ledger".to_owned(), PLAY_LEDGER), None));
        }
        let signer = self
            .identity
            .as_ref()
            .or(file.identity.as_ref())
            .map(|path| ic::load_key(path))
            .transpose()?;
        let read_only = self.read_only || file.read_only;
        let beside = Beside {
            any: self.venues.any(&file.venues),
            has_key: self.venues.has_key(&file.venues),
        };
        let flagged = self.evm.flagged(&file.evm);
        let mut evm = self.evm.merge(file.evm, read_only, beside)?;
        let mut own_venues = VenuesFile::default();
        let may_write = signer.is_some()
            || evm.allow_writes
            || (beside.any && evm.signer.is_some())
            || beside.has_key;
        if let Some(own_path) = own_path.filter(|_| may_write && !read_only) {
            let own = ConfigFile::load(&own_path)?;
            standing.extend(own_rules(&own, network.is_none())?);
            evm.chain_rules
                .extend(own.evm.chains.into_iter().map(|(_, rules)| rules));
            let binding = own
                .evm
                .contracts
                .into_iter()
                .filter(|it| it.pin.is_some() || it.rules.limits.is_set());
            evm.contract_rules.extend(binding.map(|it| it.rules));
            own_venues = own.venues;
        }
        let venues = self.venues.merge(
            file.venues,
            &own_venues,
            &Surroundings {
                evm: &evm,
                flagged,
                renewed: self.renewed(),
                loads_keys: true,
            },
        )?;
        let canisters = entries.iter().map(|(listing, _)| &listing.name);
        check_names(
            canisters
                .chain(evm.contracts.iter().map(|it| &it.name))
                .chain(evm.chains.iter().map(|it| &it.name))
                .map(String::as_str)
                .chain(venues.names()),
        )?;
        let settings = ic::Settings {
            dids: flags::merge_dids(&entries, &self.dids)?,
            canisters: entries.into_iter().map(|(listing, _)| listing).collect(),
            signer,
            read_only,
            standing,
            unattended_only_on,
        };
        Ok(Config {
            network,
            ic: settings,
            evm,
            venues,
            approve: self.approve.or(file.approve).unwrap_or_default(),
        })
    }
}

fn own_file() -> Option<PathBuf> {
    Folders::find()
        .ok()
        .map(|folders| folders.config_file())
        .filter(|path| is_there(path))
}

fn check_names<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<(), String> {
    let mut seen = std::collections::HashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => Err(format!(
            "{name} names two of the canisters, contracts, chains and venues. Give each a name of its own."
        )),
        None => Ok(()),
    }
}

/// A link that leads nowhere counts, so that it stops the start and does not drop the limits.
fn is_there(path: &Path) -> bool {
    let absent = |error: std::io::Error| {
        matches!(
            error.kind(),
            std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
        )
    };
    !path.symlink_metadata().is_err_and(absent)
}

fn is_built_in(network: &str) -> bool {
    matches!(network.trim(), "ic" | SANDBOX)
}

/// `None` for the embedded sandbox.
fn network(name: &str, root_key: Option<&str>) -> Result<Option<Network>, String> {
    match (name.trim(), root_key) {
        (SANDBOX, None) => Ok(None),
        (SANDBOX, Some(_)) => {
            Err("the sandbox makes its own root key. Leave the root key out.".to_owned())
        }
        (name, root_key) => Network::new(name, root_key).map(Some),
    }
}

/// The limits and pins of the user's own file.
fn own_rules(file: &ConfigFile, on_sandbox: bool) -> Result<Vec<Standing>, String> {
    let network = network(file.network_name(), file.root_key.as_deref())?;
    // The embedded sandbox has a new root key each time, so it is no other network.
    Ok(if network.is_none() == on_sandbox {
        rules_of(file, network.as_ref())
    } else {
        Vec::new()
    })
}

fn rules_of(file: &ConfigFile, network: Option<&Network>) -> Vec<Standing> {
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
