//! A buy or a sell, in whichever market the token has.

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::SolCall;
use chaingate_core::amount::Decimal;
use chaingate_core::{Error, Json, Result};
use chaingate_evm::curated::{Allowance, mul_div, slippage_floor};
use chaingate_venue::argument::{invalid, positive_base_units};
use serde_json::json;

use crate::abi::{Curve, Router};
use crate::pool::Pool;
use crate::quote_token::WAD;
use crate::token::{Status, Token};

/// Where every launched token keeps its allowances.
const TOKEN_ALLOWANCE_SLOT: u64 = 11;
const SHOWN_SLIPPAGES: [u32; 4] = [50, 100, 300, 1_000];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Buy,
    Sell,
}

#[derive(Clone, Debug)]
pub struct Order {
    pub token: Token,
    pub side: Side,
    /// What goes in, in wads.
    pub amount: U256,
    /// Who pays. A quote on the curve needs nobody.
    pub trader: Address,
    pub market: Market,
}

#[derive(Clone, Debug)]
pub enum Market {
    Curve { referrer: Address },
    Pool { pool: Box<Pool>, receiver: Address },
}

/// An order as its market would fill it now.
#[derive(Debug)]
pub struct Priced {
    /// What comes out, in wads.
    pub out: U256,
    pub graduates: bool,
    /// For a person, in a few words.
    pub fee: String,
    pub warning: Option<String>,
    /// What only this market has to say.
    pub details: Json,
}

impl Side {
    /// What the argument `quoteIn` or `tokensIn` is in wads.
    pub fn amount(self, token: &Token, given: &Decimal) -> Result<U256> {
        match self {
            Self::Buy => {
                Ok(token
                    .quote
                    .wad(positive_base_units("quoteIn", &token.quote.unit, given)?))
            }
            Self::Sell => positive_base_units("tokensIn", &token.unit, given),
        }
    }
}

impl Order {
    pub fn contract(&self) -> Address {
        match &self.market {
            Market::Curve { .. } => self.token.curve.address,
            Market::Pool { pool, .. } => pool.router,
        }
    }

    pub fn in_pool(&self) -> bool {
        matches!(self.market, Market::Pool { .. })
    }

    pub fn receiver(&self) -> Address {
        match self.market {
            Market::Curve { .. } => self.trader,
            Market::Pool { receiver, .. } => receiver,
        }
    }

    /// The coins that go with the transaction.
    pub fn value(&self) -> U256 {
        if self.side == Side::Buy && self.token.quote.is_native() {
            self.amount
        } else {
            U256::ZERO
        }
    }

    pub fn base_units_in(&self) -> U256 {
        match self.side {
            Side::Buy => self.token.quote.base_units(self.amount),
            Side::Sell => self.amount,
        }
    }

    /// With its token's slot for allowances. A curve takes its own token without one.
    pub fn allowance(&self) -> Option<(Allowance, Option<u64>)> {
        let (quote, spender) = (&self.token.quote, self.contract());
        let (token, slot) = match self.side {
            Side::Buy if !quote.is_native() => (quote.address, quote.allowance_slot),
            Side::Sell if self.in_pool() => (self.token.address, Some(TOKEN_ALLOWANCE_SLOT)),
            _ => return None,
        };
        Some((Allowance { token, spender }, slot))
    }

    pub fn function(&self) -> &'static str {
        match (&self.market, self.side) {
            (Market::Pool { .. }, _) => "swapExactTokensForTokens",
            (_, Side::Sell) => "sell",
            _ if self.token.quote.is_native() => "buy",
            _ => "buyWithQuote",
        }
    }

    /// The least that is accepted for `out`, as an amount that can be paid.
    pub fn floor(&self, out: U256, slippage_bps: u32) -> U256 {
        let (floor, quote) = (slippage_floor(out, slippage_bps), &self.token.quote);
        match self.side {
            Side::Buy => floor,
            Side::Sell if self.in_pool() => quote.charged(floor),
            // Down, since the curve may compare it before or after it rounds its payout.
            Side::Sell => quote.payable(floor),
        }
    }

    pub fn calldata(&self, floor: U256, deadline: U256) -> Bytes {
        let (amount, quote) = (self.amount, &self.token.quote);
        match (&self.market, self.side) {
            (Market::Pool { pool, receiver }, side) => Router::swapExactTokensForTokensCall {
                amountIn: self.base_units_in(),
                minOut: if side == Side::Buy {
                    floor
                } else {
                    quote.base_units(floor)
                },
                zeroForOne: pool.quote_is_first == (side == Side::Buy),
                key: pool.key.clone(),
                hookData: Bytes::new(),
                receiver: *receiver,
                deadline,
            }
            .abi_encode(),
            (&Market::Curve { referrer }, Side::Sell) => Curve::sellCall {
                tokensIn: amount,
                minOut: floor,
                deadline,
                referrer,
            }
            .abi_encode(),
            (&Market::Curve { referrer }, Side::Buy) if quote.is_native() => Curve::buyCall {
                minOut: floor,
                deadline,
                referrer,
            }
            .abi_encode(),
            (&Market::Curve { referrer }, Side::Buy) => Curve::buyWithQuoteCall {
                quoteIn: amount,
                minOut: floor,
                deadline,
                referrer,
            }
            .abi_encode(),
        }
        .into()
    }

    pub fn show_in(&self, wad: U256) -> String {
        match self.side {
            Side::Buy => self.token.quote.show(wad),
            Side::Sell => self.token.show(wad),
        }
    }

    pub fn show_out(&self, wad: U256) -> String {
        match self.side {
            Side::Buy => self.token.show(wad),
            Side::Sell => self.token.quote.show(wad),
        }
    }

    /// What `quote` comes to for each of `tokens`. `None` for no tokens.
    pub fn average(&self, quote: U256, tokens: U256) -> Option<String> {
        (!tokens.is_zero()).then(|| self.token.price(mul_div(quote, WAD, tokens)))
    }

    /// What every answer about it starts with.
    pub fn heading(&self) -> Json {
        json!({
            "market": if self.in_pool() { Status::Pool } else { Status::Curve },
            "token": self.token.address.to_string(),
            "quoteToken": self.token.quote.address.to_string(),
        })
    }

    pub fn floors(&self, out: U256) -> Json {
        let floor =
            |bps| json!({"slippageBps": bps, "minOut": self.show_out(self.floor(out, bps))});
        SHOWN_SLIPPAGES.into_iter().map(floor).collect()
    }
}

pub fn only_on_a_curve(key: &str) -> Error {
    invalid(
        key,
        "this token has graduated to its pool, where that does not apply. Leave it out.",
    )
}
