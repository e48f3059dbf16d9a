//! The operator's flags and config file, checked and turned into each module's own settings.
//!
//! Flags win over the file, key by key. Limits and pins are the exception: those in the user's own
//! file apply however a canister was listed.

mod addition;
mod canisters;
mod chains;
mod contacts;
mod evm_file;
mod evm_flags;
mod file;
mod folders;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
mod ic_file;
mod ic_flags;
mod names;
mod pinnable;
mod pins;
mod project;
mod reload;
#[cfg(test)]
mod tests;
mod venues;
mod x402;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use chaingate_evm as evm;
use chaingate_ic as ic;
use chaingate_ic::Network;
use chaingate_settings::Source;
use chaingate_settings::file::is_there;
use chaingate_venue::config::{Flagged, Given};

use crate::approval::Approve;
use crate::gateway::Listed;
use crate::keys::Unlocked;
use evm_flags::{Beside, EvmOptions};
use file::ConfigFile;
use ic_flags::{IcOptions, own_rules};
use names::{Namer, check_names};
use project::Files;
use venues::VenueOptions;

pub use addition::{Addition, Draft};
pub use folders::Folders;
pub use pins::{NewPin, record as record_pin};
pub use reload::Reloader;
use venues::Venues;

/// The options that say what a server offers.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Options {
    /// The config file. With neither this nor an option that names a target, your own is used
    #[arg(long, value_name = "FILE", env = "CHAINGATE_CONFIG")]
    config: Option<PathBuf>,

    /// Holds what the config file is about to say.
    #[arg(skip)]
    draft: Option<PathBuf>,

    /// Takes no write of any kind, whatever else is set. Queries are still signed
    #[arg(long)]
    read_only: bool,

    /// Where a person approves a write [default: auto]
    #[arg(long, value_name = "PLACE")]
    approve: Option<Approve>,

    /// Which targets have a tool for each method [default: auto]
    #[arg(long, value_name = "WHICH")]
    tools: Option<Listed>,

    #[command(flatten)]
    ic: IcOptions,

    #[command(flatten)]
    evm: EvmOptions,

    #[command(flatten)]
    venues: VenueOptions,
}

/// Checked options. Nothing has been started or contacted.
#[derive(Clone)]
pub struct Config {
    /// `None` is the embedded sandbox, which has no address until it runs.
    pub network: Option<Network>,
    pub ic: ic::Settings,
    pub evm: evm::Settings,
    pub venues: Venues,
    pub approve: Approve,
    pub tools: Listed,
    /// The config file in use.
    pub file: Option<PathBuf>,
    /// That, and the user's own if its limits and pins bind.
    sources: Vec<PathBuf>,
    /// Served to others, so it has no key of any kind.
    pub is_shared: bool,
}

impl Options {
    pub fn of_file(path: &Path) -> Self {
        Self {
            config: Some(path.to_owned()),
            ..Self::default()
        }
    }

    fn load(&self, path: &Path) -> Result<ConfigFile> {
        ConfigFile::of(Source::read_as(
            path,
            self.draft.as_deref().unwrap_or(path),
        )?)
    }

    /// The file in use, if any, and its Internet Computer key.
    pub fn file_and_identity(&self) -> Result<Option<(PathBuf, Option<Unlocked>)>> {
        let (path, file) = self.file_to_change()?;
        Ok(is_there(&path).then_some((path, self.ic.unlock(&file.ic)?)))
    }

    pub fn has_a_project(&self) -> Result<bool> {
        Ok(self.ic.project.is_some() || self.file_to_change()?.1.ic.project.is_some())
    }

    pub fn names_a_file(&self) -> bool {
        self.config.is_some()
    }

    /// The file that was named, or else the user's own. It need not be there yet.
    fn file_to_change(&self) -> Result<(PathBuf, ConfigFile)> {
        let path = self.config.clone().map_or_else(Folders::config_file, Ok)?;
        let file = is_there(&path).then(|| ConfigFile::load(&path));
        Ok((path, file.transpose()?.unwrap_or_default()))
    }

    fn names_targets(&self) -> bool {
        self.ic.names_targets() || self.evm.names_targets() || self.venues.names_targets()
    }

