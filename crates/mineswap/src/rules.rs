//! A decoded swap against what the tool call asked for. Pure: the time is passed in.

use alloy_primitives::{Address, U256};
use chaingate_core::Result;

use crate::calldata::{Call, Swap};
use crate::codes::*;
use crate::pins::{Pins, Token};

/// How far ahead the quote server sets a deadline.
pub const USUAL_DEADLINE_SECONDS: u64 = 1_200;
const CLOCK_SKEW_SECONDS: u64 = 60;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub wallet: Address,
    pub token_in: Token,
    pub token_out: Token,
    pub amount: Amount,
    /// Zero leaves it to the price checks.
    pub min_out: U256,
    pub max_in: Option<U256>,
    pub deadline_seconds: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum Amount {
    In(U256),
    Out(U256),
}

impl Request {
    /// Every rule, in order.
    pub fn check(&self, pins: &Pins, swap: &Swap, now: u64) -> Result<()> {
        if swap.is_stale_prone() {
            return Err(untrusted(
                STALE_PRONE_ROUTE,
                "its route reverts if the entry pool moves at all",
            ));
        }
        self.check_terms(pins, swap, now)
    }

    /// Every rule but the one against stale-prone routes.
    pub fn check_terms(&self, pins: &Pins, swap: &Swap, now: u64) -> Result<()> {
        let (token_in, token_out) = (pins.token_at(swap.token_in), pins.token_at(swap.token_out));
        let allowed_path = token_in
            .zip(token_out)
            .and_then(|(from, to)| pins.path(from, to));
        let value = if swap.token_in.is_zero() {
            swap.spend
        } else {
            U256::ZERO
        };
        let deadline: u64 = swap.deadline.saturating_to();
        let rules = [
            (
                swap.is_on_v2() && token_in == Some(Token::Bg),
                ROUTE_NOT_ALLOWED,
                "BG is sold only through the first router, whose pools are vetted",
            ),
            (
                matches!(&swap.call, Call::Routed(call) if Some(&call.path) != allowed_path.as_ref()),
                PATH_NOT_ALLOWED,
                "its path is not one of the four allowed",
            ),
            (
                token_in.is_none() || token_out.is_none(),
                TOKEN_NOT_ALLOWED,
                "it trades a token other than USDC, BG, WETH and ETH",
            ),
            (
                (token_in == Some(Token::Bg)) == (token_out == Some(Token::Bg)),
                PAIR_NOT_ALLOWED,
                "BG is not on exactly one side",
            ),
            (
                (token_in, token_out) != (Some(self.token_in), Some(self.token_out)),
                TOKEN_MISMATCH,
                "its tokens are not those asked for",
            ),
            (
                swap.recipient != self.wallet,
                RECIPIENT_NOT_SELF,
                "it pays someone other than this wallet",
            ),
            (
                swap.value != value,
                VALUE_MISMATCH,
                "the ETH sent with it is not its input",
            ),
            (swap.spend.is_zero(), AMOUNT_MISMATCH, "its input is zero"),
            (swap.min_out.is_zero(), MIN_OUT_MISSING, "it has no minimum"),
            (
                swap.min_out < self.min_out,
                MIN_OUT_TOO_LOW,
                "its minimum is under the one asked for",
            ),
            (
                matches!(self.amount, Amount::In(exact) if swap.spend != exact),
                AMOUNT_MISMATCH,
                "its input is not the one asked for",
            ),
            (
                self.max_in.is_some_and(|most| swap.spend > most),
                SPEND_LIMIT_EXCEEDED,
                "it costs more than maxUsdc",
            ),
            (
                deadline <= now || deadline > now + self.deadline_seconds,
                DEADLINE_INVALID,
                "its deadline has passed, or is too far ahead by this machine's clock",
            ),
        ];
        rules
            .into_iter()
            .find(|(is_broken, ..)| *is_broken)
            .map_or(Ok(()), |(_, code, fault)| Err(untrusted(code, fault)))
    }

    /// The quote server's usual deadline, brought within a limit that is shorter. Any other stays, to be refused.
    pub fn shorten(&self, swap: Swap, now: u64) -> Swap {
        let most = now + self.deadline_seconds;
        let usual = now + USUAL_DEADLINE_SECONDS + CLOCK_SKEW_SECONDS;
        if (most..=usual).contains(&swap.deadline.saturating_to::<u64>()) {
            swap.expiring(U256::from(most))
        } else {
            swap
        }
    }
}
