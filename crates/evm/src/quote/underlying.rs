//! The limited assets that stand behind a vault's shares, a pool's tokens and a position.

use std::ops::Range;

use alloy_primitives::Address;
use alloy_sol_types::{SolCall, sol};
use chaingate_core::{Code, Error, Result};
use num_bigint::BigUint;
use tokio::try_join;

use super::assets::Assets;
use crate::asset::{Asset, Item};
use crate::rpc::token::{self, ask_number};
use crate::words::{address_in, word};

sol! {
    function asset() returns (address);
    function convertToAssets(uint256) returns (uint256);
    function token0() returns (address);
    function token1() returns (address);
    function positions(uint256);
    function getPoolAndPositionInfo(uint256);
}

/// What `amount` of `item` is a claim on. One with limits of its own is held to those alone.
pub async fn underlying(
    assets: Assets<'_>,
    item: &Item,
    amount: &BigUint,
) -> Result<Vec<(Asset, BigUint)>> {
    let (chain, mut claims) = (assets.chain, Vec::new());
    let shares = match *item {
        Item::Asset(own @ Asset::Token(it))
            if assets.is_any_limited() && !assets.is_limited(own) =>
        {
            it
        }
        Item::Nft(collection, ref id) => {
            return refuse_if_backed(assets, collection, id)
                .await
                .map(|()| claims);
        }
        _ => return Ok(claims),
    };
    let limited = |data| limited_among(assets, shares, data, 0..1);
    let (of_vault, first, second) = try_join!(
        limited(assetCall {}.abi_encode()),
        limited(token0Call {}.abi_encode()),
        limited(token1Call {}.abi_encode())
    )?;
    for token in of_vault {
        let worth = ask_number(
            chain,
            shares,
            convertToAssetsCall(word(amount)).abi_encode(),
        )
        .await?;
        claims.push((token, worth.ok_or_else(|| worth_unknown(shares))?));
    }
    for token in first.into_iter().chain(second) {
        let (held, supply) = try_join!(
            balance(assets, shares, token),
            token::total_supply(chain, shares)
        )?;
        let supply = supply
            .filter(|it| *it != BigUint::ZERO)
            .ok_or_else(|| worth_unknown(shares))?;
        claims.push((token, held * amount / supply));
    }
    // A wrapped coin stands for the coin too.
    let coins = claims
        .iter()
        .filter(|it| assets.is_wrapped(it.0))
        .map(|it| (Asset::Coin, it.1.clone()));
    let coins = Vec::from_iter(coins);
    Ok([claims, coins].concat())
}

/// A Uniswap v3 or v4 position does not say how much it holds.
pub async fn refuse_if_backed(assets: Assets<'_>, collection: Address, id: &BigUint) -> Result<()> {
    if !assets.is_any_limited() {
        return Ok(());
    }
    let (v3, v4) = try_join!(
        limited_among(
            assets,
            collection,
            positionsCall(word(id)).abi_encode(),
            2..4
        ),
        limited_among(
            assets,
            collection,
            getPoolAndPositionInfoCall(word(id)).abi_encode(),
            0..2
        )
    )?;
    match v3.is_empty() && v4.is_empty() {
        true => Ok(()),
        false => Err(worth_unknown(collection)),
    }
}

pub async fn balance(assets: Assets<'_>, holder: Address, asset: Asset) -> Result<BigUint> {
    match asset {
        Asset::Coin => assets.chain.balance(holder).await,
        Asset::Token(it) => Ok(ask_number(assets.chain, it, token::balance_of(holder))
            .await?
            .unwrap_or_default()),
    }
}

/// The limited assets that these words of a reply name. Among a pair, zero is the coin.
async fn limited_among(
    assets: Assets<'_>,
    contract: Address,
    data: Vec<u8>,
    words: Range<usize>,
) -> Result<Vec<Asset>> {
    let reply = assets
        .chain
        .probe(contract, data)
        .await?
        .unwrap_or_default();
    let named = reply.as_chunks::<32>().0.get(words).unwrap_or_default();
    let asset = |word: &[u8; 32]| match address_in((*word).into())? {
        Address::ZERO => named
            .last()
            .filter(|it| **it != [0; 32])
            .map(|_| Asset::Coin),
        token => Some(Asset::Token(token)),
    };
    Ok(named
        .iter()
        .filter_map(asset)
        .filter(|it| assets.is_limited(*it))
        .collect())
}

fn worth_unknown(contract: Address) -> Error {
    let cause = format!(
        "This hands over a position in {contract} that holds an asset with limits, in an amount that cannot be read."
    );
    Error::unsent(
        Code::SpendUnknown,
        cause,
        "Take the assets out of it first, and send those.",
    )
}
