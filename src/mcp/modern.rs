//! Approval for a modern client: the form is a result, and a second call brings the answer.
//!
//! `requestState` is the write's ticket. It is hostile input that only finds an entry here: the call
//! that is sent is the stored one, never the second round's.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, InputRequest, InputRequiredResult, RequestId,
};
use rmcp::service::RequestContext;

use super::follow::{Role, follow};
use super::{elicit, wire};
use crate::approval::Layout;
use crate::base::{Code, Error, Result, lock};
use crate::gateway::{Answer, Asked};
use crate::guard::{Guard, Submission, Ticket, Write};

const FORM_KEY: &str = "approval";
/// How many rounds are remembered, so that a repeat can be told the first outcome.
const MOST_ROUNDS: usize = 256;

#[derive(Debug, Default)]
pub struct Rounds(Mutex<VecDeque<Arc<Round>>>);

/// A form that was handed out.
#[derive(Debug)]
struct Round {
    request: RequestId,
    ticket: Ticket,
    write: Write,
    asked: Asked,
    layout: Layout,
}

impl Rounds {
    pub async fn ask(
        &self,
        submission: Submission,
        asked: Asked,
        layout: Layout,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse> {
        let Submission { write, ticket, .. } = submission;
        let Some(ticket) = ticket else {
            return Ok(wire::response(follow(&write, Role::Joined, context).await));
        };
        let round = Arc::new(Round {
            request: context.id.clone(),
            ticket,
            write,
            asked,
            layout,
        });
        let mut rounds = lock(&self.0);
        if rounds.len() == MOST_ROUNDS {
            rounds.pop_front();
        }
        rounds.push_back(Arc::clone(&round));
        round.form()
    }

    /// Handles a call that carries a state or an answer. It never prepares anything.
    pub async fn resume(
        &self,
        guard: &Guard,
        call: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse> {
        let arguments = call.arguments.unwrap_or_default();
        let state = call.request_state.as_deref();
        let rounds: Vec<_> = lock(&self.0)
            .iter()
            .filter(|round| Some(round.ticket.as_str()) == state)
            .cloned()
            .collect();
        let Some(round) = rounds
            .iter()
            .find(|round| round.asked.is_repeated_by(&call.name, &arguments))
        else {
            return Ok(wire::response(mismatch(
                rounds.first().map(|round| &round.write),
            )));
        };

        let answer = call
            .input_responses
            .and_then(|mut answers| answers.remove(FORM_KEY));
        let decided = match answer {
            None if guard.is_open(&round.ticket) => return round.form(),
            None => false,
            Some(_) if context.ct.is_cancelled() => {
                round.write.cancel();
                false
            }
            Some(answer) => guard.decide(
                &round.ticket,
                elicit::verdict(serde_json::from_value(answer).ok().as_ref()),
            ),
        };
        let role = if decided { Role::Owner } else { Role::Joined };
        Ok(wire::response(follow(&round.write, role, context).await))
    }

    /// A client may cancel the first round after it was answered. Its form then approves nothing.
    pub fn cancel(&self, request: &RequestId) {
        if let Some(round) = lock(&self.0)
            .iter()
            .rfind(|round| round.request == *request)
        {
            round.write.cancel();
        }
    }
}

impl Round {
    fn form(&self) -> Result<CallToolResponse> {
        let form = InputRequest::Elicitation(elicit::request(self.write.view(), self.layout)?);
        let state = self.ticket.as_str().to_owned();
        Ok(CallToolResponse::InputRequired(InputRequiredResult::new(
            Some([(FORM_KEY.to_owned(), form)].into()),
            Some(state),
        )))
    }
}

fn mismatch(write: Option<&Write>) -> Answer {
    let message = match write {
        Some(_) => {
            "This answer belongs to the form of another call, so it approves nothing. Make this call afresh."
        }
        None => {
            "This server has no such form: it is unknown, long past, or from before a restart. This request \
             sent nothing. If an earlier one may have, read the target's state before making the call afresh."
        }
    };
    Error::new(Code::NotApproved, message).into()
}
