//! `chaingate journal`.

use chaingate_core::{Failure, file};

use super::confirm::require_yes;
use super::output;
use super::wiring::own_journal;

/// Looks after the journal of writes
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate journal reset")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Archives the journal and starts a new one, after asking at the terminal
    #[command(after_help = "Example:\n  chaingate journal reset")]
    Reset,
}

pub async fn exec(
    Args {
        action: Action::Reset,
    }: Args,
) -> Result<(), Failure> {
    let journal = own_journal()?;
    let no_terminal =
        "a reset is a person's decision, and there is no terminal to ask at. Run this in one.";
    let consequences = "This archives the journal and starts an empty one. Every daily limit starts afresh, and a write\n\
                        whose outcome is unknown is forgotten, so the same call could pay a second time.";
    require_yes(consequences, no_terminal, "the journal is as it was").await?;
    match journal.archive()? {
        Some(archive) => output::line(format_args!(
            "The old journal is now {}.",
            file::shown(&archive)
        )),
        None => output::line("There was no journal to archive. The next write starts one."),
    }
}
