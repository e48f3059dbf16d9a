//! The most that may leave the signer, the least that must enter, and the most that anyone else may gain: what a yes allows.

use alloy_primitives::Address;
use chaingate_core::json::pairs;
use num_bigint::BigInt;
use serde::{Deserialize, Serialize};

use super::effects::{Changes, Effects, Owners};
use crate::asset::{Asset, Item};
use crate::ratio::WHOLE_BPS;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bounds {
    pub expected: Effects,
    /// For an owner the lowest that each change may be, and for anyone else the highest. Any other is zero.
    #[serde(with = "pairs")]
    pub worst: Changes,
}

impl Bounds {
    /// An asset's change that `is_exact` gets no tolerance.
    pub fn new(
        expected: Effects,
        owners: &Owners,
        tolerance_bps: u16,
        is_exact: impl Fn(Address, Asset, &BigInt) -> bool,
    ) -> Self {
        let mut worst = expected.changes.clone();
        for ((holder, item), change) in &mut worst {
            if item
                .asset()
                .is_some_and(|asset| !is_exact(*holder, asset, change))
            {
                let slack = BigInt::from(change.magnitude() * tolerance_bps / WHOLE_BPS);
                *change += if owners.has(*holder) { -slack } else { slack };
            }
        }
        Self { expected, worst }
    }

    /// What is outside the bounds in `now`, if anything is.
    pub fn breach(&self, now: &Effects, owners: &Owners) -> Option<&'static str> {
        let (expected, zero) = (&self.expected, BigInt::ZERO);
        let worsened = |key: &(Address, Item)| {
            let (holder, item) = key;
            let [worst, change] =
                [&self.worst, &now.changes].map(|it| it.get(key).unwrap_or(&zero));
            let rounding = item.asset().map(|it| it.rounding(worst.magnitude()));
            let rounding = BigInt::from(rounding.unwrap_or_default());
            match owners.has(*holder) {
                true if *change >= worst - &rounding => None,
                true if item.asset().is_some() => {
                    Some("more would leave the wallet, or less would enter it")
                }
                true => Some("other NFTs would move"),
                false
                    if item
                        .issuer()
                        .is_some_and(|it| now.accrued.contains(&(*holder, it))) =>
                {
                    None
                }
                false => {
                    (*change > worst.max(&zero) + rounding).then_some("someone else would get more")
                }
            }
        };
        let is_higher = |(right, allowance)| Some(allowance) > expected.allowances.get(right);
        if (now.is_partial && !expected.is_partial) || !now.unread.is_subset(&expected.unread) {
            return Some("the node no longer shows the effects");
        }
        // The signer's own loss is the plainer cause.
        let (own, others): (Vec<_>, Vec<_>) = self
            .worst
            .keys()
            .chain(now.changes.keys())
            .partition(|it| owners.has(it.0));
        let grants_more = !now.operators.is_subset(&expected.operators)
            || !now.handovers.is_subset(&expected.handovers)
            || now.allowances.iter().any(is_higher);
        (own.into_iter().chain(others).find_map(worsened))
            .or(grants_more.then_some("more would be granted"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recheck_may_move_by_the_tolerance_and_no_further() {
        let owners = Owners {
            wallet: Address::repeat_byte(9),
            ..Owners::default()
        };
        let token = |byte| Item::from(Asset::Token(Address::repeat_byte(byte)));
        let [paid, got, other] =
            [Asset::Coin.into(), token(0), token(1)].map(|it| (owners.wallet, it));
        let [pool, stranger] = [7, 8].map(|byte| (Address::repeat_byte(byte), token(1)));
        let effects = |changes: &[(&(Address, Item), i32)]| Effects {
            changes: changes
                .iter()
                .map(|it| (it.0.clone(), it.1.into()))
                .collect(),
            ..Effects::default()
        };
        let expected = effects(&[(&paid, -1_000), (&got, 2_000), (&pool, 1_000)]);
        let loose = Bounds::new(expected.clone(), &owners, 50, |_, _, _| false);
        let exact = Bounds::new(expected, &owners, 50, |_, asset, _| asset == Asset::Coin);
        for (bounds, now, holds) in [
            (&loose, effects(&[(&paid, -1_005), (&got, 1_990)]), true),
            (&loose, effects(&[(&paid, -1_006), (&got, 2_000)]), false),
            (&loose, effects(&[(&paid, -1_000), (&got, 1_989)]), false),
            (&loose, effects(&[(&paid, -1_000)]), false),
            (&loose, effects(&[(&got, 3_000), (&other, 1)]), true),
            (&loose, effects(&[(&got, 3_000), (&other, -1)]), false),
            (&loose, effects(&[(&got, 3_000), (&pool, 1_005)]), true),
            (&loose, effects(&[(&got, 3_000), (&pool, 1_006)]), false),
            (&loose, effects(&[(&got, 3_000), (&stranger, -1)]), true),
            (&loose, effects(&[(&got, 3_000), (&stranger, 1)]), false),
            (&exact, effects(&[(&paid, -1_000), (&got, 1_990)]), true),
            (&exact, effects(&[(&paid, -1_001), (&got, 2_000)]), false),
        ] {
            assert_eq!(bounds.breach(&now, &owners).is_none(), holds, "{now:?}");
        }
    }
}
