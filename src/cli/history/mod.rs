//! `chaingate history`.

mod statement;

use std::pin::pin;

use chaingate_core::time::{Timestamp, read_duration};
use chaingate_core::{Failure, untrusted};
use chaingate_guard::{Finality, Record};
use futures_util::TryStreamExt;
use serde_json::json;

use super::output::{self, Table};
use super::wiring::journal_guard;
use crate::config::{Config, Options};

/// Lists every write: what was asked, who or what approved it, and the outcome
#[derive(Debug, clap::Args)]
#[command(
    after_help = "With a key and its network, unfinished writes are first settled from the chain.\n\nExample:\n  chaingate history --since 30d --target usdc --csv"
)]
pub struct Args {
    /// Prints {"writes": [...]}, with each write in full
    #[arg(long)]
    json: bool,
    /// Prints a statement for a spreadsheet, with a row for each transfer
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Only from this time on: a date in UTC, an ISO 8601 time, or a duration ago such as 30d
    #[arg(long, value_name = "TIME", value_parser = read_since)]
    since: Option<Timestamp>,
    /// Only the latest N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only those that call or move this listed target, or that are on this listed chain
    #[arg(long, value_name = "NAME")]
    target: Option<String>,
    #[command(flatten)]
    options: Options,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let config = args.options.check()?;
    let subject = args
        .target
        .as_deref()
        .map(|name| Subject::named(name, &config))
        .transpose()?;
    let (guard, _) = journal_guard(&config)?;
    let mut pages = pin!(output::waiting("Settling unfinished writes", guard.pages()).await?);
    let (mut table, mut last) = (
        Table::new(["ID", "TIME", "STATE", "APPROVED BY", "WRITE"]),
        None,
    );
    let mut room = args.limit.unwrap_or(usize::MAX);
    if args.csv {
        output::line(statement::HEADER)?;
    }
    while room > 0
        && let Some(mut page) = pages.try_next().await?
    {
        page.retain(|it| {
            args.since.is_none_or(|since| it.asked_at >= since)
                && subject.as_ref().is_none_or(|subject| subject.has(it))
        });
        page.truncate(room);
        room -= page.len();
        if args.csv || page.is_empty() {
            page.iter()
                .filter(|it| !it.is_batch)
                .try_for_each(|it| output::line(statement::rows(it)?))?;
            continue;
        }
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
        None if args.csv || !table.is_empty() => Ok(()),
        None if args.since.is_some() || subject.is_some() => output::line("No write matches."),
        None => output::line("No writes yet."),
    }
}

/// What `--target` names, as the journal has it.
struct Subject {
    network: Option<String>,
    id: Option<String>,
}

impl Subject {
    fn named(name: &str, config: &Config) -> Result<Self, Failure> {
        if let Some(canister) = config.ic.canisters.iter().find(|it| it.name == name) {
            return Ok(Self {
                network: None,
                id: Some(canister.id.to_text()),
            });
        }
        let (contract, shown) = (
            config.evm.contracts.iter().find(|it| it.name == name),
            untrusted::name(name),
        );
        let chain = config
            .evm
            .chains
            .iter()
            .find(|it| it.name == contract.map_or(name, |it| &it.chain));
        match chain.map(|it| it.chain_id) {
            Some(Some(id)) => Ok(Self {
                network: Some(format!("eip155:{id}")),
                id: contract.map(|it| it.address.to_string()),
            }),
            Some(None) => Err(Failure::Usage(format!(
                "--target: the chain of {shown} has no id. List it in a config file, or name it with --chain."
            ))),
            None => Err(Failure::Usage(format!(
                "--target: no canister, contract or chain is listed as {shown}."
            ))),
        }
    }

    fn has(&self, write: &Record) -> bool {
        let involves = |id: &String| {
            write.target == *id
                || write
                    .moved
                    .iter()
                    .flatten()
                    .any(|it| it.asset.split('#').next() == Some(id))
        };
        self.network.as_ref().is_none_or(|it| write.network == *it)
            && self.id.as_ref().is_none_or(involves)
    }
}

fn read_since(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let written = || {
        [text, &format!("{text}T00:00:00Z")]
            .into_iter()
            .find_map(|it| Timestamp::read(it, now).ok())
    };
    read_duration(text)
        .map(|span| now - span)
        .or_else(written)
        .ok_or("expected a date as in 2027-01-31, a time with its offset, or a duration as in 30d")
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
