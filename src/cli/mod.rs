//! The command line: one file a command, and all the wiring.

use std::process::ExitCode;

use clap::Parser;

#[derive(Debug, Parser)]
#[command(version, about)]
struct Cli {}

/// Runs the command line with the process's own arguments.
pub fn run() -> ExitCode {
    Cli::parse();
    ExitCode::SUCCESS
}
