//! CDP's API key and wallet secret, and the JSON Web Tokens that they sign. No error holds any
//! part of them.

use std::fmt;
use std::path::Path;

use anyhow::{Context, anyhow};
use chaingate_core::{Json, file, merged};
use data_encoding::{BASE64, BASE64URL_NOPAD};
use p256::ecdsa::signature::Signer;
use p256::pkcs8::DecodePrivateKey;
use serde_json::json;
use zeroize::Zeroizing;

const MAX_FILE_BYTES: usize = 64 * 1024;
/// Each key of the file, and the variable that stands for it when there is no file.
const FIELDS: [(&str, &str); 3] = [
    ("apiKeyId", "CDP_API_KEY_ID"),
    ("apiKeySecret", "CDP_API_KEY_SECRET"),
    ("walletSecret", "CDP_WALLET_SECRET"),
];

#[derive(Debug, thiserror::Error)]
enum Unusable {
    #[error("it is not JSON. Give apiKeyId, apiKeySecret and walletSecret.")]
    NotJson,
    #[error("{0} is missing. Copy it from the CDP portal.")]
    Missing(&'static str),
    #[error("{0} is neither an Ed25519 key in base64 nor a P-256 key in PEM. Copy it again.")]
    ApiKey(&'static str),
    #[error("{0} is not a P-256 key in base64. Copy it again.")]
    WalletKey(&'static str),
}

pub struct Credentials {
    key_id: String,
    api_key: Key,
    wallet_key: Key,
}

enum Key {
    Ed25519(Box<ed25519_dalek::SigningKey>),
    P256(p256::ecdsa::SigningKey),
}

impl Credentials {
    /// From `path`, or else from the environment.
    pub fn load(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path else {
            let names = FIELDS.map(|(_, variable)| variable);
            return Self::new(names, |name| std::env::var(name).ok())
                .map_err(|fault| anyhow!("Coinbase CDP has no credentials file, and {fault}"));
        };
        let text = file::read_private(path, MAX_FILE_BYTES)
            .map_err(|error| anyhow!("the credentials file {error}"))?;
        let read = |json: Json| {
            Self::new(FIELDS.map(|it| it.0), |key| {
                json[key].as_str().map(Into::into)
            })
        };
        let json = serde_json::from_str(&text).map_err(|_| Unusable::NotJson);
        json.and_then(read)
            .with_context(|| format!("the credentials file {}", file::shown(path)))
    }

    fn new(
        names: [&'static str; 3],
        find: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Unusable> {
        let [key_id, api_key, wallet_key] = names.map(|name| {
            let value = find(name).map(Zeroizing::new);
            value
                .filter(|it| !it.trim().is_empty())
                .ok_or(Unusable::Missing(name))
        });
        let wallet = |secret: &str| {
            p256::ecdsa::SigningKey::from_pkcs8_der(&from_base64(secret)?)
                .ok()
                .map(Key::P256)
        };
        Ok(Self {
            key_id: key_id?.trim().to_owned(),
            api_key: Key::of_api(&api_key?).ok_or(Unusable::ApiKey(names[1]))?,
            wallet_key: wallet(&wallet_key?).ok_or(Unusable::WalletKey(names[2]))?,
        })
    }

    pub(super) fn bearer_token(&self, nonce: &str, claims: Json) -> String {
        self.api_key.token(
            json!({"kid": self.key_id, "nonce": nonce}),
            &merged(json!({"sub": self.key_id}), claims),
        )
    }

    pub(super) fn wallet_token(&self, claims: &Json) -> String {
        self.wallet_key.token(json!({}), claims)
    }
}

impl Key {
    fn of_api(secret: &str) -> Option<Self> {
        if !secret.contains("-----") {
            let pair = from_base64(secret)?;
            return ed25519_dalek::SigningKey::from_keypair_bytes(pair[..].try_into().ok()?)
                .ok()
                .map(|key| Self::Ed25519(Box::new(key)));
        }
        // A variable often holds a PEM with its line breaks spelled out.
        let pem = Zeroizing::new(secret.trim().replace("\\n", "\n"));
        let key = p256::SecretKey::from_pkcs8_pem(pem.trim())
            .ok()
            .or_else(|| p256::SecretKey::from_sec1_pem(pem.trim()).ok())?;
        Some(Self::P256(key.into()))
    }

    fn token(&self, header: Json, claims: &Json) -> String {
        let algorithm = if matches!(self, Self::Ed25519(_)) {
            "EdDSA"
        } else {
            "ES256"
        };
        let header = merged(json!({"alg": algorithm, "typ": "JWT"}), header);
        let signed = [&header, claims]
            .map(|part| BASE64URL_NOPAD.encode(part.to_string().as_bytes()))
            .join(".");
        let signature = match self {
            Self::Ed25519(key) => key.sign(signed.as_bytes()).to_vec(),
            Self::P256(key) => {
                Signer::<p256::ecdsa::Signature>::sign(key, signed.as_bytes()).to_vec()
            }
        };
        format!("{signed}.{}", BASE64URL_NOPAD.encode(&signature))
    }
}

fn from_base64(text: &str) -> Option<Zeroizing<Vec<u8>>> {
    BASE64
        .decode(text.trim().as_bytes())
        .ok()
        .map(Zeroizing::new)
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credentials(..)")
    }
}
