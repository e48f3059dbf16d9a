//! `chaingate --connect`: passes a client's messages to the service and back. It holds no key and no
//! setting, only enough of the conversation to take it up again when the service restarts.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use chaingate_core::{Code, Error, Failure, Json, Sent, file, json::MAX_BYTES, lock, untrusted};
use serde::Deserialize;
use serde_json::json;

use super::socket::REFUSED;
use crate::approval::Browser;
use crate::mcp::OPEN_PAGE;

/// How long a request waits for a service that is not running.
const SERVICE_WAIT: Duration = Duration::from_secs(15);
const RETRY_PAUSE: Duration = Duration::from_millis(100);
const INITIALIZE: &str = "initialize";
const LISTEN: &str = "subscriptions/listen";
const CALL: &str = "tools/call";
const CANCELLED: &str = "notifications/cancelled";

#[derive(Default, Deserialize)]
struct Head {
    id: Option<Json>,
    method: Option<String>,
}

struct Request {
    id: Json,
    method: String,
    /// Empty for a tool call, which is never sent twice.
    line: Vec<u8>,
}

#[derive(Default)]
struct Link {
    service: Option<UnixStream>,
    has_client_left: bool,
}

#[derive(Default)]
struct Relay {
    /// Held while a message is written. `open` has a lock of its own, so that answers flow meanwhile.
    link: Mutex<Link>,
    connected: Condvar,
    /// The requests that have no answer yet, by their ids.
    open: Mutex<BTreeMap<String, Request>>,
}

pub fn run(socket: &Path) -> Result<(), Failure> {
    let (relay, shown) = (Arc::<Relay>::default(), file::shown(socket));
    let upward = Arc::clone(&relay);
    thread::Builder::new()
        .spawn(move || upward.pass_requests(&shown))
        .map_err(Failure::failed)?;

    // The `initialize` of a client that has had its answer.
    let mut greeting = None;
    while !lock(&relay.link).has_client_left {
        if let Ok(service) = UnixStream::connect(socket) {
            let ended = relay.converse(service, &mut greeting);
            lock(&relay.link).service = None;
            if let Ok(Some(refusal)) = ended {
                return Err(Failure::Usage(refusal));
            }
            relay.give_up_calls();
        }
        thread::sleep(RETRY_PAUSE);
    }
    Ok(())
}

impl Relay {
    fn pass_requests(&self, socket: &str) {
        let mut input = io::stdin().lock();
        while let Some(line) = next_line(&mut input) {
            let Head { id, method } = serde_json::from_slice(&line).unwrap_or_default();
            if method.as_deref() == Some(CANCELLED) {
                lock(&self.open).remove(&params(&line)["requestId"].to_string());
            }
            let request = id.zip(method);
            if let (false, Some((id, method))) = (self.deliver(&line, request.as_ref()), &request) {
                let cause = format!("The chaingate service is not running at {socket}.");
                fail(
                    id,
                    method,
                    &Error::unsent(Code::Unreachable, cause, "The operator can start it."),
                );
            }
        }
        let mut link = lock(&self.link);
        link.has_client_left = true;
        drop(link.service.as_ref().map(|it| it.shutdown(Shutdown::Write)));
    }

    /// Gives whether a service took it. Only a request waits for one.
    fn deliver(&self, line: &[u8], request: Option<&(Json, String)>) -> bool {
        let (mut link, patience) = (
            lock(&self.link),
            request.map_or(Duration::ZERO, |_| SERVICE_WAIT),
        );
        loop {
            let waited = self
                .connected
                .wait_timeout_while(link, patience, |it| it.service.is_none());
            link = waited.unwrap_or_else(PoisonError::into_inner).0;
            let Some(service) = &mut link.service else {
                return false;
            };
            if let Some((id, method)) = request.cloned() {
                let line = if method == CALL {
                    Vec::new()
                } else {
                    line.to_vec()
                };
                lock(&self.open).insert(id.to_string(), Request { id, method, line });
            }
            if service.write_all(line).is_ok() {
                return true;
            }
            link.service = None;
            drop(request.map(|it| lock(&self.open).remove(&it.0.to_string())));
        }
    }

