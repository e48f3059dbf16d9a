//! Where the user's own config and state live.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use chaingate_core::file::{self, in_home};

use crate::approval::Passkeys;

const NAME: &str = "chaingate";

#[derive(Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub state: PathBuf,
    /// For the journal's mark, the pause, and the lists of keys and passkeys. No XDG variable moves it, since a shell and a client often differ in those.
    pub marks: PathBuf,
}

impl Folders {
    /// Those of a user with this home folder and no variables.
    pub fn under(home: &Path) -> Self {
        let [config, state, marks] = match cfg!(target_os = "macos") {
            true => ["", "-state", "-marks"]
                .map(|end| home.join(format!("Library/Application Support/{NAME}{end}"))),
            false => [".config", ".local/state", ".local/share"].map(|it| home.join(it).join(NAME)),
        };
        Self {
            config,
            state,
            marks,
        }
    }

    pub fn find() -> Result<Self> {
        let under = |variable, name| Some(file::in_variable(variable)?.join(name));
        let ours_in = |variable| under(variable, NAME);
        let [config, state, marks] = match std::env::consts::OS {
            "windows" => [
                ours_in("APPDATA"),
                ours_in("LOCALAPPDATA"),
                under("LOCALAPPDATA", "chaingate-marks"),
            ],
            _ => match in_home("").map(|home| Self::under(&home)) {
                Some(Self {
                    config,
                    state,
                    marks,
                }) => [config, state, marks].map(Some),
                None => [None, None, None],
            },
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

    pub fn passkeys() -> Passkeys {
        Self::find()
            .map(|it| Passkeys::in_folder(&it.marks))
            .unwrap_or_default()
    }

    /// The user's own config file. It need not be there.
    pub fn config_file() -> Result<PathBuf> {
        Ok(Self::find()?.config.join("config.toml"))
    }
}
