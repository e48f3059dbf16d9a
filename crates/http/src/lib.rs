//! The one HTTP client: it follows no redirect, bounds each reply, and names only the host.

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use chaingate_core::Json;
use tokio::sync::Semaphore;
use url::{Host, Url};

const LEAST_SECRET_CHARS: usize = 6;
const CONNECT_WAIT: Duration = Duration::from_secs(10);
/// Each holds a socket, and the journal needs files too. Further ones wait their turn.
pub const MAX_REQUESTS_AT_ONCE: usize = 256;
/// Only a few replies at a time may grow past this, or a server could fill every request's to the limit.
const LARGE_REPLY_BYTES: usize = 128 * 1024;
const MAX_LARGE_REPLIES_AT_ONCE: usize = 4;

/// A server's address. A path or a user name may hold a secret, so only the host is ever shown.
#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint(Url);

impl Endpoint {
    pub fn url(&self) -> &Url {
        &self.0
    }

    /// Whether nobody on the way could read or alter its answers.
    pub fn is_secure(&self) -> bool {
        self.0.scheme() == "https" || self.is_loopback()
    }

    pub fn may_hold_a_secret(&self) -> bool {
        self.secrets().next().is_some() || self.0.password().is_some()
    }

    /// The parts of it that are long enough to be a key.
    fn secrets(&self) -> impl Iterator<Item = &str> {
        let url = &self.0;
        let private = [
            url.username(),
            url.password().unwrap_or_default(),
            url.path(),
            url.query().unwrap_or_default(),
        ];
        private
            .into_iter()
            .flat_map(|part| part.split(['/', '&', '=']))
            .filter(|part| part.len() >= LEAST_SECRET_CHARS)
    }

    /// Its user name and password, as an `Authorization` header holds them.
    pub fn basic_credentials(&self) -> Option<String> {
        let pair = format!("{}:{}", self.0.username(), self.0.password()?);
        Some(data_encoding::BASE64.encode(pair.as_bytes()))
    }

    /// Some servers repeat the key that they were given.
    pub fn redact(&self, text: &str) -> String {
        let credentials = self.basic_credentials();
        self.secrets()
            .chain(credentials.as_deref())
            .fold(text.to_owned(), |text, part| text.replace(part, "…"))
    }

    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    #[error(transparent)]
    Malformed(#[from] url::ParseError),
    #[error("it must start with http:// or https://")]
    NotHttp,
}

impl FromStr for Endpoint {
    type Err = UrlError;

    fn from_str(text: &str) -> Result<Self, UrlError> {
        let url = Url::parse(text)?;
        match url.scheme() {
            "http" | "https" => Ok(Self(url)),
            _ => Err(UrlError::NotHttp),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.host_str().unwrap_or_default())?;
        self.0.port().map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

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

#[derive(Debug)]
pub struct Client {
    inner: reqwest::Client,
    most_reply_bytes: usize,
    requests: Semaphore,
    large_replies: Semaphore,
}

impl Client {
    /// A client for `endpoint` alone. Callers set their own deadlines.
    pub fn new(endpoint: &Endpoint, most_reply_bytes: usize) -> Result<Self, HttpError> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("chaingate/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_WAIT);
        if endpoint.is_loopback() {
            // Loopback is trusted for its root key, so no proxy may stand in for it.
            builder = builder.no_proxy();
        }
        if endpoint.url().scheme() == "http" {
            // Loading the platform's roots would be most of the start-up time.
            builder = builder.tls_certs_only([]);
        }
        Ok(Self {
            inner: builder.build()?,
            most_reply_bytes,
            requests: Semaphore::new(MAX_REQUESTS_AT_ONCE),
            large_replies: Semaphore::new(MAX_LARGE_REPLIES_AT_ONCE),
        })
    }

    pub async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, HttpError> {
        let _turn = self.requests.acquire().await;
        let mut incoming = self.inner.execute(request.try_into()?).await?;
        let (mut body, mut room) = (Vec::new(), None);
        while let Some(chunk) = incoming.chunk().await? {
            if body.len() + chunk.len() > self.most_reply_bytes {
                return Err(HttpError::TooLarge);
            }
            if body.len() + chunk.len() > LARGE_REPLY_BYTES && room.is_none() {
                room = Some(self.large_replies.acquire().await);
            }
            body.extend_from_slice(&chunk);
        }
        let mut response = http::Response::new(Bytes::from(body));
        *response.status_mut() = incoming.status();
        *response.headers_mut() = std::mem::take(incoming.headers_mut());
        Ok(response)
    }
}

/// A server whose client is built on first use, since loading the platform's roots takes a while.
#[derive(Debug)]
pub struct Lazy {
    endpoint: Endpoint,
    most_reply_bytes: usize,
    client: OnceLock<Result<Client, HttpError>>,
}

impl Lazy {
    pub fn new(endpoint: Endpoint, most_reply_bytes: usize) -> Self {
        Self {
            endpoint,
            most_reply_bytes,
            client: OnceLock::new(),
        }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, HttpError> {
        let build = || Client::new(&self.endpoint, self.most_reply_bytes);
        let client = self.client.get_or_init(build).as_ref();
        client.map_err(Clone::clone)?.send(request).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(text: &str) -> Endpoint {
        text.parse().unwrap()
    }

    #[test]
    fn only_the_host_is_shown() {
        let keyed = endpoint("https://me:secret@node.example:8443/v2/secret?key=secret");
        assert_eq!(
            format!("{keyed} {keyed:?}"),
            "node.example:8443 node.example:8443"
        );
    }

    #[test]
    fn a_secret_that_a_server_repeats_is_removed() {
        let keyed = endpoint("https://me:hunter22@node.example/v2/path-key?key=query-key");
        assert_eq!(
            keyed.redact("hunter22, Basic bWU6aHVudGVyMjI=, /v2/path-key?key=query-key"),
            "…, Basic …, /v2/…?key=…"
        );
    }

    #[test]
    fn a_name_that_only_looks_like_loopback_is_remote() {
        for url in ["http://localhost:1", "http://127.9.0.1", "http://[::1]:1"] {
            assert!(endpoint(url).is_loopback(), "{url}");
        }
        for url in ["http://127.0.0.1.example", "http://localhost@a.example"] {
            assert!(!endpoint(url).is_loopback(), "{url}");
        }
    }
}
