//! Where a replica is, and how its root key is known.

use chaingate_http::{Endpoint, UrlError};
use sha2::{Digest, Sha256};

const MAINNET_URL: &str = "https://icp-api.io";
const MAINNET_FINGERPRINT: &str =
    "737ba355e855bd4b61279056603e05501db5e5bad147c6eba7be8c2a13f4b6b3";
const LOCAL_URL: &str = "http://127.0.0.1:8000";

/// Every BLS public key in DER starts so, and has 96 bytes more.
const BLS_DER_PREFIX: &str =
    "308182301d060d2b0601040182dc7c0503010201060c2b0601040182dc7c05030201036100";
const BLS_DER_BYTES: usize = 133;

#[derive(Debug, thiserror::Error)]
pub enum NetworkError {
    #[error("the network is not ic, local, sandbox or a URL ({0}). A URL looks like {LOCAL_URL}.")]
    Unknown(UrlError),
    #[error("mainnet's root key is built in. Leave the root key out, or name another network.")]
    MainnetWithKey,
    #[error(
        "{0} is not on this machine, so it cannot be trusted for its own root key. Give --root-key HEX, or --network ic for mainnet."
    )]
    NoRootKey(Endpoint),
    #[error("the root key (--root-key) is not a BLS key in DER. A root key has {} hex digits and starts {BLS_DER_PREFIX:.8}.", 2 * BLS_DER_BYTES)]
    BadRootKey,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    endpoint: Endpoint,
    root_key: RootKey,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RootKey {
    /// The one built into the agent.
    Mainnet,
    Given(Vec<u8>),
    /// Whatever the replica says. Only ever on loopback.
    Fetched,
}

impl Network {
    /// `name` is `ic`, `local` or a URL.
    pub fn new(name: &str, root_key: Option<&str>) -> Result<Self, NetworkError> {
        let url = match name {
            "ic" => MAINNET_URL,
            "local" => LOCAL_URL,
            url => url,
        };
        // The agent joins its paths onto this one.
        let endpoint = format!("{}/", url.trim_end_matches('/')).parse();
        let endpoint: Endpoint = endpoint.map_err(NetworkError::Unknown)?;
        let root_key = match root_key {
            Some(_) if name == "ic" => return Err(NetworkError::MainnetWithKey),
            Some(hex) => RootKey::Given(parse_root_key(hex)?),
            None if name == "ic" => RootKey::Mainnet,
            None if endpoint.is_loopback() => RootKey::Fetched,
            None => return Err(NetworkError::NoRootKey(endpoint)),
        };
        Ok(Self { endpoint, root_key })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// As far as is known without asking it.
    pub fn is_mainnet(&self) -> bool {
        match &self.root_key {
            RootKey::Mainnet => true,
            RootKey::Given(key) => fingerprint(key) == MAINNET_FINGERPRINT,
            RootKey::Fetched => false,
        }
    }

    pub(crate) fn fetches_root_key(&self) -> bool {
        self.root_key == RootKey::Fetched
    }

    pub(crate) fn root_key(&self) -> &RootKey {
        &self.root_key
    }
}

pub(crate) fn fingerprint(root_key: &[u8]) -> String {
    hex::encode(Sha256::digest(root_key))
}

pub fn parse_root_key(text: &str) -> Result<Vec<u8>, NetworkError> {
    let digits = text.trim().to_lowercase();
    let key = hex::decode(&digits).ok();
    key.filter(|key| key.len() == BLS_DER_BYTES && digits.starts_with(BLS_DER_PREFIX))
        .ok_or(NetworkError::BadRootKey)
}
