//! Version 3 keystores, as geth, `cast` and ethers write them. No error holds any part of one.

use aes::Aes128;
use aes::cipher::{KeyIvInit, StreamCipher};
use alloy_primitives::{Address, B128, B256, Bytes, Keccak256};
use chaingate_core::{Json, kdf};
use icu_normalizer::ComposingNormalizerBorrowed;
use serde::Deserialize;
use sha2::Sha256;
use zeroize::Zeroizing;

use super::local::LocalKey;

const KEY_BYTES: usize = 32;
/// geth once left a key's leading zeros out.
const MIN_KEY_BYTES: usize = 28;

/// What is wrong with a keystore, said after its name.
#[derive(Debug, thiserror::Error)]
pub enum Unopened {
    #[error("is not a version 3 keystore. Export it again.")]
    NotV3,
    #[error(
        "has a cipher, a key derivation or a length that version 3 does not use. Export it again."
    )]
    Unusual,
    #[error("would take too much time or memory to open. Export it again with the usual cost.")]
    Costly,
    #[error("is damaged: it does not hold the key of its address. Export it again.")]
    Damaged,
}

#[derive(Deserialize)]
pub struct Keystore {
    version: u8,
    #[serde(default)]
    address: Json,
    #[serde(alias = "Crypto")]
    crypto: Crypto,
}

#[derive(Deserialize)]
struct Crypto {
    cipher: String,
    cipherparams: CipherParams,
    ciphertext: Bytes,
    kdf: String,
    kdfparams: KdfParams,
    mac: B256,
}

#[derive(Deserialize)]
struct CipherParams {
    iv: Bytes,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum KdfParams {
    Scrypt {
        n: u64,
        r: u32,
        p: u32,
        dklen: usize,
        salt: Bytes,
    },
    Pbkdf2 {
        c: u32,
        prf: String,
        dklen: usize,
        salt: Bytes,
    },
}

impl Keystore {
    pub fn parse(text: &str) -> Result<Self, Unopened> {
        let keystore = serde_json::from_str::<Self>(text)
            .ok()
            .filter(|it| it.version == 3);
        let keystore = keystore.ok_or(Unopened::NotV3)?;
        let Crypto {
            cipher,
            cipherparams,
            ciphertext,
            kdf: name,
            kdfparams,
            ..
        } = &keystore.crypto;
        let (is_usual, is_affordable) = match *kdfparams {
            KdfParams::Scrypt { n, r, p, dklen, .. } => (
                name == "scrypt" && dklen >= KEY_BYTES && n > 1 && n.is_power_of_two(),
                kdf::affords_scrypt(n, r, p),
            ),
            KdfParams::Pbkdf2 {
                c, ref prf, dklen, ..
            } => (
                name == "pbkdf2" && dklen >= KEY_BYTES && prf == "hmac-sha256" && c > 0,
                kdf::affords_pbkdf2(c),
            ),
        };
        let is_usual = is_usual
            && cipher == "aes-128-ctr"
            && cipherparams.iv.len() == B128::len_bytes()
            && (MIN_KEY_BYTES..=KEY_BYTES).contains(&ciphertext.len());
        match (is_usual, is_affordable) {
            (false, _) => Err(Unopened::Unusual),
            (_, false) => Err(Unopened::Costly),
            _ => Ok(keystore),
        }
    }

    /// `None` for the wrong password. ethers takes one in its NFKC form, and the others as it is typed.
    pub fn open(&self, password: &str) -> Result<Option<LocalKey>, Unopened> {
        let normal = Zeroizing::new(
            ComposingNormalizerBorrowed::new_nfkc()
                .normalize(password)
                .into_owned(),
        );
        match self.open_with(password)? {
            None if *normal != password => self.open_with(&normal),
            key => Ok(key),
        }
    }

    fn open_with(&self, password: &str) -> Result<Option<LocalKey>, Unopened> {
        let (crypto, mut derived) = (&self.crypto, Zeroizing::new([0; KEY_BYTES]));
        match &crypto.kdfparams {
            KdfParams::Pbkdf2 { c, salt, .. } => {
                pbkdf2::pbkdf2_hmac::<Sha256>(password.as_bytes(), salt, *c, &mut *derived)
            }
            KdfParams::Scrypt { n, r, p, salt, .. } => {
                let params = u8::try_from(n.ilog2())
                    .ok()
                    .and_then(|it| scrypt::Params::new(it, *r, *p).ok());
                let made = params.and_then(|it| {
                    scrypt::scrypt(password.as_bytes(), salt, &it, &mut *derived).ok()
                });
                made.ok_or(Unopened::Unusual)?;
            }
        }
        let (cipher_key, mac_key) = derived.split_at(KEY_BYTES / 2);
        let mut mac = Keccak256::new();
        mac.update(mac_key);
        mac.update(&crypto.ciphertext);
        if mac.finalize() != crypto.mac {
            return Ok(None);
        }

        let mut bytes = Zeroizing::new(crypto.ciphertext.to_vec());
        let cipher = ctr::Ctr128BE::<Aes128>::new_from_slices(cipher_key, &crypto.cipherparams.iv);
        cipher
            .map_err(|_| Unopened::Unusual)?
            .apply_keystream(&mut bytes);
        // The MAC does not cover the IV, and a damaged one gives another valid key.
        let stated = self
            .address
            .as_str()
            .and_then(|it| it.parse::<Address>().ok());
        let key =
            LocalKey::from_bytes(&bytes).filter(|key| stated.is_none_or(|it| it == key.address));
        key.map(Some).ok_or(Unopened::Damaged)
    }
}
