//! A node's error, and what kind it is. Nodes agree on neither codes nor HTTP statuses, so words come first.

use alloy_json_rpc::ErrorPayload;
use chaingate_core::{Code, Error, Json, untrusted};
use chaingate_http::Fault;
use http::StatusCode;

const THROTTLED: &str = "rate limit|ratelimit|rate-limit|rate exceeded|request limit|request rate|request count|\
    too many request|too many concurrent|concurrent request|requests per|per second|compute units|throughput|\
    throttl|slow down|overloaded|server is busy|quota|credits";
/// From EIP-1474, QuickNode, Arc, the OP stack's proxyd, Grove and Ankr, in that order after HTTP's own.
const THROTTLE_CODES: [i64; 7] = [429, -32005, -32007, -32011, -32016, -32029, -32090];
const LOST: &str = "timeout|timed out|temporar|try again|service unavailable|bad gateway|upstream|no backend|\
    internal server error|connection re";
const LACKS_BLOCK: &str = "header not found|header for hash not found|unknown block|block not found|blockoutofrange|\
    invalid block tag|missing trie node|state is not available|state not available|no state|unfinalized|\
    future block|beyond current head|resource not found|could not be found|is not yet|after last accepted";
const LACKS: &str = "not found|not exist|not available|not allowed|not implemented|disabled|invalid method|\
    whitelist|unknown|restricted|forbidden|blocked";
const FAILED: &str = "evm error|opcode|out of gas|invalid jump|stack underflow|stack overflow|stack limit|\
    vm exception|vm execution error";
const TOO_WIDE: &str =
    "range|results|too large|too wide|too big|too many logs|response size|limited to|exceed";

#[derive(Clone, Debug)]
pub enum RpcError {
    /// The node answered, with an error.
    Refused(Refusal),
    /// There was no answer that can be used.
    Failed(Error),
}

#[derive(Clone, Debug)]
pub struct Refusal {
    host: String,
    pub kind: Kind,
    /// Its message is untrusted text.
    error: Box<ErrorPayload<Json>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The code ran and failed, as against the node's not running it.
    Execution,
    /// The node does not have the method, or not in the standard's form.
    Unsupported,
    /// The node does not have the block yet, or no longer has its state.
    MissingBlock,
    /// A search of logs asked for too much.
    TooWide,
    /// It says nothing of the question.
    Fault(Fault),
    Other,
}

impl Refusal {
    pub fn new(host: String, method: &str, status: StatusCode, error: ErrorPayload<Json>) -> Self {
        let mut refusal = Self {
            host,
            kind: Kind::Other,
            error: Box::new(error),
        };
        refusal.kind = refusal.classify(method, status);
        refusal
    }

    fn classify(&self, method: &str, status: StatusCode) -> Kind {
        let (code, is_search) = (self.error.code, method == "eth_getLogs");
        let is_busy = status == StatusCode::TOO_MANY_REQUESTS;
        let is_missing = self.says("unsupported|not supported|too many arguments")
            || (self.says("method|eth_") && self.says(LACKS));
        // A contract chooses its revert's words, so nothing in them counts.
        if self.says("revert") || (code == 3 && self.error.data.is_some()) {
            Kind::Execution
        } else if self.says(THROTTLED) {
            Kind::Fault(Fault::Throttled)
        } else if self.says(LACKS_BLOCK) && !is_missing {
            Kind::MissingBlock
        } else if is_search && !is_busy && (self.says(TOO_WIDE) || self.says("timeout|timed out")) {
            Kind::TooWide
        } else if is_missing {
            Kind::Unsupported
        } else if is_busy || THROTTLE_CODES.contains(&code) {
            Kind::Fault(Fault::Throttled)
        } else if self.says(LOST) {
            Kind::Fault(Fault::Lost)
        } else if code == 3 || self.says(FAILED) {
            Kind::Execution
        } else if matches!(code, -32601 | -32602 | -32004) {
            Kind::Unsupported
        } else if matches!(status.as_u16(), 401..=403) {
            Kind::Fault(Fault::Denied)
        } else if status.is_server_error() || (code == -32603 && self.says("internal")) {
            Kind::Fault(Fault::Lost)
        } else {
            Kind::Other
        }
    }

    /// The revert's data, if that is what this is.
    pub fn revert_data(&self) -> Option<Vec<u8>> {
        let hex_at = |place| {
            let text = self.error.data.as_ref()?.pointer(place)?.as_str()?;
            hex::decode(text.trim_start_matches("Reverted ").strip_prefix("0x")?).ok()
        };
        let places = ["", "/data", "/result", "/originalError/data"];
        let data = places.into_iter().find_map(hex_at);
        let is_revert = self.error.code == 3 || self.says("revert") || data.is_some();
        (self.kind == Kind::Execution && is_revert).then(|| data.unwrap_or_default())
    }

