//! The pages that are being served.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use chaingate_core::lock;
use chaingate_guard::{Guard, Ticket, Verdict, Write};

use super::origin::Origin;
use crate::approval::passkeys::{Challenge, Passkeys};

/// How many pages are kept, so that a tab can still show what became of its write.
const MAX_PAGES: usize = 64;
const MAX_CHALLENGES: usize = 16;

pub struct ApprovalServer {
    pub guard: Guard,
    pub origin: Arc<Origin>,
    pub passkeys: Arc<Passkeys>,
    /// The agent then knows each URL, which so proves nothing.
    pub is_of_service: bool,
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
    /// Whether it was approved, and where.
    pub answer: Mutex<Option<(bool, Decider)>>,
    /// Each with the tab that asked for it, oldest first.
    challenges: Mutex<VecDeque<(Option<String>, Challenge)>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decider {
    /// By its name, if it runs script.
    Tab(Option<String>),
    Terminal,
}

impl ApprovalServer {
    pub fn needs_a_passkey(&self) -> bool {
        self.is_of_service || self.passkeys.are_required()
    }

    pub fn publish(&self, ticket: &Ticket, write: &Write) -> Arc<Page> {
        let mut pages = lock(&self.pages);
        if pages.len() >= MAX_PAGES
            && let Some(oldest_closed) = pages
                .iter()
                .position(|page| !self.guard.is_open(&page.ticket))
        {
            pages.remove(oldest_closed);
        }
        let page = Arc::new(Page {
            ticket: ticket.clone(),
            write: write.clone(),
            was_fetched: false.into(),
            is_followed: false.into(),
            answer: Mutex::default(),
            challenges: Mutex::default(),
        });
        pages.push_back(Arc::clone(&page));
        page
    }

    pub fn url_of(&self, ticket: &Ticket) -> String {
        let origin = if self.needs_a_passkey() {
            self.origin.by_name()
        } else {
            self.origin.by_address()
        };
        format!("{origin}/{}", ticket.as_str())
    }

    pub fn find(&self, secret: &str) -> Option<Arc<Page>> {
        lock(&self.pages)
            .iter()
            .find(|page| page.ticket.is(secret))
            .cloned()
    }
}

impl Page {
    /// Gives whether that came in time.
    pub fn decide(&self, guard: &Guard, approves: bool, decider: Decider) -> bool {
        let place = if decider == Decider::Terminal {
            "at the terminal"
        } else {
            "on the page"
        };
        let verdict = match approves {
            true => Verdict::Approved,
            false => Verdict::Declined(format!(
                "The user declined {place}. Nothing was sent. Do not call again unless the user asks you to."
            )),
        };
        // Held across the decision, so that no tab sees it closed and unanswered.
        let mut answer = lock(&self.answer);
        let is_in_time = guard.decide(&self.ticket, verdict);
        if is_in_time {
            *answer = Some((approves, decider));
        }
        is_in_time
    }

    pub fn keep(&self, tab: Option<String>, challenge: Challenge) {
        let mut challenges = lock(&self.challenges);
        challenges.retain(|it| it.0 != tab);
        if challenges.len() == MAX_CHALLENGES {
            challenges.pop_front();
        }
        challenges.push_back((tab, challenge));
    }

    pub fn take_challenge(&self, tab: Option<&str>) -> Option<Challenge> {
        let mut challenges = lock(&self.challenges);
        let at = challenges.iter().position(|it| it.0.as_deref() == tab)?;
        challenges.remove(at).map(|it| it.1)
    }
}
