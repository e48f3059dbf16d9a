//! An Internet Computer key: a PEM file, one in the keyring, or an identity of `icp` or `dfx`.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use chaingate_core::file;
use chaingate_ic::{Pem, Signer};

use super::index::Chain;
use super::{dfx, icp, keyring, password};

/// Shorter than any key, which must not be repeated in an error.
const MAX_NAME_CHARS: usize = 39;
const MAX_CHAIN_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// Where the file would be.
    pub path: PathBuf,
    pub written: String,
    pub password_file: Option<PathBuf>,
    pub delegation_file: Option<PathBuf>,
}

pub struct Unlocked {
    pub key: Pem,
    /// In JSON.
    pub delegations: Option<String>,
    pub signer: Signer,
}

impl Identity {
    pub fn of_flag(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            written: path.to_string_lossy().trim().to_owned(),
            ..Self::default()
        }
    }

    pub fn is_name(name: &str) -> bool {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-@".contains(c);
        (1..=MAX_NAME_CHARS).contains(&name.len())
            && !name.starts_with(['.', '-'])
            && name.chars().all(is_plain)
    }

    /// `option` names the password's file.
    pub fn unlock(&self, option: &str) -> Result<Unlocked> {
        let password = (option, self.password_file.as_deref());
        let (mut key, chain) = self.find(password)?;
        if key.has_a_password() {
            let what = format!("the key {}", file::shown(self.written.as_ref()));
            key = password::unlock(&what, password, |it| Ok(key.decrypt(it)?))?;
        }
        let (mut signer, mut delegations) = (key.signer()?, None);
        if let Some(path) = chain.as_ref().or(self.delegation_file.as_ref()) {
            let text = file::read_text(path, MAX_CHAIN_BYTES)
                .map_err(|error| anyhow!("the delegation {error}"))?;
            signer = signer
                .delegated(&text)
                .map_err(|why| anyhow!("the delegation {} {why}", file::shown(path)))?;
            delegations = Some(text);
        }
        Ok(Unlocked {
            key,
            delegations,
            signer,
        })
    }

    /// Also gives the file of its delegations.
    fn find(&self, password: password::Given<'_>) -> Result<(Pem, Option<PathBuf>)> {
        let (only, name) = match self.written.split_once(':') {
            Some((store @ ("icp" | "dfx" | "keyring"), name)) => (Some(store), name),
            _ => (None, &*self.written),
        };
        if !Self::is_name(name) || self.path.is_file() {
            return Ok((Pem::read(&self.path)?, None));
        }
        if only == Some("keyring") {
            return Ok((
                Pem::new(keyring::own(Chain::Ic, name)?, &self.written),
                None,
            ));
        }
        let of_icp =
            icp::Store::open().filter(|it| only != Some("dfx") && it.identities.contains_key(name));
        let of_dfx = dfx::Store::open().filter(|it| only != Some("icp") && it.has(name));
        match (of_icp, of_dfx) {
            (Some(_), Some(_)) => {
                bail!("both icp and dfx have an identity {name}. Write icp:{name} or dfx:{name}.")
            }
            _ if name == "anonymous" => bail!(
                "the anonymous identity has no key. Leave the identity out to read anonymously."
            ),
            (Some(store), _) => store.read(name),
            (_, Some(store)) => Ok((store.read(name, password)?, None)),
            (None, None) => match Pem::read(&self.path) {
                Ok(key) => Ok((key, None)),
                Err(cause) => bail!("{cause} Neither icp nor dfx has an identity of that name."),
            },
        }
    }
}

/// The identities of `icp` and `dfx`, each with its principal where that is known without its key.
pub fn others() -> Vec<(String, String)> {
    let of_icp = icp::Store::open().into_iter().flat_map(|it| it.identities);
    let of_icp = of_icp.map(|(name, it)| {
        (
            format!("icp:{name}"),
            it["principal"].as_str().unwrap_or_default().to_owned(),
        )
    });
    let of_dfx = dfx::Store::open()
        .into_iter()
        .flat_map(|it| it.names())
        .filter(|it| it != "anonymous");
    of_icp
        .chain(of_dfx.map(|name| (format!("dfx:{name}"), String::new())))
        .collect()
}
