//! Approval on a page, for clients without forms. It is served on loopback, under a secret that
//! only the browser is told.
//!
//! Other users can read the browser's command line. So either the page answers only our own user,
//! or the secret stays off that line.

mod browser;
mod enrolment;
mod html;
mod origin;
#[cfg(target_os = "linux")]
mod owner;
mod policy;
mod routes;
mod server;
mod status;
mod text;

use std::net::SocketAddr;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use chaingate_core::{Code, Error, Result, lock};
use chaingate_guard::{Asking, Guard, Submission, Verdict, Write};
use futures_util::future::OptionFuture;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep};

use self::origin::Origin;
use self::server::Decider;
use super::passkeys::Passkeys;
use crate::listener::Admission;
use server::{ApprovalServer, Page};

const LINGER: Duration = Duration::from_secs(2);
const ON_A_PAGE: Asking = Asking {
    place: "page",
    if_unanswered: "",
};
const NO_PORT: &str =
    "No port on loopback could be opened for the approval page, so nothing was sent. Try again.";
const NO_BROWSER: &str = "No browser could be opened for the approval page, so nothing was sent. The operator can set BROWSER \
    in the server's environment, use a client with forms (MCP elicitation), or run `chaingate call` in a terminal.";

pub use browser::Browser;
pub use enrolment::EnrolmentPage;

pub struct Pages {
    guard: Guard,
    passkeys: Arc<Passkeys>,
    /// In the service, the users who may see a page beside its own.
    visitors: Option<Vec<u32>>,
    /// Started for the first page.
    server: OnceCell<Arc<ApprovalServer>>,
}

impl Pages {
    /// What a client shows of a call meanwhile.
    pub const WAITING: &str = "Waiting for approval on the page that has opened in your browser";

    pub fn new(guard: Guard, passkeys: Passkeys) -> Self {
        Self {
            guard,
            passkeys: Arc::new(passkeys),
            visitors: None,
            server: OnceCell::new(),
        }
    }

    #[must_use]
    pub fn of_service(self, visitors: Vec<u32>) -> Self {
        Self {
            visitors: Some(visitors),
            ..self
        }
    }

    pub fn is_of_service(&self) -> bool {
        self.visitors.is_some()
    }

    pub fn has_passkeys(&self) -> bool {
        self.passkeys.list().is_ok_and(|it| !it.is_empty())
    }

    /// Those that can still be decided, oldest first.
    pub fn waiting(&self) -> Vec<Write> {
        self.open_pages()
            .iter()
            .map(|it| it.write.clone())
            .collect()
    }

    /// For the service's own user. Gives whether the write `id` was still waiting.
    pub fn decide_at_terminal(&self, id: &str, approves: bool) -> bool {
        let page = self
            .open_pages()
            .into_iter()
            .find(|it| it.write.summary().id == id);
        page.is_some_and(|it| it.decide(&self.guard, approves, Decider::Terminal))
    }

    /// Gives the URL of a write's page, for someone else to open. A failure ends the write.
    pub async fn publish(
        &self,
        Submission {
            write,
            ticket,
            joined,
            ..
        }: &Submission,
    ) -> Option<String> {
        let ticket = ticket.as_ref()?;
        let Ok(server) = self.server.get_or_try_init(|| self.start()).await else {
            self.guard
                .decide(ticket, Verdict::NotApproved(NO_PORT.to_owned()));
            return None;
        };
        if !joined {
            server.publish(ticket, write);
        }
        Some(server.url_of(ticket))
    }

    /// As `publish`, for a client that opens it. `None` where other users could then read it on a command line.
    pub async fn link(&self, submission: &Submission) -> Option<String> {
        let server = self.server.get_or_try_init(|| self.start()).await.ok()?;
        OptionFuture::from((!server.must_hide_urls).then(|| self.publish(submission))).await?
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
        let url = self
            .publish(submission)
            .await
            .filter(|_| !submission.joined);
        let (Some(url), Some(server), Some(ticket)) =
            (url, self.server.get().cloned(), submission.ticket.clone())
        else {
            return;
        };
        let write = submission.write.clone();
        write.report(Self::WAITING.to_owned());
        tokio::spawn(async move {
            let opened = match Browser::find() {
                Some(browser) if server.must_hide_urls => {
                    browser
                        .open_hidden(&url, async move { drop(write.outcome().await) })
                        .await
                }
                Some(browser) => browser.open(&url).await,
                None => false,
            };
            if !opened
                && !server
                    .find(ticket.as_str())
                    .is_some_and(|it| it.was_fetched.load(Ordering::SeqCst))
            {
                server
                    .guard
                    .decide(&ticket, Verdict::NotApproved(NO_BROWSER.to_owned()));
            }
        });
    }

    fn open_pages(&self) -> Vec<Arc<Page>> {
        let all = self
            .server
            .get()
            .map(|it| lock(&it.pages).clone())
            .unwrap_or_default();
        all.into_iter()
            .filter(|it| self.guard.is_open(&it.ticket))
            .collect()
    }

    async fn start(&self) -> std::io::Result<Arc<ApprovalServer>> {
        let (origin, listener) = Origin::bind().await?;
        let admission = own_user_only(origin.address, self.visitors.clone().unwrap_or_default());
        let server = Arc::new(ApprovalServer {
            guard: self.guard.clone(),
            origin: Arc::clone(&origin),
            passkeys: Arc::clone(&self.passkeys),
            is_of_service: self.is_of_service(),
            // Windows shows a command line only to its own user and to administrators.
            must_hide_urls: admission.is_none() && !cfg!(windows),
            pages: Mutex::default(),
        });
        origin.serve(listener, admission, routes::router(Arc::clone(&server)));
        Ok(server)
    }
}

/// `None` where the system does not tell whose a connection is.
#[cfg(target_os = "linux")]
fn own_user_only(listening: SocketAddr, visitors: Vec<u32>) -> Option<Admission> {
    const STRANGER: &str = "This page answers only the user that chaingate runs as. Open it in a browser \
        of that user's, or approve in a client with forms or with `chaingate call`.";
    let check = owner::OwnerCheck::new(listening)?;
    Some(Box::new(move |stream| {
        check
            .admits(stream, &visitors)
            .then_some(())
            .ok_or(STRANGER)
    }))
}

#[cfg(not(target_os = "linux"))]
fn own_user_only(_: SocketAddr, _: Vec<u32>) -> Option<Admission> {
    None
}
