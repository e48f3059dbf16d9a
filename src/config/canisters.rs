//! Canisters as the operator names them, and `--canister` and `--did` laid over the config file's.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use candid::Principal;
use chaingate_core::untrusted;
use chaingate_ic::{Listing, Rules, known};
use chaingate_settings::file::existing_file;

use super::names::{as_listed, check_name};

const BARE_NAME_CHARS: usize = 5;

/// A listed canister, and its interface file if it has one.
pub type Entry = (Listing, Option<PathBuf>);

/// A flag with an entry's name gives it another id, and one with its id gives it another name.
pub fn merge_canisters(
    mut entries: Vec<Entry>,
    given: &[String],
    on_mainnet: bool,
) -> Result<Vec<Entry>> {
    let mut flagged: Vec<(String, Principal)> = Vec::new();
    for text in given {
        let (name, id) = name_and_id(text, on_mainnet)
            .with_context(|| format!("--canister {}", untrusted::name(text)))?;
        let clash = |other_name: &str, other_id: Principal| {
            anyhow!(
                "--canister {name}={id} and {other_name}={other_id} share a name or an id. List each canister once, under a name of its own."
            )
        };
        if let Some((other_name, other_id)) = flagged.iter().find(|it| it.0 == name || it.1 == id) {
            return Err(clash(other_name, *other_id));
        }
        let listings = entries.iter_mut().map(|(listing, _)| listing);
        let mut same = listings.filter(|it| it.name == name || it.id == id);
        match (same.next(), same.next()) {
            (_, Some(other)) => return Err(clash(&other.name, other.id)),
            (Some(listing), None) => {
                // Limits, a pin and leave to send unasked were given for one canister, not for a name.
                if listing.id != id {
                    (listing.rules, listing.unasked) = (Rules::default(), None);
                    (listing.redeployed, listing.token) = (None, None);
                }
                (listing.name, listing.id) = (name.clone(), id);
            }
            (None, None) => entries.push((Listing::new(name.clone(), id), None)),
        }
        flagged.push((name, id));
    }
    Ok(entries)
}

pub fn merge_dids(entries: &[Entry], given: &[String]) -> Result<HashMap<Principal, PathBuf>> {
    let in_file = |(listing, did): &Entry| Some((listing.id, did.clone()?));
    let mut dids = HashMap::from_iter(entries.iter().filter_map(in_file));
    let mut flagged = HashSet::new();
    for text in given {
        let flag = format!("--did {}", untrusted::sentence(text));
        let Some((target, path)) = text.split_once('=') else {
            bail!("{flag}: write it as NAME=PATH or ID=PATH.");
        };
        let names = [target.trim().to_owned(), target.trim().replace('-', "_")];
        let named = entries.iter().find(|it| names.contains(&it.0.name));
        let Some(id) = named.map(|it| it.0.id).or(canister_id(target).ok()) else {
            bail!("{flag}: that is neither a listed name nor a canister id.");
        };
        ensure!(
            flagged.insert(id),
            "{flag}: that canister has an interface file already. Keep one."
        );
        dids.insert(id, existing_file(path.into()).context(flag)?);
    }
    Ok(dids)
}

pub fn canister_id(text: &str) -> Result<Principal> {
    Principal::from_text(text.trim())
        .map_err(|_| anyhow!("the id is malformed or its checksum is wrong. An id looks like ryjl3-tyaaa-aaaaa-aaaba-cai."))
}

/// An id, or on mainnet a name that people know.
pub fn id_or_known(text: &str, on_mainnet: bool) -> Result<Principal> {
    match (canister_id(text), known::mainnet_id(text)) {
        (Ok(id), _) => Ok(id),
        (_, Some(id)) if on_mainnet => Ok(id),
        (_, Some(_)) => {
            bail!("that name is known only on mainnet. On this network, give the canister's id.")
        }
        (Err(cause), None) => {
            let names = known::mainnet_names().filter(|_| on_mainnet);
            bail!("{cause}{}", untrusted::did_you_mean(text, names))
        }
    }
}

/// A bare id is named after its first characters.
pub fn name_and_id(text: &str, on_mainnet: bool) -> Result<(String, Principal)> {
    let (name, written) = text
        .split_once('=')
        .map_or((None, text), |(name, id)| (Some(name.trim()), id));
    let id = id_or_known(written, on_mainnet)
        .map_err(|cause| anyhow!("{cause} Write it as NAME=ID."))?;
    let name = match name {
        Some(name) => name.to_owned(),
        None if known::mainnet_id(written).is_some() => as_listed(written),
        None => id.to_text().chars().take(BARE_NAME_CHARS).collect(),
    };
    check_name(&name)?;
    Ok((name, id))
}
