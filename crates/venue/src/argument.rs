//! The arguments of a venue's tool.

use std::ops::RangeInclusive;

use alloy_primitives::U256;
use chaingate_core::amount::{Decimal, Unit};
use chaingate_core::shape::{IntRange, Notation, Shape};
use chaingate_core::{Code, Error, Json, Result};
use chaingate_evm::curated::{ADDRESS, word};
use chaingate_target::Parameter;

/// On each side of the point.
const MAX_DIGITS: usize = 30;

#[derive(Debug, thiserror::Error)]
#[error(
    "expected whole tokens as in \"1.5\": up to 30 digits and one point, with no symbol, sign or comma."
)]
struct NotAnAmount;

static AMOUNT: Notation = Notation {
    name: "decimal amount",
    pattern: r"^\d{1,30}(\.\d{1,30})?$",
    canonical: |text| {
        let fits = text.split('.').all(|digits| digits.len() <= MAX_DIGITS);
        let amount = Decimal::parse(text).filter(|_| fits);
        Ok(amount.ok_or(NotAnAmount)?.to_string())
    },
};

#[derive(Clone, Debug)]
pub struct Argument {
    pub key: &'static str,
    pub help: &'static str,
    pub is_required: bool,
    kind: Kind,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Address,
    /// In whole tokens.
    Amount,
    Count(RangeInclusive<u32>),
    Flag,
    /// Not blank, and of at most so many characters.
    Text(usize),
    Choice(&'static [&'static str]),
}

impl Kind {
    pub fn required(self, key: &'static str, help: &'static str) -> Argument {
        Argument {
            key,
            help,
            is_required: true,
            kind: self,
        }
    }

    pub fn optional(self, key: &'static str, help: &'static str) -> Argument {
        Argument {
            is_required: false,
            ..self.required(key, help)
        }
    }
}

impl Argument {
    pub fn parameter(&self) -> Parameter {
        let shape = match self.kind {
            Kind::Address => Shape::Notated(&ADDRESS),
            Kind::Amount => Shape::Notated(&AMOUNT),
            Kind::Count(_) => Shape::Int(IntRange {
                signed: true,
                bits: Some(32),
            }),
            Kind::Flag => Shape::Bool,
            Kind::Text(_) | Kind::Choice(_) => Shape::Text,
        };
        Parameter {
            key: self.key,
            help: self.help,
            shape,
            is_required: self.is_required,
        }
    }

    /// What a shape cannot say. `given` has been read as that shape.
    pub fn check(&self, given: &Json) -> Result<()> {
        let expected = match (&self.kind, given) {
            (Kind::Count(range), Json::Number(number)) => {
                let count = number.as_i64().and_then(|count| u32::try_from(count).ok());
                count
                    .is_none_or(|count| !range.contains(&count))
                    .then(|| format!("a whole number from {} to {}", range.start(), range.end()))
            }
            (Kind::Text(most), Json::String(text)) => (text.trim().is_empty()
                || text.chars().count() > *most)
                .then(|| format!("1 to {most} characters, not all blank")),
            (Kind::Choice(choices), Json::String(text)) => (!choices.contains(&text.as_str()))
                .then(|| format!("one of {}", choices.join(", "))),
            _ => None,
        };
        expected.map_or(Ok(()), |expected| {
            Err(invalid(self.key, format_args!("expected {expected}.")))
        })
    }
}

/// The argument `key`, which is in whole tokens, in base units.
pub fn base_units(key: &str, unit: &Unit, given: &Decimal) -> Result<U256> {
    let units = unit
        .base_units(given)
        .map_err(|cause| invalid(key, cause))?;
    Ok(word(&units))
}

/// As [`base_units`], for an amount that may not be zero.
pub fn positive_base_units(key: &str, unit: &Unit, given: &Decimal) -> Result<U256> {
    match base_units(key, unit, given)? {
        U256::ZERO => Err(invalid(key, "expected more than zero.")),
        units => Ok(units),
    }
}

pub fn invalid(key: &str, problem: impl std::fmt::Display) -> Error {
    Error::new(Code::InvalidArgument, format!("{key}: {problem}"))
}
