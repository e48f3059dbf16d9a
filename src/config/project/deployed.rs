//! A contract as a tool recorded it, and which of several records counts.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use alloy_primitives::Address;
use chaingate_core::Json;
use chaingate_evm::read_address;

use super::files::Files;

/// A file or folder in which a tool recorded a deployment to one chain.
#[derive(Clone, Debug)]
pub struct Record {
    pub chain: u64,
    pub path: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Deployed {
    pub name: String,
    pub address: Address,
    /// A file that holds its ABI.
    pub artifact: PathBuf,
    /// Of the whole deployment, in milliseconds since 1970.
    pub time: u128,
}

/// The address that `path` gives for the contract `name`.
pub fn address_of(files: &Files, path: &Path, name: &str, written: &Json) -> Option<Address> {
    let address = read_address(written.as_str().unwrap_or_default()).ok();
    if address.is_none() {
        files.skip(path, name, "its address is malformed. Deploy it again.");
    }
    address
}

/// The newest deployment of a name replaces the others, and so does the newest at an address.
pub fn newest(mut all: Vec<Deployed>) -> Vec<Deployed> {
    // A proxy is recorded both as itself and as what it stands for, which is the one to call.
    all.sort_by_key(|it| (std::cmp::Reverse(it.time), it.name.contains("Proxy")));
    let (mut times, mut addresses) = (HashMap::new(), HashSet::new());
    all.retain(|it| {
        *times.entry(it.name.clone()).or_insert(it.time) == it.time && addresses.insert(it.address)
    });
    all
}
