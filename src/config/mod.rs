//! The operator's options, checked and turned into each module's own settings.

mod canisters;

use std::collections::HashMap;
use std::path::PathBuf;

use candid::Principal;

use crate::ic::{self, Listing, Network, Signer};

/// The options that say what a server offers.
#[derive(Debug, clap::Args)]
pub struct Options {
    /// Gives a canister typed tools and lets it take updates. A bare id is named after its first five characters
    #[arg(long = "canister", value_name = "NAME=ID")]
    canisters: Vec<String>,

    /// Reads a canister's interface from a Candid file
    #[arg(long = "did", value_name = "NAME_OR_ID=PATH")]
    dids: Vec<String>,

    /// Signs with this key, which turns updates on. Only you may be able to read the file
    // A pasted key starts with dashes, and the usual complaint about those would print it.
    #[arg(long, value_name = "PEM", allow_hyphen_values = true)]
    identity: Option<PathBuf>,

    /// The network: ic, local (127.0.0.1:8000), sandbox (embedded, with play money) or a URL
    #[arg(long, value_name = "NETWORK", default_value = "ic")]
    network: String,

    /// The network's root key in DER. Needed for a URL that is not on this machine
    #[arg(long, value_name = "HEX")]
    root_key: Option<String>,
}

/// Checked options. Nothing has been started or contacted.
#[derive(Debug)]
pub struct Config {
    /// `None` is the embedded sandbox, which has no address until it runs.
    pub network: Option<Network>,
    pub signer: Option<Signer>,
    pub canisters: Vec<Listing>,
    pub dids: HashMap<Principal, PathBuf>,
}

/// The id of the sandbox's play ledger, which is listed as `ledger` unless the operator lists it.
const PLAY_LEDGER: Principal = Principal::from_slice(&[0, 0, 0, 0, 0, 0, 0, 2, 1, 1]);

impl Options {
    /// The error gives the cause and the cure.
    pub fn check(&self) -> Result<Config, String> {
        let network = match (self.network.trim(), self.root_key.as_deref()) {
            ("sandbox", None) => None,
            ("sandbox", Some(_)) => {
                return Err("the sandbox makes its own root key. Leave --root-key out.".to_owned());
            }
            (name, root_key) => Some(Network::new(name, root_key)?),
        };
        let mut canisters = canisters::listings(&self.canisters)?;
        if network.is_none()
            && !canisters
                .iter()
                .any(|listing| listing.id == PLAY_LEDGER || listing.name == "ledger")
        {
            canisters.insert(
                0,
                Listing {
                    name: "ledger".to_owned(),
                    id: PLAY_LEDGER,
                },
            );
        }
        Ok(Config {
            network,
            dids: canisters::dids(&self.dids, &canisters)?,
            canisters,
            signer: self.identity.as_deref().map(ic::load_key).transpose()?,
        })
    }
}
