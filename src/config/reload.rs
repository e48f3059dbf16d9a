//! Reading the operator's files again while a server runs. A half-saved file can parse, so a change
//! may tighten anything, and add targets and pins, but only a restart loosens.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use chaingate_core::{extend_with_new, file};
use chaingate_settings::file::{MAX_CONFIG_BYTES, is_there, read_text};
use chaingate_venue::plugin::Configured;

use super::project::{Files, Watch};
use super::{Config, Folders, Options};
use crate::approval::Approve;

/// An editor empties a file before it fills it, so what is read must stay the same for this long.
const SAVING_PAUSE: Duration = Duration::from_millis(30);
const MAX_SAVING_PAUSES: usize = 10;

pub struct Reloader {
    options: Options,
    /// Every file that could hold a limit, and its bytes when it was last read.
    paths: Vec<PathBuf>,
    seen: Vec<Option<Vec<u8>>>,
    /// A project's files. They hold no limit and can be large, so only their sizes and times are compared.
    project: Watch,
    warnings: BTreeSet<String>,
    /// Those that held settings at any time in this run.
    needed: Vec<PathBuf>,
    /// The tightest of all that they have said.
    config: Config,
    /// The same of each venue, even if it is off now.
    venues: BTreeMap<&'static str, Arc<dyn Configured>>,
}

impl Reloader {
    pub fn start(options: &Options) -> Result<Self> {
        let paths: Vec<_> = (options.config.clone().into_iter())
            .chain(Folders::config_file().ok())
            .chain(options.venues.own_files())
            .collect();
        // Before the check, so that a change in between is not missed.
        let seen = contents(&paths);
        let (files, mut warnings) = (Files::default(), BTreeSet::new());
        let config = options.check_with(&files)?;
        files.log_warnings(&mut warnings);
        Ok(Self {
            options: options.clone(),
            paths,
            seen,
            project: files.watch(),
            warnings,
            needed: filled(&config),
            venues: config.venues.0.iter().cloned().collect(),
            config,
        })
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn has_changed(&self) -> bool {
        contents(&self.paths) != self.seen || self.project.has_changed()
    }

    /// An error leaves the settings as they were.
    pub fn reload(&mut self) -> Result<&Config> {
        for _ in 0..MAX_SAVING_PAUSES {
            self.seen = contents(&self.paths);
            self.project.catch_up();
            std::thread::sleep(SAVING_PAUSE);
            if !self.has_changed() {
                break;
            }
        }
        for path in &self.needed {
            let shown = file::shown(path);
            if !is_there(path) {
                bail!("the config file {shown} is gone. Put it back.");
            }
            if is_empty(path) {
                bail!("the config file {shown} is empty. Put its settings back.");
            }
        }
        let files = Files::default();
        let checked = self.options.check_with(&files);
        // After a fault too, since the next deploy may cure it.
        self.project = files.watch();
        let mut config = checked?;
        files.log_warnings(&mut self.warnings);
        self.tighten(&mut config)?;
        extend_with_new(&mut self.needed, &filled(&config), PartialEq::eq);
        self.config = config;
        Ok(&self.config)
    }

    fn tighten(&mut self, config: &mut Config) -> Result<()> {
        let earlier = &self.config;
        if config.network.is_none() != earlier.network.is_none() {
            bail!("a running server cannot move to or from the sandbox. Restart it.");
        }
        // A project's own files say where its replica is, and that may move.
        let follows_project =
            config.ic.project_network.is_some() && earlier.ic.project_network.is_some();
        config.ic.read_only |=
            earlier.ic.signer.is_some() && config.network != earlier.network && !follows_project;
        config.ic.keep_within(&earlier.ic);
        config.evm.keep_within(&earlier.evm);
        // From the loosest. An agent with a shell can reach the page, and not a client's form.
        let places = [Approve::Auto, Approve::Page, Approve::Form, Approve::None];
        let rank = |approve| places.iter().position(|it| *it == approve);
        if rank(config.approve) < rank(earlier.approve) {
            config.approve = earlier.approve;
        }
        for (name, venue) in &mut config.venues.0 {
            let earlier = self.venues.get(name).map(|it| &**it as &dyn Any);
            *venue = venue.kept_within(earlier, &config.evm);
            self.venues.insert(name, Arc::clone(venue));
        }
        Ok(())
    }
}

/// `None` for whatever could not be loaded anyway.
fn contents(paths: &[PathBuf]) -> Vec<Option<Vec<u8>>> {
    let read = |path: &PathBuf| {
        let found = path.metadata().ok()?;
        let is_readable = found.is_file() && found.len() <= MAX_CONFIG_BYTES as u64;
        is_readable.then(|| fs::read(path).ok())?
    };
    paths.iter().map(read).collect()
}

fn filled(config: &Config) -> Vec<PathBuf> {
    let sources = config.sources.iter();
    sources.filter(|path| !is_empty(path)).cloned().collect()
}

fn is_empty(path: &Path) -> bool {
    let is_blank = |line: &str| line.trim().is_empty() || line.trim().starts_with('#');
    read_text(path).is_ok_and(|text| text.lines().all(is_blank))
}
