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

/// The ids in a session's open calls of `write_status`.
#[derive(Debug, Default)]
pub struct Followers(watch::Sender<Vec<String>>);

pub struct Following<'a> {
    all: &'a watch::Sender<Vec<String>>,
    pub id: String,
}

impl Followers {
    pub fn join(&self, id: &str) -> Following<'_> {
        let id = id.trim().to_lowercase();
        self.0.send_modify(|all| all.push(id.clone()));
        Following { all: &self.0, id }
    }

    /// `news` is for the model, if the write still waits at `due`.
    pub async fn wait_for_page(
        &self,
        (write, role): (&Write, Role),
        due: Instant,
        news: &str,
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
            Err(_) if !is_waiting() => unfinished(write, role),
            Err(_) if client.cancels_in_silence && role == Role::Owner => {
                tokio::spawn(withdraw_once_left(write.clone(), self.0.subscribe()));
                let news =
                    format!("{news} It is withdrawn once you have not followed it for 30 s.");
                pending(write, role, &news)
            }
            Err(_) => pending(write, role, news),
        }
    }
}

impl Drop for Following<'_> {
    fn drop(&mut self) {
        self.all.send_modify(|all| {
            if let Some(at) = all.iter().position(|it| *it == self.id) {
                all.remove(at);
            }
        });
    }
}

async fn withdraw_once_left(write: Write, mut followers: watch::Receiver<Vec<String>>) {
    let id = write.summary().id;
    while timeout(GRACE, followers.wait_for(|all| all.contains(&id)))
        .await
        .is_ok_and(|it| it.is_ok())
    {
        drop(followers.wait_for(|all| !all.contains(&id)).await);
    }
    if write.summary().state == State::AwaitingApproval {
        write.cancel();
    }
}
