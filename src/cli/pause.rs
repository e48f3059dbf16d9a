//! `chaingate pause` and `chaingate resume`.

use std::fs;

use chaingate_core::file::{self, create_private_folder, open_private};
use chaingate_core::{Code, Error, Failure};

use super::confirm::require_yes;
use super::output;
use crate::config::Folders;

/// Stops every write of every chaingate of this user, running or not, until `chaingate resume`
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate pause")]
pub struct Pause {}

/// Lifts `chaingate pause`, after asking at the terminal
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate resume")]
pub struct Resume {}

pub fn pause() -> Result<(), Failure> {
    stop_writes()?;
    output::line(
        "Writes are paused. One that is signed already goes on. To lift this, run: chaingate resume",
    )
}

pub fn stop_writes() -> Result<(), Failure> {
    let folders = Folders::find()?;
    let path = folders.pause_file();
    create_private_folder(&folders.marks)
        .and_then(|()| open_private(&path)?.sync_all())
        .map_err(|cause| {
            Failure::Failed(format!(
                "writes are NOT paused: {} cannot be made ({cause}). Set read_only = true in the config file instead.",
                file::shown(&path)
            ))
        })
}

pub async fn resume() -> Result<(), Failure> {
    let path = Folders::find()?.pause_file();
    if check().is_ok() {
        return output::line("Writes are not paused.");
    }
    let no_terminal =
        "resuming is a person's decision, and there is no terminal to ask at. Run this in one.";
    let question = "This lets every chaingate of this user send writes again, unattended ones too.";
    require_yes(question, no_terminal, "writes stay paused").await?;
    fs::remove_file(&path).map_err(|cause| {
        Failure::Failed(format!(
            "writes stay paused: {} cannot be removed ({cause}).",
            file::shown(&path)
        ))
    })?;
    output::line("Writes are on again.")
}

/// Fails while writes are paused. A folder that cannot be read is the journal's to report.
pub fn check() -> Result<(), Error> {
    let cause = "The operator has paused all writes, and can lift that with `chaingate resume`.";
    match Folders::find().is_ok_and(|folders| folders.pause_file().exists()) {
        true => Err(Error::unsent(Code::WritesDisabled, cause, "")),
        false => Ok(()),
    }
}
