//! The names of canisters, contracts and chains.

use std::collections::HashSet;

use anyhow::{Result, bail};
use candid::Principal;
use sha2::{Digest, Sha256};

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
            "{name} names two of the canisters, contracts, chains, venues and contacts. Give each a name of its own."
        ),
        None => Ok(()),
    }
}

/// A known name as it is listed. With a `-` in it, each of its tools' names would end in a hash.
pub fn as_listed(known: &str) -> String {
    known.trim().to_lowercase().replace('-', "_")
}

/// Makes names that can be listed, each different, of whatever a project calls things.
#[derive(Debug, Default)]
pub struct Namer {
    given: HashSet<String>,
    /// Names that need no change, and so go to no other that comes first.
    kept: HashSet<String>,
}

impl Namer {
    /// `all` are the names that it will be asked about.
    pub fn keeping<'a>(all: impl Iterator<Item = &'a str>) -> Self {
        Self {
            given: HashSet::new(),
            kept: all.map(str::to_owned).collect(),
        }
    }

    /// Keeps `name` from being given.
    pub fn reserve(&mut self, name: &str) {
        self.given.insert(name.to_owned());
    }

    pub fn name(&mut self, written: &str) -> String {
        let plain = plain(written);
        let is_free =
            |it: &String| !self.given.contains(it) && (it == written || !self.kept.contains(it));
        let numbered = (2..).map(|count: usize| ending_in(&plain, &count.to_string()));
        let name = std::iter::once(plain.clone()).chain(numbered).find(is_free);
        let name = name.unwrap_or(plain);
        self.reserve(&name);
        name
    }
}

/// With no `-` either, for which each of its tools' names would end in a hash.
fn plain(written: &str) -> String {
    let name = written.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    // From the name alone, so that it does not depend on what else is listed.
    let hash = || hex::encode(&Sha256::digest(written)[..2]);
    match name.len() {
        _ if name.bytes().all(|byte| byte == b'_') => ending_in("unnamed", &hash()),
        ..=MAX_NAME_CHARS => name,
        _ => ending_in(&name, &hash()),
    }
}

fn ending_in(name: &str, end: &str) -> String {
    let room = MAX_NAME_CHARS.saturating_sub(end.len() + 1);
    format!("{}_{end}", name.get(..room).unwrap_or(name))
}
