//! A listed contract as a target, which keeps its ABI current.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use chaingate_core::{Code, Json, Result, lock};
use chaingate_guard::Guard;
use chaingate_target::{Interface, Level, Target};
use tokio::time::Instant;

use super::binding::Binding;
use crate::ContractSettings;
use crate::asset::Asset;
use crate::listing::Listing;
use crate::quote::assets::limits_left;
use crate::rpc::chain::Chain;

#[derive(Debug)]
pub struct Contract {
    pub listing: Arc<Listing>,
    /// The ABI as it was last read, and when.
    loaded: Mutex<Option<(Arc<Binding>, Instant)>>,
}

impl Contract {
    pub fn new(settings: ContractSettings, chain: Arc<Chain>) -> Self {
        Self {
            listing: Arc::new(Listing { settings, chain }),
            loaded: Mutex::new(None),
        }
    }

    /// An ABI is a local file, so this contacts nothing.
    pub async fn binding(&self, max_age: Duration) -> Result<Arc<Binding>> {
        let known = lock(&self.loaded).clone();
        if let Some((binding, _)) = known.as_ref().filter(|(_, read)| read.elapsed() < max_age) {
            return Ok(Arc::clone(binding));
        }
        let abi = self.listing.load_abi().await?;
        let same = known
            .map(|(binding, _)| binding)
            .filter(|binding| binding.abi().hash() == abi.hash());
        let binding =
            same.unwrap_or_else(|| Arc::new(Binding::new(Arc::clone(&self.listing), abi)));
        *lock(&self.loaded) = Some((Arc::clone(&binding), Instant::now()));
        Ok(binding)
    }
}

#[async_trait]
impl Target for Contract {
    fn name(&self) -> &str {
        &self.listing.settings.name
    }

    fn id(&self) -> String {
        self.listing.settings.address.to_string()
    }

    fn kind(&self) -> &'static str {
        "contract"
    }

    fn writes_enabled(&self) -> Result<()> {
        self.listing.chain.writer().map(drop)
    }

    fn offers(&self, method: &str) -> bool {
        self.listing.settings.methods.admits(method)
    }

    async fn limits(&self, guard: &Guard) -> Result<Option<Json>> {
        let Listing { settings, chain } = &*self.listing;
        let token = Asset::Token(settings.address);
        limits_left(chain, token, settings.within_limits, guard).await
    }

    async fn diagnose_pin(&self) -> Option<(Level, String)> {
        let checked = async {
            let abi = self.listing.load_abi().await?;
            let (now, caveat) = self.listing.observe(&abi).await?;
            self.listing.check_pins(&now).map(|()| caveat)
        };
        Some(match checked.await {
            Ok(None) => (Level::Ok, "holds".to_owned()),
            Ok(Some(caveat)) => (Level::Warning, caveat.to_owned()),
            Err(error) if error.code == Code::NotPinned => (Level::Warning, error.to_string()),
            Err(error) => (Level::Failure, error.to_string()),
        })
    }

    async fn interface(&self, max_age: Duration) -> Result<Arc<dyn Interface>> {
        Ok(self.binding(max_age).await?)
    }
}
