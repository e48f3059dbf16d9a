//! `chaingate history`.

use std::pin::pin;

use chaingate_core::Failure;
use chaingate_guard::{Finality, Record};
use futures_util::TryStreamExt;
use serde_json::json;

use super::output::{self, Table};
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
    let mut pages = pin!(output::waiting("Settling unfinished writes", guard.pages()).await?);
    let (mut table, mut last) = (
        Table::new(["ID", "TIME", "STATE", "APPROVED BY", "WRITE"]),
        None,
    );
    while let Some(page) = pages.try_next().await? {
        if !args.json {
            table.print(&Vec::from_iter(page.iter().map(row)))?;
            continue;
        }
        let mut text = String::new();
        for write in &page {
            let before = last.replace(output::json_text(&json!(write)).replace('\n', "\n    "));
            text += &before.map_or("{\n  \"writes\": [\n".to_owned(), |it| {
                format!("    {it},\n")
            });
        }
        output::line(text.trim_end())?;
    }
    match last {
        Some(last) => output::line(format_args!("    {last}\n  ]\n}}")),
        None if args.json => output::json(&json!({"writes": []})),
        None if table.is_empty() => output::line("No writes yet."),
        None => Ok(()),
    }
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
