//! The command line: one file a command, and all the wiring.

mod failure;
mod sandbox;

use std::process::ExitCode;

use clap::Parser;

#[derive(Debug, Parser)]
#[command(version, about)]
enum Cli {
    Sandbox(sandbox::Args),
}

/// Runs the command line with the process's own arguments.
#[tokio::main]
pub async fn run() -> ExitCode {
    let Cli::Sandbox(args) = Cli::parse();
    match sandbox::exec(args).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("error: {failure}");
            failure.exit_status().into()
        }
    }
}
