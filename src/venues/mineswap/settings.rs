//! What the operator said of this venue.

use std::sync::Arc;

use super::usd::dollars;
use super::{OwnerState, Pins, revert};
use crate::base::Live;
use crate::evm::curated::{Caller, Chain};

#[derive(Debug)]
pub struct Settings {
    pub chain: Arc<Chain>,
    pub pins: Arc<Pins>,
    /// What a person has accepted in place of the compiled owner state.
    pub renewed: Live<OwnerState>,
    pub limits: Limits,
    pub within_limits: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub slippage_bps: u32,
    pub cents_per_swap: u64,
    pub cents_per_day: u64,
    pub deadline_seconds: u64,
}

impl Limits {
    /// What a quote is asked for, which leaves a quarter of the cap for the price to move in.
    pub(super) fn asked_slippage_bps(self) -> u32 {
        (self.slippage_bps * 3 / 4).max(1)
    }
}

impl Settings {
    pub(super) fn caller(&self) -> Caller {
        Caller {
            chain: Arc::clone(&self.chain),
            explain: revert::explain,
        }
    }

    /// What the operator should see at each start.
    pub fn announce(&self) {
        let node = &self.chain.settings.endpoint;
        if self.chain.writer().is_err() {
            return tracing::info!("mineswap: read-only on Base, through {node}.");
        }
        let (each, daily) = (
            dollars(self.limits.cents_per_swap),
            dollars(self.limits.cents_per_day),
        );
        let approval = if self.within_limits {
            "unattended"
        } else {
            "each one approved"
        };
        tracing::info!(
            "mineswap: read-write on Base, through {node}. At most {each} a swap and {daily} a day, {approval}."
        );
    }
}
