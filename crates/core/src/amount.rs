//! Token amounts, exactly. No float touches one, and none is ever rounded.

use std::fmt;

use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

/// Far more than any token has, and few enough to convert at once.
const MAX_DIGITS: usize = 200;
const MAX_SYMBOL_CHARS: usize = 16;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AmountError {
    #[error("{} has {} decimals, so {} is too fine.", .0.symbol, .0.decimals, .1)]
    TooFine(Unit, Decimal),
    #[error("expected base units as a whole number, or whole tokens as \"1.5 {symbol}\".")]
    Malformed { symbol: String },
    #[error("a bare decimal could mean two things. Write \"{}\", or \"{}\" in base units.", .0.format(.1), .1)]
    Bare(Unit, BigUint),
    #[error("this token's symbol is {symbol}. Check that it is the token you mean.")]
    OtherSymbol { symbol: String },
    #[error("this token's decimals are not known. Give base units, as a whole number.")]
    UnknownUnit,
}

/// A number of whole tokens as a person writes it, such as 1.5.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decimal {
    whole: String,
    /// Without trailing zeros.
    fraction: String,
}

impl Decimal {
    /// Digits, with at most one point between them.
    pub fn parse(text: &str) -> Option<Self> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
        let is_digits = |part: &str| {
            (1..=MAX_DIGITS).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
        };
        (is_digits(whole) && is_digits(fraction)).then(|| Self {
            whole: format!("{:0>1}", whole.trim_start_matches('0')),
            fraction: fraction.trim_end_matches('0').to_owned(),
        })
    }

    /// Rounded down.
    pub fn whole(&self) -> BigUint {
        self.whole.parse().unwrap_or_default()
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: serde::Deserializer<'de>>(text: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(text)?)
            .ok_or_else(|| serde::de::Error::custom("expected a decimal"))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let point = if self.fraction.is_empty() { "" } else { "." };
        write!(f, "{}{point}{}", self.whole, self.fraction)
    }
}

/// How a token's base units are written as whole tokens.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unit {
    symbol: String,
    decimals: u8,
}

impl Unit {
    /// A symbol is the token's own claim. One that is not a short plain word becomes "tokens".
    pub fn new(symbol: &str, decimals: u8) -> Self {
        let plain = (1..=MAX_SYMBOL_CHARS).contains(&symbol.len())
            && symbol
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-$".contains(c))
            && symbol.chars().any(|c| c.is_ascii_alphabetic());
        let symbol = if plain { symbol } else { "tokens" }.to_owned();
        Self { symbol, decimals }
    }

    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    pub fn decimals(&self) -> u8 {
        self.decimals
    }

    pub fn base_units(&self, tokens: &Decimal) -> Result<BigUint, AmountError> {
        let (Decimal { whole, fraction }, width) = (tokens, usize::from(self.decimals));
        let units = format!("{whole}{fraction:0<width$}").parse().ok();
        let too_fine = || AmountError::TooFine(self.clone(), tokens.clone());
        units
            .filter(|_| fraction.len() <= width)
            .ok_or_else(too_fine)
    }

    /// "1.5"
    pub fn number(&self, base_units: &BigUint) -> Decimal {
        let decimals = usize::from(self.decimals);
        let digits = format!("{base_units:0>width$}", width = decimals + 1);
        let (whole, fraction) = digits.split_at(digits.len() - decimals);
        Decimal {
            whole: whole.to_owned(),
            fraction: fraction.trim_end_matches('0').to_owned(),
        }
    }

    /// "1.5 ICP"
    pub fn format(&self, base_units: &BigUint) -> String {
        format!("{} {}", self.number(base_units), self.symbol)
    }

    /// Reads "1.5 ICP", or an integer of base units.
    pub fn read(&self, text: &str) -> Result<BigUint, AmountError> {
        let (symbol, words) = (self.symbol.clone(), Vec::from_iter(text.split_whitespace()));
        match (words.first().and_then(|it| Decimal::parse(it)), &words[..]) {
            (Some(units), [bare]) if !bare.contains('.') => Ok(units.whole()),
            (Some(tokens), [_]) => Err(AmountError::Bare(self.clone(), self.base_units(&tokens)?)),
            (Some(tokens), [_, it]) if it.eq_ignore_ascii_case(&symbol) => self.base_units(&tokens),
            (Some(_), [_, _]) => Err(AmountError::OtherSymbol { symbol }),
            _ => Err(AmountError::Malformed { symbol }),
        }
    }
}

/// Digits in threes, so that one zero too many shows.
pub fn grouped(number: &impl ToString) -> String {
    let number = number.to_string();
    let mut text = String::new();
    for (at, c) in number.char_indices() {
        if (number.len() - at).is_multiple_of(3)
            && text.ends_with(|last: char| last.is_ascii_digit())
        {
            text.push('_');
        }
        text.push(c);
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn amounts_are_read_exactly_or_refused() {
        let icp = Unit::new("ICP", 8);
        for (text, units) in [
            ("1.5 ICP", 150_000_000_u64),
            ("1 icp", 100_000_000),
            ("0.00000001 ICP", 1),
            ("2.500000000000 ICP", 250_000_000),
            ("15", 15),
        ] {
            assert_eq!(icp.read(text), Ok(units.into()), "{text}");
        }
        for text in [
            "0.000000001 ICP",
            "1,5 ICP",
            "1e3 ICP",
            "-1 ICP",
            ".5 ICP",
            "1. ICP",
            "1.5 BTC",
            "1.5ICP",
            "1_0",
            "+1",
            "",
            "ICP",
            "١ ICP",
        ] {
            assert!(icp.read(text).is_err(), "{text}");
        }
        let refusal = icp.read("1.5").unwrap_err().to_string();
        assert!(
            refusal.contains("\"1.5 ICP\"") && refusal.contains("\"150000000\""),
            "{refusal}"
        );
    }

    #[test]
    fn a_symbol_cannot_add_to_a_sentence() {
        for symbol in ["ICP to yourself", "000", "", "ICP\u{202e}", "<b>"] {
            assert_eq!(Unit::new(symbol, 0).format(&7_u8.into()), "7 tokens");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_is_formatted_reads_back(units: u128, decimals in 0..=60_u8) {
            let unit = Unit::new("T", decimals);
            prop_assert_eq!(unit.read(&unit.format(&units.into())), Ok(units.into()));
        }
    }
}
