//! `chaingate history`.

use serde_json::json;

use super::failure::Failure;
use super::output;
use super::wiring::journal_guard;
use crate::base::foreign;
use crate::config::Options;
use crate::guard::Record;

/// Lists every write: what was asked, who or what approved it, and the outcome
#[derive(Debug, clap::Args)]
#[command(
    after_help = "With a key and its network, unfinished writes are first settled from the chain.\n\nExample:\n  chaingate history --json"
)]
pub struct Args {
    /// Prints {"writes": [...]}, with each write in full
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    options: Options,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let writes = journal_guard(&args.options)?.0.latest(usize::MAX).await?;
    if args.json {
        return output::json(&json!({"writes": writes}));
    }
    if writes.is_empty() {
        return output::line("No writes yet.");
    }
    output::line(format_args!(
        "{:16}  {:20}  {:17}  {:11}  WRITE",
        "ID", "TIME", "STATE", "APPROVED BY"
    ))?;
    writes.iter().try_for_each(|write| output::line(row(write)))
}

fn row(write: &Record) -> String {
    let Record {
        id,
        time,
        state,
        summary,
        target,
        ..
    } = write;
    let approver = write.approved_by.as_deref().unwrap_or("-");
    let recipient = write
        .spends
        .iter()
        .find_map(|spend| spend.recipient.as_ref())
        .map_or(String::new(), |to| format!(", to {to}"));
    let repeat = write
        .repeats
        .as_ref()
        .map_or(String::new(), |first| format!(", a repeat of {first}"));
    foreign::visible(&format!(
        "{id:16}  {time:20}  {:17}  {approver:11}  {summary}{recipient} ({target}{repeat})",
        state.to_string()
    ))
}
