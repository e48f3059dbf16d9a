//! The service's home folder, made from a user's bundle.

use std::fs;
use std::os::unix::fs::lchown;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use chaingate_core::{file, untrusted};
use chaingate_guard::Journal;
use chaingate_http::Endpoint;
use chaingate_settings::edit::{set, table_at};
use nix::unistd::User;
use toml_edit::{DocumentMut, Value};

use super::bundle::{Bundle, EVM_KEY, IC_DELEGATION, IC_KEY, names_a_file, settings};
use crate::cli::key::Secret;
use crate::config::Folders;
use crate::keys::{Chain, Entry, Index};

pub struct Home {
    document: DocumentMut,
    bundle: Bundle,
    index: Index,
}

impl Home {
    pub fn new(bundle: Bundle) -> Result<Self> {
        let document = bundle
            .config
            .parse()
            .ok()
            .context("the config file is not TOML. Run `chaingate doctor` as its user.")?;

        let mut home = Self {
            document,
            bundle,
            index: Index::default(),
        };
        ensure!(
            !home.remove("ic", "project"),
            "the service takes no project, since the agent can change a project's files. Take ic.project out, and list its targets with `chaingate add`."
        );
        // The key comes without its password.
        for key in ["password_file", "delegation_file"] {
            home.remove("ic", key);
        }
        home.document
            .retain(|key, value| key != "approve" || value.as_str() == Some("none"));
        if home.bundle.files.contains_key(IC_DELEGATION) {
            home.name(IC_DELEGATION)?;
        }
        if home.remove("evm", "key") {
            home.name(EVM_KEY)?;
        }
        Ok(home)
    }

    /// Every setting, on a line of its own. Of a URL only the host is shown, since the rest may be a key.
    pub fn describe(&mut self) -> Vec<String> {
        let host = |url: &str| {
            url.trim()
                .parse::<Endpoint>()
                .map_or("…".to_owned(), |it| it.to_string())
        };
        let files = &self.bundle.files;
        let line = |(key, value): (String, &mut Value)| {
            let texts = match value.as_array() {
                Some(all) => Vec::from_iter(all.iter().filter_map(Value::as_str)),
                None => Vec::from_iter(value.as_str()),
            };
            let shown = match files.get(&key) {
                Some(text) if key.ends_with(".rpc_url_file") => {
                    Vec::from_iter(text.split_whitespace().map(host)).join(", ")
                }
                _ if key.ends_with("_url") => {
                    Vec::from_iter(texts.into_iter().map(host)).join(", ")
                }
                _ if key == "ic.network" && texts.concat().contains("://") => host(&texts.concat()),
                _ if texts.is_empty() => value.clone().decorated("", "").to_string(),
                _ => texts.join(", "),
            };
            untrusted::visible(&format!("{key} = {shown}")).replace('\n', " ")
        };
        settings(&mut self.document).into_iter().map(line).collect()
    }

    /// The dotted key that names each key of its own, as against one that Coinbase or a wallet holds.
    pub fn keys(&mut self) -> Vec<String> {
        let all = settings(&mut self.document).into_iter().map(|it| it.0);
        all.filter(|it| {
            it == IC_KEY
                || (names_a_file(it, "")
                    && (it.ends_with(".key_file") || it.ends_with(".keystore")))
        })
        .collect()
    }

    /// `None` where the key alone does not tell.
    pub fn address_of(&self, key: &str) -> Option<String> {
        let files = &self.bundle.files;
        let is_plain =
            key.ends_with(".key_file") || (key == IC_KEY && !files.contains_key(IC_DELEGATION));
        let text = files.get(key).filter(|_| is_plain)?;
        Secret::parse(chain_of(key), text, None)
            .ok()
            .map(|it| it.address)
    }

    pub fn replace_key(&mut self, key: &str, secret: &Secret) -> Result<()> {
        let (chain, table) = (chain_of(key), key.rsplit_once('.').unwrap_or_default().0);
        for stale in ["delegation_file", "keystore", "password_file"] {
            self.remove(table, stale);
        }
        let key = if table == "evm" { EVM_KEY } else { key };
        self.bundle
            .files
            .insert(key.to_owned(), secret.text.to_string());
        self.index.keys.push(Entry {
            chain,
            place: place_of(key),
            address: secret.address.clone(),
            was_made_here: true,
        });
        self.name(key)
    }

    /// It is filled while it is root's alone, and appears whole or not at all.
    pub fn write(mut self, path: &Path, owner: &User, journal: Option<Vec<u8>>) -> Result<()> {
        let draft = tempfile::Builder::new()
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir_in(path.parent().unwrap_or(path))?;
        let folders = Folders::under(draft.path());
        for (key, value) in settings(&mut self.document) {
            if names_a_file(&key, value.as_str().unwrap_or_default()) {
                let text = self.bundle.files.get(&key).with_context(|| {
                    format!("the file of {} was not handed over.", untrusted::name(&key))
                })?;
                file::replace(&folders.config.join(place_of(&key)), text)?;
                *value = place_of(&key).into();
            }
        }
        file::replace(
            &folders.config.join("config.toml"),
            &self.document.to_string(),
        )?;
        file::replace(&folders.marks.join(Index::FILE), &self.index.text())?;
        file::create_private_folder(&folders.state)?;
        if let Some(bytes) = journal {
            Journal::import(&folders.state, &bytes)?;
        }
        give(draft.path(), owner)?;
        Ok(fs::rename(draft.keep(), path)?)
    }

    /// Has the config name a file under this dotted key.
    fn name(&mut self, dotted: &str) -> Result<()> {
        let (table, key) = dotted.rsplit_once('.').unwrap_or_default();
        table_at(&mut self.document, &Vec::from_iter(table.split('.')))
            .map(|it| set(it, key, Some(place_of(dotted).into())))
    }

    fn remove(&mut self, table: &str, key: &str) -> bool {
        let table = self
            .document
            .as_table_mut()
            .get_mut(table)
            .and_then(|it| it.as_table_like_mut());
        table.and_then(|it| it.remove(key)).is_some()
    }
}

pub fn chain_of(key: &str) -> Chain {
    if key == IC_KEY { Chain::Ic } else { Chain::Evm }
}

/// Beside the config file. A key is anyone's text, so nothing of it may lead out of the folder.
fn place_of(key: &str) -> String {
    format!(
        "files/{}",
        key.replace(
            |c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c),
            "-"
        )
    )
}

/// The folder itself goes last, so that its new owner cannot change what is still being walked.
fn give(path: &Path, owner: &User) -> std::io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|it| give(&it?.path(), owner))?;
    }
    lchown(path, Some(owner.uid.as_raw()), Some(owner.gid.as_raw()))
}
