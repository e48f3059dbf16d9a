//! What the operator said of this venue.

use std::sync::{Arc, OnceLock};

use chaingate_core::Live;
use chaingate_evm as evm;
use chaingate_evm::curated::{Caller, Chain};
use num_bigint::BigUint;

use crate::game::Game;
use crate::pins::{OwnerState, Pins};
use crate::revert;

#[derive(Clone)]
pub struct Settings {
    pub chain: Arc<Chain>,
    pub pins: Arc<Pins>,
    /// What a person has accepted in place of the compiled owner state.
    pub renewed: Live<OwnerState>,
    pub limits: Limits,
    pub within_limits: bool,
    pub shares_signer: bool,
    /// Kept from one version of the settings to the next, so that a login lasts.
    pub game: Arc<OnceLock<Arc<Game>>>,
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
    pub(crate) fn asked_slippage_bps(self) -> u32 {
        (self.slippage_bps * 3 / 4).max(1)
    }
}

impl Settings {
    /// Allows nothing that `earlier` did not. A venue that is new always asks, and writes only if `signing` did.
    pub fn keep_within(&mut self, earlier: Option<&Self>, signing: &evm::Settings) {
        self.chain = self
            .chain
            .kept_within(earlier.map_or(signing, |it| it.chain.all_settings()));
        self.within_limits &= earlier.is_some_and(|it| it.within_limits);
        let Some(earlier) = earlier else { return };
        let (now, before) = (self.limits, earlier.limits);
        (self.pins, self.game) = (Arc::clone(&earlier.pins), Arc::clone(&earlier.game));
        self.limits = Limits {
            slippage_bps: now.slippage_bps.min(before.slippage_bps),
            cents_per_swap: now.cents_per_swap.min(before.cents_per_swap),
            cents_per_day: now.cents_per_day.min(before.cents_per_day),
            deadline_seconds: now.deadline_seconds.min(before.deadline_seconds),
        };
    }

    pub(crate) fn caller(&self) -> Caller {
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
        let each = dollars(self.limits.cents_per_swap);
        let daily = dollars(self.limits.cents_per_day);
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

/// "$1.06"
pub fn dollars(cents: impl Into<BigUint>) -> String {
    let cents = cents.into();
    format!("${}.{:02}", &cents / 100_u8, &cents % 100_u8)
}
