//! From an HTTP reply to a result. A node's URL may hold an API key, so only its host is ever shown.

use alloy_json_rpc::ErrorPayload;
use chaingate_core::json::{Excess, Measure};
use chaingate_core::{Code, Error, Json, JsonObject, untrusted};
use chaingate_http::{Endpoint, Fault, HttpError, Reply, Tried};
use serde_json::json;

use super::refusal::{Kind, Refusal, RpcError};

/// A gateway's own refusal is a line of text. Anything longer is a web page.
const MAX_PLAIN_BYTES: usize = 300;

const NUMBER_KEYS: [&str; 11] = [
    "baseFeePerGas",
    "blockNumber",
    "blockTimestamp",
    "effectiveGasPrice",
    "gasUsed",
    "l1Fee",
    "logIndex",
    "nonce",
    "number",
    "status",
    "timestamp",
];

pub type Answer = Result<Json, RpcError>;

pub fn read(node: &Endpoint, method: &str, reply: Reply) -> Tried<Answer> {
    let fault = Fault::of(&reply);
    let failed = |cause: &str, fault: Fault| {
        let error = unusable(node, cause).transient(fault.is_transient());
        (Err(RpcError::Failed(error)), Some(fault))
    };
    let response = match reply {
        Ok(response) => response,
        Err(HttpError::TooLarge) => return (Err(too_large(node, Excess::Bytes)), None),
        Err(cause) => {
            let cause = match cause {
                HttpError::TimedOut(_) | HttpError::Paused(_) => cause.to_string(),
                _ => untrusted::sentence(&node.redact(&cause.to_string())),
            };
            return failed(&cause, fault.unwrap_or(Fault::Lost));
        }
    };
    let (status, body) = (response.status(), response.body());
    if let Some(excess) = Measure::of(body).excess() {
        return (Err(too_large(node, excess)), None);
    }
    let refusal = |mut error: ErrorPayload<Json>| {
        error.message = node.redact(&error.message).into();
        Refusal::new(node.to_string(), method, status, error)
    };

    // Gateways bend the standard: they send both members, one of them null, or an error with no code.
    let mut answer: JsonObject = serde_json::from_slice(body).unwrap_or_default();
    if let Some(refusal) = answer.remove("error").and_then(error_in).map(refusal) {
        let fault = match refusal.kind {
            Kind::Fault(Fault::Lost) => fault.or(Some(Fault::Lost)),
            Kind::Fault(fault) => Some(fault),
            _ => None,
        };
        return (Err(RpcError::Refused(refusal)), fault);
    }
    if let Some(result) = answer.remove("result").filter(|_| status.is_success()) {
        return (Ok(tidy(method, result)), None);
    }
    let text = str::from_utf8(body).ok();
    let text = text.filter(|it| it.len() <= MAX_PLAIN_BYTES);
    let plain = text.and_then(|it| error_in(it.into())).map(refusal);
    let cause = match status.is_success() {
        true => malformed(method),
        false => format!("HTTP {}", status.as_u16()),
    };
    match plain {
        Some(it) if matches!(it.kind, Kind::Unsupported | Kind::TooWide) && fault.is_none() => {
            (Err(RpcError::Refused(it)), None)
        }
        Some(it) if it.kind == Kind::Fault(Fault::Throttled) => failed(&cause, Fault::Throttled),
        _ => failed(&cause, fault.unwrap_or(Fault::Denied)),
    }
}

fn error_in(error: Json) -> Option<ErrorPayload<Json>> {
    let message = error["message"].as_str().or(error.as_str())?;
    let code = error["code"].as_i64().unwrap_or(0);
    serde_json::from_value(json!({"code": code, "message": message, "data": error["data"]})).ok()
}

/// alloy reads "" and "0x" as zero, and "12" as twelve. A node that sends those has said nothing.
fn tidy(method: &str, mut result: Json) -> Json {
    fn drop_unsound(json: &mut Json, is_number: bool) {
        match json {
            Json::String(text) if is_number && !(text.len() > 2 && text.starts_with("0x")) => {
                *json = Json::Null
            }
            Json::Bool(flag) if is_number => *json = u8::from(*flag).into(),
            Json::Array(items) => items.iter_mut().for_each(|it| drop_unsound(it, false)),
            Json::Object(fields) => {
                for (key, value) in &mut *fields {
                    drop_unsound(value, NUMBER_KEYS.contains(&key.as_str()));
                }
                fields.retain(|_, value| !value.is_null());
            }
            _ => {}
        }
    }
    match method {
        "eth_call" | "eth_getCode" => {}
        // A slot is bytes, and some nodes give an empty one as none.
        "eth_getStorageAt" if result == "0x" => result = "0x0".into(),
        _ => drop_unsound(&mut result, true),
    }
    result
}

pub fn malformed(method: &str) -> String {
    format!("its answer to {method} is malformed")
}

pub fn unusable(node: &Endpoint, cause: &str) -> Error {
    let message = format!(
        "{node} gave no usable answer ({cause}). Check the RPC URL and the connection, then try again."
    );
    Error::new(Code::Unreachable, message)
}

fn too_large(node: &Endpoint, excess: Excess) -> RpcError {
    let message = format!("The answer from {node} {excess}. Ask for less at a time.");
    RpcError::Failed(Error::oversized(message))
}
