//! This venue's own error codes, as the MineSwap agent kit names them.

use chaingate_core::{Code, Error};

macro_rules! codes {
    ($($name:ident)*) => { $(pub const $name: Code = Code::own(stringify!($name));)* };
}

codes! {
    PLAIN_VALUE_TRANSFER MALFORMED_CALLDATA NFT_APPROVAL_REFUSED PERMIT_REFUSED TRANSFER_REFUSED
    SELECTOR_NOT_ALLOWED TARGET_NOT_PINNED VALUE_MISMATCH PATH_NOT_ALLOWED ROUTE_NOT_ALLOWED
    STALE_PRONE_ROUTE TOKEN_NOT_ALLOWED PAIR_NOT_ALLOWED TOKEN_MISMATCH RECIPIENT_NOT_SELF
    AMOUNT_MISMATCH MIN_OUT_MISSING MIN_OUT_TOO_LOW SPEND_LIMIT_EXCEEDED DEADLINE_INVALID
    ROUTER_STATE_CHANGED INSUFFICIENT_BALANCE PRICE_UNAVAILABLE MIN_OUT_BELOW_REFERENCE SLIPPAGE_TOO_HIGH
    ALREADY_HAS_MINE NO_MINE RECEIVED_BELOW_FLOOR APPROVAL_NOT_REVOKED MINE_NOT_VISIBLE
    UNTRUSTED_RESPONSE QUOTE_REFUSED GAME_ERROR RATE_LIMITED
}

/// A refusal of calldata, which is the quote server's fault and not the caller's.
pub fn untrusted(code: Code, fault: &str) -> Error {
    Error::unsent(
        code,
        format!("The swap was refused: {fault}."),
        "Quote again, and stop if it recurs.",
    )
}
