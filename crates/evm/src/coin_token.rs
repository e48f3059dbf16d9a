//! Chains where an ERC-20 contract is the native coin itself: two interfaces to one balance.

use std::collections::BTreeMap;

use alloy_primitives::{Address, address};
use num_bigint::{BigInt, BigUint};

use crate::asset::{Asset, Item};

const COIN_DECIMALS: u8 = 18;

#[derive(Clone, Copy, Debug)]
pub struct CoinToken {
    pub address: Address,
    pub decimals: u8,
}

impl CoinToken {
    pub fn of(chain_id: u64) -> Option<Self> {
        let (address, decimals) = match chain_id {
            // Arc and its testnet
            5042 | 5_042_002 => (address!("3600000000000000000000000000000000000000"), 6),
            // Polygon and Amoy
            137 | 80_002 => (address!("0000000000000000000000000000000000001010"), 18),
            _ => return None,
        };
        Some(Self { address, decimals })
    }

    pub fn at(chain_id: u64, token: Address) -> Option<Self> {
        Self::of(chain_id).filter(|it| it.address == token)
    }

    /// The same amount under its one name: the coin's, in wei.
    pub fn canonical(chain_id: u64, asset: Asset, amount: BigUint) -> (Asset, BigUint) {
        match Self::of(chain_id).filter(|it| asset == Asset::Token(it.address)) {
            Some(it) => (Asset::Coin, amount * it.wei()),
            None => (asset, amount),
        }
    }

    /// Leaves one change for the two. The token's view is rounded, so it counts only where it shows more leaving.
    pub fn merge(self, changes: &mut BTreeMap<(Address, Item), BigInt>) {
        let (token, wei) = (Some(Asset::Token(self.address)), BigInt::from(self.wei()));
        for ((holder, _), change) in
            Vec::from_iter(changes.extract_if(.., |it, _| it.1.asset() == token))
        {
            let (change, coin) = (
                change * &wei,
                changes.entry((holder, Asset::Coin.into())).or_default(),
            );
            if *coin == BigInt::ZERO || change <= &*coin - &wei {
                *coin = change;
            }
        }
    }

    /// In one base unit of the token.
    fn wei(self) -> BigUint {
        BigUint::from(10_u8).pow((COIN_DECIMALS - self.decimals).into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_balance_changes_once() {
        const UNIT: i64 = 1_000_000_000_000;
        let arc = CoinToken::of(5042).unwrap();
        for (coin, token, merged) in [
            (-5 * UNIT, -5, -5 * UNIT),
            (-1, -1, -1),
            (0, -5, -5 * UNIT),
            (-UNIT, -5, -5 * UNIT),
            (5 * UNIT + 1, 5, 5 * UNIT + 1),
        ] {
            let changes = [(Asset::Coin, coin), (Asset::Token(arc.address), token)];
            let mut changes = changes
                .map(|(asset, change)| ((Address::ZERO, asset.into()), change.into()))
                .into();
            arc.merge(&mut changes);
            assert_eq!(
                changes,
                [((Address::ZERO, Asset::Coin.into()), merged.into())].into()
            );
        }
    }
}
