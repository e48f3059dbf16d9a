//! `chaingate resolve`.

use super::call;
use super::failure::Failure;
use super::output;
use super::wiring::journal_guard;
use crate::approval::Approve;
use crate::approval::terminal::Terminal;
use crate::base::foreign;
use crate::config::Options;
use crate::evm::Stuck;
use crate::guard::{Guard, Record, State};

/// Settles a write whose outcome is unknown: by your verdict, or by rebroadcasting or cancelling a stuck transaction
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate resolve 318e1a38780835b6")]
pub struct Args {
    /// The write's id, from `chaingate history`
    id: String,
    #[command(flatten)]
    options: Options,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let (guard, evm) = journal_guard(&args.options)?;
    let record = guard.find(&args.id).await?;
    let Record { id, state, .. } = &record;
    if *state != State::Unknown {
        return Err(Failure::Failed(format!(
            "the state of write {id} is {state}, not unknown, so there is nothing to resolve."
        )));
    }
    let no_terminal = || {
        Failure::Failed(
            "this is a person's decision, and there is no terminal to ask at. Run it in one."
                .to_owned(),
        )
    };
    let terminal = Terminal::open().ok_or_else(no_terminal)?;

    // A transaction that can still be mined must not be waved away by a verdict.
    if let Some(step) = guard
        .unsettled(id)
        .await?
        .filter(|step| step.network.starts_with("eip155:"))
    {
        let no_chain = || {
            Failure::Failed(format!(
                "write {id} is on {}, and no node of that chain answers. Give its config with --config.",
                step.network
            ))
        };
        let stuck = evm.stuck(&step).await.ok_or_else(no_chain)?;
        if stuck.is_alive().await? {
            return unstick(&guard, terminal, &record, &stuck).await;
        }
    }
    let question = "Check the target's own records first. After a verdict, the same call is a new one and can pay again.\n\
                    Type succeeded or failed, or anything else to leave it unknown: ";
    let verdict = terminal.ask(describe(&record, question)).await;
    if !matches!(verdict.as_str(), "succeeded" | "failed") {
        return Err(Failure::Failed(
            "no verdict was given, so nothing was recorded.".to_owned(),
        ));
    }
    guard.resolve(id.clone(), verdict == "succeeded").await?;
    output::line(format_args!(
        "Write {id} is recorded as {verdict}. What it may have spent still counts for its 24 hours."
    ))
}

async fn unstick(
    guard: &Guard,
    terminal: Terminal,
    record: &Record,
    stuck: &Stuck,
) -> Result<(), Failure> {
    let question = "It is signed and not mined. It can be sent again as it is, or replaced by one that does nothing.\n\
                    Type rebroadcast or cancel, or anything else to leave it: ";
    let mut was_answered = true;
    match terminal.ask(describe(record, question)).await.as_str() {
        "rebroadcast" => stuck.rebroadcast(drop).await?,
        "cancel" => {
            let answer = call::ask(guard, stuck.cancellation().await?, Approve::Auto).await?;
            was_answered = !answer.is_error();
            output::json(&answer.whole())?;
        }
        _ => {
            return Err(Failure::Failed(
                "neither was chosen, so nothing was sent.".to_owned(),
            ));
        }
    }
    let Record { id, state, .. } = guard.find(&record.id).await?;
    output::line(format_args!("The state of write {id} is now {state}."))?;
    if was_answered {
        Ok(())
    } else {
        Err(Failure::Failed("it was not cancelled.".to_owned()))
    }
}

fn describe(record: &Record, question: &str) -> String {
    let Record {
        time,
        summary,
        target,
        method,
        arguments,
        request_id,
        ..
    } = record;
    foreign::visible(&format!(
        "{summary}\nTime: {time}\nTarget: {target}\nMethod: {}\nRequest: {}\nArguments:\n{}\n\n{question}",
        foreign::literal(method),
        request_id.as_deref().unwrap_or_default(),
        arguments.as_deref().unwrap_or_default(),
    ))
}
