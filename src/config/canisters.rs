//! `--canister` and `--did`.

use std::collections::HashMap;
use std::path::PathBuf;

use candid::Principal;

use crate::base::{file, foreign};
use crate::ic::Listing;

/// Short enough that every tool name keeps all of it.
const MOST_NAME_CHARS: usize = 32;
const BARE_NAME_CHARS: usize = 5;

pub fn listings(given: &[String]) -> Result<Vec<Listing>, String> {
    let mut listings: Vec<Listing> = Vec::new();
    for text in given {
        let new = listing(text)
            .map_err(|cause| format!("--canister {}: {cause}", foreign::name(text)))?;
        if let Some(old) = listings
            .iter()
            .find(|old| old.name == new.name || old.id == new.id)
        {
            return Err(format!(
                "--canister {}={} and --canister {}={} share a name or an id. List each canister once, under a name of its own.",
                old.name, old.id, new.name, new.id
            ));
        }
        listings.push(new);
    }
    Ok(listings)
}

pub fn dids(given: &[String], listings: &[Listing]) -> Result<HashMap<Principal, PathBuf>, String> {
    let mut dids = HashMap::new();
    for text in given {
        let about = |cause: &str| format!("--did {}: {cause}", foreign::sentence(text));
        let (target, path) = text
            .split_once('=')
            .ok_or_else(|| about("write it as NAME=PATH or ID=PATH."))?;
        let named = listings
            .iter()
            .find(|listing| listing.name == target.trim());
        let id = named
            .map(|listing| listing.id)
            .or_else(|| Principal::from_text(target.trim()).ok());
        let id = id.ok_or_else(|| {
            about("that is neither a name given to --canister nor a canister id.")
        })?;
        let path = PathBuf::from(path);
        if !path.is_file() {
            return Err(about(&format!(
                "there is no file {}. Check the path.",
                file::shown(&path)
            )));
        }
        if dids.insert(id, path).is_some() {
            return Err(about(
                "that canister has an interface file already. Keep one.",
            ));
        }
    }
    Ok(dids)
}

fn listing(text: &str) -> Result<Listing, String> {
    let (name, id) = text
        .split_once('=')
        .map_or((None, text), |(name, id)| (Some(name.trim()), id));
    let id = Principal::from_text(id.trim()).map_err(|_| {
        "the id is malformed or its checksum is wrong. Write it as NAME=ID, as in ledger=ryjl3-tyaaa-aaaaa-aaaba-cai."
    })?;
    let name = name.map_or_else(
        || id.to_text().chars().take(BARE_NAME_CHARS).collect(),
        str::to_owned,
    );
    check_name(&name)?;
    Ok(Listing { name, id })
}

fn check_name(name: &str) -> Result<(), String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !(1..=MOST_NAME_CHARS).contains(&name.len()) || !name.chars().all(allowed) {
        return Err(format!(
            "a name is 1 to {MOST_NAME_CHARS} letters, digits, `_` and `-`."
        ));
    }
    if Principal::from_text(name).is_ok() {
        return Err(
            "a name that is itself a canister id would hide that canister. Choose another."
                .to_owned(),
        );
    }
    Ok(())
}
