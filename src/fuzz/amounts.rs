//! An amount is a byte that gives the token's decimals, then the text.

use chaingate_core::amount::{Decimal, Unit};
use chaingate_core::fuzz::assert_printable;
use chaingate_mineswap::fuzz::cents;
use num_bigint::BigUint;

pub fn check(input: &[u8]) -> bool {
    let Some((decimals, Ok(text))) = input
        .split_first()
        .map(|(decimals, text)| (*decimals, str::from_utf8(text)))
    else {
        return false;
    };
    if let Some(decimal) = Decimal::parse(text) {
        assert_eq!(Decimal::parse(&decimal.to_string()), Some(decimal.clone()));
        if let Ok(cents) = cents(&decimal) {
            assert_exact(text, 2, &cents.into());
        }
    }
    let unit = Unit::new("ICP", decimals);
    let Ok(units) = unit
        .read(text)
        .inspect_err(|cause| assert_printable(&cause.to_string()))
    else {
        return false;
    };
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        [number, _] => assert_exact(number, decimals, &units),
        _ => assert_exact(text.trim(), 0, &units),
    }
    assert_exact(&unit.number(&units).to_string(), decimals, &units);
    true
}

/// By cross-multiplying, where the parser moves digits.
fn assert_exact(number: &str, decimals: u8, units: &BigUint) {
    let places = number.split_once('.').map_or(0, |(_, part)| part.len());
    let power = |zeros| format!("1{}", "0".repeat(zeros)).parse::<BigUint>();
    let typed = number.replacen('.', "", 1).parse::<BigUint>();
    assert_eq!(
        typed.and_then(|digits| Ok(digits * power(decimals.into())?)),
        power(places).map(|scale| units * scale)
    );
}

pub fn seeds() -> Vec<Vec<u8>> {
    ["\x081.5 ICP", "\x12 0.000010 icp", "\x00150000000"]
        .map(Vec::from)
        .into()
}
