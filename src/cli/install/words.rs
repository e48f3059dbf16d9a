//! The options that were given, as a client must give them: from any folder, and with no secret.

use std::path::Path;

use anyhow::{Result, bail};
use chaingate_evm::AbiSource;
use chaingate_http::Endpoint;
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command};

use crate::config::Options;

pub fn of(given: &ArgMatches) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for option in Options::augment_args(Command::new("chaingate")).get_arguments() {
        let (id, Some(long)) = (option.get_id().as_str(), option.get_long()) else {
            continue;
        };
        if let None | Some(ValueSource::DefaultValue) = given.value_source(id) {
            continue;
        }
        if !option.get_action().takes_values() {
            words.push(format!("--{long}"));
            continue;
        }
        let kind = option.get_value_names().and_then(<[_]>::first);
        let kind = kind.map_or("", |name| name.as_str());
        for value in given.get_raw(id).into_iter().flatten() {
            let Some(value) = value.to_str() else {
                bail!("--{long} is not UTF-8, so it cannot go in a client's file.");
            };
            words.extend([format!("--{long}"), portable(long, kind, value)?]);
        }
    }
    Ok(words)
}

/// `kind` is what the help calls the value.
fn portable(option: &str, kind: &str, value: &str) -> Result<String> {
    let absolute = |path: &str| {
        let whole = std::path::absolute(path).unwrap_or_else(|_| path.into());
        whole.to_string_lossy().into_owned()
    };
    let (name, path) = value.split_at(value.find('=').map_or(0, |at| at + 1));
    let url = value.trim().parse::<Endpoint>();
    let may_hold_a_key = url.is_ok_and(|it| it.may_hold_a_secret());
    Ok(match (option, kind) {
        ("rpc-url" | "network", _) if may_hold_a_key => bail!(
            "--{option} may hold a key, and a client's file is no place for one. Put it in a config file (as rpc_url, rpc_url_file or network), and give --config."
        ),
        ("abi", _) if AbiSource::built_in(path.trim()).is_some() => value.to_owned(),
        ("abi" | "did", _) => format!("{name}{}", absolute(path)),
        (_, "FILE" | "PATH" | "DIR") => absolute(value),
        // It takes a name or a file.
        _ if kind.contains("_OR_") && Path::new(value).is_file() => absolute(value),
        _ => value.to_owned(),
    })
}
