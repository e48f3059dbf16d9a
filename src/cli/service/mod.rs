//! `chaingate service`.

mod bundle;
mod home;
mod install;
mod run;

use std::path::PathBuf;

use chaingate_core::Failure;

/// Runs the gateway as an OS user of its own, where an agent with a shell cannot reach its keys or limits
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  sudo chaingate service install")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    Install(install::Args),
    Run(Box<run::Args>),
    /// The part of `install` that runs as the user whose files are taken.
    #[command(hide = true)]
    Pack {
        config: Option<PathBuf>,
    },
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    match args.action {
        Action::Install(args) => install::exec(args).await,
        Action::Run(args) => run::exec(*args).await,
        Action::Pack { config } => bundle::pack(config.as_deref()),
    }
}
