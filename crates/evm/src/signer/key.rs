//! Where an EVM key comes from. No error holds any part of one.

use std::io::Write;
use std::path::{Path, PathBuf};

use alloy_primitives::Address;
use anyhow::anyhow;
use chaingate_core::{Json, file};
use eth_keystore::{EthKeystore, KdfparamsType, KeystoreError};
use k256::ecdsa::SigningKey;
use zeroize::Zeroizing;

use super::local::LocalKey;
use super::source::KeySource;

const MAX_FILE_BYTES: usize = 64 * 1024;
/// Four times the costs that geth writes.
const MAX_SCRYPT_WORK: u64 = 4 * 262_144 * 8;
const MAX_PBKDF2_ROUNDS: u32 = 10_000_000;

/// What is wrong with a key or a keystore, said after its name.
#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error(
        "looks like a keystore. Give it as keystore and password_file, under [evm] in the config file."
    )]
    Keystore,
    #[error("does not hold a key. It must be 64 hex digits and nothing else.")]
    NotHex,
    #[error("is not a valid secp256k1 key. Make another.")]
    NotAScalar,
    #[error("is not a version 3 keystore. Export it again.")]
    NotV3,
    #[error(
        "has a cipher, a key derivation or a length that version 3 does not use. Export it again."
    )]
    Unusual,
    #[error("would take too much time or memory to open. Export it again with the usual cost.")]
    Costly,
    #[error("cannot be opened without a temporary folder ({0}). Set TMPDIR.")]
    NoFolder(std::io::Error),
    #[error("is damaged: it does not hold the key of its address. Export it again.")]
    Damaged,
    #[error("does not open with that password. Check the password file.")]
    Password,
    #[error("has parameters that scrypt does not take. Export it again.")]
    Parameters,
}

impl KeySource {
    pub fn file(path: PathBuf) -> Self {
        Self::new("a key file", move || {
            let digits = read_private("key file", &path)?;
            from_hex(&digits).map_err(|why| anyhow!("the key file {} {why}", file::shown(&path)))
        })
    }

    pub fn variable(name: &'static str, digits: &str) -> Self {
        let digits = Zeroizing::new(digits.to_owned());
        Self::new(name, move || {
            from_hex(&digits).map_err(|why| anyhow!("{name} {why}"))
        })
    }

    pub fn keystore(path: PathBuf, password_file: PathBuf) -> Self {
        Self::new("a keystore", move || {
            let password = read_private("password file", &password_file)?;
            let text = file::read_text(&path, MAX_FILE_BYTES)
                .map_err(|error| anyhow!("the keystore {error}"))?;
            // An editor leaves blanks behind, and yet a password may end in one.
            let (exact, trimmed) = (password.trim_end_matches(['\r', '\n']), password.trim_end());
            let key = match decrypt(&text, exact) {
                Err(Unusable::Password) if exact != trimmed => decrypt(&text, trimmed),
                key => key,
            };
            key.map_err(|why| anyhow!("the keystore {} {why}", file::shown(&path)))
        })
    }
}

fn read_private(what: &str, path: &Path) -> anyhow::Result<Zeroizing<String>> {
    file::read_private(path, MAX_FILE_BYTES).map_err(|error| anyhow!("the {what} {error}"))
}

fn from_hex(text: &str) -> Result<LocalKey, Unusable> {
    let text = text.trim();
    if text.starts_with('{') {
        return Err(Unusable::Keystore);
    }
    let mut bytes = Zeroizing::new([0; 32]);
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X"));
    hex::decode_to_slice(digits.unwrap_or(text), bytes.as_mut()).map_err(|_| Unusable::NotHex)?;
    let key = SigningKey::from_slice(bytes.as_ref());
    key.map(LocalKey::new).map_err(|_| Unusable::NotAScalar)
}

fn decrypt(text: &str, password: &str) -> Result<LocalKey, Unusable> {
    let (keystore, stated) = checked(text)?;
    // The library reads only a file, and only in its own spelling. The copy is still encrypted.
    let copy = || -> std::io::Result<_> {
        let mut copy = tempfile::NamedTempFile::new()?;
        copy.write_all(&serde_json::to_vec(&keystore)?)?;
        Ok(copy)
    };
    let copy = copy().map_err(Unusable::NoFolder)?;
    let key = match eth_keystore::decrypt_key(copy.path(), password).map(Zeroizing::new) {
        Ok(key) => SigningKey::from_slice(&key).ok(),
        Err(KeystoreError::MacMismatch) => return Err(Unusable::Password),
        Err(_) => return Err(Unusable::Parameters),
    };
    // The MAC does not cover the IV, and a damaged one gives another valid key.
    let key = key.filter(|key| stated.is_none_or(|it| it == Address::from_private_key(key)));
    key.map(LocalKey::new).ok_or(Unusable::Damaged)
}

/// The library checks no length, cipher or cost, and panics on some.
fn checked(text: &str) -> Result<(EthKeystore, Option<Address>), Unusable> {
    let mut fields = serde_json::from_str::<Json>(text)
        .ok()
        .and_then(|json| json.as_object().cloned())
        .ok_or(Unusable::NotV3)?;
    if let Some(crypto) = fields.remove("Crypto") {
        fields.insert("crypto".to_owned(), crypto);
    }
    fields.insert(
        "id".to_owned(),
        "00000000-0000-0000-0000-000000000000".into(),
    );
    let stated = fields
        .get("address")
        .and_then(|address| address.as_str()?.parse().ok());
    let keystore: EthKeystore =
        serde_json::from_value(fields.into()).map_err(|_| Unusable::NotV3)?;

    let crypto = &keystore.crypto;
    let (usual, affordable) = match &crypto.kdfparams {
        KdfparamsType::Pbkdf2 { c, dklen, prf, .. } => (
            *dklen >= 32 && prf == "hmac-sha256" && *c > 0,
            *c <= MAX_PBKDF2_ROUNDS,
        ),
        KdfparamsType::Scrypt { dklen, n, p, r, .. } => {
            let work = u64::from(*n)
                .saturating_mul((*r).into())
                .saturating_mul((*p).into());
            (
                *dklen >= 32 && *n > 1 && n.is_power_of_two(),
                work <= MAX_SCRYPT_WORK,
            )
        }
    };
    if keystore.version != 3 {
        Err(Unusable::NotV3)
    } else if !usual
        || crypto.cipher != "aes-128-ctr"
        || crypto.cipherparams.iv.len() != 16
        || crypto.ciphertext.len() != 32
    {
        Err(Unusable::Unusual)
    } else if !affordable {
        Err(Unusable::Costly)
    } else {
        Ok((keystore, stated))
    }
}
