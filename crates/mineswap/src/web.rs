//! JSON requests to one of MineSwap's servers, within its rate limit.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use chaingate_core::{Code, Error, Json, Result, Sent, lock};
use chaingate_http::{Answer, Endpoint, HttpError, Server, retry_after};
use http::{Method, Response, StatusCode};
use serde_json::json;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::codes::{RATE_LIMITED, UNTRUSTED_RESPONSE};

const MAX_REPLY_BYTES: usize = 1_000_000;
const REQUEST_WAIT: Duration = Duration::from_secs(30);
/// The servers allow 30 for each address, which others may share.
const MAX_PER_MINUTE: usize = 20;
const MINUTE: Duration = Duration::from_secs(60);
const MAX_RETRIES: u32 = 3;
const FIRST_DELAY: Duration = Duration::from_secs(2);
/// A client gives up on a call after a minute, so any longer delay is passed on and not slept through.
const MAX_DELAY: Duration = Duration::from_secs(20);

#[derive(Debug)]
pub struct Web {
    /// For the start of a sentence.
    name: &'static str,
    server: Server,
    /// When each recent request left, or is due to.
    recent: Mutex<VecDeque<Instant>>,
}

impl Web {
    pub fn new(name: &'static str, origin: Endpoint) -> Self {
        Self {
            name,
            server: Server::new(origin, MAX_REPLY_BYTES),
            recent: Mutex::default(),
        }
    }

    /// A POST if there is a `body`.
    pub async fn request(
        &self,
        path: &str,
        token: Option<&str>,
        body: Option<&Json>,
    ) -> Result<Answer> {
        let due = Instant::now() + MAX_DELAY;
        let mut retries = 0;
        loop {
            sleep_until(self.take_turn(due)?).await;
            let response = self.send(path, token, body).await?;
            let answer = Answer::of(&response);
            let delay = match (answer.status, named_delay(&response, &answer.body)) {
                (StatusCode::TOO_MANY_REQUESTS, named) => {
                    named.unwrap_or(FIRST_DELAY * 2_u32.pow(retries))
                }
                (StatusCode::SERVICE_UNAVAILABLE, Some(named)) => named,
                (status, _) if status.is_redirection() => {
                    return Err(self.untrusted("answered with a redirect, which is never followed"));
                }
                _ => return Ok(answer),
            };
            if retries == MAX_RETRIES || delay > due.saturating_duration_since(Instant::now()) {
                return Err(self.rate_limited(delay));
            }
            retries += 1;
            sleep(delay).await;
        }
    }

    pub fn untrusted(&self, fault: &str) -> Error {
        Error::new(
            UNTRUSTED_RESPONSE,
            format!("{} {fault}. Try again later.", self.name),
        )
    }

    /// When the next request may leave.
    fn take_turn(&self, due: Instant) -> Result<Instant> {
        let (mut recent, now) = (lock(&self.recent), Instant::now());
        let turn = recent
            .front()
            .filter(|_| recent.len() == MAX_PER_MINUTE)
            .map_or(now, |oldest| now.max(*oldest + MINUTE));
        if turn > due.max(now) {
            return Err(self.rate_limited(turn - now));
        }
        if recent.len() == MAX_PER_MINUTE {
            recent.pop_front();
        }
        recent.push_back(turn);
        Ok(turn)
    }

    async fn send(
        &self,
        path: &str,
        token: Option<&str>,
        body: Option<&Json>,
    ) -> Result<Response<Bytes>> {
        let url = self
            .server
            .endpoint()
            .url()
            .join(path)
            .map_err(Error::internal)?;
        let mut request = http::Request::get(url.as_str()).header("accept", "application/json");
        if body.is_some() {
            request = request
                .method(Method::POST)
                .header("content-type", "application/json");
        }
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let request = request
            .body(body.map(Json::to_string).unwrap_or_default().into())
            .map_err(Error::internal)?;
        let error = match timeout(REQUEST_WAIT, self.server.send(request)).await {
            Ok(Ok(response)) => return Ok(response),
            Ok(Err(HttpError::TooLarge)) => Error::new(
                Code::LimitExceeded,
                format!("{} sent over 1,000,000 bytes. Try again later.", self.name),
            ),
            _ => Error::new(
                Code::Unreachable,
                format!(
                    "{} ({}) gave no whole answer. Check the connection.",
                    self.name,
                    self.server.endpoint()
                ),
            ),
        };
        Err(if body.and(token).is_some() {
            perhaps_made(error)
        } else {
            error
        })
    }

    fn rate_limited(&self, delay: Duration) -> Error {
        let seconds = delay
            .as_secs()
            .saturating_add(u64::from(delay.subsec_nanos() > 0));
        let message = format!(
            "{} takes no more requests just now. Try again in {seconds} s.",
            self.name
        );
        Error::new(RATE_LIMITED, message).with_detail(json!({"retryAfterSeconds": seconds}))
    }
}

/// For a game move whose answer does not say whether it was made.
pub fn perhaps_made(mut error: Error) -> Error {
    error.sent = Sent::Unknown;
    error.note("The move may have been made: look with mineswap_state first.");
    error
}

fn named_delay(response: &Response<Bytes>, body: &Json) -> Option<Duration> {
    retry_after(response).or_else(|| Duration::try_from_secs_f64(body["retryAfter"].as_f64()?).ok())
}
