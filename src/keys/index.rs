//! The keys that chaingate has stored for this user. A keyring cannot be listed on every system.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result};
use chaingate_core::file;
use serde::{Deserialize, Serialize};

const MAX_BYTES: usize = 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Chain {
    /// The Internet Computer
    Ic,
    /// Every EVM chain
    Evm,
}

impl fmt::Display for Chain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ic => "ic",
            Self::Evm => "evm",
        })
    }
}

/// It holds no secret.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Index {
    pub keys: Vec<Entry>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub chain: Chain,
    /// As the config file would say it.
    pub place: String,
    pub address: String,
    /// Otherwise it has been somewhere else, where nobody can say who read it.
    pub was_made_here: bool,
}

impl Index {
    pub const FILE: &str = "keys.json";

    /// Empty if `folder` has none.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(Self::FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        let index = serde_json::from_str(&file::read_text(&path, MAX_BYTES)?).ok();
        index.with_context(|| {
            format!(
                "the list of keys, {}, is damaged. Delete it: it holds no key.",
                file::shown(&path)
            )
        })
    }

    pub fn vouches_for(&self, address: &str) -> bool {
        self.keys
            .iter()
            .any(|it| it.was_made_here && it.address == address)
    }

    pub fn text(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}
