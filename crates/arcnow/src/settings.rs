//! What the operator said of this venue.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use alloy_primitives::Address;
use chaingate_core::least;
use chaingate_evm as evm;
use chaingate_evm::curated::Chain;
use num_bigint::BigUint;

use crate::network::Network;

pub const REAL_MONEY: &str = "This is Arc mainnet: it spends real money.";

#[derive(Clone, Debug)]
pub struct Settings {
    pub network: Network,
    pub chain: Arc<Chain>,
    /// By the quote token's address. One with no cap for a call cannot be spent.
    pub caps: BTreeMap<Address, Cap>,
    pub max_slippage_bps: Option<u32>,
    pub unattended: Option<Unattended>,
    pub log_chunk_blocks: u64,
    pub log_max_chunks: usize,
}

/// In the quote token's base units.
#[derive(Clone, Debug, Default)]
pub struct Cap {
    pub per_call: Option<BigUint>,
    pub per_day: Option<BigUint>,
}

/// Leave to trade without asking.
#[derive(Clone, Debug)]
pub struct Unattended {
    pub tokens: BTreeSet<Address>,
    /// The quote tokens that were given a daily cap along with this leave.
    pub quotes: BTreeSet<Address>,
}

impl Cap {
    /// A quote token that cannot be spent stays so.
    pub fn tighten(&mut self, by: Self) {
        self.per_call = self
            .per_call
            .take()
            .and_then(|own| least(Some(own), by.per_call));
        self.per_day = least(self.per_day.take(), by.per_day);
    }
}

impl Settings {
    /// Allows nothing that `earlier` did not. A venue that is new, or on another network, always
    /// asks, and writes only if `signing` did.
    pub fn keep_within(&mut self, earlier: Option<&Self>, signing: &evm::Settings) {
        let earlier = earlier.filter(|it| it.network.chain_id == self.network.chain_id);
        self.chain = self
            .chain
            .kept_within(earlier.map_or(signing, |it| it.chain.all_settings()));
        let before = earlier.and_then(|it| it.unattended.as_ref());
        self.unattended = self
            .unattended
            .take()
            .zip(before)
            .map(|(now, before)| Unattended {
                tokens: &now.tokens & &before.tokens,
                quotes: &now.quotes & &before.quotes,
            });
        let Some(earlier) = earlier else { return };
        self.max_slippage_bps = least(self.max_slippage_bps, earlier.max_slippage_bps);
        for (quote, cap) in &mut self.caps {
            let before = earlier.caps.get(quote).cloned().unwrap_or_default();
            cap.per_call.take_if(|_| before.per_call.is_none());
            cap.tighten(before);
        }
    }

    /// What the operator should see at each start.
    pub fn announce(&self) {
        let (network, writes) = (&self.network, self.chain.writer().is_ok());
        let mode = if writes { "read-write" } else { "read-only" };
        tracing::info!(
            "arcnow: {mode} on {} (chain {}, through {}).",
            network.name,
            network.chain_id,
            self.chain.settings.endpoint
        );
        if !writes {
            return;
        }
        if network.is_real_money() {
            tracing::warn!("arcnow: {}", REAL_MONEY);
        }
        for quote in &network.quotes {
            let symbol = quote.symbol();
            let cap = self.caps.get(&quote.address).cloned().unwrap_or_default();
            let daily = cap.per_day.as_ref().map_or(String::new(), |most| {
                format!(", and {} a day", quote.unit.format(most))
            });
            match &cap.per_call {
                None => tracing::info!("arcnow: {symbol} has no cap, so it cannot be spent."),
                Some(most) if *most == BigUint::ZERO => {
                    tracing::warn!("arcnow: the cap on {symbol} is 0, so none can be spent.")
                }
                Some(most) => {
                    tracing::info!("arcnow: at most {} a call{daily}.", quote.unit.format(most))
                }
            }
        }
    }
}
