//! A chain of delegations to a session key, as `icp` and `@icp-sdk/core` store it.

use std::collections::BTreeSet;
use std::time::Duration;

use candid::Principal;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, Result};
use ic_agent::identity::{Delegation, SignedDelegation};
use ic_transport_types::DelegationPermissions;
use serde::Deserialize;
use serde_json::json;

/// An update's outcome must be read under the same delegation.
const MIN_TIME_LEFT: Duration = Duration::from_secs(120);

#[derive(Debug, thiserror::Error)]
pub enum ChainError {
    #[error("is not a chain of delegations in JSON. Make it again.")]
    Malformed,
    #[error("ends in another key than the one beside it. Make it again.")]
    OtherKey,
}

pub struct Chain {
    /// The key whose principal it signs as.
    pub root: Vec<u8>,
    pub links: Vec<SignedDelegation>,
}

/// What every link allows.
#[derive(Clone, Debug)]
pub struct Scope {
    expires: Timestamp,
    /// `None` is for any.
    targets: Option<BTreeSet<Principal>>,
    only_queries: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    public_key: String,
    delegations: Vec<StoredLink>,
}

#[derive(Deserialize)]
struct StoredLink {
    signature: String,
    delegation: StoredDelegation,
}

/// Every number and principal is in hex.
#[derive(Deserialize)]
struct StoredDelegation {
    pubkey: String,
    expiration: String,
    targets: Option<Vec<String>>,
    permissions: Option<DelegationPermissions>,
}

impl Chain {
    /// The network checks the signatures, since one by a canister holds only under its root key.
    pub fn read(json: &str, session_key: &[u8]) -> Result<Self, ChainError> {
        let chain = Self::parse(json).ok_or(ChainError::Malformed)?;
        match chain.links.last() {
            Some(last) if last.delegation.pubkey == session_key => Ok(chain),
            _ => Err(ChainError::OtherKey),
        }
    }

    fn parse(json: &str) -> Option<Self> {
        let stored: Stored = serde_json::from_str(json).ok()?;
        let principal = |it: &String| Principal::try_from_slice(&hex::decode(it).ok()?).ok();
        let link = |StoredLink {
                        signature,
                        delegation: it,
                    }| {
            let targets = match it.targets {
                Some(all) => Some(all.iter().map(principal).collect::<Option<_>>()?),
                None => None,
            };
            let delegation = Delegation {
                pubkey: hex::decode(it.pubkey).ok()?,
                expiration: u64::from_str_radix(&it.expiration, 16).ok()?,
                targets,
                permissions: it.permissions,
            };
            Some(SignedDelegation {
                delegation,
                signature: hex::decode(signature).ok()?,
            })
        };
        Some(Self {
            root: hex::decode(stored.public_key).ok()?,
            links: stored
                .delegations
                .into_iter()
                .map(link)
                .collect::<Option<_>>()?,
        })
    }

    pub fn scope(&self) -> Scope {
        let each = || self.links.iter().map(|it| &it.delegation);
        let lists = each()
            .filter_map(|it| it.targets.clone())
            .map(BTreeSet::from_iter);
        Scope {
            expires: Timestamp(each().map(|it| it.expiration).min().unwrap_or(0)),
            targets: lists.reduce(|one, other| &one & &other),
            only_queries: each().any(|it| it.permissions == Some(DelegationPermissions::Queries)),
        }
    }
}

impl Scope {
    /// Why it does not hold for `canister` until `time`.
    pub fn gap(&self, canister: Option<Principal>, time: Timestamp) -> Option<String> {
        match self.targets.as_ref().zip(canister) {
            _ if time > self.expires => {
                Some(format!("The signer's delegation ends at {}.", self.expires))
            }
            Some((targets, it)) if !targets.contains(&it) => {
                Some(format!("The signer's delegation is not for {it}."))
            }
            _ => None,
        }
    }

    pub fn check_update(&self, canister: Option<Principal>, now: Timestamp) -> Result<()> {
        let reads = self
            .only_queries
            .then(|| "The signer's delegation is only for queries.".to_owned());
        let cure =
            "The operator can make another, as with `icp identity reauth`, and restart the server.";
        match self.gap(canister, now + MIN_TIME_LEFT).or(reads) {
            Some(cause) => Err(Error::unsent(Code::WritesDisabled, cause, cure)),
            None => Ok(()),
        }
    }

    /// As `whoami` shows it.
    pub fn describe(&self) -> Json {
        let targets = self
            .targets
            .as_ref()
            .map(|all| Vec::from_iter(all.iter().map(Principal::to_text)));
        json!({"expires": self.expires.to_string(), "targets": targets})
    }
}
