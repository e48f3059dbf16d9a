//! A listed contract: its ABI, and whether its pin holds.

mod bytecode;
mod observe;
pub mod proxy;

use std::fmt;
use std::sync::Arc;

use chaingate_core::{Code, Error, Result};

use crate::abi::Abi;
use crate::rpc::chain::Chain;
use crate::{ContractRules, ContractSettings, Pin};

/// What the operator said of a contract, and its chain.
#[derive(Debug)]
pub struct Listing {
    pub settings: ContractSettings,
    pub chain: Arc<Chain>,
}

impl Listing {
    pub async fn load_abi(&self) -> Result<Abi> {
        let source = self.settings.abi.clone();
        let loaded = tokio::task::spawn_blocking(move || source.load())
            .await
            .map_err(Error::internal)?;
        loaded.map_err(|error| error.about(self))
    }

    /// The pin that it would get now, and what that would not cover.
    pub async fn observe(&self, abi: &Abi) -> Result<(Pin, Option<&'static str>)> {
        Pin::observe(&self.chain, self.settings.address, abi.hash())
            .await
            .map_err(|error| error.about(self))
    }

    pub fn rules(&self, chain_id: u64) -> impl Iterator<Item = &ContractRules> {
        self.chain.rules_at(chain_id, self.settings.address)
    }

    /// The code must be that of every pin on this address. It may be listed with several ABIs, so
    /// the ABI need only be that of one.
    pub fn check_pins(&self, now: &Pin) -> Result<()> {
        let unpinned = |cure: &str| {
            Error::new(
                Code::NotPinned,
                format!("it is not pinned, so it takes no writes. The operator can {cure}."),
            )
        };
        let (chain, id) = (&self.chain, now.chain_id);
        let needs_none = chain.waives_approval(id)
            || (self.settings.is_of_project && chain.settings.is_development(id));
        let mut verdict = Err(unpinned("list it in a config file and run `chaingate pin`"));
        let mut has_a_pin = false;
        for rules in self.rules(id) {
            let own = match rules.current_pin()? {
                None => Err(unpinned(&format!("run `{}`", rules.pin_command))),
                Some(pin) => {
                    has_a_pin = true;
                    let same_abi = Pin {
                        abi_hash: pin.abi_hash,
                        ..now.clone()
                    };
                    pin.require(&same_abi, rules)
                        .map_err(|error| error.about(self))?;
                    pin.require(now, rules)
                }
            };
            verdict = verdict.or(own);
        }
        match needs_none && !has_a_pin {
            true => Ok(()),
            false => verdict.map_err(|error| error.about(self)),
        }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ContractSettings { name, address, .. } = &self.settings;
        write!(f, "Contract {name} ({address})")
    }
}
