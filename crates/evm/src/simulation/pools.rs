//! What the logs say of pools and vaults whose return for a deposit comes by another way than their own transfer.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::{Address, B256, U256};
use alloy_sol_types::{SolEvent, sol};
use num_bigint::BigUint;

use super::transfers::{TRANSFER, Transfer};
use crate::abi::Log;
use crate::words::{address_in, natural};

sol! {
    interface V2 {
        event Mint(address indexed sender, uint256 amount0, uint256 amount1);
        event Burn(address indexed sender, uint256 amount0, uint256 amount1, address indexed to);
    }
    event Mint(address sender, address indexed owner, int24 indexed lower, int24 indexed upper, uint128 amount, uint256 amount0, uint256 amount1);
    event IncreaseLiquidity(uint256 indexed id, uint128 liquidity, uint256 amount0, uint256 amount1);
    event ModifyLiquidity(bytes32 indexed pool, address indexed manager, int24 lower, int24 upper, int256 change, bytes32 id);
    event Deposit(address indexed sender, address indexed owner, uint256 assets, uint256 shares);
    event Withdraw(address indexed sender, address indexed receiver, address indexed owner, uint256 assets, uint256 shares);
}

const PURCHASES: [B256; 2] = [V2::Mint::SIGNATURE_HASH, Deposit::SIGNATURE_HASH];
const REDEMPTIONS: [B256; 2] = [V2::Burn::SIGNATURE_HASH, Withdraw::SIGNATURE_HASH];

/// The Uniswap v3 and v4 positions that gain liquidity, each by its manager and its id.
pub fn positions(logs: &[Log]) -> BTreeSet<(Address, BigUint)> {
    let position = |log: &Log| match log.as_event::<ModifyLiquidity>() {
        Some(it) => it
            .change
            .is_positive()
            .then(|| (it.manager, U256::from_be_bytes(it.id.0))),
        None => Some((log.address, log.as_event::<IncreaseLiquidity>()?.id)),
    };
    logs.iter()
        .filter_map(position)
        .map(|(manager, id)| (manager, natural(id)))
        .collect()
}

/// The pools that take in liquidity for a position, and the markets to which an ERC-4626 vault passes a deposit.
pub fn holders(logs: &[Log], transfers: &[Transfer]) -> BTreeSet<Address> {
    let loggers = |events: &[B256]| {
        let is_one = |log: &&Log| log.topics.first().is_some_and(|it| events.contains(it));
        BTreeSet::from_iter(logs.iter().filter(is_one).map(|it| it.address))
    };
    let vaults = loggers(&[Deposit::SIGNATURE_HASH]);
    let receivers = BTreeSet::from_iter(
        logs.iter()
            .filter_map(|it| Some(it.as_event::<Withdraw>()?.receiver)),
    );
    let markets = transfers
        .iter()
        .filter(|it| vaults.contains(&it.from) && !receivers.contains(&it.to))
        .map(|it| it.to);
    let pools = loggers(&[Mint::SIGNATURE_HASH, ModifyLiquidity::SIGNATURE_HASH]);
    pools.into_iter().chain(markets).collect()
}

/// Who is minted the shares of which pool without buying them. A pool settles its own fees so, whenever anyone comes.
pub fn accrued(logs: &[Log]) -> BTreeSet<(Address, Address)> {
    let (mut minted, mut bought) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    let mut settled = BTreeSet::new();
    for log in logs {
        let holders = minted.entry(log.address).or_default();
        match log.topics[..] {
            [TRANSFER, B256::ZERO, to] => holders.extend(address_in(to)),
            [event, ..] if PURCHASES.contains(&event) || REDEMPTIONS.contains(&event) => {
                let buyer = holders.pop_if(|_| PURCHASES.contains(&event));
                bought.extend(buyer.map(|it| (it, log.address)));
                settled.extend(holders.drain(..).map(|it| (it, log.address)));
            }
            _ => {}
        }
    }
    &settled - &bought
}
