//! `chaingate install`.

mod clients;
mod documents;
mod entries;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzz;
#[cfg(test)]
mod tests;
mod words;

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::anyhow;
use chaingate_core::{Failure, file, untrusted};
use chaingate_target::Level;
use clap::ArgMatches;

use super::{exposure, output};
use crate::approval::terminal::Terminal;
use crate::config::Options;
use crate::registry::Registry;

pub use clients::Client;
pub use entries::diagnose;

#[cfg(unix)]
const SERVICE: crate::service::Layout = crate::service::Layout::HERE;

/// Adds chaingate, with the options given, to a client's user-level configuration
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  chaingate install claude-code --network sandbox\n  chaingate install cursor --canister icp --identity key.pem"
)]
pub struct Args {
    /// The client
    client: Client,
    /// Prints the entry and changes nothing
    #[arg(long)]
    print: bool,
    /// Lets Claude Code or Gemini CLI run the read tools without asking. At a terminal this is offered
    #[arg(long, conflicts_with = "print")]
    allow_reads: bool,

    /// Relays to the service at this socket. With no option at all, an installed service is used
    #[arg(long, value_name = "PATH")]
    connect: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

/// `given` are the same arguments, as they were typed.
pub async fn exec(args: &Args, given: &ArgMatches) -> Result<(), Failure> {
    let (client, entry) = (args.client, args.client.entry(&command_line(args, given)?));
    if args.print {
        let alone = documents::with_entry(client, "", &entry);
        return output::line(alone.map_err(Failure::failed)?.trim_end());
    }

    let path = client
        .file()
        .ok_or_else(|| Failure::usage("there is no home folder. Set HOME, or use --print."))?;
    let shown = file::shown(&path);
    let change = |text: &str| {
        documents::with_entry(client, text, &entry)
            .map_err(|it| anyhow!("{it:#} Correct it, or add the entry yourself with --print."))
    };
    match entries::rewrite(&path, change)? {
        None => output::line(format_args!("{shown} has this entry already."))?,
        Some(before) => {
            let replaced = if before.contains(documents::NAME) {
                " Any options that it had there are replaced."
            } else {
                ""
            };
            output::line(format_args!(
                "chaingate is now in {shown}.{replaced} Restart the client to get its tools."
            ))?;
        }
    }
    allow_reads(args).await
}

/// Writes are left to ask in the client too, and so is `query`, which can carry any text to any canister.
async fn allow_reads(
    Args {
        client,
        allow_reads,
        ..
    }: &Args,
) -> Result<(), Failure> {
    let Some((path, keys, prefix)) = client.permissions() else {
        return Ok(());
    };
    let question = format!(
        "{} asks before each read. Allow chaingate's reads without asking? [Y/n] ",
        client.name()
    );
    let is_wanted = match Terminal::open().filter(|_| std::io::stdin().is_terminal()) {
        _ if *allow_reads => true,
        Some(terminal) => matches!(
            terminal
                .answer(question)
                .await
                .map(|it| it.to_lowercase())
                .as_deref(),
            Some("" | "y" | "yes")
        ),
        None => {
            return output::line(
                "It will ask before each read, unless you install it with --allow-reads.",
            );
        }
    };
    if !is_wanted {
        return Ok(());
    }
    let entry = entries::read(*client)?.unwrap_or_default();
    let tools = output::waiting("Listing the tools", entries::tools(*client, &entry))
        .await
        .map_err(|it| it.noting("No read was allowed."))?;
    let rules = Vec::from_iter(
        tools
            .iter()
            .filter(|it| it.1 && it.0 != "query")
            .map(|it| format!("{prefix}{}", it.0)),
    );
    entries::rewrite(&path, |text| documents::with_items(text, keys, &rules))?;
    output::line(format_args!(
        "{} read tools are allowed in {}. `query` still asks, since it reaches any canister. Run this again when you add a target.",
        rules.len(),
        file::shown(&path)
    ))
}

fn command_line(args: &Args, given: &ArgMatches) -> Result<Vec<String>, Failure> {
    let binary = std::env::current_exe().ok();
    let binary = binary.and_then(|path| path.into_os_string().into_string().ok());
    let odd = "this binary's own path cannot be written down. Move it to a plain one.";
    let binary = binary.ok_or(Failure::failed(odd))?;
    let options = words::of(given);
    let has_options = !options.as_ref().is_ok_and(Vec::is_empty);
    match &args.connect {
        Some(_) if has_options => {
            return Err(Failure::usage(
                "--connect takes no other option. The service has its own settings.",
            ));
        }
        Some(socket) => {
            let socket = std::path::absolute(socket).map_err(Failure::usage)?;
            return Ok(vec![
                binary,
                "--connect".to_owned(),
                socket.to_string_lossy().into_owned(),
            ]);
        }
        #[cfg(unix)]
        None if !has_options && SERVICE.is_installed() => {
            return Ok([SERVICE.binary, "--connect", SERVICE.socket]
                .map(str::to_owned)
                .into());
        }
        None => {}
    }
    if let Some((Level::Warning, words)) = exposure::of(&args.options.check()?, None) {
        tracing::warn!("{words}");
    }
    warn_of_variables();
    Ok([vec![binary], options?].concat())
}

fn warn_of_variables() {
    let (secrets, venues) = (Registry::get().secrets(), &Registry::get().venues);
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let mut prefixes = venues.iter().map(|it| it.about().name.to_uppercase() + "_");
        let shown = untrusted::one_line(&name);
        if secrets.contains(&&*name) {
            tracing::warn!(
                "{shown} is a secret, so it stays out of the entry. The client may not pass it on: put it in a file."
            );
        } else if prefixes.any(|prefix| name.starts_with(&prefix)) {
            tracing::warn!(
                "{shown} is not carried into the entry. Use an option or the config file."
            );
        }
    }
}
