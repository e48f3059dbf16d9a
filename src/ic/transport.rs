//! The agent's requests, sent through our one bounded HTTP client.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response, StatusCode};
use ic_agent::AgentError;
use ic_agent::agent::HttpService;
use ic_agent::agent_error::TransportError;

use crate::base::http::{Client, Endpoint, HttpError};

/// A query's reply may be 3 MiB, and comes with signatures.
const MOST_REPLY_BYTES: usize = 4 * 1024 * 1024;
/// The pauses before a busy replica is sent the same bytes again. A request runs at most once.
const BUSY_PAUSES: [Duration; 2] = [Duration::from_millis(250), Duration::from_millis(750)];

#[derive(Debug)]
pub struct Transport(Client);

impl Transport {
    pub fn new(endpoint: &Endpoint) -> Result<Self, AgentError> {
        Client::new(endpoint, MOST_REPLY_BYTES)
            .map(Self)
            .map_err(agent_error)
    }

    /// For the one request that the agent cannot carry: a signed read of any paths.
    pub async fn post(&self, url: &str, envelope: Vec<u8>) -> Result<Response<Bytes>, AgentError> {
        let envelope = Bytes::from(envelope);
        let request = || {
            let request = Request::post(url)
                .header("content-type", "application/cbor")
                .body(envelope.clone());
            request.map_err(|cause| AgentError::InvalidReplicaUrl(cause.to_string()))
        };
        self.call(&request, 0, None).await
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call<'a>(
        &'a self,
        request: &'a (dyn Fn() -> Result<Request<Bytes>, AgentError> + Send + Sync),
        _: usize,
        _: Option<usize>,
    ) -> Result<Response<Bytes>, AgentError> {
        let mut pauses = BUSY_PAUSES.into_iter();
        loop {
            let request = request()?;
            tracing::debug!(
                "{} to the replica",
                request.uri().path().rsplit('/').next().unwrap_or_default()
            );
            let response = self.0.send(request).await.map_err(agent_error)?;
            let busy = [
                StatusCode::TOO_MANY_REQUESTS,
                StatusCode::SERVICE_UNAVAILABLE,
            ]
            .contains(&response.status());
            match pauses.next() {
                Some(pause) if busy => tokio::time::sleep(pause).await,
                _ => return Ok(response),
            }
        }
    }
}

fn agent_error(error: HttpError) -> AgentError {
    match error {
        HttpError::Transport(cause) | HttpError::Unconnected(cause) => {
            AgentError::TransportError(TransportError::Generic(cause))
        }
        HttpError::TooLarge => AgentError::ResponseSizeExceededLimit(),
    }
}
