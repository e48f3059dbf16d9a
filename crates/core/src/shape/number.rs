//! Numbers to and from JSON, exactly: nothing wraps and nothing is rounded.

use num_bigint::{BigInt, Sign};

use crate::Json;

/// The longest integer that is read or written. Converting to decimal is not linear.
pub const MAX_DIGITS: usize = 10_000;

/// The largest whole number that every JSON client carries unchanged, 2^53 − 1.
const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;

/// How JSON spells the floats that it has no number for.
pub const FLOAT_WORDS: [(&str, f64); 4] = [
    ("NaN", f64::NAN),
    ("Infinity", f64::INFINITY),
    ("-Infinity", f64::NEG_INFINITY),
    ("-0", -0.0),
];

#[derive(Debug, thiserror::Error)]
pub enum NumberError {
    #[error("expected {}{}.", .0.in_words(), if .0.is_narrow() { "" } else { ", as a decimal string" })]
    NotIn(IntRange),
    #[error("a number may have at most {MAX_DIGITS} digits.")]
    TooLong,
    #[error(
        "a JSON number this large may already have been rounded by the client. Write it as a decimal string."
    )]
    Rounded,
    #[error(r#"expected a number, "NaN", "Infinity", "-Infinity" or "-0"."#)]
    NotAFloat,
    #[error("a 32-bit float cannot hold this number. The nearest is {0:?}.")]
    NoSingle(f32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IntRange {
    pub signed: bool,
    /// `None` is unbounded.
    pub bits: Option<u16>,
}

impl IntRange {
    /// Whether values are JSON numbers. Wider ones are decimal strings.
    pub(super) fn is_narrow(self) -> bool {
        self.bits.is_some_and(|bits| bits <= 32)
    }

    /// The least and the greatest value, where there are both.
    pub(super) fn bounds(self) -> Option<(BigInt, BigInt)> {
        let past_end = BigInt::from(1) << (self.bits? - u16::from(self.signed));
        let least = if self.signed {
            -&past_end
        } else {
            BigInt::ZERO
        };
        Some((least, past_end - 1))
    }

    pub(super) fn in_words(self) -> String {
        match self.bounds() {
            Some((least, greatest)) => format!("a whole number from {least} to {greatest}"),
            None if self.signed => "a whole number".to_owned(),
            None => "a whole number, 0 or more".to_owned(),
        }
    }

    pub(super) fn read(self, json: &Json) -> Result<BigInt, NumberError> {
        let number = match json {
            Json::String(text) => {
                let digits = text.strip_prefix('-').unwrap_or(text);
                if digits.len() > MAX_DIGITS {
                    return Err(NumberError::TooLong);
                }
                // The library's parser would also take a plus sign and underscores.
                let plain = digits.bytes().all(|byte| byte.is_ascii_digit());
                text.parse().ok().filter(|_| plain)
            }
            Json::Number(number) => match number.as_f64() {
                Some(float) if float.abs() > LARGEST_EXACT && !self.is_narrow() => {
                    return Err(NumberError::Rounded);
                }
                // A literal with a point may have lost digits in parsing, which matters in an amount.
                Some(float) if float.fract() == 0.0 && (self.is_narrow() || !number.is_f64()) => {
                    format!("{float:.0}").parse().ok()
                }
                _ => None,
            },
            _ => None,
        };
        number
            .filter(|number| self.holds(number))
            .ok_or(NumberError::NotIn(self))
    }

    pub(super) fn write(self, number: &BigInt) -> Json {
        match i64::try_from(number) {
            Ok(small) if self.is_narrow() => small.into(),
            _ => number.to_string().into(),
        }
    }

    fn holds(self, number: &BigInt) -> bool {
        match self.bounds() {
            Some((least, greatest)) => (&least..=&greatest).contains(&number),
            None => self.signed || number.sign() != Sign::Minus,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatWidth {
    Single,
    Double,
}

impl FloatWidth {
    /// `number` in 32 bits. Exact for a value that was read or decoded as a single.
    #[expect(
        clippy::cast_possible_truncation,
        reason = "`read` checks that nothing was lost"
    )]
    pub fn single(number: f64) -> f32 {
        number as f32
    }

    pub(super) fn read(self, json: &Json) -> Result<f64, NumberError> {
        if let Some((_, special)) = FLOAT_WORDS.iter().find(|(word, _)| json == word) {
            return Ok(*special);
        }
        let Some(number) = json.as_f64() else {
            return Err(NumberError::NotAFloat);
        };
        if self == Self::Double {
            return Ok(number);
        }
        let nearest = Self::single(number);
        // `0.1` is no single, but it is how the nearest one is written.
        if f64::from(nearest) == number || shortest(nearest) == number {
            return Ok(nearest.into());
        }
        Err(NumberError::NoSingle(nearest))
    }

    pub(super) fn write(self, number: f64) -> Json {
        let spelled = |(_, special): &&(&str, f64)| special.to_bits() == number.to_bits();
        match (FLOAT_WORDS.iter().find(spelled), self) {
            (Some((word, _)), _) => (*word).into(),
            (None, Self::Double) => number.into(),
            (None, Self::Single) => {
                // For a very few singles, the short form rounds elsewhere on its way through 64 bits.
                let short = shortest(Self::single(number));
                let survives = f64::from(Self::single(short)) == number;
                if survives { short } else { number }.into()
            }
        }
    }
}

/// The double that is written with the same digits as `single`.
fn shortest(single: f32) -> f64 {
    single.to_string().parse().unwrap_or(single.into())
}