    pub fn is_transient(&self) -> bool {
        match self.kind {
            Kind::Fault(fault) => fault.is_transient(),
            kind => kind == Kind::MissingBlock,
        }
    }

    /// Whether its words ask for another try. An HTTP status alone may carry a real refusal.
    pub fn is_passing(&self) -> bool {
        self.kind == Kind::Fault(Fault::Throttled) || self.says(LOST)
    }

    /// Whether the node never looked at the call.
    pub fn is_silence(&self) -> bool {
        matches!(self.kind, Kind::Fault(_) | Kind::MissingBlock)
    }

    pub fn explain(&self, code: Code) -> Error {
        let (host, words) = (&self.host, untrusted::sentence(&self.error.message));
        let message = format!("{host} refused the request, in these words: {words}.");
        Error::new(code, message).transient(self.is_transient())
    }

    /// Any of `phrases`, which have `|` between them.
    pub fn says(&self, phrases: &str) -> bool {
        let message = self.error.message.to_lowercase();
        phrases.split('|').any(|phrase| message.contains(phrase))
    }
}

impl RpcError {
    pub fn is(&self, kind: Kind) -> bool {
        matches!(self, Self::Refused(refusal) if refusal.kind == kind)
    }

    /// For a call, whose failure gets `code`. `reverted` explains revert data.
    pub fn of_call(self, code: Code, reverted: impl FnOnce(Code, &[u8]) -> Error) -> Error {
        match self {
            Self::Refused(refusal) if !refusal.is_silence() => match refusal.revert_data() {
                Some(data) => reverted(code, &data),
                None => refusal.explain(code),
            },
            silence => silence.into(),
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_is_known_whatever_carries_it() {
        let [throttled, lost] = [Fault::Throttled, Fault::Lost].map(Kind::Fault);
        #[rustfmt::skip]
        let cases = [
            ("eth_call", 429, -32011, "request limit reached", throttled),
            ("eth_call", 200, -32007, "15/second request limit reached", throttled),
            ("eth_call", 200, -32011, "?", throttled),
            ("eth_call", 403, -32601, "over rate limit", throttled),
            ("eth_call", 200, 3, "Your app has exceeded its compute units per second capacity", throttled),
            ("eth_call", 429, 3, "execution reverted: rate limit", Kind::Execution),
            ("eth_call", 500, -32603, "Error: Transaction reverted without a reason string", Kind::Execution),
            ("eth_call", 200, -32015, "VM execution error.", Kind::Execution),
            ("eth_call", 200, -32000, "execution aborted (timeout = 5s)", lost),
            ("eth_call", 200, -32603, "Internal error", lost),
            ("eth_call", 200, -32000, "header not found", Kind::MissingBlock),
            ("eth_call", 200, -32602, "BlockOutOfRangeError: block height is 3 but requested was 4", Kind::MissingBlock),
            ("eth_call", 401, -32002, "invalid project id", Kind::Fault(Fault::Denied)),
            ("eth_call", 200, -32000, "insufficient funds for gas * price + value", Kind::Other),
            ("eth_simulateV1", 403, -32001, "rpc method is not whitelisted", Kind::Unsupported),
            ("eth_simulateV1", 500, -32005, "Method eth_simulateV1 is not supported", Kind::Unsupported),
            ("eth_simulateV1", 200, -32700, "The method eth_simulateV1 does not exist/is not available", Kind::Unsupported),
            ("eth_getLogs", 200, -32005, "query returned more than 10000 results", Kind::TooWide),
            ("eth_getLogs", 200, -32005, "limit exceeded", Kind::TooWide),
            ("eth_getLogs", 429, -32005, "limit exceeded", throttled),
            ("eth_getLogs", 200, -32005, "project ID request rate exceeded", throttled),
            ("eth_getLogs", 413, -32614, "eth_getLogs is limited to a 10,000 range", Kind::TooWide),
            ("eth_sendRawTransaction", 200, -32000, "txpool is full", Kind::Other),
        ];
        for (method, status, code, message, kind) in cases {
            let error = serde_json::from_value(json!({"code": code, "message": message})).unwrap();
            let status = StatusCode::from_u16(status).unwrap();
            let refusal = Refusal::new(String::new(), method, status, error);
            assert_eq!(refusal.kind, kind, "{message}");
        }
    }
}
