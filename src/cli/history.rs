//! `chaingate history`.

use chaingate_core::Failure;
use chaingate_guard::{Finality, Record};
use serde_json::json;

use super::output;
use super::wiring::journal_guard;
use crate::config::Options;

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
    let (guard, _) = journal_guard(&args.options)?;
    let writes = output::waiting("Settling unfinished writes", guard.latest(usize::MAX)).await?;
    if args.json {
        return output::json(&json!({"writes": writes}));
    }
    if writes.is_empty() {
        return output::line("No writes yet.");
    }
    output::table(
        Some(["ID", "TIME", "STATE", "APPROVED BY", "WRITE"]),
        &writes.iter().map(row).collect::<Vec<_>>(),
    )
}

fn row(write: &Record) -> [String; 5] {
    let (state, summary, target) = (write.state, &write.summary, &write.target);
    let approver = write.approved_by.as_deref().unwrap_or("-").to_owned();
    let recipient = write.spends.iter().find_map(|it| it.recipient.as_ref());
    let recipient = recipient.map_or(String::new(), |to| format!(", to {to}"));
    let repeat = String::from_iter(write.repeats.iter().map(|it| format!(", a repeat of {it}")));
    let state = match write.finality {
        _ if write.was_removed => format!("{state} (reorganised away)"),
        Some(Finality::Included | Finality::Safe) => format!("{state} (not final)"),
        Some(Finality::Finalized) | None => state.to_string(),
    };
    let what = format!("{summary}{recipient} ({target}{repeat})");
    [write.id.clone(), write.time.clone(), state, approver, what]
}
