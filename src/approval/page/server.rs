//! The pages that are being served.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use chaingate_core::lock;
use chaingate_guard::{Guard, Ticket, Write};

/// How many pages are kept, so that a tab can still show what became of its write.
const MAX_PAGES: usize = 64;

pub struct ApprovalServer {
    pub guard: Guard,
    /// The one `Host` that is answered: `127.0.0.1:PORT`.
    pub host: String,
    /// Whether another user could read a URL on a command line, and use it.
    pub must_hide_urls: bool,
    pub pages: Mutex<VecDeque<Arc<Page>>>,
}

pub struct Page {
    pub ticket: Ticket,
    pub write: Write,
    pub was_fetched: AtomicBool,
    /// Whether a tab is asking for news, and has not been told of the end.
    pub is_followed: AtomicBool,
    /// The answer that was given on it, in any tab.
    pub was_approved: Mutex<Option<bool>>,
}

impl ApprovalServer {
    /// Gives the page's URL.
    pub fn publish(&self, page: &Arc<Page>) -> String {
        let mut pages = lock(&self.pages);
        if pages.len() >= MAX_PAGES
            && let Some(oldest_closed) = pages
                .iter()
                .position(|page| !self.guard.is_open(&page.ticket))
        {
            pages.remove(oldest_closed);
        }
        pages.push_back(Arc::clone(page));
        format!("http://{}/{}", self.host, page.ticket.as_str())
    }

    pub fn find(&self, secret: &str) -> Option<Arc<Page>> {
        lock(&self.pages)
            .iter()
            .find(|page| page.ticket.is(secret))
            .cloned()
    }
}
