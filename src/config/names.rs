//! The operator's names for canisters, contracts and chains.

use std::collections::HashSet;

use anyhow::{Result, bail};
use candid::Principal;

/// Short enough that every tool name keeps all of it.
const MAX_NAME_CHARS: usize = 32;

pub fn check_name(name: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !(1..=MAX_NAME_CHARS).contains(&name.len()) || !name.chars().all(allowed) {
        bail!("a name is 1 to {MAX_NAME_CHARS} letters, digits, `_` and `-`.");
    }
    if Principal::from_text(name).is_ok() {
        bail!("a name that is itself a canister id would hide that canister. Choose another.");
    }
    Ok(())
}

pub fn check_names<'a>(mut names: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => bail!(
            "{name} names two of the canisters, contracts, chains and venues. Give each a name of its own."
        ),
        None => Ok(()),
    }
}

/// A known name as it is listed. With a `-` in it, each of its tools' names would end in a hash.
pub fn as_listed(known: &str) -> String {
    known.trim().to_lowercase().replace('-', "_")
}
