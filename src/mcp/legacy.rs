//! Approval for a legacy client: `elicitation/create`, while the tool call stays open.

use std::sync::Arc;
use std::time::Instant;

use chaingate_core::Result;
use chaingate_guard::{Guard, Ticket, Verdict, Write};
use rmcp::RoleServer;
use rmcp::model::{ClientResult, ElicitRequest, ServerRequest};
use rmcp::service::{PeerRequestOptions, RequestContext};
use tokio::sync::Mutex;

use super::elicit;
use super::follow::follow;
use super::habits::Habits;
use crate::approval::Layout;
use crate::gateway::{Answer, Role};

/// Shows one form at a time, so that a yes cannot land on a form that has just replaced another.
#[derive(Debug, Default)]
pub struct FormQueue(Arc<Mutex<()>>);

impl FormQueue {
    pub async fn ask(
        &self,
        guard: &Guard,
        (write, ticket): (Write, Ticket),
        layout: Layout,
        context: &RequestContext<RoleServer>,
    ) -> Result<Answer> {
        let form = elicit::request(write.view(), layout).inspect_err(|_| write.cancel())?;
        let guard = guard.clone();
        let turns = Arc::clone(&self.0);
        let asked = write.clone();
        let request = context.clone();
        tokio::spawn(async move {
            // The form ahead can stay open for ten minutes, and ended writes would pile up behind it.
            let _turn = tokio::select! {
                turn = turns.lock() => turn,
                _ = asked.outcome() => return,
            };
            if guard.is_open(&ticket)
                && let Some(verdict) = show(&request, form, &asked).await
                // A yes that crosses the cancellation on the wire must lose.
                && !request.ct.is_cancelled()
            {
                guard.decide(&ticket, verdict);
            }
        });
        Ok(follow(&write, Role::Owner, context).await)
    }
}

/// `None` if the write ended first, which withdraws the form.
async fn show(
    context: &RequestContext<RoleServer>,
    form: ElicitRequest,
    write: &Write,
) -> Option<Verdict> {
    let (shown, peer, client) = (Instant::now(), &context.peer, Habits::of(context));
    let request = ServerRequest::ElicitRequest(form);
    let Ok(mut pending) = peer
        .send_cancellable_request(request, PeerRequestOptions::no_options())
        .await
    else {
        return Some(elicit::verdict(None, shown, client));
    };
    tokio::select! {
        answer = &mut pending.rx => Some(match answer {
            Ok(Ok(ClientResult::ElicitResult(answer))) => elicit::verdict(Some(&answer), shown, client),
            _ => elicit::verdict(None, shown, client),
        }),
        _ = write.outcome() => {
            let _ = pending.cancel(Some("The write has ended.".to_owned())).await;
            None
        }
    }
}
