//! Requests to CDP, each with its two tokens made afresh.

use std::time::Duration;

use anyhow::Context;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, Result, Sent, random};
use chaingate_http::{Answer, Endpoint, HttpError, Server};
use http::Method;
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::Credentials;

const BASE_URL: &str = "https://api.cdp.coinbase.com/platform";
/// Replaces it, for a stand-in.
const URL_VARIABLE: &str = "CHAINGATE_CDP_URL";
const MAX_REPLY_BYTES: usize = 1024 * 1024;
const REQUEST_WAIT: Duration = Duration::from_secs(30);
const TOKEN_SECONDS: u64 = 120;

#[derive(Debug)]
pub struct Api {
    server: Server,
    credentials: Credentials,
}

impl Api {
    pub fn new(credentials: Credentials) -> anyhow::Result<Self> {
        let endpoint: Endpoint = match std::env::var(URL_VARIABLE).ok().filter(|url| !url.trim().is_empty()) {
            Some(url) => (url.trim().parse().ok().filter(Endpoint::is_loopback))
                .context(format!("{URL_VARIABLE} is only for a stand-in on this machine. Give a loopback URL, or unset it."))?,
            None => BASE_URL.parse()?,
        };
        Ok(Self {
            server: Server::new(endpoint, MAX_REPLY_BYTES),
            credentials,
        })
    }

    pub async fn post(&self, path: &str, body: Json, key: Option<&str>) -> Result<Answer> {
        self.request(Method::POST, path, Some(body), key).await
    }

    /// An error means that there was no answer. Its `sent` says whether a write may have been carried out.
    pub async fn request(
        &self,
        method: Method,
        path: &str,
        body: Option<Json>,
        idempotency_key: Option<&str>,
    ) -> Result<Answer> {
        let endpoint = self.server.endpoint();
        let mut url = endpoint.url().clone();
        url.set_path(&format!(
            "{}{path}",
            endpoint.url().path().trim_end_matches('/')
        ));
        let uris = json!([format!("{method} {endpoint}{}", url.path())]);
        let now = Timestamp::now().seconds();
        let bearer = self.credentials.bearer_token(
            &hex::encode(random::<16>()?),
            json!({"iss": "cdp", "uris": uris, "iat": now, "nbf": now, "exp": now + TOKEN_SECONDS}),
        );
        let mut request = http::Request::builder()
            .method(&method)
            .uri(url.as_str())
            .header("authorization", format!("Bearer {bearer}"));
        let body = body.map(canonical).unwrap_or_default();
        if method != Method::GET {
            request = request.header("content-type", "application/json");
        }
        if method != Method::GET && path.starts_with("/v2/evm/accounts") {
            let claims = json!({"uris": uris, "iat": now, "nbf": now, "jti": hex::encode(random::<16>()?), "reqHash": request_hash(&body)});
            request = request.header("x-wallet-auth", self.credentials.wallet_token(&claims));
        }
        if let Some(key) = idempotency_key {
            request = request.header("x-idempotency-key", key);
        }
        let request = request.body(body.into()).map_err(Error::internal)?;
        let silence = |sent| Error {
            sent,
            ..Error::new(
                Code::Unreachable,
                format!("Coinbase CDP ({endpoint}) gave no answer. Check the connection."),
            )
        };
        let response = match timeout(REQUEST_WAIT, self.server.send(request)).await {
            Ok(Ok(response)) => response,
            Ok(Err(HttpError::Unconnected(_))) => return Err(silence(Sent::No)),
            _ if idempotency_key.is_some() => return Err(silence(Sent::Unknown)),
            _ => return Err(silence(Sent::No)),
        };
        Ok(Answer::of(&response))
    }
}

/// The one word of an error that is passed on. The rest is a server's free text.
pub fn error_type(answer: &Answer) -> &str {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte == b'_';
    let is_word = |word: &&str| (1..=60).contains(&word.len()) && word.bytes().all(is_plain);
    let word = answer.body["errorType"].as_str();
    word.filter(is_word).unwrap_or("?")
}

pub(super) fn failure(answer: &Answer, code: Code, wanted: &str) -> Error {
    let (status, kind) = (answer.status.as_u16(), error_type(answer));
    let cure = match (status, kind) {
        (_, "policy_violation") => {
            "The wallet's policy forbids it, and only its owner can change that."
        }
        (401 | 403, _) => "The operator can check the credentials, and this machine's clock.",
        (402, _) => "The operator's CDP project needs a payment method.",
        (429 | 500.., _) => "Try again in a while.",
        _ => "The operator can look in the CDP portal.",
    };
    let message = format!("Coinbase CDP did not {wanted} (HTTP {status}, {kind}). {cure}");
    Error::new(code, message).with_detail(json!({"status": status, "errorType": kind}))
}

/// Compact, with keys sorted at every depth. The bytes that are hashed are the bytes that are sent.
fn canonical(mut body: Json) -> String {
    body.sort_all_objects();
    body.to_string()
}

fn request_hash(body: &str) -> String {
    hex::encode(Sha256::digest(body))
}

#[cfg(test)]
mod tests {
    use alloy_primitives::{U256, address, bytes};

    use super::*;
    use crate::transaction::Transaction;

    #[test]
    fn payloads_and_hashes_are_the_official_sdks() {
        let activation = Transaction {
            chain_id: 1,
            to: address!("F121e113330A2ede61c81B8887b7092F03566037"),
            value: U256::ZERO,
            data: bytes!("0f15f4c0"),
            gas: 375_000,
            max_fee: 10_000_000,
            tip: Some(1_000_000),
        };
        let unsigned = super::super::unsigned(&activation, 0);
        assert_eq!(
            unsigned,
            bytes!(
                "02ea0180830f4240839896808305b8d894f121e113330a2ede61c81b8887b7092f0356603780840f15f4c0c0"
            )
        );
        for (body, hash) in [
            (
                json!({"name": "mineswap-agent"}),
                "c84bc33706d31b21ecfb34877a4690b2b8179840fbb1b041b446b09b74ceb7cf",
            ),
            (
                json!({"transaction": unsigned, "network": "base"}),
                "1f35c010b1c2c545d367ce284ba2797aacb8a514ed82a7bd5ecbdb40cace2159",
            ),
        ] {
            assert_eq!(request_hash(&canonical(body)), hash);
        }
    }
}
