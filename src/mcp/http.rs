//! Streamable HTTP for reads. No request depends on an earlier one, so any copy can answer any.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use chaingate_core::Failure;
use chaingate_core::json::Measure;
use chaingate_target::READ_WAIT;
use http::{StatusCode, header};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use zeroize::Zeroizing;

use super::load::MAX_OPEN_BYTES;
use super::screen::Refusal;
use super::server::Server;
use crate::gateway::Current;
use crate::listener;

const MAX_CALLS: usize = 64;
const MAX_BODY_BYTES: usize = 4 * 1024 * 1024;
static OPEN_BYTES: Semaphore = Semaphore::const_new(MAX_OPEN_BYTES);
const BODY_WAIT: Duration = Duration::from_secs(30);
/// No read takes longer, so whatever is still open by then is a caller that has stalled.
const DRAIN_WAIT: Duration = READ_WAIT.saturating_add(Duration::from_secs(5));

pub struct HttpSettings {
    pub address: SocketAddr,
    pub token: Option<Zeroizing<String>>,
    /// Beside loopback's names.
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

/// Serves until `stop`, and then finishes the calls that have begun.
pub async fn serve_http(
    gateway: Arc<Current>,
    settings: HttpSettings,
    stop: impl Future<Output = ()>,
) -> Result<(), Failure> {
    let HttpSettings {
        address,
        token,
        hosts,
        origins,
    } = settings;
    let listener = TcpListener::bind(address).await.map_err(|cause| {
        Failure::Failed(format!(
            "cannot listen on {address}: {cause}. Choose another port."
        ))
    })?;
    let address = listener.local_addr().unwrap_or(address);
    let own_origins =
        ["localhost", "127.0.0.1", "[::1]"].map(|host| format!("http://{host}:{}", address.port()));
    let own = ["localhost", "127.0.0.1", "::1"]
        .map(str::to_owned)
        .into_iter()
        .chain(address.ip().is_loopback().then(|| address.ip().to_string()));
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_max_request_body_bytes(MAX_BODY_BYTES)
        .with_allowed_hosts(own.chain(hosts))
        .with_allowed_origins(own_origins.into_iter().chain(origins))
        .enforce_origin_validation();
    let calls = Arc::new(Semaphore::new(MAX_CALLS));
    let server = move || Ok(Server::shared(Arc::clone(&gateway), Arc::clone(&calls)));
    let routes = Router::new()
        .route_service(
            "/mcp",
            StreamableHttpService::new(server, Arc::new(NeverSessionManager::default()), config),
        )
        .route_layer(middleware::from_fn(screen))
        .route_layer(middleware::from_fn_with_state(
            token.map(|token| digest(token.as_bytes())),
            authorize,
        ))
        .route("/health", get(async || "ok\n"));

    tracing::info!("Serving reads at http://{address}/mcp");
    let draining = CancellationToken::new();
    let stopped = draining.clone().cancelled_owned();
    let serving = listener::serve(listener, None, routes, BODY_WAIT + DRAIN_WAIT, stopped);
    let deadline = async {
        stop.await;
        tracing::info!("Finishing the calls that have begun.");
        draining.cancel();
        tokio::time::sleep(DRAIN_WAIT).await;
    };
    tokio::select! {
        served = serving => served.map_err(Failure::failed),
        () = deadline => Ok(()),
    }
}

/// Digests are compared, so that not even the token's length shows in the time taken.
async fn authorize(
    State(expected): State<Option<[u8; 32]>>,
    request: Request,
    next: Next,
) -> Response {
    let given = request
        .headers()
        .get(header::AUTHORIZATION)
        .and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = given
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, token)| token.trim());
    match expected.is_none_or(|expected| digest(given.as_bytes()).ct_eq(&expected).into()) {
        true => next.run(request).await,
        false => (
            StatusCode::UNAUTHORIZED,
            [(header::WWW_AUTHENTICATE, "Bearer")],
            "Give this server's bearer token.\n",
        )
            .into_response(),
    }
}

/// Only a caller with the token gets this far, so no other can make us hold a body.
async fn screen(request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let body = match timeout(BODY_WAIT, to_bytes(body, MAX_BODY_BYTES)).await {
        Ok(Ok(body)) => body,
        Ok(Err(_)) => {
            let words = "The body is over 4 MiB, or was cut short. Send less at a time.\n";
            return (StatusCode::PAYLOAD_TOO_LARGE, words).into_response();
        }
        Err(_) => {
            let words = "The body did not arrive in 30 s. Send it again.\n";
            return (StatusCode::REQUEST_TIMEOUT, words).into_response();
        }
    };
    let measure = Measure::of(&body);
    if let Some(refusal) = Refusal::of(&body, &measure) {
        return (StatusCode::BAD_REQUEST, Json(refusal.answer())).into_response();
    }
    let weight = measure.weight().try_into().unwrap_or(u32::MAX);
    let _room = OPEN_BYTES.acquire_many(weight).await;
    next.run(Request::from_parts(head, Body::from(body))).await
}

fn digest(token: &[u8]) -> [u8; 32] {
    Sha256::digest(token).into()
}
