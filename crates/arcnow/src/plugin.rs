//! The venue as the binary knows it.

use std::any::Any;
use std::sync::Arc;

use anyhow::Result;
use chaingate_evm as evm;
use chaingate_evm::curated::{Caller, Chain};
use chaingate_guard::Guard;
use chaingate_settings::Table;
use chaingate_target::Backend;
use chaingate_venue::Venue;
use chaingate_venue::config::{Flags, Given};
use chaingate_venue::plugin::{About, Configured, Flag, Plugin};

use crate::config::{self, File};
use crate::settings::Settings;
use crate::{Arcnow, revert};

pub struct ArcnowPlugin;

impl Plugin for ArcnowPlugin {
    fn about(&self) -> About {
        About {
            name: "arcnow",
            help: "arcnow.io, a token launchpad on Arc",
            flags: &[Flag {
                long: config::NETWORK_FLAG,
                value_name: "NAME_OR_FILE",
                help: "arcnow's network: arc-testnet (the default), arc-mainnet or a network file",
                turns_on: false,
            }],
            secrets: &[config::KEY, config::RPC_URL],
            has_pins: false,
        }
    }

    fn check(&self, table: Option<&Table<'_>>, _: Option<&Table<'_>>) -> Result<()> {
        table.map(File::read).transpose().map(drop)
    }

    fn configure(&self, given: Given<'_>) -> Result<Arc<dyn Configured>> {
        Ok(Arc::new(config::settings(&given)?))
    }

    fn has_key(&self, _: &Flags, _: Option<&Table<'_>>) -> bool {
        !matches!(config::own_key(), Ok(None))
    }
}

impl Configured for Settings {
    fn chain(&self) -> &Arc<Chain> {
        &self.chain
    }

    fn kept_within(
        &self,
        earlier: Option<&dyn Any>,
        signing: &evm::Settings,
    ) -> Arc<dyn Configured> {
        let mut kept = self.clone();
        kept.keep_within(earlier.and_then(|it| it.downcast_ref()), signing);
        Arc::new(kept)
    }

    fn open(&self, guard: Guard) -> Arc<dyn Backend> {
        self.announce();
        let (chain, explain) = (Arc::clone(&self.chain), revert::explain);
        let (settings, caller) = (self.clone(), Caller { chain, explain });
        Arc::new(Venue::new(Arcnow {
            settings,
            caller,
            guard,
        }))
    }
}
