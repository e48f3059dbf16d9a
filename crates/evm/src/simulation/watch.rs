//! The balances and allowances that are read before and after a simulated transaction.

use std::collections::BTreeSet;

use alloy_primitives::{Address, B256, address};
use chaingate_core::Json;
use num_bigint::{BigInt, BigUint};
use serde_json::json;

use super::effects::Effects;
use super::intent::Intent;
use crate::asset::Asset;
use crate::coin_token::CoinToken;
use crate::rpc::token;
use crate::transaction::Transaction;
use crate::words::address_in;

/// An unused address, which is given code that returns the wallet's balance.
pub const BALANCE_READER: Address = address!("00000000000000000000000000000000ba1a0ce5");
/// More than one `eth_call` has the gas to read twice.
const MAX_GUESSES: usize = 500;

#[derive(Debug)]
pub struct Watch {
    pub assets: BTreeSet<Asset>,
    /// Each token and spender.
    pub allowances: BTreeSet<(Address, Address)>,
    listed: BTreeSet<Asset>,
    has_gaps: bool,
}

impl Watch {
    pub fn new(tokens: &BTreeSet<Address>, intent: &Intent) -> Self {
        let named = match intent {
            Intent::Allow { token, spender, .. } => Some((*token, *spender)),
            _ => None,
        };
        let tokens = tokens.iter().copied().map(Asset::Token);
        let listed: BTreeSet<_> = tokens.chain([Asset::Coin]).collect();
        Self {
            assets: listed.clone(),
            allowances: named.into_iter().collect(),
            listed,
            has_gaps: false,
        }
    }

    /// Adds what the logs name, and gives whether any of that is new.
    pub fn widen(&mut self, claimed: Effects) -> bool {
        let before = (self.assets.len(), self.allowances.len());
        self.assets.extend(claimed.changes.into_keys());
        self.allowances.extend(claimed.allowances.into_keys());
        before != (self.assets.len(), self.allowances.len())
    }

    /// With no logs to name a new spender, it is the contract called or an address in the calldata.
    pub fn guess_allowances(&mut self, tokens: &BTreeSet<Address>, transaction: &Transaction) {
        // At every offset, since a nested call shifts its words. An amount has more zeros than an address.
        let named = (transaction.data.windows(32))
            .filter_map(|word| address_in(B256::from_slice(word)))
            .filter(|address| address.iter().filter(|byte| **byte != 0).count() > 12);
        let spenders: BTreeSet<_> = named.chain([transaction.to]).collect();
        self.has_gaps = spenders.len().saturating_mul(tokens.len()) > MAX_GUESSES;
        for token in tokens.iter().filter(|_| !self.has_gaps) {
            self.allowances
                .extend(spenders.iter().map(|spender| (*token, *spender)));
        }
    }

    /// Each as a contract and calldata.
    pub fn probes(&self, wallet: Address) -> Vec<(Address, Vec<u8>)> {
        let balances = self.assets.iter().map(|asset| match asset {
            Asset::Coin => (BALANCE_READER, Vec::new()),
            Asset::Token(token) => (*token, token::balance_of(wallet)),
        });
        let allowances = (self.allowances.iter())
            .map(|(token, spender)| (*token, token::allowance(wallet, *spender)));
        balances.chain(allowances).collect()
    }

    /// Replaces what was claimed with what each probe read before and after. `None` if there was too much to look at.
    pub fn measure(
        self,
        mut effects: Effects,
        mut readings: impl Iterator<Item = Option<(BigUint, BigUint)>>,
        transaction: &Transaction,
    ) -> Option<Effects> {
        for (asset, reading) in self.assets.iter().copied().zip(readings.by_ref()) {
            match reading {
                Some((before, after)) => {
                    let change = BigInt::from(after) - BigInt::from(before);
                    effects.changes.insert(asset, change);
                }
                None => effects.unread.extend(self.listed.get(&asset)),
            }
        }
        let allowances = self.allowances.iter().zip(readings);
        for (pair, (before, after)) in allowances.filter_map(|(pair, it)| Some((*pair, it?))) {
            effects
                .allowances
                .insert(pair, if after > before { after } else { BigUint::ZERO });
        }
        if let Some(coin) = CoinToken::of(transaction.chain_id) {
            coin.merge(&mut effects.changes);
        }
        effects.changes.retain(|_, change| *change != BigInt::ZERO);
        effects
            .allowances
            .retain(|_, allowance| *allowance != BigUint::ZERO);
        (!self.has_gaps).then_some(effects)
    }
}

/// The state override that the coin's probe needs.
pub fn reader_override(wallet: Address) -> Json {
    // PUSH20 wallet, BALANCE, and return that word.
    let code = format!("0x73{wallet:x}3160005260206000f3");
    json!({BALANCE_READER.to_string(): {"code": code}})
}
