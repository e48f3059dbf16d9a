//! Reverts, decoded against the errors of all the contracts and out of Uniswap's wrapping.

use std::sync::LazyLock;

use alloy_primitives::Bytes;
use alloy_sol_types::SolError;
use chaingate_core::{Code, Error};
use chaingate_evm::curated::Abi;
use serde_json::json;

use crate::abi::PoolManager::{
    ERC20TransferFailed, HookCallFailed, NativeTransferFailed, WrappedError,
};
use crate::quote_token::QuoteToken;

const MAX_LAYERS: usize = 16;
const EMPTY: &str = "EmptyRevert";

pub static ERRORS: LazyLock<Option<Abi>> =
    LazyLock::new(|| Abi::parse(include_str!("errors.abi")).ok());

pub fn explain(code: Code, data: &[u8]) -> Error {
    let mut reason = Bytes::copy_from_slice(data);
    let mut layers = Vec::new();
    while let Ok(mut layer) = WrappedError::abi_decode(&reason)
        && layers.len() < MAX_LAYERS
    {
        reason = std::mem::take(&mut layer.reason);
        layers.push(layer);
    }

    let mut error = Abi::explain_revert(ERRORS.as_ref(), code, &reason);
    let detail = error.detail.get_or_insert_default();
    let name = match detail["error"].as_str() {
        Some("Error") => "RevertString",
        Some(name) => name,
        None if !layers.is_empty() => "WrappedRevert",
        None if reason.is_empty() => EMPTY,
        None => "UnknownRevert",
    }
    .to_owned();
    if !layers.is_empty() {
        let describe = |layer: &WrappedError| json!({"target": layer.target.to_string(), "selector": layer.selector, "details": kind(layer)});
        detail["wrappedBy"] = layers.iter().map(describe).collect();
    }
    let cure = layers
        .iter()
        .rev()
        .find_map(failed_transfer)
        .or(cure(&name).map(str::to_owned));
    detail["error"] = name.into();
    cure.into_iter().for_each(|cure| error.note(cure));
    error
}

/// In an ERC-20 quote token, a bare revert of a trade or a launch has one known cause.
pub fn paying_in(quote: &QuoteToken, mut error: Error) -> Error {
    if let Some(detail) = error
        .detail
        .as_mut()
        .filter(|detail| detail["error"] == EMPTY && !quote.is_native())
    {
        detail["error"] = "QuoteTransferOutOfGas".into();
        error.note("That is QuoteTransferOutOfGas: too little gas was left to pay a fee share. Call again, or raise gasLimit.");
    }
    error
}

fn kind(layer: &WrappedError) -> &'static str {
    match layer.details.first_chunk().copied() {
        Some(HookCallFailed::SELECTOR) => "HookCallFailed",
        Some(NativeTransferFailed::SELECTOR) => "NativeTransferFailed",
        Some(ERC20TransferFailed::SELECTOR) => "ERC20TransferFailed",
        _ => "unknown",
    }
}

fn failed_transfer(layer: &WrappedError) -> Option<String> {
    let what = match layer.details.first_chunk().copied()? {
        NativeTransferFailed::SELECTOR => "pay native USDC to",
        ERC20TransferFailed::SELECTOR => "transfer the token",
        _ => return None,
    };
    Some(format!(
        "The pool could not {what} {} ({}). Try quoting a smaller amount.",
        layer.target,
        kind(layer)
    ))
}

fn cure(error: &str) -> Option<&'static str> {
    Some(match error {
        "SlippageExceeded" => "The price moved past the floor. Quote again.",
        "CurveGraduated" => "The curve has closed. Call again, and the pool is used.",
        "ExceedsTokensSold" => "The curve cannot buy back more than it has sold. Sell less.",
        "InsufficientBalance" | "InsufficientTokenBalance" => "The account holds less than that.",
        "QuoteTokenNotSupported" | "QuoteNotEnabledOnPlatform" => {
            "arcnow_quote_tokens lists the quote tokens, and a platform may take only some."
        }
        "PlatformNotRegistered" => "arcnow_list_platforms lists the live ones.",
        "MigratorNotRegistered" => "arcnow_network names the migrator.",
        "NotProtocolAdmin" => "Only arcnow.io's protocol admin may register a platform.",
        "TransferFailed" => {
            "That address cannot be paid, and the credit is kept. Give another as `to`."
        }
        _ => return None,
    })
}
