//! `chaingate install`.

mod clients;
mod documents;
#[cfg(test)]
mod tests;
mod words;

use std::path::PathBuf;

use chaingate_core::{Failure, Json, file, merged, untrusted};
use chaingate_target::Level;
use clap::ArgMatches;
use serde_json::json;

use super::{exposure, output};
use crate::config::Options;
use crate::registry::Registry;
use clients::Client;

#[cfg(unix)]
const SERVICE: crate::service::Layout = crate::service::Layout::HERE;
/// A client's own state can be in the same file.
const MAX_FILE_BYTES: usize = 64 * 1024 * 1024;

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

    /// Relays to the service at this socket. With no option at all, an installed service is used
    #[arg(long, value_name = "PATH")]
    connect: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

/// `given` are the same arguments, as they were typed.
pub fn exec(args: &Args, given: &ArgMatches) -> Result<(), Failure> {
    let entry = merged(entry(args, given)?, args.client.extra_keys());
    if args.print {
        let alone = documents::with_entry(args.client, "", &entry);
        return output::line(alone.map_err(Failure::failed)?.trim_end());
    }

    let path = args
        .client
        .file()
        .ok_or_else(|| Failure::usage("there is no home folder. Set HOME, or use --print."))?;
    let shown = file::shown(&path);
    let before = match path.symlink_metadata() {
        Ok(_) => file::read_text(&path, MAX_FILE_BYTES)
            .map_err(|error| Failure::Failed(format!("{error} It was not changed.")))?,
        Err(_) => String::new(),
    };
    let after = documents::with_entry(args.client, &before, &entry).map_err(|cause| {
        Failure::Failed(format!(
            "{shown} was not changed: {cause:#} Correct it, or add the entry yourself with --print."
        ))
    })?;
    if after == before {
        return output::line(format_args!("{shown} has this entry already."));
    }
    file::replace(&path, &after)
        .map_err(|cause| Failure::Failed(format!("{shown} was not changed: {cause}")))?;
    let replaced = if before.contains(documents::NAME) {
        " Any options that it had there are replaced."
    } else {
        ""
    };
    output::line(format_args!(
        "chaingate is now in {shown}.{replaced} Restart the client to get its tools."
    ))
}

fn entry(args: &Args, given: &ArgMatches) -> Result<Json, Failure> {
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
            return Ok(json!({"command": binary, "args": ["--connect", socket.to_string_lossy()]}));
        }
        #[cfg(unix)]
        None if !has_options && SERVICE.is_installed() => {
            return Ok(json!({"command": SERVICE.binary, "args": ["--connect", SERVICE.socket]}));
        }
        None => {}
    }
    if let Some((Level::Warning, words)) = exposure::of(&args.options.check()?, None) {
        tracing::warn!("{words}");
    }
    warn_of_variables();
    Ok(json!({"command": binary, "args": options?}))
}

fn warn_of_variables() {
    let (secrets, venues) = (Registry::get().secrets(), &Registry::get().venues);
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let mut prefixes = venues.iter().map(|it| it.about().name.to_uppercase() + "_");
        let shown = untrusted::visible(&name);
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
