//! `chaingate completions`.

use chaingate_core::Failure;
use clap_complete::Shell;

use super::output;

/// Prints the script that completes chaingate's commands and options in a shell
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  chaingate completions bash > ~/.local/share/bash-completion/completions/chaingate"
)]
pub struct Args {
    /// The shell
    shell: Shell,
}

pub fn exec(args: &Args, mut command: clap::Command) -> Result<(), Failure> {
    // The generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "chaingate", &mut script);
    output::line(String::from_utf8_lossy(&script).trim_end())
}
