//! The transfers in a mined transaction, as its logs and its value show them.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::Address;
use chaingate_core::amount::Unit;
use chaingate_guard::Moved;
use futures_util::future::join_all;
use num_bigint::BigUint;

use crate::asset::Asset;
use crate::coin_token::CoinToken;
use crate::quote::assets::Assets;
use crate::simulation::transfers::Transfer;

const MAX_MOVED: usize = 100;
/// How `moved` names the coin, which has no address.
const COIN: &str = "native";

/// Gives each transfer of the coin once, though the protocol, its token and a call's value may each show it.
pub fn with_values(
    chain_id: u64,
    mut all: Vec<Transfer>,
    values: impl Iterator<Item = Transfer>,
) -> Vec<Transfer> {
    let protocol_logs = all.iter().any(|it| it.asset == Asset::Coin);
    all.retain_mut(|it| {
        let through_token = it.asset;
        (it.asset, it.amount) = CoinToken::canonical(chain_id, it.asset, it.amount.clone());
        it.asset == through_token || !protocol_logs
    });
    // Polygon's token takes what it transfers as the call's value.
    let is_unlogged = |value: &Transfer| {
        !protocol_logs
            && CoinToken::at(chain_id, value.to).is_none()
            && value.amount != BigUint::ZERO
    };
    values.filter(is_unlogged).chain(all).collect()
}

/// Past the limit, those of `wallet` are kept first.
pub async fn describe(assets: Assets<'_>, wallet: Address, mut all: Vec<Transfer>) -> Vec<Moved> {
    if all.len() > MAX_MOVED {
        all.sort_by_key(|it| it.from != wallet && it.to != wallet);
        all.truncate(MAX_MOVED);
    }
    let fungible = all.iter().filter(|it| it.id.is_none());
    let fungible = BTreeSet::from_iter(fungible.map(|it| it.asset));
    let unit = async |asset| Some((asset, assets.unit(asset).await.ok()?));
    let units = join_all(fungible.into_iter().map(unit)).await;
    let units: BTreeMap<_, _> = units.into_iter().flatten().collect();
    let (unknown, nft) = (Unit::new("units", 0), Unit::new("NFT", 0));
    let describe = |it: Transfer| {
        let unit = units.get(&it.asset).unwrap_or(&unknown);
        let (asset, unit) = match (it.asset, it.id) {
            (Asset::Coin, _) => (COIN.to_owned(), unit),
            (Asset::Token(token), None) => (token.to_string(), unit),
            (Asset::Token(token), Some(id)) => (format!("{token}#{id}"), &nft),
        };
        Moved::new(asset, unit, &it.amount, it.from, it.to)
    };
    all.into_iter().map(describe).collect()
}
