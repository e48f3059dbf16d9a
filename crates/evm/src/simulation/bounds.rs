//! The most that may leave the wallet and the least that must enter it: what a yes allows.

use std::collections::BTreeMap;

use chaingate_core::json::pairs;
use num_bigint::BigInt;
use serde::{Deserialize, Serialize};

use super::effects::Effects;
use crate::asset::Asset;
use crate::ratio::WHOLE_BPS;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bounds {
    pub expected: Effects,
    /// The lowest that each balance's change may be. Any other balance may not fall.
    #[serde(with = "pairs")]
    pub floors: BTreeMap<Asset, BigInt>,
}

impl Bounds {
    /// What leaves of an asset that `is_exact` gets no tolerance.
    pub fn new(expected: Effects, tolerance_bps: u16, is_exact: impl Fn(Asset) -> bool) -> Self {
        let floor = |(asset, change): (&Asset, &BigInt)| {
            let slack = BigInt::from(change.magnitude() * tolerance_bps / WHOLE_BPS);
            match *change < BigInt::ZERO && is_exact(*asset) {
                true => (*asset, change.clone()),
                false => (*asset, change - slack),
            }
        };
        Self {
            floors: expected.changes.iter().map(floor).collect(),
            expected,
        }
    }

    /// What is outside the bounds in `now`, if anything is.
    pub fn breach(&self, now: &Effects) -> Option<&'static str> {
        let expected = &self.expected;
        let is_higher = |(pair, allowance)| Some(allowance) > expected.allowances.get(pair);
        let rounded = |(asset, floor): (&Asset, &BigInt)| {
            (
                *asset,
                floor - BigInt::from(asset.rounding(floor.magnitude())),
            )
        };
        let floors = self.floors.iter().map(rounded).collect();
        if (now.is_partial && !expected.is_partial) || !now.unread.is_subset(&expected.unread) {
            Some("the node no longer shows the effects")
        } else if is_below(&now.changes, &floors) {
            Some("more would leave the wallet, or less would enter it")
        } else if is_below(&now.collectibles, &expected.collectibles) {
            Some("other NFTs would move")
        } else if !now.operators.is_subset(&expected.operators)
            || now.allowances.iter().any(is_higher)
        {
            Some("more would be granted")
        } else {
            None
        }
    }
}

/// Whether any change is under its floor. A missing one of either is zero.
fn is_below<K: Ord>(changes: &BTreeMap<K, BigInt>, floors: &BTreeMap<K, BigInt>) -> bool {
    let zero = BigInt::ZERO;
    changes
        .keys()
        .chain(floors.keys())
        .any(|key| changes.get(key).unwrap_or(&zero) < floors.get(key).unwrap_or(&zero))
}

#[cfg(test)]
mod tests {
    use alloy_primitives::Address;

    use super::*;

    #[test]
    fn a_recheck_may_move_by_the_tolerance_and_no_further() {
        let paid = Asset::Coin;
        let got = Asset::Token(Address::ZERO);
        let other = Asset::Token(Address::repeat_byte(1));
        let effects = |changes: &[(Asset, i32)]| Effects {
            changes: changes
                .iter()
                .map(|(asset, change)| (*asset, (*change).into()))
                .collect(),
            ..Effects::default()
        };
        let loose = Bounds::new(effects(&[(paid, -1_000), (got, 2_000)]), 50, |_| false);
        let exact = Bounds::new(loose.expected.clone(), 50, |_| true);
        for (bounds, now, holds) in [
            (&loose, effects(&[(paid, -1_005), (got, 1_990)]), true),
            (&loose, effects(&[(paid, -1_006), (got, 2_000)]), false),
            (&loose, effects(&[(paid, -1_000), (got, 1_989)]), false),
            (&loose, effects(&[(paid, -1_000)]), false),
            (&loose, effects(&[(got, 3_000), (other, 1)]), true),
            (&loose, effects(&[(got, 3_000), (other, -1)]), false),
            (&exact, effects(&[(paid, -1_000), (got, 1_990)]), true),
            (&exact, effects(&[(paid, -1_001), (got, 2_000)]), false),
        ] {
            assert_eq!(bounds.breach(&now).is_none(), holds, "{now:?}");
        }
    }
}
