//! What a user's set-up hands to the service. It is read by a process of that user's, so that a config
//! file cannot have root read anything for it, and root takes all of it for the agent's words.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use chaingate_core::{Failure, file, json};
use chaingate_evm::AbiSource;
use chaingate_settings::file::{read_text, resolve};
use data_encoding::BASE64;
use nix::unistd::User;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, TableLike, Value};

use crate::cli::{pause, wiring};
use crate::config::{Folders, Options};
use crate::keys::{Chain, keyring};

pub const IC_KEY: &str = "ic.identity";
pub const IC_DELEGATION: &str = "ic.delegation_file";
pub const EVM_KEY: &str = "evm.key_file";
/// A journal of a million writes is smaller.
const MAX_LINE_BYTES: u64 = 4 << 30;
/// Where the user's own programs look for their files and their keyring.
const PASSED_ON: [&str; 7] = [
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_DATA_HOME",
    "ICP_HOME",
    "DFX_CONFIG_ROOT",
    "DBUS_SESSION_BUS_ADDRESS",
    "TERM",
];

#[derive(Default, Serialize, Deserialize)]
pub struct Bundle {
    pub config: String,
    /// The text of each file that it names, by the dotted key that names it.
    pub files: BTreeMap<String, String>,
}

/// Root's end of the conversation with `pack`.
pub struct Packer(BufReader<UnixStream>);

impl Packer {
    pub fn start(user: &User, config: Option<&Path>) -> Result<(Self, Bundle)> {
        let (ours, theirs) = UnixStream::pair()?;
        let passed = std::env::vars_os().filter(|it| PASSED_ON.iter().any(|name| it.0 == *name));
        let mut child = Command::new(std::env::current_exe()?);
        child
            .args(["service", "pack"])
            .args(config)
            .uid(user.uid.as_raw())
            .gid(user.gid.as_raw())
            .stdout(OwnedFd::from(theirs));
        child
            .env_clear()
            .env("HOME", &user.dir)
            .env(
                "DBUS_SESSION_BUS_ADDRESS",
                format!("unix:path=/run/user/{}/bus", user.uid),
            )
            .envs(passed);
        let mut child = { child }
            .spawn()
            .with_context(|| format!("this binary cannot be run as {}", user.name))?;
        std::thread::spawn(move || child.wait());
        let mut packer = Self(BufReader::new(ours));
        let bundle = packer.read()?;
        Ok((packer, bundle))
    }

    /// Pauses the user's own servers first, so that no spend comes after it.
    pub fn journal(mut self) -> Result<Option<Vec<u8>>> {
        writeln!(self.0.get_mut())?;
        Ok(self
            .read::<Option<String>>()?
            .map(|it| BASE64.decode(it.as_bytes()))
            .transpose()?)
    }

    fn read<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = Vec::new();
        (&mut self.0)
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)?;
        serde_json::from_slice(&line)
            .ok()
            .context("the user's set-up could not be read, so nothing was installed.")
    }
}

pub fn pack(config: Option<&Path>) -> Result<(), Failure> {
    let for_root = || {
        let socket = UnixStream::from(std::io::stdout().as_fd().try_clone_to_owned().ok()?);
        socket.set_nonblocking(true).ok()?;
        let socket = tokio::net::UnixStream::from_std(socket).ok()?;
        let socket = (socket.peer_cred().ok()?.uid() == 0)
            .then_some(socket)?
            .into_std()
            .ok()?;
        socket.set_nonblocking(false).ok().map(|()| socket)
    };
    let mut root = for_root().ok_or(Failure::usage(
        "this is a part of `sudo chaingate service install`, and answers only that.",
    ))?;
    writeln!(root, "{}", serde_json::json!(Bundle::gather(config)?)).map_err(Failure::failed)?;
    if root.read(&mut [0]).map_err(Failure::failed)? == 0 {
        return Ok(());
    }
    pause::stop_writes()?;
    let journal = wiring::own_journal()?.export()?;
    writeln!(
        root,
        "{}",
        serde_json::json!(journal.map(|it| BASE64.encode(&it)))
    )
    .map_err(Failure::failed)
}

impl Bundle {
    /// The config file alone, with no secret touched.
    pub fn outline(config: Option<&Path>, home: &Path) -> Result<Self> {
        let path = config.map_or(
            Folders::under(home).config.join("config.toml"),
            Path::to_owned,
        );
        let config = chaingate_settings::file::text_or_empty(&path)?;
        Ok(Self {
            config,
            ..Self::default()
        })
    }

    fn gather(config: Option<&Path>) -> Result<Self> {
        let options = config.map(Options::of_file).unwrap_or_default();
        options.check()?;
        let Some((path, identity)) = options.file_and_identity()? else {
            return Ok(Self::default());
        };
        let (config, mut files) = (read_text(&path)?, BTreeMap::new());
        let mut document: DocumentMut = config.parse()?;
        if let Some(identity) = identity {
            files.insert(IC_KEY.to_owned(), identity.key.text().to_owned());
            files.extend(
                identity
                    .delegations
                    .map(|it| (IC_DELEGATION.to_owned(), it)),
            );
        }
        for (key, value) in settings(&mut document) {
            let written = value.as_str().unwrap_or_default();
            if let Some(name) = written
                .strip_prefix(keyring::PREFIX)
                .filter(|_| key == "evm.key")
            {
                files.insert(
                    EVM_KEY.to_owned(),
                    keyring::own(Chain::Evm, name)?.to_string(),
                );
            } else if names_a_file(&key, written) && !key.starts_with("ic.") {
                let text = file::read_text(&resolve(&path, written)?, json::MAX_BYTES)?;
                if key.ends_with(".did")
                    && text
                        .lines()
                        .any(|it| it.trim_start().starts_with("import "))
                {
                    bail!(
                        "{key} imports other files, which the service would not have. Join them into one."
                    );
                }
                files.insert(key, text);
            }
        }
        Ok(Self { config, files })
    }
}

pub fn names_a_file(key: &str, written: &str) -> bool {
    match key.rsplit('.').next().unwrap_or(key) {
        _ if key.starts_with("contacts.") => false,
        "abi" => AbiSource::built_in(written.trim()).is_none(),
        "identity" | "did" | "keystore" | "stand_ins" => true,
        last => last.ends_with("_file"),
    }
}

/// Every value, by its dotted key.
pub fn settings(document: &mut DocumentMut) -> Vec<(String, &mut Value)> {
    let (mut all, mut open) = (
        Vec::new(),
        vec![(String::new(), document.as_table_mut() as &mut dyn TableLike)],
    );
    while let Some((outer, table)) = open.pop() {
        for (key, item) in table.iter_mut() {
            let key = format!("{outer}{}", key.get());
            match item.is_table_like() {
                true => open.extend(item.as_table_like_mut().map(|it| (key + ".", it))),
                false => all.extend(item.as_value_mut().map(|it| (key, it))),
            }
        }
    }
    all.sort_by(|one, other| one.0.cmp(&other.0));
    all
}
