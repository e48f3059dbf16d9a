//! Typed data, and what an x402 server asks for.

use alloy_primitives::Address;
use chaingate_core::fuzz::assert_refusal;
use chaingate_core::{Json, Names};
use serde::Deserialize;

use crate::abi::{TypedMessage, typed_digest};
use crate::signature::Meaning;
use crate::x402::{Terms, choose};

const TYPED: [&str; 2] = [
    r#"{"primaryType": "Permit", "domain": {"name": "T", "version": "1", "chainId": 1},
      "types": {"Permit": [{"name": "owner", "type": "address"}, {"name": "spender", "type": "address"},
        {"name": "value", "type": "uint256"}, {"name": "nonce", "type": "uint256"}, {"name": "deadline", "type": "uint256"}]},
      "message": {"owner": "0x0000000000000000000000000000000000000000", "spender": "0x1111111111111111111111111111111111111111",
        "value": "60", "nonce": 0, "deadline": "1900000000"}}"#,
    r#"{"primaryType": "A", "domain": {"chainId": "1"}, "message": {"b": [{"c": "é", "d": [-1, 2], "e": "0x01", "f": true}]},
      "types": {"A": [{"name": "b", "type": "B[]"}], "B": [{"name": "c", "type": "string"}, {"name": "d", "type": "int8[2]"},
        {"name": "e", "type": "bytes1"}, {"name": "f", "type": "bool"}]}}"#,
];
const OFFER: &str = r#"{"x402Version": 2, "accepts": [{"scheme": "exact", "network": "eip155:1", "amount": "10000",
    "asset": "0x1111111111111111111111111111111111111111", "payTo": "0x2222222222222222222222222222222222222222",
    "maxTimeoutSeconds": 60, "extra": {"name": "T", "version": "2", "assetTransferMethod": "eip3009"}}]}"#;

/// The digest that is shown is that of the bytes that a signer is given, and those read the same again.
pub fn typed_data(input: &[u8]) -> bool {
    let read =
        |json: &Json| TypedMessage::read(json, &Names::default()).inspect_err(assert_refusal);
    let Some(typed) = serde_json::from_slice(input)
        .ok()
        .and_then(|it| read(&it).ok())
    else {
        return false;
    };
    assert_eq!(
        typed_digest(typed.json.to_string().as_bytes()).ok(),
        Some(typed.digest)
    );
    let again = read(&typed.json).expect("our own text");
    assert_eq!((again.digest, &again.values), (typed.digest, &typed.values));
    Meaning::of(&typed, Address::ZERO, Address::ZERO, true)
        .inspect_err(assert_refusal)
        .is_ok()
}

pub fn typed_data_seeds() -> Vec<Vec<u8>> {
    TYPED.map(Vec::from).into()
}

/// With no token listed, nothing is paid.
pub fn offer(input: &[u8]) -> bool {
    let required: Json = serde_json::from_slice(input).unwrap_or_default();
    assert_refusal(&choose(&required, &[], "1").err().expect("no token"));
    Terms::deserialize(&required["accepts"][0]).is_ok()
}

pub fn offer_seeds() -> Vec<Vec<u8>> {
    vec![OFFER.into()]
}
