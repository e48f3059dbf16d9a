//! Changing a TOML file with everything else in it kept, comments too.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use chaingate_core::{file, untrusted};
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use crate::file::{line_of, text_or_empty};

/// A file that is not there starts empty.
pub fn edit(path: &Path, change: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<()> {
    let after = changed(&text_or_empty(path)?, change);
    let saved = after.and_then(|after| Ok(file::replace(path, &after)?));
    saved.with_context(|| format!("{} was not changed", file::shown(path)))
}

pub fn changed(
    before: &str,
    change: impl FnOnce(&mut DocumentMut) -> Result<()>,
) -> Result<String> {
    let not_toml = |error: toml_edit::TomlError| {
        let line = line_of(before, error.span().map_or(0, |span| span.start));
        let cause = untrusted::one_line(error.message());
        anyhow!("it is not TOML at line {line} ({cause}).")
    };
    let mut document: DocumentMut = before.parse().map_err(not_toml)?;
    change(&mut document)?;
    let after = document.to_string();
    Ok(if before.contains("\r\n") {
        after.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        after
    })
}

/// The table at the end of `keys`, made if it is not there.
pub fn table_at<'a>(document: &'a mut DocumentMut, keys: &[&str]) -> Result<&'a mut dyn TableLike> {
    let mut table: &mut dyn TableLike = document.as_table_mut();
    for (at, key) in keys.iter().enumerate() {
        if !table.contains_key(key) {
            let mut new = Table::new();
            new.set_implicit(at + 1 < keys.len());
            table.insert(key, new.into());
        }
        table = table
            .get_mut(key)
            .and_then(Item::as_table_like_mut)
            .with_context(|| format!("{key} is not a table."))?;
    }
    Ok(table)
}

/// Changes a value in place, which keeps the comments above it and beside it.
pub fn set(table: &mut dyn TableLike, key: &str, value: Option<Value>) {
    match (table.get_mut(key).and_then(Item::as_value_mut), value) {
        (Some(old), Some(mut new)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (None, Some(new)) => drop(table.insert(key, new.into())),
        (_, None) => drop(table.remove(key)),
    }
}
