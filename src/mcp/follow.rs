//! Following a write to its outcome for one request: progress goes out, and a cancellation comes in.

use std::time::Duration;

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;

use crate::base::{Code, Error, Sent};
use crate::gateway::Answer;
use crate::guard::{State, Submission, Write};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// The same news is repeated after this many looks, to keep a client's timeout from running out.
const LOOKS_BETWEEN_REPEATS: u32 = 20;

/// What a request is to the write that it follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Cancelling the request cancels the write, if nothing is signed yet.
    Owner,
    /// It made the same call as a write that was there already.
    Joined,
}

impl Role {
    pub fn of(submission: &Submission) -> Self {
        if submission.joined {
            Self::Joined
        } else {
            Self::Owner
        }
    }
}

pub async fn follow(write: &Write, role: Role, context: &RequestContext<RoleServer>) -> Answer {
    let outcome = tokio::select! {
        biased;
        () = context.ct.cancelled() => {
            if role == Role::Joined {
                return unfinished(write);
            }
            write.cancel();
            write.outcome().await
        }
        outcome = write.outcome() => outcome,
        never = report(|| write.activity(), context) => match never {},
    };
    match role {
        Role::Owner => outcome.into(),
        Role::Joined => Answer::from(outcome)
            .warn("This repeats an earlier request for the same write, and sent nothing more."),
    }
}

/// The answer for a write that goes on after its request must end.
pub fn unfinished(write: &Write) -> Answer {
    let summary = write.summary();
    let (code, news) = match summary.state {
        State::AwaitingApproval => (
            Code::ApprovalPending,
            "The write is waiting for the user, who was asked in a form or on a page in their browser.",
        ),
        _ => (
            Code::OutcomeUnknown,
            "The write is approved and on its way.",
        ),
    };
    let message = format!(
        "{news} Do not call again: it carries on by itself. Follow it with write_status, id {}.",
        summary.id
    );
    Answer::from(Error {
        sent: Sent::Unknown,
        ..Error::new(code, message)
    })
    .about(summary)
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
            let _ = context.peer.notify_progress(progress).await;
        }
        looks += 1;
    }
}
