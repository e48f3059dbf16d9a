//! The arguments that several tools take.

use chaingate_evm::curated::WHOLE_BPS;
use chaingate_venue::argument::{Argument, Kind};

pub fn address() -> Argument {
    Kind::Address.required("address", "The token's address, or its curve's")
}

pub fn quote_in() -> Argument {
    Kind::Amount.required(
        "quoteIn",
        "What to spend, fees included, in whole units of the token's quote token, as in \"1.5\"",
    )
}

pub fn tokens_in() -> Argument {
    Kind::Amount.required(
        "tokensIn",
        "How many whole tokens to sell, as in \"1500.5\"",
    )
}

pub fn referrer() -> Argument {
    Kind::Address.optional(
        "referrer",
        "An address that gets the referrer's share of the fee. On a curve only",
    )
}

pub fn slippage() -> Argument {
    Kind::Count(0..=WHOLE_BPS).required("slippageBps", "How far below the quote the fill may be, 0 to 10000. 0 demands the exact quote, 100 is 1%, and 10000 accepts any price")
}

pub fn max_total_cost() -> Argument {
    Kind::Amount.required(
        "maxTotalCost",
        "The most that the user agreed to spend, in whole quote tokens. Gas is not counted",
    )
}
