//! Where the user's own config and state live.

use std::path::PathBuf;

use crate::base::file::{self, in_home};

const NAME: &str = "chaingate";

#[derive(Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub state: PathBuf,
}

impl Folders {
    pub fn find() -> Result<Self, String> {
        let ours_in = |variable| Some(file::in_variable(variable)?.join(NAME));
        let (config, state) = if cfg!(windows) {
            (ours_in("APPDATA"), ours_in("LOCALAPPDATA"))
        } else if cfg!(target_os = "macos") {
            // Two folders, because one keeps the mark of the other's journal.
            (
                in_home("Library/Application Support/chaingate"),
                in_home("Library/Application Support/chaingate-state"),
            )
        } else {
            (
                in_home(".config/chaingate"),
                in_home(".local/state/chaingate"),
            )
        };
        match (ours_in("XDG_CONFIG_HOME").or(config), ours_in("XDG_STATE_HOME").or(state)) {
            (Some(config), Some(state)) => Ok(Self { config, state }),
            _ => Err("there is no home folder to keep the journal in. Set HOME, or XDG_CONFIG_HOME and XDG_STATE_HOME.".to_owned()),
        }
    }

    /// The user's own config file. It need not be there.
    pub fn config_file() -> Result<PathBuf, String> {
        Ok(Self::find()?.config.join("config.toml"))
    }
}
