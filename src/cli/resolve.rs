//! `chaingate resolve`.

use super::failure::Failure;
use super::output;
use super::wiring::journal_guard;
use crate::approval::terminal::Terminal;
use crate::base::foreign;
use crate::config::Options;
use crate::guard::{Record, State};

/// Records your verdict on a write whose outcome is unknown
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate resolve 318e1a38780835b6")]
pub struct Args {
    /// The write's id, from `chaingate history`
    id: String,
    #[command(flatten)]
    options: Options,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let guard = journal_guard(&args.options)?;
    let Record {
        id,
        state,
        time,
        summary,
        target,
        method,
        arguments,
        request_id,
        ..
    } = guard.find(&args.id).await?;
    if state != State::Unknown {
        return Err(Failure::Failed(format!(
            "the state of write {id} is {state}, not unknown, so there is nothing to resolve."
        )));
    }
    let terminal = Terminal::open().ok_or_else(|| {
        Failure::Failed(
            "a verdict is a person's, and there is no terminal to ask at. Run this in one."
                .to_owned(),
        )
    })?;
    let question = format!(
        "{summary}\nTime: {time}\nTarget: {target}\nMethod: {}\nRequest: {}\nArguments:\n{}\n\n\
         Check the target's own records first. After a verdict, the same call is a new one and can pay again.\n\
         Type succeeded or failed, or anything else to leave it unknown: ",
        foreign::literal(&method),
        request_id.unwrap_or_default(),
        arguments.unwrap_or_default(),
    );
    let verdict = terminal.ask(foreign::visible(&question)).await;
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
