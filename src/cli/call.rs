//! `chaingate call`.

use std::io::Read;
use std::path::Path;
use std::time::Duration;

use super::failure::Failure;
use super::output;
use super::wiring::wire;
use crate::approval::terminal::Terminal;
use crate::approval::{Approve, Pages, nobody_is_asked};
use crate::base::json::{self, Measure};
use crate::base::{Code, Error, JsonObject, Result, file};
use crate::config::Options;
use crate::gateway::{Answer, Dispatch};
use crate::guard::{Asking, Guard, Plan, Verdict, Write};

const REPORT_EVERY: Duration = Duration::from_secs(5);

const AT_THE_TERMINAL: Asking = Asking {
    place: "terminal",
    if_unanswered: "",
};

/// Runs one tool and prints its JSON. A write asks at the terminal first
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  chaingate call ledger_icrc1_balance_of '{\"owner\": \"2vxsx-fae\"}' --network sandbox"
)]
pub struct Args {
    /// A name from `chaingate tools`
    tool: String,
    /// The arguments: a JSON object, @FILE, or - for standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    #[command(flatten)]
    options: Options,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let arguments = read_arguments(&args.arguments).map_err(Failure::Usage)?;
    let wired = wire(&args.options).await?;
    let approval = match wired.approve {
        Approve::Auto | Approve::Form => "A person approves at the terminal.",
        Approve::Page => "A person approves on a page that opens in their browser.",
        Approve::None => "Nobody is asked, so a write that needs a yes is refused.",
    };
    let report = Default::default();
    let answer = match output::waiting(
        "Waiting for the network",
        wired
            .gateway
            .call(&args.tool, &arguments, approval, &report),
    )
    .await
    {
        Dispatch::Answered(answer) => answer,
        Dispatch::Proposed(plan, _) => ask(wired.gateway.guard(), *plan, wired.approve)
            .await
            .unwrap_or_else(Answer::from),
        Dispatch::UnknownTool(message) => {
            return Err(Failure::Usage(format!(
                "{message} `chaingate tools` lists them."
            )));
        }
    };
    let json = answer.whole();
    output::json(&json)?;
    match json["error"]["code"].as_str() {
        Some(code) => Err(Failure::Failed(format!("the call ended with {code}"))),
        None => Ok(()),
    }
}

fn read_arguments(given: &str) -> Result<JsonObject, String> {
    let text = if let Some(path) = given.strip_prefix('@') {
        file::read_text(Path::new(path), json::MOST_BYTES).map_err(|error| error.to_string())?
    } else if given == "-" {
        let mut text = String::new();
        let read = std::io::stdin()
            .take(json::MOST_BYTES as u64 + 1)
            .read_to_string(&mut text);
        read.map_err(|cause| format!("standard input cannot be read: {cause}"))?;
        text
    } else {
        given.to_owned()
    };
    if let Some(excess) = Measure::of(text.as_bytes()).excess() {
        return Err(format!(
            "the arguments' JSON {excess}. Send less at a time."
        ));
    }
    // Read as any JSON first, because the error for a wrong type would quote the value.
    match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(serde_json::Value::Object(arguments)) => Ok(arguments),
        Ok(_) => {
            Err("the arguments must be a JSON object, as in '{\"name\": \"value\"}'.".to_owned())
        }
        Err(cause) => Err(format!(
            "the arguments cannot be read as JSON: {cause}. Check their quoting and nesting."
        )),
    }
}

pub async fn ask(guard: &Guard, plan: Plan, approve: Approve) -> Result<Answer> {
    let terminal = Terminal::open().filter(|_| approve != Approve::Page);
    let asking = match approve {
        Approve::Page => Pages::asking(),
        Approve::None => Err(nobody_is_asked()),
        Approve::Auto | Approve::Form => terminal.as_ref().map(|_| AT_THE_TERMINAL).ok_or_else(|| {
            let message = "A write needs a person's yes, and there is no terminal to ask at. Run this command in one.";
            Error::new(Code::NotApproved, message)
        }),
    };
    let submission = guard.submit(plan, asking).await?;
    let write = &submission.write;
    if approve == Approve::Page {
        Pages::new(guard.clone()).open(&submission).await;
    }
    let decide = async {
        if let (Some(ticket), Some(terminal)) = (&submission.ticket, terminal) {
            let verdict = match terminal.approves(write.view()).await {
                true => Verdict::Approved,
                false => {
                    Verdict::NotApproved("The answer was not \"yes\". Nothing was sent.".to_owned())
                }
            };
            guard.decide(ticket, verdict);
        }
        report(write).await
    };
    tokio::select! {
        outcome = write.outcome() => Ok(outcome.into()),
        never = decide => match never {},
    }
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
