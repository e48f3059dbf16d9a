//! Where the user's own config and state live.

use std::env;
use std::path::PathBuf;

const NAME: &str = "chaingate";

#[derive(Debug)]
pub struct Folders {
    pub config: PathBuf,
    pub state: PathBuf,
}

impl Folders {
    pub fn find() -> Result<Self, String> {
        let in_home = |path: &str| {
            Some(
                env::home_dir()
                    .filter(|home| home.is_absolute())?
                    .join(path),
            )
        };
        let (config, state) = if cfg!(windows) {
            (in_variable("APPDATA"), in_variable("LOCALAPPDATA"))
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
        match (in_variable("XDG_CONFIG_HOME").or(config), in_variable("XDG_STATE_HOME").or(state)) {
            (Some(config), Some(state)) => Ok(Self { config, state }),
            _ => Err("there is no home folder to keep the journal in. Set HOME, or XDG_CONFIG_HOME and XDG_STATE_HOME.".to_owned()),
        }
    }

    pub fn config_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }
}

/// A relative path is ignored, so nothing is ever picked up from the working directory.
fn in_variable(name: &str) -> Option<PathBuf> {
    Some(
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())?
            .join(NAME),
    )
}
