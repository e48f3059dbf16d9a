//! JSON-RPC to one node. Its URL may hold an API key, so only the host is ever shown.

use std::time::Duration;

use alloy_json_rpc::{ErrorPayload, Id, Request, ResponsePayload};
use alloy_primitives::aliases::U1;
use bytes::Bytes;
use chaingate_core::json::{self, Excess, Measure};
use chaingate_core::{Code, Error, Json, JsonObject, untrusted};
use chaingate_http::{Endpoint, HttpError, Lazy};
use http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::timeout;

const REQUEST_WAIT: Duration = Duration::from_secs(15);

const NUMBER_KEYS: [&str; 9] = [
    "baseFeePerGas",
    "blockNumber",
    "effectiveGasPrice",
    "gasUsed",
    "l1Fee",
    "nonce",
    "number",
    "status",
    "timestamp",
];

#[derive(Debug)]
pub struct Rpc {
    server: Lazy,
}

#[derive(Debug)]
pub enum RpcError {
    /// The node answered, with an error.
    Refused(Refusal),
    /// There was no answer that can be used.
    Failed(Error),
}

#[derive(Debug)]
pub struct Refusal {
    host: String,
    status: StatusCode,
    /// Its message is untrusted text.
    error: ErrorPayload<Json>,
}

impl Rpc {
    pub fn new(endpoint: Endpoint) -> Self {
        Self {
            server: Lazy::new(endpoint, json::MAX_BYTES),
        }
    }

    pub async fn request<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Json,
    ) -> Result<T, RpcError> {
        let node = self.server.endpoint();
        tracing::debug!("{method} to {node}");
        let body = json!(Request::new(method.to_owned(), Id::Number(1), params));
        let response = match timeout(REQUEST_WAIT, self.post(body.to_string())).await {
            Ok(Ok(response)) => response,
            Ok(Err(HttpError::TooLarge)) => return Err(self.too_large(Excess::Bytes)),
            Ok(Err(HttpError::Transport(cause) | HttpError::Unconnected(cause))) => {
                return Err(self.unreachable(&untrusted::sentence(&node.redact(&cause))));
            }
            Err(_) => return Err(self.unreachable("none came in 15 s")),
        };
        if let Some(excess) = Measure::of(response.body()).excess() {
            return Err(self.too_large(excess));
        }

        let result = match payload(response.body()) {
            Some(ResponsePayload::Failure(mut error)) => {
                error.message = node.redact(&error.message).into();
                let (host, status) = (node.to_string(), response.status());
                return Err(RpcError::Refused(Refusal {
                    host,
                    status,
                    error,
                }));
            }
            _ if !response.status().is_success() => {
                return Err(self.unreachable(&format!("HTTP {}", response.status().as_u16())));
            }
            Some(ResponsePayload::Success(result)) => Some(result),
            None => None,
        };
        let is_bytes = matches!(method, "eth_call" | "eth_getCode");
        let result = result
            .filter(|result| has_sound_numbers(result, !is_bytes))
            .filter(|result| method != "eth_getTransactionReceipt" || has_sound_status(result))
            .and_then(|result| serde_json::from_value(result).ok());
        result.ok_or_else(|| self.unreachable(&format!("its answer to {method} is malformed")))
    }

    async fn post(&self, body: String) -> Result<http::Response<Bytes>, HttpError> {
        let node = self.server.endpoint();
        let mut request = http::Request::post(node.url().as_str());
        if let Some(credentials) = node.basic_credentials() {
            request = request.header("authorization", format!("Basic {credentials}"));
        }
        let request = request.header("content-type", "application/json");
        let unbuilt = |cause: http::Error| HttpError::Transport(cause.to_string());
        let request = request.body(body.into()).map_err(unbuilt)?;
        self.server.send(request).await
    }

    fn too_large(&self, excess: Excess) -> RpcError {
        let host = self.server.endpoint();
        let message = format!("The answer from {host} {excess}. Ask for less at a time.");
        RpcError::Failed(Error::oversized(message))
    }

    fn unreachable(&self, cause: &str) -> RpcError {
        let message = format!(
            "{} gave no usable answer ({cause}). Check the RPC URL and the connection, then try again.",
            self.server.endpoint()
        );
        RpcError::Failed(Error::new(Code::Unreachable, message))
    }
}

