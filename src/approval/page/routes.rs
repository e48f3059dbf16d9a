//! The page's requests.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::Context;
use axum::extract::{DefaultBodyLimit, FromRequestParts, RawQuery};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use bytes::Bytes;
use chaingate_core::lock;
use chaingate_guard::Handover;
use http::StatusCode;
use http::request::Parts;
use serde_json::Value;

use super::html;
use super::server::{ApprovalServer, Decider, Page};
use super::status::{Pressed, Status};
use crate::approval::passkeys::Challenge;

const MAX_BODY_BYTES: usize = 256;
pub const MAX_PASSKEY_BYTES: usize = 16 * 1024;
/// A decided write usually ends within this, which spares a browser without script a page in between.
const OUTCOME_WAIT: Duration = Duration::from_millis(700);

const NO_SUCH_PAGE: (StatusCode, &str) = (
    StatusCode::NOT_FOUND,
    "There is no such approval. It may be long past.",
);

pub fn router(server: Arc<ApprovalServer>) -> Router {
    Router::new()
        .route("/{secret}", get(show).post(decide))
        .route("/{secret}/status", get(news))
        .route("/{secret}/challenge", post(challenge))
        .route("/{secret}/wallet", post(hand_over).put(hear_wallet))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .route(
            "/{secret}/passkey",
            post(approve_by_passkey).layer(DefaultBodyLimit::max(MAX_PASSKEY_BYTES)),
        )
        .with_state(server)
}

/// The page that a request's path names, and the tab that it comes from.
struct Visit {
    server: Arc<ApprovalServer>,
    page: Arc<Page>,
    /// A random name that a tab's script gives itself.
    tab: Option<String>,
}

impl FromRequestParts<Arc<ApprovalServer>> for Visit {
    type Rejection = (StatusCode, &'static str);

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Arc<ApprovalServer>,
    ) -> Result<Self, Self::Rejection> {
        let secret = parts.uri.path().split('/').nth(1).unwrap_or_default();
        let tab = parts
            .headers
            .get("chaingate-tab")
            .and_then(|it| it.to_str().ok());
        Ok(Self {
            page: server.find(secret).ok_or(NO_SUCH_PAGE)?,
            server: Arc::clone(server),
            tab: tab.map(str::to_owned),
        })
    }
}

impl Visit {
    fn status(&self, query: Option<String>) -> Status {
        Status::of(
            &self.server.guard,
            &self.page,
            Pressed::read(query.as_deref()),
        )
    }

    fn decide(self, approves: bool) -> Response {
        let pressed = match (
            self.page
                .decide(&self.server.guard, approves, Decider::Tab(self.tab)),
            approves,
        ) {
            (true, _) => Pressed::InTime,
            (false, true) => Pressed::ApproveTooLate,
            (false, false) => Pressed::DeclineTooLate,
        };
        Redirect::to(&format!(
            "/{}?{}",
            self.page.ticket.as_str(),
            pressed.query()
        ))
        .into_response()
    }

    /// Only for the tab that approved. Anyone else could say that the wallet had refused what it then sends.
    fn handover(&self) -> Result<&Handover, StatusCode> {
        let is_approver = self.tab.is_some()
            && *lock(&self.page.answer) == Some((true, Decider::Tab(self.tab.clone())));
        is_approver
            .then(|| self.page.write.handover())
            .ok_or(StatusCode::FORBIDDEN)
    }
}

async fn show(visit: Visit, RawQuery(query): RawQuery) -> Html<String> {
    let Visit { server, page, .. } = &visit;
    page.was_fetched.store(true, Ordering::SeqCst);
    if !server.guard.is_open(&page.ticket) {
        let _ = tokio::time::timeout(OUTCOME_WAIT, page.write.outcome()).await;
    }
    Html(html::document(
        page.write.view(),
        &visit.status(query),
        server.needs_a_passkey(),
    ))
}

async fn news(visit: Visit, RawQuery(query): RawQuery) -> Json<Status> {
    let status = visit.status(query);
    visit
        .page
        .is_followed
        .store(!status.has_ended, Ordering::SeqCst);
    Json(status)
}

async fn decide(visit: Visit, body: String) -> Response {
    let needs_script = visit.page.write.view().wallet.is_some() && visit.tab.is_none();
    match body.as_str() {
        "decision=approve" if visit.server.needs_a_passkey() => (
            StatusCode::FORBIDDEN,
            "A yes needs your passkey, and so the page's script.",
        )
            .into_response(),
        "decision=approve" if needs_script => (
            StatusCode::FORBIDDEN,
            "Your wallet is reached only by the page's script.",
        )
            .into_response(),
        "decision=approve" => visit.decide(true),
        "decision=decline" => visit.decide(false),
        _ => (StatusCode::BAD_REQUEST, "Use the page's buttons.").into_response(),
    }
}

async fn challenge(Visit { page, tab, .. }: Visit) -> Result<Json<Value>, StatusCode> {
    let (challenge, options) = Challenge::new().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    page.keep(tab, challenge);
    Ok(Json(options))
}

/// A challenge is kept with its page, so its answer approves that page's plan and no other.
async fn approve_by_passkey(visit: Visit, assertion: Bytes) -> Response {
    let Visit { server, page, tab } = &visit;
    let challenge = page
        .take_challenge(tab.as_deref())
        .context("its challenge has been used.");
    match challenge.and_then(|it| {
        server
            .passkeys
            .verify(it, &assertion, &server.origin.by_name())
    }) {
        Ok(()) => visit.decide(true),
        Err(cause) => (
            StatusCode::FORBIDDEN,
            format!("The passkey was not accepted: {cause}"),
        )
            .into_response(),
    }
}

async fn hand_over(visit: Visit) -> Result<Json<Option<Value>>, StatusCode> {
    Ok(Json(visit.handover()?.take()))
}

async fn hear_wallet(visit: Visit, Json(answer): Json<Value>) -> Result<(), StatusCode> {
    visit.handover().map(|it| it.answer(answer))
}
