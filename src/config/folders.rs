//! Where the user's own config and state live.

use std::path::PathBuf;

use anyhow::{Result, bail};
use chaingate_core::file::{self, in_home};

const NAME: &str = "chaingate";

#[derive(Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub state: PathBuf,
    /// For the journal's mark and the pause. No XDG variable moves it, since a shell and a client often differ in those.
    pub marks: PathBuf,
}

impl Folders {
    pub fn find() -> Result<Self> {
        let under = |variable, name| Some(file::in_variable(variable)?.join(name));
        let ours_in = |variable| under(variable, NAME);
        let [config, state, marks] = match std::env::consts::OS {
            "windows" => [
                ours_in("APPDATA"),
                ours_in("LOCALAPPDATA"),
                under("LOCALAPPDATA", "chaingate-marks"),
            ],
            "macos" => ["", "-state", "-marks"]
                .map(|end| in_home(&format!("Library/Application Support/{NAME}{end}"))),
            _ => {
                [".config", ".local/state", ".local/share"].map(|it| Some(in_home(it)?.join(NAME)))
            }
        };
        match (
            ours_in("XDG_CONFIG_HOME").or(config),
            ours_in("XDG_STATE_HOME").or(state),
        ) {
            (Some(config), Some(state)) => Ok(Self {
                marks: marks.unwrap_or_else(|| config.clone()),
                config,
                state,
            }),
            _ => bail!(
                "there is no home folder to keep the journal in. Set HOME, or XDG_CONFIG_HOME and XDG_STATE_HOME."
            ),
        }
    }

    /// While this file is there, no write is sent.
    pub fn pause_file(&self) -> PathBuf {
        self.marks.join("paused")
    }

    /// The user's own config file. It need not be there.
    pub fn config_file() -> Result<PathBuf> {
        Ok(Self::find()?.config.join("config.toml"))
    }
}
