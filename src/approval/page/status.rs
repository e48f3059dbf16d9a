//! Where a write stands, as one tab tells it to a person: what happened, and by whose action.

use chaingate_core::{Code, Error, Json, lock, untrusted};
use chaingate_guard::{Explorer, Guard, Outcome, State, View};
use futures_util::FutureExt;
use serde::Serialize;

use super::server::{Decider, Page};

const MAX_REASON_CHARS: usize = 500;
const MAY_BE_SENT: &str =
    "It had been approved, and may have been sent. `chaingate history` will say.";

/// What this tab did. It is kept in the tab's own URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pressed {
    Nothing,
    InTime,
    ApproveTooLate,
    DeclineTooLate,
}

impl Pressed {
    pub fn read(query: Option<&str>) -> Self {
        let all = [Self::InTime, Self::ApproveTooLate, Self::DeclineTooLate];
        all.into_iter()
            .find(|it| Some(it.query()) == query)
            .unwrap_or(Self::Nothing)
    }

    pub fn query(self) -> &'static str {
        match self {
            Self::Nothing => "",
            Self::InTime => "answered",
            Self::ApproveTooLate => "late-approve",
            Self::DeclineTooLate => "late-decline",
        }
    }
}

/// All of it is plain text.
#[derive(Debug, Serialize)]
pub struct Status {
    /// A word or two, which the tab's title opens with too.
    pub state: &'static str,
    pub tone: &'static str,
    pub lines: Vec<String>,
    pub link: Option<String>,
    /// While it can be answered.
    pub seconds_left: Option<u64>,
    pub has_ended: bool,
    /// What to say if the server is not heard from again, without and with an approval that it has not confirmed.
    pub if_stopped: [&'static str; 2],
}

impl Status {
    pub fn of(guard: &Guard, page: &Page, pressed: Pressed) -> Self {
        let (left, decision) = {
            let decision = lock(&page.answer);
            (guard.time_left(&page.ticket), decision.clone())
        };
        let (answer, decider) = decision.unzip();
        let place = if decider == Some(Decider::Terminal) {
            "at the terminal"
        } else {
            "in another tab"
        };
        let (write, outcome) = (&page.write, page.write.outcome().now_or_never());
        let summary = write.summary();
        let (state, tone) = match outcome.as_ref().map(|it| it.write.state) {
            _ if left.is_some() => ("Waiting for you", "ask"),
            None | Some(State::AwaitingApproval | State::Sending) if answer == Some(true) => {
                ("Approved", "wait")
            }
            None | Some(State::AwaitingApproval | State::Sending) => ("Closing", "wait"),
            Some(State::Succeeded) if pressed == Pressed::DeclineTooLate => ("Already sent", "bad"),
            Some(State::Succeeded) => ("Succeeded", "good"),
            Some(State::Declined) if answer == Some(false) => ("Declined", "wait"),
            Some(State::Declined | State::Refused) if write.is_cancelled() => ("Cancelled", "wait"),
            Some(State::Declined) => ("Withdrawn", "wait"),
            Some(State::Expired) => ("Expired", "wait"),
            Some(State::Refused) => ("Stopped", "bad"),
            Some(State::NeverRan) => ("Never ran", "bad"),
            Some(State::Failed) => ("Failed", "bad"),
            Some(State::Unknown) => ("Outcome unknown", "bad"),
        };
        let mut lines = Vec::from_iter(whose_action(answer, place, pressed));
        match &outcome {
            Some(outcome) => {
                lines.extend(ending(write.view(), outcome, write.is_cancelled(), answer))
            }
            // What follows its first sentence is for the model.
            None if answer == Some(true) => lines.extend(
                write
                    .activity()
                    .split(". ")
                    .next()
                    .map(|it| format!("{it}…")),
            ),
            None => {}
        }
        let link = write
            .view()
            .explorer
            .as_ref()
            .zip(summary.request_id)
            .and_then(|(explorer, id)| match explorer {
                Explorer::ByRequest(start) => id
                    .bytes()
                    .all(|it| it.is_ascii_alphanumeric())
                    .then(|| format!("{start}{id}")),
                Explorer::Page(url) => Some(url.clone()),
            });
        Self {
            state,
            tone,
            lines,
            link,
            seconds_left: left.map(|it| it.as_secs()),
            has_ended: outcome.is_some(),
            if_stopped: [
                if answer == Some(true) {
                    MAY_BE_SENT
                } else {
                    "Nothing had been sent, and this request is void."
                },
                MAY_BE_SENT,
            ],
        }
    }
}

fn whose_action(was_approved: Option<bool>, place: &str, pressed: Pressed) -> Option<String> {
    let verb = was_approved.map(|it| if it { "approved" } else { "declined" });
    let button = match (pressed, verb) {
        (Pressed::Nothing, _) => return verb.map(|it| format!("It was {it} {place}.")),
        (Pressed::InTime, _) => return verb.map(|it| format!("You {it} it.")),
        (Pressed::ApproveTooLate, _) => "Approve",
        (Pressed::DeclineTooLate, _) => "Decline",
    };
    let earlier = verb.map(|it| format!(": it had been {it} {place}"));
    Some(format!(
        "Your {button} came too late{}.",
        earlier.unwrap_or_default()
    ))
}

fn ending(
    view: &View,
    Outcome { write, result, .. }: &Outcome,
    is_cancelled: bool,
    answer: Option<bool>,
) -> Vec<String> {
    let said = |words: &str| Some(words.to_owned());
    let (cause, effect) = match (write.state, result) {
        (State::Declined, _) if answer == Some(false) => (None, "Nothing was sent."),
        (State::Declined | State::Refused, _) if is_cancelled => (
            said("Your agent or its client cancelled the request."),
            "Nothing was sent.",
        ),
        (State::Declined, _) => (
            said("chaingate could not tell that this page had opened."),
            "Nothing was sent.",
        ),
        (State::Expired, _) => (
            said("Nobody answered in time, or a newer request took its place."),
            "Nothing was sent.",
        ),
        (State::Refused, Err(error)) => (reason(error), "Nothing was sent."),
        (State::NeverRan, Err(error)) => (reason(error), "It did not run, and never will."),
        (State::Unknown, Err(error)) => (
            reason(error),
            "It may still run. Check `chaingate history` before you send it again.",
        ),
        (_, Err(error)) => (reason(error), ""),
        (_, Ok(_)) => (None, "You can close this tab."),
    };
    let details = match result {
        Ok(reply) => Some(&reply.result),
        Err(error) => error.detail.as_deref(),
    };
    let is_ledger = result.is_ok() && view.facts.iter().any(|it| it.label == "Ledger");
    let block = details.and_then(|it| {
        if is_ledger {
            it.as_str()
        } else {
            it["block_number"].as_str()
        }
    });
    let block = block
        .filter(|it| it.parse::<u128>().is_ok())
        .map(|it| format!("Block {it}"));
    let kind = |id: &str| {
        if id.starts_with("0x") {
            "Transaction"
        } else {
            "Request"
        }
    };
    let request = write
        .request_id
        .as_deref()
        .map(|id| format!("{} {id}", kind(id)));
    [
        cause,
        block,
        request,
        said(effect).filter(|it| !it.is_empty()),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// An error's own text tells a model what to do next, so only a cause that stands apart from that is shown.
fn reason(error: &Error) -> Option<String> {
    let detail = error.detail.as_deref().unwrap_or(&Json::Null);
    let words = match error.code {
        Code::MethodError => format!(
            "It answered: {}",
            untrusted::clip(&in_words(detail), MAX_REASON_CHARS)
        ),
        Code::Rejected => format!(
            "It was rejected: {}",
            untrusted::sentence(detail["reject_message"].as_str()?)
        ),
        Code::TxReverted => "It was mined, and reverted. Only its fee was paid.".to_owned(),
        Code::NoEffect => "It was mined, and did not do its job.".to_owned(),
        _ if error.cure.is_some() => format!("{}.", error.cause.trim_end_matches('.')),
        Code::Unreachable | Code::Unverified => {
            "The network gave no answer that could be believed.".to_owned()
        }
        Code::TermsChanged if detail["transaction_hash"].is_string() => {
            "Your wallet sent something other than what you approved.".to_owned()
        }
        Code::TermsChanged => "Things changed after you were asked.".to_owned(),
        Code::OutcomeUnknown => return None,
        code => format!(
            "Your agent was told why ({}).",
            serde_json::json!(code).as_str()?
        ),
    };
    Some(words)
}

/// A variant or a record, without JSON's brackets.
fn in_words(json: &Json) -> String {
    let word = |text: &str| match text
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || it == b'_')
    {
        true => text.to_owned(),
        false => untrusted::literal(text),
    };
    match (json, json["tag"].as_str()) {
        (_, Some(tag)) if json["value"].is_null() => word(tag),
        (_, Some(tag)) => format!("{} ({})", word(tag), in_words(&json["value"])),
        (Json::Object(fields), _) => Vec::from_iter(
            fields
                .iter()
                .map(|(key, value)| format!("{}: {}", word(key), in_words(value))),
        )
        .join(", "),
        (Json::Array(items), _) => Vec::from_iter(items.iter().map(in_words)).join(", "),
        (Json::String(text), _) => word(text),
        (other, _) => other.to_string(),
    }
}
