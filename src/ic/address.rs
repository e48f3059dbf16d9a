//! One canister as the operator set it up, with the means to reach it.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use candid::Principal;
use tokio::time::timeout;

use super::Signer;
use super::listing::{Listing, Rules};
use super::replica::Replica;
use crate::base::Result;

/// How long another config's local replica gets to say which network it is.
const IDENTITY_WAIT: Duration = Duration::from_secs(3);

#[derive(Debug)]
pub struct Address {
    pub id: Principal,
    pub listing: Option<Listing>,
    pub did: Option<PathBuf>,
    pub replica: Arc<Replica>,
    pub signer: Option<Signer>,
    /// Why the server takes no writes, if it takes none.
    pub writes: Result<()>,
    /// The rules for this id in the user's own config file, and the network that they are for.
    /// No network means the one in use.
    pub standing: Option<(Rules, Option<Arc<Replica>>)>,
}

impl Address {
    /// Every set of rules that binds this canister. The strictest wins.
    pub async fn rules(&self) -> Result<Vec<&Rules>> {
        let mut all: Vec<_> = self.listing.iter().map(|listing| &listing.rules).collect();
        if let Some((rules, network)) = &self.standing {
            let (ours, _) = self.replica.identity().await?;
            // A network that does not answer could be this one under another URL.
            let elsewhere = match network {
                Some(theirs) => {
                    matches!(timeout(IDENTITY_WAIT, theirs.identity()).await, Ok(Ok((theirs, _))) if theirs != ours)
                }
                None => false,
            };
            if !elsewhere {
                all.push(rules);
            }
        }
        Ok(all)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.listing {
            Some(listing) => write!(f, "Canister {} ({})", listing.name, self.id),
            None => write!(f, "Canister {}", self.id),
        }
    }
}
