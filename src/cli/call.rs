//! `chaingate call`.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use chaingate_core::json::{self, Measure};
use chaingate_core::{Failure, JsonObject, file};

use super::wiring::wire;
use super::{confirm, output};
use crate::approval::Approve;
use crate::config::Options;
use crate::gateway::Dispatch;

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
    let arguments = read_arguments(&args.arguments)?;
    let wired = wire(&args.options).await?;
    let gateway = wired.current.gateway().await;
    let (guard, approve) = (gateway.guard(), gateway.approve());
    let approval = match approve {
        Approve::Auto | Approve::Form => "A person approves at the terminal.",
        Approve::Page => "A person approves on a page that opens in their browser.",
        Approve::None => "Nobody is asked, so a write that needs a yes is refused.",
    };
    let (approval, report) = (|| approval.to_owned(), Default::default());
    let call = wired
        .current
        .call(&gateway, (&args.tool, &arguments), &approval, &report);
    let ended = |(answer, write)| (answer, Some(write));
    let (answer, write) = match output::waiting("Waiting for the network", call).await {
        Dispatch::Answered(answer) => (answer, None),
        Dispatch::Replayed(first) => ended(confirm::follow(&first).await),
        Dispatch::Proposed(proposal, _) => {
            let call = proposal.plan.call;
            match confirm::submit(guard, *proposal, approve).await {
                Ok(outcome) => ended(outcome),
                Err(error) => (gateway.refuse(call, error).await, None),
            }
        }
        Dispatch::UnknownTool(message) => {
            return Err(Failure::Usage(format!(
                "{message} `chaingate tools` lists them."
            )));
        }
    };
    let json = answer.whole();
    let answering = write.and_then(|write| guard.answering(write));
    if let (true, Some(answering)) = (output::json_to_reader(&json)?, answering) {
        answering.written();
    }
    match json["error"]["code"].as_str() {
        Some(code) => Err(Failure::Failed(format!("the call ended with {code}"))),
        None => Ok(()),
    }
}

fn read_arguments(given: &str) -> Result<JsonObject> {
    let text = if let Some(path) = given.strip_prefix('@') {
        file::read_text(Path::new(path), json::MAX_BYTES)?
    } else if given == "-" {
        let mut text = String::new();
        let read = std::io::stdin()
            .take(json::MAX_BYTES as u64 + 1)
            .read_to_string(&mut text);
        read.map_err(|cause| anyhow!("standard input cannot be read: {cause}"))?;
        text
    } else {
        given.to_owned()
    };
    if let Some(excess) = Measure::of(text.as_bytes()).excess() {
        bail!("the arguments' JSON {excess}. Send less at a time.");
    }
    let text = text.trim_start_matches('\u{feff}');
    if let Some(ambiguity) = json::Ambiguity::of(text.as_bytes()) {
        bail!("the arguments' JSON {ambiguity} Nothing was sent.");
    }
    // Read as any JSON first, because the error for a wrong type would quote the value.
    match serde_json::from_str(text) {
        Ok(serde_json::Value::Object(arguments)) => Ok(arguments),
        Ok(_) => {
            bail!("the arguments must be a JSON object, as in '{{\"name\": \"value\"}}'.")
        }
        Err(cause) => {
            bail!("the arguments cannot be read as JSON: {cause}. Check their quoting and nesting.")
        }
    }
}
