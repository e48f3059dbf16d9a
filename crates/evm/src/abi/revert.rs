//! What a revert's data says.

use chaingate_core::shape::Value;
use chaingate_core::{Code, Error, Json, untrusted};
use serde_json::json;

use super::methods::members_to_json;
use super::types::{Param, Type};
use super::{Abi, decode};
use crate::abi::types::Entry;

const DATA_BYTES: usize = 2_000;
const ERROR_STRING: [u8; 4] = [0x08, 0xc3, 0x79, 0xa0];
const PANIC: [u8; 4] = [0x4e, 0x48, 0x7b, 0x71];
const OFFCHAIN_LOOKUP: [u8; 4] = [0x55, 0x6f, 0x18, 0x30];

impl Abi {
    /// An error that says "It reverted" and why, with the decoded error in its detail.
    pub fn explain_revert(abi: Option<&Self>, code: Code, data: &[u8]) -> Error {
        let shown = |most: usize| format!("0x{}", hex::encode(&data[..data.len().min(most)]));
        let mut detail = json!({"data": shown(DATA_BYTES)});
        let reason = match Self::decode_revert(abi, data) {
            Some((name, args, reason)) => {
                (detail["error"], detail["args"]) = (name.into(), args);
                reason
            }
            None if data.is_empty() => "with no reason".to_owned(),
            None if data.starts_with(&OFFCHAIN_LOOKUP) => {
                "asking for an off-chain lookup, which is never followed".to_owned()
            }
            None => format!("with {}, an error that is not in the ABI", shown(4)),
        };
        Error::new(code, format!("It reverted {reason}.")).with_detail(detail)
    }

    /// The error's name and arguments, and those in words.
    fn decode_revert<'a>(abi: Option<&'a Self>, data: &[u8]) -> Option<(&'a str, Json, String)> {
        let (selector, payload) = data.split_first_chunk::<4>()?;
        let lone = |ty| decode(&[Param::new("", ty, false)], payload).ok()?.pop();
        match (*selector, lone(Type::String), lone(Type::UINT256)) {
            (ERROR_STRING, Some(Value::Text(reason)), _) => {
                let words = format!("in these words: {}", untrusted::sentence(&reason));
                Some(("Error", json!([reason]), words))
            }
            (PANIC, _, Some(Value::Int(number))) => {
                let meaning = panic_meaning(u8::try_from(&number).unwrap_or(0));
                let words = format!("with panic 0x{number:x} ({meaning})");
                Some(("Panic", json!([number.to_string()]), words))
            }
            (ERROR_STRING | PANIC | OFFCHAIN_LOOKUP, ..) => None,
            _ => abi?
                .errors(*selector)
                .find_map(|Entry { name, inputs, .. }| {
                    let args = members_to_json(inputs, decode(inputs, payload).ok()?).ok()?;
                    let words = format!("with {name}, whose arguments are in `detail`");
                    Some((name.as_str(), args, words))
                }),
        }
    }
}

fn panic_meaning(code: u8) -> &'static str {
    match code {
        0x01 => "a failed assertion",
        0x11 => "an arithmetic overflow or underflow",
        0x12 => "a division by zero",
        0x21 => "a value that is not in its enum",
        0x22 => "a corrupt byte array in storage",
        0x31 => "a pop from an empty array",
        0x32 => "an index out of bounds",
        0x41 => "too much memory",
        0x51 => "a call to an unset function",
        _ => "no standard meaning",
    }
}
