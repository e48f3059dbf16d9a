//! Gas limits.
//!
//! The buy that graduates a curve tries to open its pool, and succeeds even if that runs out of gas.
//! A node's estimate is the least that succeeds, so it is just what strands the token.

use alloy_primitives::Bytes;
use chaingate_core::{Error, Result};
use chaingate_evm::curated::{Final, with_room};
use chaingate_venue::argument::invalid;
use serde_json::json;

use crate::quote_token::QuoteToken;

pub const GRADUATING: u64 = 8_000_000;
const MIN_GRADUATING: u64 = 6_200_000;
/// Each fee share in an ERC-20 demands gas that it then does not use.
const CURVE_ROOM: u64 = 150_000;
/// A swap may also pay out the fees of earlier ones.
const POOL_ROOM: u64 = 400_000;

pub const GRADUATION_WARNING: &str = "This closes the curve and opens the pool in one transaction. Sent with a node's own gas \
    estimate it would strand the token, so these tools send it with 8,000,000 gas.";

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub gas: u64,
    pub why: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub is_native: bool,
    pub in_pool: bool,
    pub graduates: bool,
    /// The caller's `gasLimit`.
    pub given: Option<u64>,
}

impl Limit {
    /// `floor` is the least that `data` accepts.
    pub fn on(self, data: Bytes, floor: String) -> Final {
        Final {
            data,
            gas: self.gas,
            revalued: None,
            facts: json!({"floor": floor, "gasLimit": self.gas, "gasRule": self.why}),
        }
    }
}

impl Rule {
    pub fn on_curve(quote: &QuoteToken, graduates: bool) -> Self {
        Self {
            is_native: quote.is_native(),
            in_pool: false,
            graduates,
            given: None,
        }
    }

    pub fn limit(self, estimate: u64) -> Result<Limit> {
        let (gas, why) = if self.graduates {
            (
                GRADUATING,
                "It graduates the curve, and an estimate would starve the migration.",
            )
        } else if self.is_native {
            (
                with_room(estimate),
                "The node's estimate, and a quarter more.",
            )
        } else {
            let room = if self.in_pool { POOL_ROOM } else { CURVE_ROOM };
            (
                estimate.saturating_add(room.max(estimate / 5)),
                "The node's estimate, with room for the transfers of the quote token.",
            )
        };
        match self.given {
            Some(given) if self.is_native && self.graduates && given < MIN_GRADUATING => {
                Err(starves(given))
            }
            Some(gas_limit) if self.is_native || gas_limit >= gas => Ok(Limit {
                gas: gas_limit,
                why: "The gasLimit that was given.",
            }),
            _ => Ok(Limit { gas, why }),
        }
    }
}

fn starves(given: u64) -> Error {
    invalid(
        "gasLimit",
        format_args!(
            "this buy graduates the curve, and {given} gas would strand the token. Leave it out, or give {MIN_GRADUATING} or more."
        ),
    )
}
