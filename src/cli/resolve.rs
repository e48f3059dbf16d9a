//! `chaingate resolve`.

use chaingate_core::time::Deadline;
use chaingate_core::{Failure, untrusted};
use chaingate_evm::{Evm, WaysOut};
use chaingate_guard::{Guard, Record, State, TICKET_LIFE};

use super::wiring::journal_guard;
use super::{confirm, output, pause};
use crate::approval::Approve;
use crate::approval::terminal::Terminal;
use crate::config::Options;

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
    let (guard, evm) = journal_guard(&args.options.check()?)?;
    let record = guard.find(&args.id).await?;
    let Record { id, state, .. } = &record;
    if *state != State::Unknown {
        return Err(Failure::Failed(format!(
            "the state of write {id} is {state}, not unknown, so there is nothing to resolve."
        )));
    }
    if record.is_batch {
        return Err(Failure::Failed(format!(
            "write {id} is a batch. Resolve each of its calls, which `chaingate history` lists."
        )));
    }
    let terminal = Terminal::open().ok_or(Failure::failed(confirm::NO_TERMINAL))?;

    let mut stuck = None;
    let step = guard.unsettled(id).await?;
    if let Some(step) = step.filter(Evm::is_transaction) {
        let network = &step.network;
        let no_chain = format!(
            "write {id} is on {network}, and no node of that chain answers. Give its config with --config."
        );
        stuck = Some(evm.stuck(&step).await.ok_or(Failure::Failed(no_chain))?);
    }
    let ways = match &stuck {
        Some(stuck) => stuck.ways_out().await?,
        None => WaysOut {
            verdict: true,
            ..WaysOut::default()
        },
    };
    let expires = Deadline::after(TICKET_LIFE);
    let answer = terminal.ask(describe(&record, &question(&ways)?)).await;
    if expires.has_passed() {
        let late = "the question was over ten minutes old, so nothing was done. Run this again.";
        return Err(Failure::failed(late));
    }
    match (answer.as_str(), &stuck) {
        ("succeeded" | "failed", _) if ways.verdict => {
            let spend = match guard.resolve(id.clone(), answer == "succeeded").await? {
                true => "Its request has expired, so its spend is released.",
                false => "What it may have spent still counts for its 24 hours.",
            };
            output::line(format_args!("Write {id} is recorded as {answer}. {spend}"))
        }
        ("rebroadcast", Some(stuck)) if ways.rebroadcast => {
            pause::check().map_err(Failure::failed)?;
            stuck.rebroadcast(drop).await?;
            report(&guard, id).await
        }
        ("cancel", Some(stuck)) if ways.cancel => {
            let (answer, _) =
                confirm::submit(&guard, stuck.cancellation().await?, Approve::Auto).await?;
            let failure = answer
                .is_error()
                .then(|| Failure::failed("it was not cancelled."));
            output::json(&answer.whole())?;
            report(&guard, id).await?;
            failure.map_or(Ok(()), Err)
        }
        _ if ways.verdict => Err(Failure::failed(
            "no verdict was given, so nothing was recorded.",
        )),
        _ => Err(Failure::failed("neither was chosen, so nothing was sent.")),
    }
}

fn question(ways: &WaysOut) -> Result<String, Failure> {
    let relayer = &ways.relayer;
    let unsaid = format!(
        "{relayer} never said whether it sent this, and it may still be mined. Check the wallet there first.\n"
    );
    let situation = match ways {
        WaysOut {
            verdict: true,
            may_yet_be_mined: true,
            ..
        } => &(unsaid + "After a verdict, a yes to the same call can pay again."),
        WaysOut { verdict: true, .. } => {
            "Check the target's own records first. After a verdict, a yes to the same call can pay again."
        }
        WaysOut {
            rebroadcast: true, ..
        } => {
            "It is signed and not mined. It can be sent again as it is, or replaced by one that does nothing."
        }
        WaysOut { cancel: true, .. } => {
            "It is signed and not mined. It can be replaced by one that does nothing."
        }
        _ => {
            return Err(Failure::Failed(format!(
                "it is waiting to be mined, and {relayer} cannot be told to replace it. Wait for it."
            )));
        }
    };
    let words = [
        (ways.rebroadcast, "rebroadcast"),
        (ways.cancel, "cancel"),
        (ways.verdict, "succeeded or failed"),
    ];
    let words = Vec::from_iter(words.iter().filter(|it| it.0).map(|it| it.1));
    Ok(format!(
        "{situation}\nType {}, or anything else to leave it unknown: ",
        words.join(" or ")
    ))
}

async fn report(guard: &Guard, id: &str) -> Result<(), Failure> {
    output::line(format_args!(
        "The state of write {id} is now {}.",
        guard.find(id).await?.state
    ))
}

fn describe(record: &Record, question: &str) -> String {
    let (summary, time, target) = (&record.summary, &record.time, &record.target);
    let method = untrusted::literal(&record.method);
    let request = record.request_id.as_deref().unwrap_or_default();
    let arguments = record.arguments.as_deref().unwrap_or_default();
    untrusted::visible(&format!(
        "{summary}\nTime: {time}\nTarget: {target}\nMethod: {method}\nRequest: {request}\nArguments:\n{arguments}\n\n{question}"
    ))
}
