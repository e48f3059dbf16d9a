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

/// Anything that someone can end up with more of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Item {
    Asset(Asset),
    /// By its collection and its id.
    Nft(Address, BigUint),
    /// By its manager. Its id goes to whoever is next, so it is left out.
    NewPosition(Address),
    /// More in a position that is there already.
    Liquidity(Address, BigUint),
}

impl Item {
    pub fn asset(&self) -> Option<Asset> {
        match self {
            Self::Asset(asset) => Some(*asset),
            _ => None,
        }
    }

    /// The contract that issues it.
    pub fn issuer(&self) -> Option<Address> {
        match self {
            Self::Asset(Asset::Coin) => None,
            Self::Asset(Asset::Token(it))
            | Self::Nft(it, _)
            | Self::NewPosition(it)
            | Self::Liquidity(it, _) => Some(*it),
        }
    }
}

impl From<Asset> for Item {
    fn from(asset: Asset) -> Self {
        Self::Asset(asset)
    }
}

/// An allowance: who may take which token from whom.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Right {
    pub owner: Address,
    pub token: Address,
    pub spender: Address,
    /// The Permit2 that keeps it, if the token does not.
    pub via: Option<Address>,
}

/// Who may take which token from a wallet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allowance {
    pub token: Address,
    pub spender: Address,
}
