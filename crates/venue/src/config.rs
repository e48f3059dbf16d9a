//! What the operator has said, as one venue is given it.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result};
use chaingate_core::untrusted;
use chaingate_evm::Settings;
use chaingate_settings::Table;

/// The values of the venues' own flags, by their long names.
#[derive(Clone, Debug, Default)]
pub struct Flags(pub BTreeMap<&'static str, OsString>);

impl Flags {
    pub fn path(&self, long: &str) -> Option<&Path> {
        self.0.get(long).map(Path::new)
    }
}

/// The EVM flags that win over a venue's own settings.
#[derive(Clone, Copy, Debug)]
pub struct Flagged<'a> {
    /// Only if there is no chain or contract that it could be for.
    pub rpc_url: Option<&'a str>,
    pub key: bool,
    pub allow_writes: bool,
}

pub struct Given<'a> {
    /// `[venues.NAME]` in the config file.
    pub table: Option<Table<'a>>,
    /// The same in the user's own file, whose limits always bind.
    pub own: Option<Table<'a>>,
    pub flags: &'a Flags,
    pub flagged: Flagged<'a>,
    /// Where `[pins.NAME]` may be. The first that has it counts.
    pub pin_files: Vec<PathBuf>,
    /// Everyone's signer and rules.
    pub evm: &'a Settings,
    pub loads_keys: bool,
}

/// A variable that is set to something. An error has its name and never its value.
pub fn variable<T, E: Into<Error>>(
    name: &str,
    read: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>> {
    let value = env::var_os(name).unwrap_or_default();
    let value = zeroize::Zeroizing::new(value.to_string_lossy().into_owned());
    let read = Some(value.trim()).filter(|it| !it.is_empty()).map(read);
    let read = read.transpose().map_err(Into::<Error>::into);
    read.with_context(|| untrusted::one_line(name))
}

pub fn count_variable(name: &str, most: u64) -> Result<Option<u64>> {
    variable(name, |text| {
        let count = text.parse().ok().filter(|it| (1..=most).contains(it));
        count.with_context(|| format!("expected a whole number from 1 to {most}."))
    })
}
