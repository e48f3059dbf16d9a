//! Asking the person who ran a command: about a write, or before something is replaced.

use std::time::Duration;

use async_trait::async_trait;
use chaingate_core::{Code, Error, Failure, Json, Result};
use chaingate_guard::{Asking, Guard, Proposal, Submission, Verdict, Write, WriteSummary};
use chaingate_venue::console::Console;

use super::output;
use crate::approval::terminal::Terminal;
use crate::approval::{Approve, Pages, nobody_is_asked};
use crate::config::Folders;
use crate::gateway::{Answer, Role};

const REPORT_EVERY: Duration = Duration::from_secs(5);
const AT_THE_TERMINAL: Asking = Asking {
    place: "terminal",
    if_unanswered: "",
};

pub const NO_TERMINAL: &str =
    "this is a person's decision, and there is no terminal to ask at. Run it in one.";

pub struct AtTheTerminal;

#[async_trait]
impl Console for AtTheTerminal {
    fn line(&self, text: &str) -> Result<(), Failure> {
        output::line(text)
    }

    fn json(&self, json: &Json) -> Result<(), Failure> {
        output::json(json)
    }

    async fn require_yes(&self, question: &str, unchanged: &str) -> Result<(), Failure> {
        require_yes(question, NO_TERMINAL, unchanged).await
    }
}

/// Fails with `no_terminal` if nobody can be asked, and says what is `unchanged` after any answer but yes.
pub async fn require_yes(
    question: &str,
    no_terminal: &str,
    unchanged: &str,
) -> Result<(), Failure> {
    let terminal = Terminal::open().ok_or_else(|| Failure::failed(no_terminal))?;
    if terminal.confirms(question).await {
        return Ok(());
    }
    Err(Failure::Failed(format!(
        "the answer was not \"yes\", so {unchanged}."
    )))
}

/// Submits `proposal`, asks about it if need be, and follows it to its outcome.
pub async fn submit(
    guard: &Guard,
    proposal: Proposal,
    approve: Approve,
) -> Result<(Answer, WriteSummary)> {
    let needs_the_page = proposal.plan.view.wallet.is_some() && approve != Approve::None;
    let approve = if needs_the_page {
        Approve::Page
    } else {
        approve
    };
    let terminal = Terminal::open().filter(|_| approve != Approve::Page);
    let asking = match approve {
        Approve::Page => Pages::asking(),
        Approve::None => Err(nobody_is_asked()),
        Approve::Auto | Approve::Form => terminal.as_ref().map(|_| AT_THE_TERMINAL).ok_or_else(|| {
            let message = "A write needs a person's yes, and there is no terminal to ask at. Run this command in one.";
            Error::new(Code::NotApproved, message)
        }),
    };
    let submission = guard.submit(proposal, asking).await?;
    let write = &submission.write;
    let pages = Pages::new(guard.clone(), Folders::passkeys());
    if approve == Approve::Page {
        pages.open(&submission).await;
    }
    let decide = async {
        if let (Some(ticket), Some(terminal)) = (&submission.ticket, terminal) {
            let verdict = match terminal.approves(write.view()).await {
                true => Verdict::Approved,
                false => {
                    Verdict::Declined("The answer was not \"yes\". Nothing was sent.".to_owned())
                }
            };
            guard.decide(ticket, verdict);
        }
        report(write).await
    };
    let ended = tokio::select! {
        ended = follow(&submission) => ended,
        never = decide => match never {},
    };
    pages.linger().await;
    Ok(ended)
}

pub async fn follow(submission: &Submission) -> (Answer, WriteSummary) {
    let (write, role) = (&submission.write, Role::of(submission));
    let outcome = write.outcome().await;
    (Answer::ended(write, outcome, role), write.summary())
}

async fn report(write: &Write) -> std::convert::Infallible {
    let mut told = String::new();
    loop {
        tokio::time::sleep(REPORT_EVERY).await;
        if told != write.activity() {
            told = write.activity();
            tracing::info!("{told}");
        }
    }
}
