//! Requests to one server.

use std::future::pending;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use chaingate_core::{budget, lock};
use http::Request;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep};

use crate::Endpoint;
use crate::pace::Pacer;
use crate::reply::{HttpError, Reply, retry_after};
use crate::retry::{Fault, Tried};

const CONNECT_WAIT: Duration = Duration::from_secs(10);
const MAX_REQUESTS_AT_ONCE: usize = 256;

/// Half of the files that the process may open, since the journal and idle connections need some too.
static MAX_SOCKETS: LazyLock<usize> = LazyLock::new(|| (open_file_limit() / 2).clamp(8, 2_048));
static SOCKETS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*MAX_SOCKETS));

#[derive(Debug)]
pub struct Server {
    endpoint: Endpoint,
    max_reply_bytes: usize,
    /// Built on first use, since loading the platform's roots takes a while.
    client: OnceLock<Result<reqwest::Client, HttpError>>,
    /// Fewer than all the sockets, so that a slow server leaves some to the others.
    requests: Semaphore,
    pacer: Arc<Pacer>,
}

#[derive(Clone, Copy, Debug)]
pub struct Waits {
    /// The least time after which a request may have been lost, and a copy is sent beside it.
    pub for_a_copy: Duration,
    pub in_all: Duration,
}

impl Server {
    pub fn new(endpoint: Endpoint, max_reply_bytes: usize) -> Self {
        Self {
            pacer: Pacer::of(&endpoint),
            endpoint,
            max_reply_bytes,
            client: OnceLock::new(),
            requests: Semaphore::new((*MAX_SOCKETS * 3 / 4).min(MAX_REQUESTS_AT_ONCE)),
        }
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    /// Sends it once. The caller sets the deadline.
    pub async fn send(&self, request: Request<Bytes>) -> Reply {
        let _turn = (turn(&self.requests).await, turn(&SOCKETS).await);
        self.fetch(request, || {}).await
    }

    /// One attempt at a request that is safe to send twice, at the server's pace.
    pub async fn attempt<T>(
        &self,
        request: &Request<Bytes>,
        waits: Waits,
        read: impl Fn(Reply) -> Tried<T>,
    ) -> Tried<T> {
        let _turn = turn(&self.requests).await;
        let slot = match self.pacer.admit().await {
            Ok(slot) => Mutex::new(Some(slot)),
            Err(pause) => return read(Err(HttpError::Paused(pause))),
        };
        let _socket = turn(&SOCKETS).await;
        let send = async || {
            let left = Instant::now();
            let make_way = || {
                lock(&slot)
                    .take()
                    .into_iter()
                    .for_each(|it| it.answered(left.elapsed()))
            };
            let reply = match self.fetch(request.clone(), make_way).await {
                // Off this machine, a handshake or the lookup of a name can be lost like any request.
                Err(HttpError::Unconnected(cause)) if !self.endpoint.is_loopback() => {
                    Err(HttpError::Transport(cause))
                }
                reply => reply,
            };
            let pause = reply.as_ref().ok().and_then(retry_after);
            (left.elapsed(), pause, read(reply))
        };
        // A copy's failure says nothing of the first, which may only be slow.
        let copy = async |after| {
            sleep(after).await;
            if let Some(_turn) = self
                .requests
                .try_acquire()
                .ok()
                .zip(SOCKETS.try_acquire().ok())
                && !self.pacer.is_paused()
                // A large reply is arriving, or waiting for its share.
                && lock(&slot).is_some()
                && let answered @ (.., (_, None)) = Box::pin(send()).await
            {
                return answered;
            }
            pending().await
        };
        let late = waits.for_a_copy.max(self.pacer.round_trip() * 4);
        let (took, pause, tried) = tokio::select! {
            biased;
            first = send() => first,
            second = copy(late) => second,
            third = copy(late * 3) => third,
            () = sleep(waits.in_all) => return read(Err(HttpError::TimedOut(waits.in_all))),
        };
        match (lock(&slot).take(), &tried.1) {
            (Some(slot), None) => slot.answered(took),
            (Some(slot), Some(Fault::Throttled)) => slot.throttled(pause),
            _ => {}
        }
        tried
    }

    /// `make_way` is called before a large reply waits for its share of memory.
    async fn fetch(&self, request: Request<Bytes>, make_way: impl Fn()) -> Reply {
        let client = self.client.get_or_init(|| client_for(&self.endpoint));
        let client = client.as_ref().map_err(Clone::clone)?;
        let mut incoming = client.execute(request.try_into()?).await?;
        let (mut body, mut share) = (Vec::new(), None);
        while let Some(chunk) = incoming.chunk().await? {
            if body.len() + chunk.len() > self.max_reply_bytes {
                return Err(HttpError::TooLarge);
            }
            if body.len() + chunk.len() > budget::LARGE_BYTES && share.is_none() {
                make_way();
                share = Some(budget::take_share().await);
            }
            body.extend_from_slice(&chunk);
        }
        let mut response = http::Response::new(Bytes::from(body));
        *response.status_mut() = incoming.status();
        *response.headers_mut() = std::mem::take(incoming.headers_mut());
        Ok(response)
    }
}

/// A call with a share of memory does not queue, since those who hold the turns may be waiting for it to end.
async fn turn(turns: &Semaphore) -> Option<SemaphorePermit<'_>> {
    match budget::has_share() {
        true => turns.try_acquire().ok(),
        false => turns.acquire().await.ok(),
    }
}

fn client_for(endpoint: &Endpoint) -> Result<reqwest::Client, HttpError> {
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("chaingate/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .pool_max_idle_per_host(*MAX_SOCKETS / 8)
        .connect_timeout(CONNECT_WAIT);
    if endpoint.is_loopback() {
        // Loopback is trusted for its root key, so no proxy may stand in for it.
        builder = builder.no_proxy();
    }
    if endpoint.url().scheme() == "http" {
        // Loading the platform's roots would be most of the start-up time.
        builder = builder.tls_certs_only([]);
    }
    Ok(builder.build()?)
}

#[cfg(unix)]
fn open_file_limit() -> usize {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current;
    limit
        .and_then(|it| it.try_into().ok())
        .unwrap_or(usize::MAX)
}

#[cfg(not(unix))]
fn open_file_limit() -> usize {
    usize::MAX
}
