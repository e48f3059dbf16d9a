//! The transfers in a mined transaction, as its logs and its value show them.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::{Address, B256, b256};
use chaingate_core::amount::Unit;
use chaingate_guard::Moved;
use futures_util::future::join_all;
use num_bigint::BigUint;

use crate::abi::Log;
use crate::asset::Asset;
use crate::coin_token::CoinToken;
use crate::quote::spends::Assets;
use crate::simulation::effects::{SYSTEM, TRANSFER, TRANSFER_BATCH, TRANSFER_SINGLE, items};
use crate::words::{address_in, number};

/// A wrapped coin logs these in place of a transfer.
const DEPOSIT: B256 = b256!("e1fffcc4923d04b559f4d29a8bfc6cda04eb5b0d3c460751c2402c5c5cc9109c");
const WITHDRAWAL: B256 = b256!("7fcf532c15f0a6db0bd6d0e038bea71d30d808c7d98cb3bf7268a95bf5081b65");

const MAX_MOVED: usize = 100;
/// How `moved` names the coin, which has no address.
const COIN: &str = "native";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub asset: Asset,
    /// An NFT's.
    pub id: Option<BigUint>,
    pub amount: BigUint,
    pub from: Address,
    pub to: Address,
}

impl Transfer {
    pub fn new(asset: Asset, amount: BigUint, from: Address, to: Address) -> Self {
        Self {
            asset,
            id: None,
            amount,
            from,
            to,
        }
    }
}

/// In the order of the logs.
pub fn logged(logs: &[Log]) -> Vec<Transfer> {
    let is_transfer = |log: &&Log| log.topics.first() == Some(&TRANSFER);
    let loggers = BTreeSet::from_iter(logs.iter().filter(is_transfer).map(|it| it.address));
    let read = |log: &Log| {
        let asset = match log.address {
            SYSTEM => Asset::Coin,
            token => Asset::Token(token),
        };
        let one = |from, to, id, amount| {
            let (from, to) = (address_in(from)?, address_in(to)?);
            let mut transfer = Transfer::new(asset, amount, from, to);
            transfer.id = id;
            Some(transfer)
        };
        let wraps = !loggers.contains(&log.address);
        Some(match log.topics[..] {
            [TRANSFER, from, to] => vec![one(from, to, None, number(&log.data)?)?],
            [TRANSFER, from, to, id] => vec![one(from, to, number(&id.0), 1_u8.into())?],
            [kind @ (TRANSFER_SINGLE | TRANSFER_BATCH), _, from, to] => {
                let items = items(kind == TRANSFER_BATCH, &log.data)?.into_iter();
                items
                    .filter_map(|(id, amount)| one(from, to, Some(id), amount))
                    .collect()
            }
            [DEPOSIT, to] if wraps => vec![one(B256::ZERO, to, None, number(&log.data)?)?],
            [WITHDRAWAL, from] if wraps => vec![one(from, B256::ZERO, None, number(&log.data)?)?],
            _ => Vec::new(),
        })
    };
    let all = logs.iter().filter_map(read).flatten();
    all.filter(|it| it.amount != BigUint::ZERO).collect()
}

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
