//! Following a write to its outcome for one request: progress goes out, and a cancellation comes in.

use std::time::Duration;

use chaingate_core::{Code, Error, Sent};
use chaingate_guard::{State, Write};
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;

use super::delivery::Delivery;
use crate::gateway::{Answer, Role};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// The same news is repeated after this many looks, to keep a client's timeout from running out.
const LOOKS_BETWEEN_REPEATS: u32 = 20;

pub async fn follow(write: &Write, role: Role, context: &RequestContext<RoleServer>) -> Answer {
    let outcome = tokio::select! {
        biased;
        () = context.ct.cancelled() => {
            if role != Role::Owner {
                return unfinished(write, role);
            }
            write.cancel();
            write.outcome().await
        }
        outcome = write.outcome() => outcome,
        never = report(|| write.activity(), context) => match never {},
    };
    if let Some(delivery) = context.extensions.get::<Delivery>() {
        delivery.carry(outcome.write.clone());
    }
    Answer::ended(write, outcome, role)
}

/// The answer for a write that goes on after its request must end.
pub fn unfinished(write: &Write, role: Role) -> Answer {
    match write.summary().state {
        State::AwaitingApproval => pending(
            write,
            role,
            "The write is waiting for the user, who was asked in a form or on a page in their browser.",
        ),
        _ => carrying_on(
            write,
            role,
            Code::OutcomeUnknown,
            "The write is approved and on its way.",
        ),
    }
}

pub fn pending(write: &Write, role: Role, news: &str) -> Answer {
    carrying_on(write, role, Code::ApprovalPending, news)
}

fn carrying_on(write: &Write, role: Role, code: Code, news: &str) -> Answer {
    let id = write.summary().id;
    let message = format!(
        "{news} Do not call again: it carries on by itself. Follow it with write_status, id {id}, wait 45."
    );
    Answer::from(Error {
        sent: Sent::Unknown,
        ..Error::new(code, message)
    })
    .following(write, role)
}

/// Tells the client each new `activity`, if it asked for progress.
pub async fn report(
    activity: impl Fn() -> String,
    context: &RequestContext<RoleServer>,
) -> std::convert::Infallible {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let (mut told, mut looks, mut count) = (String::new(), 0, 0_u32);
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let activity = activity();
        if !context.ct.is_cancelled()
            && !activity.is_empty()
            && (activity != told || looks >= LOOKS_BETWEEN_REPEATS)
        {
            (told, looks, count) = (activity, 0, count + 1);
            let progress =
                ProgressNotificationParam::new(token.clone(), count.into()).with_message(&told);
            // A client that has gone does not stop the write.
            let _ = Box::pin(context.peer.notify_progress(progress)).await;
        }
        looks += 1;
    }
}
