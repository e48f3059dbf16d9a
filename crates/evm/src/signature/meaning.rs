//! What the well-known types of message give away. A type is known by its whole text, as its contract hashes it.

use alloy_primitives::{Address, B256};
use chaingate_core::{Code, Error, Json, Result};
use num_bigint::BigUint;

use super::recovery::Authorization;
use crate::abi::TypedMessage;
use crate::asset::Right;

const PERMIT: &str =
    "Permit(address owner,address spender,uint256 value,uint256 nonce,uint256 deadline)";
const AUTHORIZATION: &str = "WithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)";
const DETAILS: &str = "PermitDetails(address token,uint160 amount,uint48 expiration,uint48 nonce)";
const PERMIT2_ALLOWANCES: [&str; 2] = [
    "PermitSingle(PermitDetails details,address spender,uint256 sigDeadline)",
    "PermitBatch(PermitDetails[] details,address spender,uint256 sigDeadline)",
];
const PERMISSIONS: &str = "TokenPermissions(address token,uint256 amount)";
const PERMIT2_TRANSFERS: [&str; 2] = [
    "PermitTransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline)",
    "PermitBatchTransferFrom(TokenPermissions[] permitted,address spender,uint256 nonce,uint256 deadline)",
];
const SAFE_TX: &str = "SafeTx(address to,uint256 value,bytes data,uint8 operation,uint256 safeTxGas,uint256 baseGas,\
    uint256 gasPrice,address gasToken,address refundReceiver,uint256 nonce)";
/// Each takes several requests.
const MAX_TOKENS: usize = 20;

pub enum Meaning {
    /// With the last second in which the signature can be used.
    Grants(Vec<Allowed>, u64),
    Payment(Authorization),
    SafeTransaction,
    Unknown,
}

pub struct Allowed {
    pub right: Right,
    pub amount: BigUint,
    /// In seconds.
    pub expiry: u64,
}

impl Meaning {
    /// `is_token` says whether `contract` is pinned as an ERC-20.
    pub fn of(
        typed: &TypedMessage,
        wallet: Address,
        contract: Address,
        is_token: bool,
    ) -> Result<Self> {
        let (message, text) = (&typed.json["message"], &*typed.type_text);
        let own = |key| match address(&message[key]) {
            owner if owner == wallet => Ok(owner),
            _ => Err(Error::new(
                Code::InvalidArgument,
                format!("typed_data: its {key} must be the signer, {wallet}."),
            )),
        };
        let right = |token, via| Right {
            owner: wallet,
            token,
            spender: address(&message["spender"]),
            via,
        };
        let of_permit2 = |kinds: [&str; 2], held| {
            typed.json["domain"]["name"] == "Permit2"
                && text
                    .strip_suffix(held)
                    .is_some_and(|it| kinds.contains(&it))
        };
        let through_permit2 = |parts: &Json, deadline| {
            let parts = parts
                .as_array()
                .map_or(std::slice::from_ref(parts), Vec::as_slice);
            if parts.len() > MAX_TOKENS {
                return Err(Error::new(
                    Code::LimitExceeded,
                    format!("typed_data: a permit may name {MAX_TOKENS} tokens. Split it."),
                ));
            }
            let allowed = |it: &Json| Allowed {
                right: right(address(&it["token"]), Some(contract)),
                amount: number(&it["amount"]),
                // To Permit2, an expiration of zero is the block in which it is used.
                expiry: Some(seconds(&it["expiration"]))
                    .filter(|it| *it != 0)
                    .unwrap_or(deadline),
            };
            Ok(Self::Grants(parts.iter().map(allowed).collect(), deadline))
        };
        if is_token && text == PERMIT {
            own("owner")?;
            let allowed = Allowed {
                right: right(contract, None),
                amount: number(&message["value"]),
                expiry: u64::MAX,
            };
            Ok(Self::Grants(vec![allowed], seconds(&message["deadline"])))
        } else if is_token
            && matches!(
                text.strip_suffix(AUTHORIZATION),
                Some("Transfer" | "Receive")
            )
        {
            Ok(Self::Payment(Authorization {
                token: contract,
                from: own("from")?,
                to: address(&message["to"]),
                value: number(&message["value"]),
                valid_before: seconds(&message["validBefore"]),
                nonce: text_of(&message["nonce"])
                    .parse::<B256>()
                    .unwrap_or_default(),
            }))
        } else if of_permit2(PERMIT2_ALLOWANCES, DETAILS) {
            through_permit2(&message["details"], seconds(&message["sigDeadline"]))
        } else if of_permit2(PERMIT2_TRANSFERS, PERMISSIONS) {
            through_permit2(&message["permitted"], seconds(&message["deadline"]))
        } else if text == SAFE_TX {
            Ok(Self::SafeTransaction)
        } else {
            Ok(Self::Unknown)
        }
    }

    /// The last second in which it can be used, if it has one.
    pub fn deadline(&self) -> Option<u64> {
        match self {
            Self::Grants(_, deadline) => Some(*deadline),
            Self::Payment(it) => Some(it.valid_before),
            Self::SafeTransaction | Self::Unknown => None,
        }
    }
}

/// A small number is JSON's own, and a large one is text.
pub fn text_of(json: &Json) -> String {
    json.as_str()
        .map_or_else(|| json.to_string(), str::to_owned)
}

pub fn address(json: &Json) -> Address {
    text_of(json).parse().unwrap_or_default()
}

pub fn number(json: &Json) -> BigUint {
    text_of(json).parse().unwrap_or_default()
}

fn seconds(json: &Json) -> u64 {
    number(json).try_into().unwrap_or(u64::MAX)
}
