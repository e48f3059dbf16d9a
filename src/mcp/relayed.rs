//! Asking the person behind a client of the service. The service has no screen, so the relay opens its page.

use chaingate_core::file;
use chaingate_guard::Submission;
use rmcp::RoleServer;
use rmcp::model::{CustomNotification, ServerNotification};
use rmcp::service::RequestContext;
use serde_json::json;
use tokio::time::Instant;

use super::follow::pending;
use super::paged::Followers;
use crate::approval::Pages;
use crate::gateway::{Answer, Role};

/// For the relay, which does not pass it on.
pub const OPEN_PAGE: &str = "notifications/chaingate/open_page";

/// By the service's own path, since a bare name could find a copy that the agent can change.
pub fn approve_command() -> String {
    let binary = std::env::current_exe().unwrap_or("chaingate".into());
    format!("`sudo {} approve`", file::shell_word(&binary))
}

pub async fn ask(
    pages: &Pages,
    followers: &Followers,
    submission: &Submission,
    due: Instant,
    context: &RequestContext<RoleServer>,
) -> Answer {
    let (write, role) = (&submission.write, Role::of(submission));
    let page = match pages.publish(submission).await {
        // Nothing else would tell the person that it is waiting.
        Some(_) if !pages.has_passkeys() => {
            return pending(
                write,
                role,
                &format!(
                    "The write is waiting. Ask the user to run {} in a terminal of their own.",
                    approve_command()
                ),
            );
        }
        page => page,
    };
    if let Some(url) = page.as_ref().filter(|_| !submission.joined) {
        write.report(Pages::WAITING.to_owned());
        let open = CustomNotification::new(OPEN_PAGE, Some(json!({"url": url})));
        drop(
            context
                .peer
                .send_notification(ServerNotification::CustomNotification(open))
                .await,
        );
    }
    let on_the_page = page.map(|url| format!("approve with their passkey at {url} or "));
    let news = format!(
        "The write is waiting for the user, who can {}run {}.",
        on_the_page.unwrap_or_default(),
        approve_command()
    );
    followers
        .wait_for_page((write, role), due, &news, context)
        .await
}
