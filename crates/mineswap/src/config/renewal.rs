//! `[pins.mineswap]`: what a person has accepted in place of the compiled owner state.

use std::path::{Path, PathBuf};

use anyhow::Result;
use chaingate_core::Live;
use chaingate_settings::edit::{edit, set, table_at};
use chaingate_settings::file::is_there;
use chaingate_settings::{Source, Table};

use crate::owner::is_renewable;
use crate::pins::OwnerState;

pub fn read(table: &Table<'_>) -> Result<OwnerState> {
    let fixed =
        "only the owner's state can be renewed. Remove it, and run `chaingate pin mineswap`.";
    match table.keys().find(|name| !is_renewable(name)) {
        Some(name) => Err(table.fault(name, fixed)),
        None => table.parse(&[]),
    }
}

/// By the first of `files` that says, as they are at each use.
pub fn live(files: Vec<PathBuf>) -> Live<OwnerState> {
    Live::new(move || {
        for path in files.iter().filter(|path| is_there(path)) {
            if let Some(table) = Source::read(path)?.root()?.under(&["pins", "mineswap"])? {
                return read(&table);
            }
        }
        Ok(OwnerState::new())
    })
}

pub fn record(path: &Path, renewed: &OwnerState) -> Result<()> {
    edit(path, |document| {
        let table = table_at(document, &["pins", "mineswap"])?;
        let names = Vec::from_iter(table.iter().map(|(name, _)| name.to_owned()));
        for name in names.iter().chain(renewed.keys()) {
            set(table, name, renewed.get(name).map(Into::into));
        }
        Ok(())
    })
}
