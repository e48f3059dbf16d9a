//! The identities of the `dfx` command.

use std::env;
use std::io::Read;
use std::path::PathBuf;

use aes_gcm::aead::Aead;
use aes_gcm::{Aes256Gcm, KeyInit};
use anyhow::{Context, Result, anyhow, bail};
use argon2::password_hash::Salt;
use argon2::{Algorithm, Argon2, Params, PasswordHasher, Version};
use chaingate_core::{Json, file};
use chaingate_ic::Pem;
use serde::Deserialize;
use zeroize::Zeroizing;

use super::{keyring, password};

const MAX_FILE_BYTES: usize = 64 * 1024;

pub struct Store(PathBuf);

#[derive(Default, Deserialize)]
struct Settings {
    hsm: Option<Json>,
    keyring_identity_suffix: Option<String>,
    encryption: Option<Encryption>,
}

#[derive(Deserialize)]
struct Encryption {
    pw_salt: String,
    file_nonce: [u8; 12],
}

impl Store {
    pub fn open() -> Option<Self> {
        let root = env::var_os("DFX_CONFIG_ROOT")
            .map(PathBuf::from)
            .or_else(env::home_dir);
        Some(Self(
            root.filter(|it| it.is_absolute())?
                .join(".config/dfx/identity"),
        ))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.join(name).is_dir()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = self.0.read_dir().into_iter().flatten().flatten();
        let mut names = Vec::from_iter(
            entries
                .filter_map(|it| it.file_name().into_string().ok())
                .filter(|it| self.has(it)),
        );
        names.sort();
        names
    }

    pub fn read(&self, name: &str, password: password::Given<'_>) -> Result<Pem> {
        let (folder, origin) = (self.0.join(name), format!("of dfx:{name}"));
        let (path, damaged) = (folder.join("identity.json"), || {
            format!("dfx's identity {name} is damaged. Import it again.")
        });
        let settings = match path.exists() {
            true => serde_json::from_str(&file::read_text(&path, MAX_FILE_BYTES)?)
                .ok()
                .with_context(damaged)?,
            false => Settings::default(),
        };
        let bytes = match settings {
            Settings { hsm: Some(_), .. } => bail!(
                "dfx keeps the identity {name} in a hardware module, which chaingate cannot use. Give it a key of its own."
            ),
            Settings {
                keyring_identity_suffix: Some(_),
                ..
            } => {
                let digits = keyring::read(
                    "internet_computer_identities",
                    format!("internet_computer_identity_{name}"),
                )?;
                let digits = digits.with_context(|| {
                    format!(
                        "dfx lists the identity {name}, and this keyring does not have its key."
                    )
                })?;
                hex::decode(&*digits).ok().with_context(damaged)?
            }
            Settings {
                encryption: Some(encryption),
                ..
            } => {
                let (path, mut sealed) = (folder.join("identity.pem.encrypted"), Vec::new());
                let read = std::fs::File::open(&path)
                    .and_then(|it| it.take(MAX_FILE_BYTES as u64).read_to_end(&mut sealed));
                read.map_err(|cause| {
                    anyhow!(
                        "the key file {} cannot be read: {cause}.",
                        file::shown(&path)
                    )
                })?;
                password::unlock(&format!("the key {origin}"), password, |it| {
                    encryption.open(&sealed, it).with_context(damaged)
                })?
            }
            _ => return Ok(Pem::read(&folder.join("identity.pem"))?),
        };
        Ok(Pem::new(
            Zeroizing::new(String::from_utf8(bytes).ok().with_context(damaged)?),
            origin,
        ))
    }
}

impl Encryption {
    /// The inner `None` is for the wrong password.
    fn open(&self, sealed: &[u8], password: &str) -> Option<Option<Vec<u8>>> {
        let argon = Argon2::new(
            Algorithm::Argon2id,
            Version::V0x13,
            Params::new(64_000, 3, 1, Some(32)).ok()?,
        );
        let key = argon
            .hash_password(password.as_bytes(), Salt::from_b64(&self.pw_salt).ok()?)
            .ok()?
            .hash?;
        Some(
            Aes256Gcm::new_from_slice(key.as_bytes())
                .ok()?
                .decrypt(&self.file_nonce.into(), sealed)
                .ok(),
        )
    }
}
