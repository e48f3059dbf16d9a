//! The config file. An unknown key or a malformed value stops the start.

use std::path::Path;

use anyhow::{Context, Result};
use chaingate_settings::Source;
use clap::ValueEnum;
use serde::Deserialize;

use super::contacts::Contacts;
use super::evm_file::EvmFile;
use super::ic_file::IcFile;
use super::venues;
use crate::approval::Approve;
use crate::gateway::Listed;

const TABLES: [&str; 9] = [
    "contacts",
    "ic",
    "canisters",
    "evm",
    "chains",
    "contracts",
    "venues",
    "x402",
    "pins",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    #[serde(default)]
    read_only: bool,
    approve: Option<String>,
    tools: Option<String>,
}

#[derive(Default)]
pub struct ConfigFile {
    pub read_only: bool,
    pub approve: Option<Approve>,
    pub tools: Option<Listed>,
    pub ic: IcFile,
    pub evm: EvmFile,
    /// For the venues, which read their own tables.
    pub source: Source,
}

impl ConfigFile {
    pub fn load(path: &Path) -> Result<Self> {
        Self::of(Source::read(path)?)
    }

    pub fn of(source: Source) -> Result<Self> {
        let root = source.root()?;
        let keys: Keys = root.parse(&TABLES)?;
        let approve = root.read("approve", keys.approve, |text| {
            let place = Approve::from_str(&text, false).ok();
            place.context(r#"expected "auto", "form", "page" or "none"."#)
        })?;
        let tools = root.read("tools", keys.tools, |text| {
            Listed::from_str(&text, false)
                .ok()
                .context(r#"expected "auto", "all" or "compact"."#)
        })?;
        let contacts = Contacts::read(&root)?;
        let evm = EvmFile::read(&root, contacts.evm)?;
        venues::check(&root)?;
        let ic = IcFile::read(&root, contacts.ic)?;
        Ok(Self {
            read_only: keys.read_only,
            approve,
            tools,
            ic,
            evm,
            source,
        })
    }
}
