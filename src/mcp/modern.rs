//! Approval for a modern client: the form is a result, and a second call brings the answer.
//!
//! `requestState` is the write's id and its ticket. It is hostile input that only finds an entry
//! here: the call that is sent is the stored one, never the second round's.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use chaingate_core::{Code, Error, Result, Sent, lock};
use chaingate_guard::{Guard, State, Ticket, Write};
use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ElicitResult, ElicitationAction, InputRequest,
    InputRequiredResult, RequestId,
};
use rmcp::service::RequestContext;

use super::follow::follow;
use super::habits::Habits;
use super::{elicit, wire};
use crate::approval::Layout;
use crate::gateway::{Answer, Asked, Role};

const FORM_KEY: &str = "approval";
/// How many rounds are remembered, so that a repeat can be told the first outcome.
const MAX_ROUNDS: usize = 256;

#[derive(Debug, Default)]
pub struct Rounds(Mutex<VecDeque<Arc<Round>>>);

#[derive(Debug)]
pub enum Question {
    Form(Layout),
    /// To the page that decides.
    Link {
        url: String,
        /// Whether its answer is the write's own, and no repeat's. The page cannot tell.
        is_first: AtomicBool,
    },
}

/// A question that was handed out.
#[derive(Debug)]
struct Round {
    request: RequestId,
    ticket: Ticket,
    write: Write,
    asked: Asked,
    question: Question,
    shown: Instant,
}

impl Rounds {
    pub fn ask(
        &self,
        (write, ticket): (Write, Ticket),
        asked: Asked,
        question: Question,
        request: RequestId,
    ) -> Result<CallToolResponse> {
        let round = Arc::new(Round {
            request,
            ticket,
            write,
            asked,
            question,
            shown: Instant::now(),
        });
        let mut rounds = lock(&self.0);
        if rounds.len() == MAX_ROUNDS {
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
        let (id, secret) = call
            .request_state
            .as_deref()
            .and_then(|state| state.split_once('-'))
            .unwrap_or_default();
        let rounds: Vec<_> = lock(&self.0)
            .iter()
            .filter(|round| round.ticket.is(secret) && round.write.summary().id == id)
            .cloned()
            .collect();
        let Some(round) = rounds
            .iter()
            .find(|round| round.asked.is_repeated_by(&call.name, &arguments))
        else {
            return Ok(wire::response(mismatch(guard, id).await, context));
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
            Some(answer) => {
                let answer: Option<ElicitResult> = serde_json::from_value(answer).ok();
                let decide = || {
                    guard.decide(
                        &round.ticket,
                        elicit::verdict(answer.as_ref(), round.shown, Habits::of(context)),
                    )
                };
                match &round.question {
                    Question::Form(_) => decide(),
                    Question::Link { is_first, .. } => {
                        if answer
                            .as_ref()
                            .is_none_or(|it| it.action != ElicitationAction::Accept)
                        {
                            decide();
                        }
                        is_first.swap(false, Ordering::SeqCst)
                    }
                }
            }
        };
        let role = if decided { Role::Owner } else { Role::Joined };
        Ok(wire::response(
            follow(&round.write, role, context).await,
            context,
        ))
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
        let form = InputRequest::Elicitation(match &self.question {
            Question::Form(layout) => elicit::request(self.write.view(), *layout)?,
            Question::Link { url, .. } => {
                elicit::link(self.write.view(), url.clone(), self.write.summary().id)
            }
        });
        let state = format!("{}-{}", self.write.summary().id, self.ticket.as_str());
        Ok(CallToolResponse::InputRequired(InputRequiredResult::new(
            Some([(FORM_KEY.to_owned(), form)].into()),
            Some(state),
        )))
    }
}

/// A client may send a round again after a restart. The journal then knows what the first one did.
async fn mismatch(guard: &Guard, id: &str) -> Answer {
    let refusal = |sent, advice: &str| {
        let message = format!(
            "This answer belongs to no open form of this call, so it approves nothing. {advice}"
        );
        Answer::from(Error {
            sent,
            ..Error::new(Code::NotApproved, message)
        })
    };
    match guard.find(id).await {
        Ok(record)
            if record.state != State::AwaitingApproval && record.state.sent() != Sent::No =>
        {
            refusal(
                record.state.sent(),
                "The write that it names was approved before. Do not call again: see write_status.",
            )
            .about(record.write())
            .repeating(Some(record.as_repeated()))
        }
        Err(error) if error.code == Code::JournalUnavailable && !id.is_empty() => {
            refusal(Sent::Unknown, &error.to_string())
        }
        _ => refusal(Sent::No, "Nothing was sent. Make the call afresh."),
    }
}