/// Gateways bend the standard: they send both members, one of them null, or an error with no code.
fn payload(body: &[u8]) -> Option<ResponsePayload<Json, Json>> {
    let mut answer: JsonObject = serde_json::from_slice(body).ok()?;
    match answer.remove("error") {
        Some(Json::Object(mut error)) if error.get("message").is_some_and(Json::is_string) => {
            error.insert(
                "code".to_owned(),
                error.get("code").and_then(Json::as_i64).unwrap_or(0).into(),
            );
            serde_json::from_value(error.into())
                .ok()
                .map(ResponsePayload::Failure)
        }
        _ => answer.remove("result").map(ResponsePayload::Success),
    }
}

/// alloy reads "" and "0x" as zero, and "12" as twelve. A node that sends those has said nothing.
fn has_sound_numbers(json: &Json, is_number: bool) -> bool {
    match json {
        Json::String(text) => !is_number || (text.len() > 2 && text.starts_with("0x")),
        Json::Array(items) => items.iter().all(|item| has_sound_numbers(item, false)),
        Json::Object(fields) => fields
            .iter()
            .all(|(key, value)| has_sound_numbers(value, NUMBER_KEYS.contains(&key.as_str()))),
        _ => true,
    }
}

/// Any status but one would pass for a revert, which releases the spend. Only zero means that.
fn has_sound_status(receipt: &Json) -> bool {
    receipt.is_null() || U1::deserialize(&receipt["status"]).is_ok()
}

impl Refusal {
    /// The revert's data, if that is what this is.
    pub fn revert_data(&self) -> Option<Vec<u8>> {
        let places = ["", "/data", "/originalError/data"];
        let data = places.into_iter().find_map(|place| {
            hex::decode(
                self.error
                    .data
                    .as_ref()?
                    .pointer(place)?
                    .as_str()?
                    .strip_prefix("0x")?,
            )
            .ok()
        });
        (self.error.code == 3 || self.says("revert")).then(|| data.unwrap_or_default())
    }

    /// Whether the same request may pass in a moment.
    pub fn is_rate_limit(&self) -> bool {
        self.status == StatusCode::TOO_MANY_REQUESTS
            || matches!(self.error.code, -32005 | 429)
            || self.says("rate limit|request limit|too many requests|timeout|timed out")
    }

    /// Whether the node says that it does not have the method, or not in the standard's form.
    pub fn is_unsupported(&self) -> bool {
        let lacks = "not found|not exist|not available|not allowed|not implemented|disabled|invalid method|whitelist|unknown";
        !self.is_rate_limit()
            && (matches!(self.error.code, -32601 | -32602 | -32004)
                || self.says("unsupported|not supported|too many arguments")
                || (self.says("method|eth_") && self.says(lacks)))
    }

    /// Whether the code ran and failed, as against the node's not running it.
    pub fn is_execution_failure(&self) -> bool {
        let failures =
            "evm error|opcode|out of gas|invalid jump|stack underflow|stack overflow|stack limit";
        self.revert_data().is_some() || (!self.is_rate_limit() && self.says(failures))
    }

    pub fn explain(&self, code: Code) -> Error {
        let (host, words) = (&self.host, untrusted::sentence(&self.error.message));
        let message = format!("{host} refused the request, in these words: {words}.");
        Error::new(code, message)
    }

    /// Any of `phrases`, which have `|` between them.
    fn says(&self, phrases: &str) -> bool {
        let message = self.error.message.to_lowercase();
        phrases.split('|').any(|phrase| message.contains(phrase))
    }
}

impl RpcError {
    /// For a call, whose failure gets `code`. `reverted` explains revert data.
    pub fn of_call(self, code: Code, reverted: impl FnOnce(Code, &[u8]) -> Error) -> Error {
        match self {
            Self::Refused(refusal) => match refusal.revert_data() {
                Some(data) => reverted(code, &data),
                None if refusal.is_rate_limit() => refusal.explain(Code::Unreachable),
                None => refusal.explain(code),
            },
            Self::Failed(error) => error,
        }
    }
}

impl From<RpcError> for Error {
    fn from(error: RpcError) -> Self {
        match error {
            RpcError::Refused(refusal) => refusal.explain(Code::Unreachable),
            RpcError::Failed(error) => error,
        }
    }
}
