//! What the operator said of this venue.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use alloy_primitives::Address;
use num_bigint::BigUint;

use super::Network;
use crate::evm::curated::Chain;

#[derive(Debug)]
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

impl Settings {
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
            tracing::warn!("arcnow: {}", super::REAL_MONEY);
        }
        for quote in &network.quotes {
            let (symbol, cap) = (
                quote.symbol(),
                self.caps.get(&quote.address).cloned().unwrap_or_default(),
            );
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
