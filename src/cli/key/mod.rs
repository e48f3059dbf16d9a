//! `chaingate key`.

mod secret;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use chaingate_core::{Failure, file};
use chaingate_settings::edit::{edit, set, table_at};
use chaingate_settings::file::text_or_empty;
use toml_edit::DocumentMut;

pub use secret::Secret;

use super::{exposure, output};
use crate::config::Folders;
use crate::keys::{self, Chain, Entry, Identity, Index, keyring};

/// Makes, takes and lists keys. None is ever printed
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate key new evm")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Makes a key, and shows the address to fund
    #[command(after_help = "Example:\n  chaingate key new ic")]
    New(Place),
    /// Takes a key from a file or an identity, or else from the terminal or standard input
    #[command(after_help = "Example:\n  chaingate key import evm keystore.json")]
    Import {
        #[command(flatten)]
        place: Place,
        /// A PEM file, an icp or dfx identity, a file with 64 hex digits, or a keystore
        #[arg(allow_hyphen_values = true)]
        source: Option<PathBuf>,
        /// A file with its password. Without it, the password is asked for at the terminal
        #[arg(long, value_name = "FILE")]
        password_file: Option<PathBuf>,
    },
    /// Lists the keys that were made or taken here, and the identities of icp and dfx
    #[command(after_help = "Example:\n  chaingate key list")]
    List,
}

#[derive(Debug, clap::Args)]
struct Place {
    /// What it signs for
    chain: Chain,
    /// Its name in the OS keyring
    #[arg(long, value_name = "NAME", default_value = "default")]
    name: String,
    /// Keeps it in this new file, in place of the keyring
    #[arg(long, value_name = "PATH")]
    file: Option<PathBuf>,
}

pub fn exec(args: Args) -> Result<(), Failure> {
    let folders = Folders::find()?;
    let mut index = Index::read(&folders.marks)?;
    let was_made_here = matches!(args.action, Action::New(_));
    let (secret, place) = match args.action {
        Action::List => return list(index),
        Action::New(place) => (Secret::generate(place.chain)?, place),
        Action::Import {
            place,
            source,
            password_file,
        } => {
            let secret = Secret::read(place.chain, source.as_deref(), password_file.as_deref())?;

            (secret, place)
        }
    };
    let (chain, is_of_service) = (place.chain, exposure::admitted().is_some());
    // The service's user has no desktop, and so no keyring.
    let own_file =
        is_of_service.then(|| folders.config.join(format!("keys/{chain}-{}", place.name)));
    let written =
        store(&place, place.file.clone().or(own_file), &secret).map_err(Failure::failed)?;
    index.keys.push(Entry {
        chain,
        place: written.clone(),
        address: secret.address.clone(),
        was_made_here,
    });
    file::replace(&folders.marks.join(Index::FILE), &index.text()).map_err(|cause| {
        Failure::Failed(format!(
            "the key is in {written}, and could not be listed: {cause}"
        ))
    })?;

    let first = if is_of_service {
        "The service signs with the key that its config file names, from its next restart."
            .to_owned()
    } else {
        exposure::offer()
    };
    output::line(format_args!("{first}\n"))?;
    secret.show(chain)?;
    output::line(format_args!(
        "\nThe key is in {}, and nowhere else. {}",
        file::shown(written.as_ref()),
        configure(chain, &written)?
    ))
}

/// Gives the place as the config file would say it.
fn store(
    Place { chain, name, .. }: &Place,
    path: Option<PathBuf>,
    secret: &Secret,
) -> Result<String> {
    ensure!(
        Identity::is_name(name),
        "a key's name is up to 39 letters, digits, `.`, `_` and `-`."
    );
    let Some(path) = path else {
        keyring::store(*chain, name, &secret.text)
            .context("no key was stored. To keep it in a file, give --file PATH")?;
        return Ok(format!("{}{name}", keyring::PREFIX));
    };
    let path = std::path::absolute(path)?;
    let written = path
        .to_str()
        .context("that path cannot go in a config file. Choose another.")?;
    ensure!(
        path.symlink_metadata().is_err(),
        "{} is there already, and a key is never replaced. Choose another place.",
        file::shown(&path)
    );
    file::create_secret(&path, &secret.text)
        .with_context(|| format!("{} cannot be written", file::shown(&path)))?;
    Ok(written.to_owned())
}

/// Names the key in the user's config file, unless that has one. Gives what to tell them.
fn configure(chain: Chain, place: &str) -> Result<String> {
    let (path, table) = (Folders::config_file()?, chain.to_string());
    let (key, next) = match chain {
        Chain::Ic => ("identity", "chaingate add icp"),
        Chain::Evm => (
            if place.starts_with(keyring::PREFIX) {
                "key"
            } else {
                "key_file"
            },
            "chaingate add NAME=ADDRESS --chain base --allow-writes",
        ),
    };
    let has_a_key = |it: DocumentMut| {
        let mut keys = it
            .get(&table)
            .and_then(|it| it.as_table_like())
            .into_iter()
            .flat_map(|it| it.iter());
        keys.any(|(own, _)| own == key || (chain == Chain::Evm && own != "allow_writes"))
    };
    let shown = file::shown(&path);
    if text_or_empty(&path)?.parse().map_or(true, has_a_key) {
        return Ok(format!(
            "{shown} is as it was. To sign with this key, set {table}.{key} to that there."
        ));
    }
    edit(&path, |it| {
        table_at(it, &[&table]).map(|it| set(it, key, Some(place.into())))
    })?;
    Ok(format!("{shown} now names it. Next, run: {next}"))
}

fn list(index: Index) -> Result<(), Failure> {
    let own = index
        .keys
        .into_iter()
        .map(|it| [it.chain.to_string(), it.place, it.address]);
    let others = keys::others()
        .into_iter()
        .map(|(name, principal)| [Chain::Ic.to_string(), name, principal]);
    match &Vec::from_iter(own.chain(others))[..] {
        [] => output::line(
            "There is no key. To make one, run `chaingate key new ic` or `chaingate key new evm`.",
        ),
        rows => output::Table::new(["CHAIN", "KEY", "ADDRESS"]).print(rows),
    }
}
