//! How much of a token is a lot. No price is ever asked for, so this is right only to within a few times.

use crate::amount::{Decimal, Unit};
use num_bigint::BigUint;

/// In thousandths of a token, by what its symbol ends in.
const HUNDRED_DOLLARS: [(&str, u32); 8] = [
    ("BTC", 1),
    ("ETH", 30),
    ("XAUT", 30),
    ("BNB", 100),
    ("SOL", 500),
    ("AVAX", 5_000),
    ("ICP", 20_000),
    ("POL", 500_000),
];
/// Right for a dollar token, and a guess for any other.
const OTHERWISE: u32 = 100_000;

/// In base units, and at least one.
pub fn hundred_dollars(unit: &Unit) -> BigUint {
    let symbol = unit.symbol().to_uppercase();
    let known = HUNDRED_DOLLARS.iter().find(|it| symbol.ends_with(it.0));
    let one = BigUint::from(10_u8).pow(unit.decimals().into());
    (one * known.map_or(OTHERWISE, |it| it.1) / 1_000_u16).max(1_u8.into())
}

/// The limits that a token starts with: for one call, a day and a month.
pub fn first_limits(unit: &Unit) -> [Decimal; 3] {
    [1_u8, 5, 20].map(|times| unit.number(&(hundred_dollars(unit) * times)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn first_limits_follow_the_symbol_and_fit_the_decimals() {
        for (symbol, decimals, limits) in [
            ("USDC", 6, ["100", "500", "2000"]),
            ("ckBTC", 8, ["0.001", "0.005", "0.02"]),
            ("WETH", 18, ["0.03", "0.15", "0.6"]),
            ("WBTC", 0, ["1", "5", "20"]),
        ] {
            let proposed = first_limits(&Unit::new(symbol, decimals));
            assert_eq!(proposed.map(|it| it.to_string()), limits);
        }
    }
}
