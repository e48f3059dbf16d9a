//! The HTTP interface of a replica, and the endpoints that only a sandbox has.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{self, DefaultBodyLimit, FromRequest, Path, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, RequestExt, Router};
use candid::Principal;
use http::header::{CONTENT_TYPE, HOST};
use http::uri::Authority;
use http::{HeaderMap, StatusCode};
use ic_transport_types::TransportCallResponse;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::history::Stage;
use crate::refusal::Refusal;
use crate::replica::Replica;
use crate::request::Request;
use crate::subnet::cbor;

const CBOR: &str = "application/cbor";
const LARGEST_REQUEST: usize = 2 << 20;

pub async fn serve(listener: TcpListener, replica: Arc<Replica>, stop: CancellationToken) {
    let routes = Router::new()
        .route("/api/v2/status", get(status))
        .route("/api/v2/canister/{id}/call", post(submit))
        .route("/api/v3/canister/{id}/call", post(call))
        .route("/api/v4/canister/{id}/call", post(call))
        .route("/api/v2/canister/{id}/query", post(query))
        .route("/api/v3/canister/{id}/query", post(query))
        .route("/api/v2/canister/{id}/read_state", post(read_state))
        .route("/api/v3/canister/{id}/read_state", post(read_state))
        .route("/sandbox/advance-time", post(advance_time))
        .route("/sandbox/hold-calls", post(hold_calls))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .layer(middleware::from_fn(require_loopback_host))
        .with_state(replica);
    let listener = listener.tap_io(|connection| {
        if let Err(error) = connection.set_nodelay(true) {
            tracing::debug!(%error, "a sandbox connection keeps Nagle's algorithm");
        }
    });
    let server = axum::serve(listener, routes).with_graceful_shutdown(stop.cancelled_owned());
    if let Err(error) = server.await {
        tracing::error!(%error, "the sandbox stopped serving");
    }
}

/// A web page can point a name of its own at 127.0.0.1, but cannot hide that name from `Host`.
async fn require_loopback_host(request: extract::Request, next: Next) -> Response {
    if names_loopback(request.headers()) {
        return next.run(request).await;
    }
    Refusal::Forbidden("The sandbox answers only to a loopback Host".into()).into_response()
}

fn names_loopback(headers: &HeaderMap) -> bool {
    let authority = headers.get(HOST).map(|h| Authority::try_from(h.as_bytes()));
    let Some(Ok(authority)) = authority else {
        return false;
    };
    let host = authority.host().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

async fn status(State(replica): State<Arc<Replica>>) -> Response {
    #[derive(Serialize)]
    struct Status<'a> {
        impl_version: &'a str,
        replica_health_status: &'a str,
        #[serde(with = "serde_bytes")]
        root_key: &'a [u8],
    }
    cbor_response(&Status {
        impl_version: concat!("chaingate-sandbox-", env!("CARGO_PKG_VERSION")),
        replica_health_status: "healthy",
        root_key: replica.root_key(),
    })
}

/// The asynchronous form of [`call`]: its sender polls for the status.
async fn submit(posted: Posted) -> Result<Response, Response> {
    Ok(match posted.answer(Replica::call).await? {
        TransportCallResponse::NonReplicatedRejection(reject) => cbor_response(&reject),
        _ => StatusCode::ACCEPTED.into_response(),
    })
}

async fn call(posted: Posted) -> Result<Response, Response> {
    Ok(match posted.answer(Replica::call).await? {
        TransportCallResponse::Accepted => StatusCode::ACCEPTED.into_response(),
        response => cbor_response(&response),
    })
}

async fn query(posted: Posted) -> Result<Response, Response> {
    Ok(cbor_response(&posted.answer(Replica::query).await?))
}

async fn read_state(posted: Posted) -> Result<Response, Response> {
    Ok(cbor_response(&posted.answer(Replica::read_state).await?))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Advance {
    seconds: u64,
}

async fn advance_time(
    State(replica): State<Arc<Replica>>,
    Json(Advance { seconds }): Json<Advance>,
) -> Result<Response, Response> {
    let time = off_thread(move || {
        let time = replica.advance_time(seconds);
        time.ok_or_else(|| Refusal::invalid("That is past the last time that the clock can hold"))
    })
    .await?;
    Ok(Json(serde_json::json!({ "time": time.to_string() })).into_response())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Hold {
    status: Option<Stage>,
}

async fn hold_calls(
    State(replica): State<Arc<Replica>>,
    Json(Hold { status }): Json<Hold>,
) -> Result<StatusCode, Response> {
    off_thread(move || replica.hold_calls(status)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// An envelope that was posted to a canister's URL.
struct Posted {
    replica: Arc<Replica>,
    effective_id: Principal,
    body: Bytes,
}

impl FromRequest<Arc<Replica>> for Posted {
    type Rejection = Response;

    async fn from_request(
        mut request: extract::Request,
        replica: &Arc<Replica>,
    ) -> Result<Self, Response> {
        // No web page can send this type to another origin without asking first.
        if request
            .headers()
            .get(CONTENT_TYPE)
            .is_none_or(|t| t != CBOR)
        {
            let refusal = Refusal::Invalid(format!("The Content-Type must be {CBOR}"));
            return Err(refusal.into_response());
        }
        let path = request.extract_parts::<Path<Principal>>().await;
        let Path(effective_id) = path.map_err(IntoResponse::into_response)?;
        let body = request.extract::<Bytes, _>().await;
        Ok(Self {
            replica: Arc::clone(replica),
            effective_id,
            body: body.map_err(IntoResponse::into_response)?,
        })
    }
}

impl Posted {
    async fn answer<T: Send + 'static>(
        self,
        endpoint: fn(&Replica, Principal, &Request) -> Result<T, Refusal>,
    ) -> Result<T, Response> {
        off_thread(move || {
            let request =
                Request::authenticate(&self.body, self.effective_id, self.replica.root_key())?;
            endpoint(&self.replica, self.effective_id, &request)
        })
        .await
    }
}

/// Wasm, signatures and the replica's lock all block, so they stay off the async threads.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Response> {
    match tokio::task::spawn_blocking(work).await {
        Ok(answer) => answer.map_err(IntoResponse::into_response),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response()),
    }
}

fn cbor_response(value: &impl Serialize) -> Response {
    ([(CONTENT_TYPE, CBOR)], cbor(value)).into_response()
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
        };
        (status, self.to_string()).into_response()
    }
}
