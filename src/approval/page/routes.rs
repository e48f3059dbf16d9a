//! The page's two requests, and the checks that keep other sites from making them.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use chaingate_guard::Verdict;
use http::{HeaderName, Method, StatusCode, header};

use super::html;
use super::server::ApprovalServer;

const MAX_BODY_BYTES: usize = 256;
/// A decided write usually ends within this, which spares the person a page in between.
const OUTCOME_WAIT: Duration = Duration::from_millis(700);

const NO_SUCH_PAGE: (StatusCode, &str) = (
    StatusCode::NOT_FOUND,
    "There is no such approval. It may be long past.",
);

pub fn router(server: Arc<ApprovalServer>) -> Router {
    Router::new()
        .route("/{secret}", get(show).post(decide))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(Arc::clone(&server), screen))
        .with_state(server)
}

/// Another site can reach loopback by a form, a frame, or a name that it points here.
async fn screen(
    State(server): State<Arc<ApprovalServer>>,
    request: Request,
    next: Next,
) -> Response {
    let asked = request.headers();
    let is = |name: HeaderName, expected: &str| asked.get(name).map(|value| value == expected);
    let own_host = is(header::HOST, &server.host) == Some(true);
    let own_origin = is(header::ORIGIN, &format!("http://{}", server.host))
        .unwrap_or(request.method() == Method::GET);
    let response = match own_host && own_origin {
        true => next.run(request).await,
        false => (
            StatusCode::FORBIDDEN,
            "This request is not from the approval page.",
        )
            .into_response(),
    };
    let headers = [
        ("content-security-policy", html::POLICY.as_str()),
        ("x-frame-options", "DENY"),
        ("x-content-type-options", "nosniff"),
        ("cross-origin-opener-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        // With "no-referrer" a browser sends its own form's Origin as null.
        ("referrer-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    (headers, response).into_response()
}

async fn show(State(server): State<Arc<ApprovalServer>>, Path(secret): Path<String>) -> Response {
    let Some(page) = server.find(&secret) else {
        return NO_SUCH_PAGE.into_response();
    };
    page.was_fetched.store(true, Ordering::SeqCst);
    if server.guard.is_open(&page.ticket) {
        return Html(html::question(page.write.view())).into_response();
    }
    let outcome = tokio::time::timeout(OUTCOME_WAIT, page.write.outcome())
        .await
        .ok();
    Html(html::answered(page.write.view(), outcome.as_ref())).into_response()
}

async fn decide(
    State(server): State<Arc<ApprovalServer>>,
    Path(secret): Path<String>,
    body: String,
) -> Response {
    let Some(page) = server.find(&secret) else {
        return NO_SUCH_PAGE.into_response();
    };
    let verdict = match body.as_str() {
        "decision=approve" => Verdict::Approved,
        "decision=decline" => {
            Verdict::Declined("The user declined on the page. Nothing was sent. Do not call again unless the user asks you to.".to_owned())
        }
        _ => return (StatusCode::BAD_REQUEST, "Use the page's buttons.").into_response(),
    };
    server.guard.decide(&page.ticket, verdict);
    Redirect::to(&format!("/{secret}")).into_response()
}
