//! What a wallet can hold.

use alloy_primitives::Address;
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Asset {
    Coin,
    Token(Address),
}

impl Asset {
    /// How far a balance's change may be from `amount` by rounding alone. A token that is kept in shares,
    /// such as stETH or an aToken, is off by a unit or two.
    pub fn rounding(self, amount: &BigUint) -> BigUint {
        match self {
            Self::Coin => BigUint::ZERO,
            Self::Token(_) => (amount / 10_000_u16).min(2_u8.into()),
        }
    }
}