    /// Until the service closes the socket. Gives its reason, if it refused us.
    fn converse(
        &self,
        mut service: UnixStream,
        greeting: &mut Option<Request>,
    ) -> io::Result<Option<String>> {
        let mut answers = BufReader::new(service.try_clone()?);
        if let Some(Request { line, .. }) = greeting {
            // A service that refuses us says why and hangs up, so a failed write is followed by a read.
            drop(service.write_all(line));
            let answer = next_line(&mut answers).ok_or(io::ErrorKind::UnexpectedEof)?;
            if let Some(reason) = refusal(&answer) {
                return Ok(Some(reason));
            }
            writeln!(
                service,
                "{}",
                json!({"jsonrpc": "2.0", "method": "notifications/initialized"})
            )?;
            announce_tools(&json!({}));
        }
        for Request { id, method, line } in lock(&self.open).values() {
            drop(service.write_all(line));
            if method == LISTEN {
                announce_tools(&json!({"_meta": {"io.modelcontextprotocol/subscriptionId": id}}));
            }
        }
        match &mut *lock(&self.link) {
            Link {
                has_client_left: true,
                ..
            } => return Ok(None),
            link => link.service = Some(service),
        }
        self.connected.notify_all();

        while let Some(line) = next_line(&mut answers) {
            let Head { id, method } = serde_json::from_slice(&line).unwrap_or_default();
            match (method.as_deref(), id) {
                (Some(REFUSED), _) => return Ok(refusal(&line)),
                (Some(OPEN_PAGE), _) => open_page(&params(&line)),
                (None, Some(id)) => {
                    let answered = lock(&self.open).remove(&id.to_string());
                    *greeting = answered
                        .filter(|it| it.method == INITIALIZE)
                        .or(greeting.take());
                    tell(&line);
                }
                // Half of a message is all that a service which died may have left.
                _ if line.ends_with(b"\n") || line.len() > MAX_BYTES => tell(&line),
                _ => {}
            }
        }
        Ok(None)
    }

    fn give_up_calls(&self) {
        let message = "The chaingate service stopped before it answered. If this was a write, it may have been sent: look at write_status before you call again.";
        let error = Error {
            sent: Sent::Unknown,
            ..Error::new(Code::OutcomeUnknown, message)
        };
        for (_, call) in lock(&self.open).extract_if(.., |_, it| it.method == CALL) {
            fail(&call.id, CALL, &error);
        }
    }
}

/// One that is too long comes in pieces, and the service refuses it.
fn next_line(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    input
        .take(MAX_BYTES as u64 + 1)
        .read_until(b'\n', &mut line)
        .ok()?;
    Some(line).filter(|it| !it.is_empty())
}

fn refusal(line: &[u8]) -> Option<String> {
    params(line)["reason"].as_str().map(untrusted::visible)
}

fn params(line: &[u8]) -> Json {
    serde_json::from_slice::<Json>(line)
        .ok()
        .and_then(|mut it| Some(it.get_mut("params")?.take()))
        .unwrap_or_default()
}

/// A client that no longer reads is about to close its end, which is what stops us.
fn tell(line: &[u8]) {
    let mut output = io::stdout().lock();
    drop(output.write_all(line).and_then(|()| output.flush()));
}

fn announce_tools(params: &Json) {
    let news =
        json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed", "params": params});
    tell(format!("{news}\n").as_bytes());
}

fn fail(id: &Json, method: &str, error: &Error) {
    let content = json!([{"type": "text", "text": json!({"error": error}).to_string()}]);
    let answer = match method {
        CALL => {
            json!({"jsonrpc": "2.0", "id": id, "result": {"resultType": "complete", "isError": true, "content": content}})
        }
        _ => {
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32_000, "message": error.to_string()}})
        }
    };
    tell(format!("{answer}\n").as_bytes());
}

/// If it cannot be opened, the service's answer gives the URL.
fn open_page(params: &Json) {
    let url = params["url"]
        .as_str()
        .and_then(|it| url::Url::parse(it).ok());
    let url = url.filter(|it| (it.scheme(), it.host_str()) == ("http", Some("localhost")));
    if let Some((url, browser)) = url.zip(Browser::find()) {
        let runtime = || {
            tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
        };
        drop(
            thread::Builder::new()
                .spawn(move || runtime().map(|it| it.block_on(browser.open(url.as_str())))),
        );
    }
}
