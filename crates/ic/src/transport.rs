//! The agent's requests, at the pace that the gateway allows and on the endpoints that it has. Each is a
//! read or signed bytes that run at most once, so any can be sent again.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use chaingate_http::{Endpoint, Fault, HttpError, Reply, Server, Waits, retry};
use chaingate_target::READ_WAIT;
use http::{Request, Response, StatusCode};
use ic_agent::agent::HttpService;
use ic_agent::agent_error::{HttpErrorPayload, TransportError};
use ic_agent::export::Principal;
use ic_agent::{Agent, AgentError, Certificate};
use ic_transport_types::{ReadStateResponse, RejectResponse, TransportCallResponse};

/// A query's reply may be 3 MiB, and comes with signatures.
const MAX_REPLY_BYTES: usize = 4 * 1024 * 1024;
/// The server has its own bound.
const MAX_REQUESTS_AT_ONCE: usize = 4_096;

#[derive(Debug)]
pub struct Transport {
    server: Server,
    calls: Versions,
    reads: Versions,
}

/// The versions of an endpoint, newest first, and the one that has answered.
#[derive(Debug)]
struct Versions(&'static [&'static str], OnceLock<&'static str>);

impl Transport {
    pub fn new(endpoint: &Endpoint) -> Self {
        Self {
            server: Server::new(endpoint.clone(), MAX_REPLY_BYTES),
            calls: Versions(&["/api/v4/", "/api/v3/", "/api/v2/"], OnceLock::new()),
            reads: Versions(&["/api/v3/", "/api/v2/"], OnceLock::new()),
        }
    }

    /// An anonymous agent, which starts with mainnet's root key.
    pub fn agent(self: &Arc<Self>) -> Result<Agent, AgentError> {
        Agent::builder()
            .with_route_provider(self.server.endpoint().url().clone())
            .with_arc_http_middleware(Arc::clone(self) as _)
            .with_max_concurrent_requests(MAX_REQUESTS_AT_ONCE)
            .build()
    }

    /// The agent cannot carry a signed read of any paths, nor leave the verifying to its caller.
    pub async fn read_state_unverified(
        &self,
        route: Principal,
        envelope: Vec<u8>,
    ) -> Result<Certificate, AgentError> {
        let path = format!("api/v3/canister/{route}/read_state");
        let (url, envelope) = (
            self.server.endpoint().url().join(&path)?,
            Bytes::from(envelope),
        );
        let request = || {
            let request = Request::post(url.as_str())
                .header("content-type", "application/cbor")
                .body(envelope.clone());
            request.map_err(|cause| AgentError::InvalidReplicaUrl(cause.to_string()))
        };
        let response = self.call(&request, 0, None).await?;
        let status = response.status();
        if status.is_client_error() || status.is_server_error() {
            return Err(AgentError::HttpError(HttpErrorPayload {
                status: status.as_u16(),
                content_type: None,
                content: response.body().to_vec(),
            }));
        }
        if ![StatusCode::OK, StatusCode::ACCEPTED].contains(&status) {
            return Err(AgentError::InvalidHttpResponse(status.to_string()));
        }
        let reply: ReadStateResponse =
            serde_cbor::from_slice(response.body()).map_err(AgentError::InvalidCborData)?;
        serde_cbor::from_slice(&reply.certificate).map_err(AgentError::InvalidCborData)
    }

    /// An older local replica has only the older endpoints.
    async fn send(&self, mut request: Request<Bytes>, is_call: bool) -> Reply {
        let Versions(all, working) = if is_call { &self.calls } else { &self.reads };
        if !self.server.endpoint().is_loopback()
            || working.get() == all.first()
            || !request.uri().path().contains(all[0])
        {
            return self.send_as_it_is(&request, is_call).await;
        }
        let (newest, mut first_refusal) = (request.uri().to_string(), None);
        for version in working.get().map_or(*all, std::slice::from_ref) {
            if let Ok(uri) = newest.replacen(all[0], version, 1).parse() {
                *request.uri_mut() = uri;
            }
            let response = self.send_as_it_is(&request, is_call).await?;
            if lacks_the_endpoint(&response) {
                first_refusal.get_or_insert(response);
                continue;
            }
            if response.status().is_success() {
                working.get_or_init(|| version);
            }
            return Ok(match is_call && *version == "/api/v2/" {
                true => response.map(as_a_synchronous_answer),
                false => response,
            });
        }
        Ok(first_refusal.unwrap_or_default())
    }

    async fn send_as_it_is(&self, request: &Request<Bytes>, is_call: bool) -> Reply {
        let waits = Waits {
            // A call's answer waits for consensus.
            for_a_copy: Duration::from_secs(if is_call { 6 } else { 2 }),
            in_all: READ_WAIT,
        };
        let judge = |reply| {
            let fault = Fault::of(&reply);
            (reply, fault)
        };
        retry(1, || self.server.attempt(request, waits, judge))
            .await
            .0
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
        let request = request()?;
        let kind = request.uri().path().rsplit('/').next().unwrap_or_default();
        tracing::debug!("{kind} to the replica");
        let is_call = kind == "call";
        self.send(request, is_call)
            .await
            .map_err(|error| match error {
                HttpError::TooLarge => AgentError::ResponseSizeExceededLimit(),
                error => AgentError::TransportError(TransportError::Generic(error.to_string())),
            })
    }
}

/// A local gateway takes a path that it does not know for a web page of some canister.
fn lacks_the_endpoint(response: &Response<Bytes>) -> bool {
    let says = |words| String::from_utf8_lossy(response.body()).contains(words);
    match response.status() {
        StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => !says("canister_not_found"),
        StatusCode::BAD_REQUEST => {
            says("Could not find a canister id") || says("canister_id_not_resolved")
        }
        _ => false,
    }
}

/// The oldest endpoint gives a refusal bare.
fn as_a_synchronous_answer(body: Bytes) -> Bytes {
    let refusal = serde_cbor::from_slice::<RejectResponse>(&body).ok();
    let wrapped = refusal.map(TransportCallResponse::NonReplicatedRejection);
    (wrapped.and_then(|it| serde_cbor::to_vec(&it).ok())).map_or(body, Bytes::from)
}