    /// What a venue is given, but for its tables.
    fn given<'a>(&'a self, evm: &'a evm::Settings, flagged: Flagged<'a>) -> Given<'a> {
        let own = Folders::config_file().ok();
        Given {
            table: None,
            own: None,
            flags: &self.venues.flags,
            flagged,
            pin_files: self.config.iter().cloned().chain(own).collect(),
            evm,
            loads_keys: true,
        }
    }

    pub fn check(&self) -> Result<Config> {
        let files = Files::default();
        let config = self.check_with(&files)?;
        files.log_warnings(&mut Default::default());
        Ok(config)
    }

    /// A project is read through `files`, which keeps the warnings.
    fn check_with(&self, files: &Files) -> Result<Config> {
        let own_path = own_file();
        let unnamed = own_path.clone().filter(|_| !self.names_targets());
        let path = self.config.clone().or(unnamed);
        let file = path.as_deref().map(|it| self.load(it)).transpose()?;
        let mut file = file.unwrap_or_default();
        file.ic.lacks_a_pin.take().map_or(Ok(()), Err)?;

        let read_only = self.read_only || file.read_only;
        let project = self.ic.project(&file.ic, files)?;
        let targets = self.ic.targets(&file.ic, project.as_ref())?;
        let mut ic = self.ic.merge(&mut file.ic, &targets, read_only)?;
        let network = targets.network;
        let on = self.venues.on(&file.source.root()?)?;
        let beside = Beside {
            any: !on.is_empty(),
            has_key: on
                .iter()
                .any(|(venue, table)| venue.has_key(&self.venues.flags, table.as_ref())),
        };
        let with_contracts = project.as_ref().filter(|it| it.contracts.is_some());
        let mut flagged = self.evm.flagged(&file.evm);
        flagged.rpc_url.take_if(|_| with_contracts.is_some());
        let mut evm = self
            .evm
            .merge(file.evm, with_contracts, read_only, beside)?;

        let may_write = ic.signer.is_some()
            || evm.allow_writes
            || (beside.any && evm.signer.is_some())
            || beside.has_key;
        let own_path = own_path.filter(|_| may_write && !read_only);
        let own = own_path.as_deref().map(ConfigFile::load).transpose()?;
        let own = own.unwrap_or_default();
        ic.standing.extend(own_rules(&own.ic, network.is_none())?);
        evm.chain_rules
            .extend(own.evm.chains.into_iter().map(|it| it.1));
        let binding = own.evm.contracts.into_iter();
        let binding = binding.filter(|it| it.pin.is_some() || it.rules.limits.is_set());
        evm.contract_rules.extend(binding.map(|it| it.rules));

        let mut given = Vec::new();
        for (venue, table) in on {
            let own = own.source.root()?.under(&["venues", venue.about().name])?;
            given.push((
                venue,
                Given {
                    table,
                    own,
                    ..self.given(&evm, flagged)
                },
            ));
        }
        let venues = Venues::configure(given, &evm)?;
        let mut config = Config {
            network,
            ic,
            sources: path.iter().cloned().chain(own_path).collect(),
            file: path,
            is_shared: false,
            evm,
            venues,
            approve: self.approve.or(file.approve).unwrap_or_default(),
            tools: self.tools.or(file.tools).unwrap_or_default(),
        };
        config.settle_names(&targets.canisters)?;
        if project.is_some() && !config.has_targets() {
            bail!("the project has nothing to list. {}", files.warnings());
        }
        // Only now, since a venue copies these settings and is never waived.
        if self.ic.skip_local_approval {
            config.skip_local_approval()?;
        }
        Ok(config)
    }
}

impl Config {
    /// The files that say what a write is, and what limits it.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let abis = self.evm.contracts.iter().filter_map(|it| match &it.abi {
            evm::AbiSource::File(path) => Some(path),
            _ => None,
        });
        self.sources.iter().chain(self.ic.dids.values()).chain(abis)
    }

    /// The address of each key that this process can sign with, or whose credentials it has.
    pub fn keys(&self) -> BTreeSet<String> {
        let chains = self.venues.chains();
        let named = |it: &dyn evm::Signer| (!it.is_on_the_page()).then(|| it.to_string());
        let of_venues = chains.iter().filter_map(|it| named(it.signer()?));
        let ic = self.ic.signer.iter().map(|it| it.principal().to_text());
        ic.chain(self.evm.signer.as_deref().and_then(named))
            .chain(of_venues)
            .collect()
    }

    /// Whether any of its networks is beyond this machine.
    pub fn is_public(&self) -> bool {
        let ic = self
            .network
            .iter()
            .filter(|_| self.ic.signer.is_some())
            .map(Network::endpoint);
        let venues = self.venues.chains();
        let evm = self
            .evm
            .chains
            .iter()
            .chain(venues.iter().map(|it| &it.settings))
            .map(|it| &it.endpoint);
        ic.chain(evm).any(|it| !it.is_loopback())
    }

    fn skip_local_approval(&mut self) -> Result<()> {
        self.evm.skips_approval = true;
        ensure!(
            self.ic.skips_approval || self.evm.unasked_chains().next().is_some(),
            "--skip-local-approval could apply to nothing here. It is only for a replica on this machine whose root key is not mainnet's, and for a node on this machine with chain id 31337 or 1337: what is signed for a fork under its real id is valid on the real chain. Leave it out, or give --project, --network local or --chain anvil."
        );
        Ok(())
    }

    fn has_targets(&self) -> bool {
        !(self.ic.canisters.is_empty() && self.evm.contracts.is_empty() && self.venues.0.is_empty())
    }

    /// The operator's names must differ. A project's, whose canisters are `of_project`, make way for them.
    fn settle_names(&mut self, of_project: &[ic::Listing]) -> Result<()> {
        let is_projects = |it: &ic::Listing| {
            of_project
                .iter()
                .any(|own| own.name == it.name && own.id == it.id)
        };
        let canisters = self
            .ic
            .canisters
            .iter_mut()
            .map(|it| (is_projects(it), &mut it.name));
        let contracts = self
            .evm
            .contracts
            .iter_mut()
            .map(|it| (it.is_of_project, &mut it.name));
        let (yielding, own): (Vec<_>, Vec<_>) = canisters.chain(contracts).partition(|it| it.0);

        let own = own.iter().map(|it| it.1.as_str());
        let own = own.chain(self.evm.chains.iter().map(|it| &*it.name));
        let own = own.chain(self.venues.0.iter().map(|it| it.0));
        let own = own.chain(self.evm.x402_origins.first().map(|_| chaingate_evm::X402));
        let contacts = self.evm.contacts.iter().chain(self.ic.contacts.iter());
        let own = Vec::from_iter(own.chain(BTreeSet::from_iter(contacts.map(|it| it.0))));
        check_names(own.iter().copied())?;
        let mut namer = Namer::keeping(yielding.iter().map(|it| it.1.as_str()));
        own.iter().for_each(|name| namer.reserve(name));
        for (_, name) in yielding {
            *name = namer.name(name);
        }
        Ok(())
    }
}

fn own_file() -> Option<PathBuf> {
    Folders::config_file().ok().filter(|path| is_there(path))
}
