//! The venue as the binary knows it.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use chaingate_core::Failure;
use chaingate_evm::curated::Chain;
use chaingate_evm::{self as evm, ChainSettings};
use chaingate_guard::Guard;
use chaingate_settings::Table;
use chaingate_target::Backend;
use chaingate_venue::Venue;
use chaingate_venue::config::{Flags, Given};
use chaingate_venue::console::Console;
use chaingate_venue::plugin::{About, Configured, Flag, Plugin};
use clap::{ArgMatches, Command, CommandFactory, FromArgMatches};

use crate::MineSwap;
use crate::commands::{cdp, pin};
use crate::config::{self, File, renewal};
use crate::pins::CHAIN_ID;
use crate::settings::Settings;

const FLAGS: [Flag; 2] = [
    Flag {
        long: config::KIT_FLAG,
        value_name: "FILE",
        help: "The MineSwap agent kit's config.json, for that venue alone. Also MINESWAP_AGENT_KIT_CONFIG",
        turns_on: true,
    },
    Flag {
        long: config::STAND_INS_FLAG,
        value_name: "FILE",
        help: "Replaces MineSwap's pins with those of stand-ins on this machine",
        turns_on: false,
    },
];

pub struct MineSwapPlugin;

#[async_trait]
impl Plugin for MineSwapPlugin {
    fn about(&self) -> About {
        About {
            name: "mineswap",
            help: "MineSwap, a game and its exchange on Base",
            flags: &FLAGS,
            secrets: &[],
            has_pins: true,
        }
    }

    fn check(&self, table: Option<&Table<'_>>, pins: Option<&Table<'_>>) -> Result<()> {
        File::read(table)?;
        pins.map(renewal::read).transpose().map(drop)
    }

    fn configure(&self, given: Given<'_>) -> Result<Arc<dyn Configured>> {
        Ok(Arc::new(config::settings(given)?))
    }

    fn has_key(&self, flags: &Flags, table: Option<&Table<'_>>) -> bool {
        config::kit_path(flags).is_some() || File::read(table).is_ok_and(|it| it.key.is_some())
    }

    fn own_file(&self, flags: &Flags) -> Option<PathBuf> {
        config::kit_path(flags)
    }

    fn command(&self) -> Option<Command> {
        Some(cdp::Args::command())
    }

    async fn run(&self, given: &ArgMatches, console: &dyn Console) -> Result<(), Failure> {
        let args = cdp::Args::from_arg_matches(given).map_err(Failure::usage)?;
        cdp::exec(args, console).await
    }
}

#[async_trait]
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

    fn check_beside(&self, evm: &evm::Settings, others: &[Arc<Chain>]) -> Result<()> {
        let Some(signer) = self.chain.writer().ok().filter(|_| !self.shares_signer) else {
            return Ok(());
        };
        // A chain whose id is left to its node may be Base.
        let may_be_base = |chain: &ChainSettings| chain.chain_id.is_none_or(|id| id == CHAIN_ID);
        let on_base = others.iter().filter(|chain| may_be_base(&chain.settings));
        let mut signers = Vec::from_iter(on_base.filter_map(|chain| chain.writer().ok()));
        signers.extend(
            evm.signer
                .iter()
                .filter(|_| evm.chains.iter().any(may_be_base)),
        );
        ensure!(
            !signers.iter().any(|other| other.is_same_as(&**signer)),
            "mineswap's signer would also serve other write tools on Base, which do not keep to its guard. Give it a key of \
             its own, or set share_signer = true under [venues.mineswap]."
        );
        Ok(())
    }

    fn open(&self, guard: Guard) -> Arc<dyn Backend> {
        self.announce();
        Arc::new(Venue::new(MineSwap::new(self.clone(), guard)))
    }

    async fn renew_pins(&self, file: &Path, console: &dyn Console) -> Result<(), Failure> {
        pin::renew(self, file, console).await
    }
}
