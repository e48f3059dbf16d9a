//! The game's server: the session, and errors in our own words.

pub mod replies;

use std::sync::Mutex;
use std::time::Duration;

use chaingate_core::{Code, Error, Json, Result, lock};
use chaingate_guard::SiweDomain;
use chaingate_http::{Answer, Endpoint};
use http::StatusCode;
use serde_json::json;
use tokio::time::{Instant, sleep_until};
use zeroize::Zeroizing;

use crate::codes::GAME_ERROR;
use crate::form::Form;
use crate::pins::CHAIN_ID;
use crate::web::{Web, perhaps_made};

/// The only message that the venue signs. A play session is never opened, since it locks the agent out.
pub const LOGIN: SiweDomain = SiweDomain {
    domain: "www.mineswap.app",
    chain_id: CHAIN_ID,
    statement: "Sign in to MineSwap to play your Gold Mine #{id}. This is a free signature, not a transaction; it can't move \
                your tokens or NFTs, and it expires in 5 minutes.",
};

const BETWEEN_CLICKS: Duration = Duration::from_secs(5);

pub struct Game {
    pub web: Web,
    /// Kept only here, and never shown.
    pub token: Mutex<Option<Zeroizing<String>>>,
    last_mined: tokio::sync::Mutex<Option<Instant>>,
}

impl Game {
    pub fn new(origin: Endpoint) -> Self {
        Self {
            web: Web::new("The game's server", origin),
            token: Mutex::default(),
            last_mined: Default::default(),
        }
    }

    pub fn is_logged_in(&self) -> bool {
        lock(&self.token).is_some()
    }

    /// The reply is the server's own, and must be picked over before anyone sees it.
    pub async fn call(&self, path: &str, body: Option<Json>) -> Result<Json> {
        let token = lock(&self.token).clone().ok_or_else(|| {
            Error::new(
                Code::InvalidArgument,
                "There is no session with the game. Call mineswap_login first, which is listed only if the operator has enabled writes.",
            )
        })?;
        let answer = self
            .web
            .request(&format!("/api/agent/{path}"), Some(&token), body.as_ref())
            .await?;
        if answer.status == StatusCode::UNAUTHORIZED {
            lock(&self.token).take_if(|current| *current == token);
        }
        let is_unclear = answer.status.is_server_error()
            || (answer.status.is_success() && !answer.body.is_object());
        checked(answer).map_err(|error| {
            if is_unclear && body.is_some() {
                perhaps_made(error)
            } else {
                error
            }
        })
    }

    /// Waits until the server will take another `mine`.
    pub async fn pace(&self) {
        let mut last = self.last_mined.lock().await;
        if let Some(last) = last.filter(|_| self.is_logged_in()) {
            sleep_until(last + BETWEEN_CLICKS).await;
        }
        *last = self.is_logged_in().then(Instant::now);
    }
}

pub fn checked(answer: Answer) -> Result<Json> {
    match answer.status.is_success() {
        true if answer.body.is_object() && answer.body["success"] != false => Ok(answer.body),
        _ => Err(failure(&answer)),
    }
}

pub fn failure(Answer { status, body }: &Answer) -> Error {
    let code = Form::Code.pick(&body["code"]);
    let mut detail = json!({"status": status.as_u16(), "code": code});
    let meaning = match status.as_u16() {
        400 => "It found the request invalid.",
        401 => "The session has ended. Call mineswap_login again.",
        403 => "It has denied this wallet.",
        404 => "It has no record of this mine yet. Call mineswap_state first.",
        409 if code == "SCOUTS" => {
            (detail["need"], detail["have"]) = (
                Form::Integer.pick(&body["need"]),
                Form::Integer.pick(&body["have"]),
            );
            "There are too few scouts for that expedition: see `detail`."
        }
        409 if body["sessionConflict"] == true => {
            "A browser has played in the last two minutes, or a play session is open. Close it, and wait."
        }
        409 => "It is busy with this mine. Try again shortly.",
        _ => "That is the server's own fault. Try later.",
    };
    Error::new(
        GAME_ERROR,
        format!(
            "The game answered with an error (HTTP {}). {meaning}",
            status.as_u16()
        ),
    )
    .with_detail(detail)
}
