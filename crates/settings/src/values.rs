//! Values that serde would take too loosely, or refuse without the cure.

use std::time::Duration;

use chaingate_core::amount::Decimal;
use chaingate_core::time::Timestamp;
use serde::Deserialize;
use toml::Value;

#[derive(Debug, thiserror::Error)]
pub enum ValueError {
    #[error("expected a whole number from {0} to {1}, without quotes.")]
    NotWithin(u64, u64),
    #[error("a TOML float is not exact. Put it in quotes, as in \"1.5\".")]
    Float,
    #[error(
        "expected whole tokens, as in \"1500.5\": digits and one point, with no comma, sign or symbol."
    )]
    NotTokens,
    #[error(
        "expected a date, as in 2027-06-30, or a time with its offset, as in 2027-06-30T18:00:00Z."
    )]
    NotADate,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Within<const LEAST: u64, const MOST: u64>(pub u64);

impl<const LEAST: u64, const MOST: u64> TryFrom<Value> for Within<LEAST, MOST> {
    type Error = ValueError;

    fn try_from(value: Value) -> Result<Self, ValueError> {
        let number = value.as_integer().and_then(|it| it.try_into().ok());
        let within = number.filter(|it| (LEAST..=MOST).contains(it));
        within.map(Self).ok_or(ValueError::NotWithin(LEAST, MOST))
    }
}

/// An amount in whole tokens, exactly.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Tokens(pub Decimal);

impl TryFrom<Value> for Tokens {
    type Error = ValueError;

    fn try_from(value: Value) -> Result<Self, ValueError> {
        let number = match value {
            Value::String(text) => Decimal::parse(&text),
            Value::Integer(number) => Decimal::parse(&number.to_string()),
            Value::Float(_) => return Err(ValueError::Float),
            _ => None,
        };
        number.map(Self).ok_or(ValueError::NotTokens)
    }
}

/// The end of a day in UTC, or an instant.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Until(pub Timestamp);

impl TryFrom<Value> for Until {
    type Error = ValueError;

    fn try_from(value: Value) -> Result<Self, ValueError> {
        let written = match value {
            Value::Datetime(written) => Some(written),
            Value::String(text) => text.parse().ok(),
            _ => None,
        };
        let (text, rest) = match written.ok_or(ValueError::NotADate)? {
            day if day.time.is_none() => (format!("{day}T00:00:00Z"), Duration::from_secs(86_400)),
            instant => (instant.to_string(), Duration::ZERO),
        };
        let start = Timestamp::read(&text, Timestamp(0)).map_err(|_| ValueError::NotADate)?;
        Ok(Self(start + rest))
    }
}
