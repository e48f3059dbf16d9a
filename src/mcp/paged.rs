//! Waiting for a page's answer, so that the person behind any client can tell that it waits, and where.

use std::time::Duration;

use chaingate_guard::{State, Write};
use rmcp::RoleServer;
use rmcp::service::RequestContext;
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use super::follow::{follow, pending, unfinished};
use super::habits::Habits;
use crate::gateway::{Answer, Role};

/// Long enough to learn that no browser opened.
const SILENT_WAIT: Duration = Duration::from_secs(2);
/// How long a model has to ask after a write, where a cancellation would not be heard.
const GRACE: Duration = Duration::from_secs(30);

/// Counts a session's open calls of `write_status`.
#[derive(Debug, Default)]
pub struct Followers(watch::Sender<usize>);

pub struct Following<'a>(&'a watch::Sender<usize>);

impl Followers {
    pub fn join(&self) -> Following<'_> {
        self.0.send_modify(|count| *count += 1);
        Following(&self.0)
    }

    pub async fn wait_for_page(
        &self,
        write: &Write,
        role: Role,
        due: Instant,
        context: &RequestContext<RoleServer>,
    ) -> Answer {
        let (client, is_waiting) = (Habits::of(context), || {
            write.summary().state == State::AwaitingApproval
        });
        if client.hides_progress {
            match timeout(SILENT_WAIT, follow(write, role, context)).await {
                Ok(answer) => return answer,
                Err(_) if is_waiting() => {
                    let news = "The user cannot see that this write is waiting. Tell them now to approve it on the page that has opened in their browser.";
                    return pending(write, role, news);
                }
                Err(_) => {}
            }
        }
        match timeout_at(due, follow(write, role, context)).await {
            Ok(answer) => answer,
            Err(_) if client.cancels_in_silence && is_waiting() && role == Role::Owner => {
                tokio::spawn(withdraw_once_left(write.clone(), self.0.subscribe()));
                pending(
                    write,
                    role,
                    "The write is waiting on a page in the user's browser. It is withdrawn once you have not followed it for 30 s.",
                )
            }
            Err(_) => unfinished(write, role),
        }
    }
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}

async fn withdraw_once_left(write: Write, mut followers: watch::Receiver<usize>) {
    while write.summary().state == State::AwaitingApproval {
        let is_followed = *followers.borrow_and_update() > 0;
        match timeout(GRACE, followers.changed()).await {
            Ok(Ok(())) => {}
            Err(_) if is_followed => {}
            _ if write.summary().state == State::AwaitingApproval => return write.cancel(),
            _ => return,
        }
    }
}
