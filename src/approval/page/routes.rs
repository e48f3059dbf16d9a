//! The page's requests, and the checks that keep other sites from making them.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Path, RawQuery, Request, State};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Json, Router};
use chaingate_core::lock;
use chaingate_guard::Verdict;
use http::{HeaderName, Method, StatusCode, header};

use super::html;
use super::server::ApprovalServer;
use super::status::{Pressed, Status};

const MAX_BODY_BYTES: usize = 256;
/// A decided write usually ends within this, which spares a browser without script a page in between.
const OUTCOME_WAIT: Duration = Duration::from_millis(700);

const NO_SUCH_PAGE: (StatusCode, &str) = (
    StatusCode::NOT_FOUND,
    "There is no such approval. It may be long past.",
);

pub fn router(server: Arc<ApprovalServer>) -> Router {
    Router::new()
        .route(
            "/page.js",
            get((
                [(header::CONTENT_TYPE, "text/javascript")],
                include_str!("page.js"),
            )),
        )
        .route("/{secret}", get(show).post(decide))
        .route("/{secret}/status", get(news))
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

async fn show(
    State(server): State<Arc<ApprovalServer>>,
    Path(secret): Path<String>,
    RawQuery(query): RawQuery,
) -> Response {
    let Some(page) = server.find(&secret) else {
        return NO_SUCH_PAGE.into_response();
    };
    page.was_fetched.store(true, Ordering::SeqCst);
    if !server.guard.is_open(&page.ticket) {
        let _ = tokio::time::timeout(OUTCOME_WAIT, page.write.outcome()).await;
    }
    let status = Status::of(&server.guard, &page, Pressed::read(query.as_deref()));
    Html(html::document(page.write.view(), &status)).into_response()
}

async fn news(
    State(server): State<Arc<ApprovalServer>>,
    Path(secret): Path<String>,
    RawQuery(query): RawQuery,
) -> Response {
    let Some(page) = server.find(&secret) else {
        return NO_SUCH_PAGE.into_response();
    };
    let status = Status::of(&server.guard, &page, Pressed::read(query.as_deref()));
    page.is_followed.store(!status.has_ended, Ordering::SeqCst);
    Json(status).into_response()
}

async fn decide(
    State(server): State<Arc<ApprovalServer>>,
    Path(secret): Path<String>,
    body: String,
) -> Response {
    let Some(page) = server.find(&secret) else {
        return NO_SUCH_PAGE.into_response();
    };
    let declined = "The user declined on the page. Nothing was sent. Do not call again unless the user asks you to.";
    let (approves, verdict, late) = match body.as_str() {
        "decision=approve" => (true, Verdict::Approved, Pressed::ApproveTooLate),
        "decision=decline" => (
            false,
            Verdict::Declined(declined.to_owned()),
            Pressed::DeclineTooLate,
        ),
        _ => return (StatusCode::BAD_REQUEST, "Use the page's buttons.").into_response(),
    };
    // Held across the decision, so that no tab sees it closed and unanswered.
    let mut answer = lock(&page.was_approved);
    let pressed = match server.guard.decide(&page.ticket, verdict) {
        true => {
            *answer = Some(approves);
            Pressed::InTime
        }
        false => late,
    };
    Redirect::to(&format!("/{secret}?{}", pressed.query())).into_response()
}
