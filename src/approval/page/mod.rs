//! Approval on a page, for clients without forms. It is served on loopback, under a secret that
//! only the browser is told.
//!
//! Other users can read the browser's command line. So either the page answers only our own user,
//! or the secret stays off that line.

mod browser;
mod html;
#[cfg(target_os = "linux")]
mod owner;
mod routes;
mod server;
mod status;
mod text;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use chaingate_core::{Code, Error, Result, lock};
use chaingate_guard::{Asking, Guard, Submission, Verdict};
use tokio::net::TcpListener;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep};

use crate::listener::{self, Admission};
use browser::Browser;
use server::{ApprovalServer, Page};

/// For a request's body to arrive. Answering it takes a moment.
const BODY_WAIT: Duration = Duration::from_secs(30);

const LINGER: Duration = Duration::from_secs(2);
const ON_A_PAGE: Asking = Asking {
    place: "page",
    if_unanswered: "",
};
const NO_BROWSER: &str = "No browser could be opened for the approval page, so nothing was sent. The operator can set BROWSER \
    in the server's environment, use a client with forms (MCP elicitation), or run `chaingate call` in a terminal.";

pub struct Pages {
    guard: Guard,
    /// Started for the first page.
    server: OnceCell<Arc<ApprovalServer>>,
}

impl Pages {
    pub fn new(guard: Guard) -> Self {
        Self {
            guard,
            server: OnceCell::new(),
        }
    }

    /// How the guard is told that a page will ask, or why none can.
    pub fn asking() -> Result<Asking> {
        Browser::find()
            .map(|_| ON_A_PAGE)
            .ok_or_else(|| Error::new(Code::NotApproved, NO_BROWSER))
    }

    /// Lets each tab that follows a write hear of its end, before the process leaves.
    pub async fn linger(&self) {
        let is_followed = |server: &Arc<ApprovalServer>| {
            lock(&server.pages)
                .iter()
                .any(|it| it.is_followed.load(Ordering::SeqCst))
        };
        let due = Instant::now() + LINGER;
        while self.server.get().is_some_and(is_followed) && Instant::now() < due {
            sleep(LINGER / 40).await;
        }
    }

    /// Opens the page of a write that has just been submitted. A failure ends the write.
    pub async fn open(&self, submission: &Submission) {
        let Submission {
            write,
            ticket: Some(ticket),
            joined: false,
            ..
        } = submission
        else {
            return;
        };
        let page = Arc::new(Page {
            ticket: ticket.clone(),
            write: write.clone(),
            was_fetched: AtomicBool::new(false),
            is_followed: AtomicBool::new(false),
            was_approved: Mutex::default(),
        });
        let published = self
            .server
            .get_or_try_init(|| start(self.guard.clone()))
            .await
            .ok()
            .map(|server| (server.publish(&page), server.must_hide_urls));
        let guard = self.guard.clone();
        tokio::spawn(async move {
            let opened = match published.zip(Browser::find()) {
                Some(((url, false), browser)) => browser.open(&url).await,
                Some(((url, true), browser)) => {
                    let write = page.write.clone();
                    let ended = async move { drop(write.outcome().await) };
                    browser.open_hidden(&url, ended).await
                }
                None => false,
            };
            if !opened && !page.was_fetched.load(Ordering::SeqCst) {
                guard.decide(&page.ticket, Verdict::NotApproved(NO_BROWSER.to_owned()));
            }
        });
    }
}

async fn start(guard: Guard) -> std::io::Result<Arc<ApprovalServer>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let address = listener.local_addr()?;
    let admission = own_user_only(address);
    let server = Arc::new(ApprovalServer {
        guard,
        host: address.to_string(),
        // Windows shows a command line only to its own user and to administrators.
        must_hide_urls: admission.is_none() && !cfg!(windows),
        pages: Mutex::default(),
    });
    let (routes, never) = (routes::router(Arc::clone(&server)), std::future::pending());
    tokio::spawn(listener::serve(
        listener, admission, routes, BODY_WAIT, never,
    ));
    Ok(server)
}

/// `None` where the system does not tell whose a connection is.
#[cfg(target_os = "linux")]
fn own_user_only(listening: SocketAddr) -> Option<Admission> {
    const STRANGER: &str = "This page answers only the user that chaingate runs as. Open it in a browser \
        of that user's, or approve in a client with forms or with `chaingate call`.";
    let check = owner::OwnerCheck::new(listening)?;
    Some(Box::new(move |stream| {
        check.admits(stream).then_some(()).ok_or(STRANGER)
    }))
}

#[cfg(not(target_os = "linux"))]
fn own_user_only(_: SocketAddr) -> Option<Admission> {
    None
}
