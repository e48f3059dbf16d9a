//! Where an EVM key comes from. No error holds any part of one.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use chaingate_core::file;
use zeroize::Zeroizing;

use super::keystore::Keystore;
use super::local::LocalKey;
use super::source::KeySource;

const MAX_FILE_BYTES: usize = 64 * 1024;

impl KeySource {
    pub fn file(path: PathBuf) -> Self {
        Self::new("a key file", move || {
            let digits = read_private("key file", &path)?;
            LocalKey::from_hex(&digits)
                .map_err(|why| anyhow!("the key file {} {why}", file::shown(&path)))
        })
    }

    pub fn variable(name: &'static str, digits: &str) -> Self {
        let digits = Zeroizing::new(digits.to_owned());
        Self::new(name, move || {
            LocalKey::from_hex(&digits).map_err(|why| anyhow!("{name} {why}"))
        })
    }

    pub fn keystore(path: PathBuf, password_file: PathBuf) -> Self {
        Self::new("a keystore", move || {
            let (password, shown) = (
                read_private("password file", &password_file)?,
                file::shown(&path),
            );
            let text = file::read_text(&path, MAX_FILE_BYTES)
                .map_err(|error| anyhow!("the keystore {error}"))?;
            let key = Keystore::parse(&text)
                .and_then(|it| file::try_password(&password, |password| it.open(password)));
            let key = key.map_err(|why| anyhow!("the keystore {shown} {why}"))?;
            key.with_context(|| format!("the keystore {shown} does not open with that password. Check the password file."))
        })
    }
}

fn read_private(what: &str, path: &Path) -> Result<Zeroizing<String>> {
    file::read_private(path, MAX_FILE_BYTES).map_err(|error| anyhow!("the {what} {error}"))
}
