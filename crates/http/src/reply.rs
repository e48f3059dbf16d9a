//! What a request can come to.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use chaingate_core::Json;

pub type Reply = Result<http::Response<Bytes>, HttpError>;

/// A web API's reply.
#[derive(Debug)]
pub struct Answer {
    pub status: http::StatusCode,
    /// Null if it is not JSON.
    pub body: Json,
}

impl Answer {
    pub fn of(response: &http::Response<Bytes>) -> Self {
        Self {
            status: response.status(),
            body: serde_json::from_slice(response.body()).unwrap_or_default(),
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum HttpError {
    #[error("{0}")]
    Transport(String),
    /// No byte of the request left.
    #[error("{0}")]
    Unconnected(String),
    #[error("the reply is too large")]
    TooLarge,
    #[error("none came in {} s", .0.as_secs())]
    TimedOut(Duration),
    /// Nothing was sent, since the server has asked for a longer pause than a call can wait.
    #[error("it takes no more requests for {} s", .0.as_secs() + 1)]
    Paused(Duration),
}

impl From<reqwest::Error> for HttpError {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let mut cause: &dyn std::error::Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        if error.is_connect() {
            Self::Unconnected(cause.to_string())
        } else {
            Self::Transport(cause.to_string())
        }
    }
}

/// How long its `Retry-After` header asks for, in seconds or as a date.
pub fn retry_after(response: &http::Response<Bytes>) -> Option<Duration> {
    let text = response.headers().get("retry-after")?.to_str().ok()?.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    let seconds = text.parse().ok().map(Duration::try_from_secs_f64);
    (seconds.and_then(Result::ok)).or_else(|| httpdate::parse_http_date(text).ok().map(until))
}
