//! How a venue is made known to the binary: its flags, its settings and its commands.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use chaingate_core::Failure;
use chaingate_evm::Settings;
use chaingate_evm::curated::Chain;
use chaingate_guard::Guard;
use chaingate_settings::Table;
use chaingate_target::Backend;
use clap::{ArgMatches, Command};

use crate::config::{Flags, Given};
use crate::console::Console;

#[derive(Clone, Copy, Default)]
pub struct About {
    /// As `--venue` takes it. It is also its table under `[venues]`, and in capitals starts its variables.
    pub name: &'static str,
    pub help: &'static str,
    pub flags: &'static [Flag],
    /// The variables that hold its secrets. No program that we start is given them.
    pub secrets: &'static [&'static str],
    /// Whether it has a table under `[pins]`, which `chaingate pin NAME` renews.
    pub has_pins: bool,
}

pub struct Flag {
    pub long: &'static str,
    /// `install` makes a FILE absolute, and a NAME_OR_FILE that is a file.
    pub value_name: &'static str,
    pub help: &'static str,
    /// Whether it stands for `--venue NAME` too.
    pub turns_on: bool,
}

#[async_trait]
pub trait Plugin: Send + Sync {
    fn about(&self) -> About;

    /// Refuses a mistake in its tables, in any config file that is read.
    fn check(&self, table: Option<&Table<'_>>, pins: Option<&Table<'_>>) -> Result<()>;

    /// Contacts nothing.
    fn configure(&self, given: Given<'_>) -> Result<Arc<dyn Configured>>;

    /// Whether it brings a key of its own.
    fn has_key(&self, _: &Flags, _: Option<&Table<'_>>) -> bool {
        false
    }

    /// A file of its own that holds limits, and so is watched.
    fn own_file(&self, _: &Flags) -> Option<PathBuf> {
        None
    }

    fn command(&self) -> Option<Command> {
        None
    }

    /// Runs its `command`.
    async fn run(&self, _: &ArgMatches, _: &dyn Console) -> Result<(), Failure> {
        Ok(())
    }
}

/// A venue's checked settings.
#[async_trait]
pub trait Configured: Any + Send + Sync {
    fn chain(&self) -> &Arc<Chain>;

    /// These settings, allowing nothing that its `earlier` ones did not. A venue that is new must always
    /// ask, and write only if `signing` did.
    fn kept_within(&self, earlier: Option<&dyn Any>, signing: &Settings) -> Arc<dyn Configured>;

    /// Refuses to run beside the contracts, or the chains of the `other` venues.
    fn check_beside(&self, _evm: &Settings, _others: &[Arc<Chain>]) -> Result<()> {
        Ok(())
    }

    fn open(&self, guard: Guard) -> Arc<dyn Backend>;

    /// Shows what has changed since its pins, and after a yes records that in the config `file`.
    async fn renew_pins(&self, _file: &Path, _: &dyn Console) -> Result<(), Failure> {
        Ok(())
    }
}
