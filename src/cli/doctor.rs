//! `chaingate doctor`.

use anstyle::AnsiColor;
use chaingate_core::{Failure, file};
use chaingate_guard::{Record, State};
use chaingate_target::{Finding, Level};
use futures_util::TryStreamExt;

use super::wiring::{Wired, assemble};
use super::{exposure, install, output, pause};
use crate::config::Options;
use crate::gateway::Gateway;

/// The most tools that each is known to take from all its servers together.
const CLIENT_LIMITS: [(&str, usize); 3] = [("Windsurf", 50), ("Cursor", 80), ("VS Code", 128)];

/// Checks the config, keys, networks, clock, interfaces, pins, journal and clients, and says how to fix each
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate doctor --network sandbox")]
pub struct Args {
    #[command(flatten)]
    options: Options,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let config = match args.options.check() {
        Ok(config) => config,
        Err(cause) => {
            print(&[Finding::new(Level::Failure, "config", format!("{cause:#}"))])?;
            return Err(Failure::usage(
                "nothing else can be checked before that is fixed.",
            ));
        }
    };
    let source = config.file.as_deref().map(file::shown);
    let source = source.unwrap_or("no file, only the options given".to_owned());
    let admitted = exposure::admitted();
    let exposure = exposure::of(&config, admitted.as_deref());
    let wired = assemble(config).await?;
    let gateway = wired.current.gateway().await;
    let (of_gateway, journal, tools, clients) = output::waiting("Checking", async {
        tokio::join!(
            gateway.diagnose(),
            journal(&wired),
            tools(&gateway),
            install::diagnose()
        )
    })
    .await;
    let mut findings = vec![Finding::new(Level::Ok, "config", source)];
    if pause::check().is_err() {
        let paused = match exposure::command_of_the_service() {
            Some(command) => format!(
                "They are paused here, since the service sends them. To check that, run: {command} doctor"
            ),
            None => "They are paused. Run: chaingate resume".to_owned(),
        };
        findings.push(Finding::new(Level::Warning, "writes", paused));
    }
    #[cfg(unix)]
    if admitted.is_some_and(|users| users.is_empty()) {
        let stopped = format!(
            "It is not running. To see why, run: {}",
            crate::service::Layout::HERE.log
        );
        findings.push(Finding::new(Level::Failure, "service", stopped));
    }
    findings.extend(exposure.map(|(level, text)| Finding::new(level, "exposure", text)));
    findings.extend(
        of_gateway
            .into_iter()
            .chain([journal, tools])
            .chain(clients),
    );
    print(&findings)?;
    let failed = findings.iter().filter(|it| it.level == Level::Failure);
    match (failed.count(), findings.len()) {
        (0, _) => Ok(()),
        (failed, all) => Err(Failure::Failed(format!("{failed} of {all} checks failed."))),
    }
}

async fn journal(wired: &Wired) -> Finding {
    let guard = wired.current.guard();
    let found = |level, text: String| Finding::new(level, "journal", text);
    if !wired.keeps_a_journal {
        let needless = "not needed: no write would outlast the server";
        return found(Level::Ok, needless.to_owned());
    }
    let count = |(count, unknown): (usize, Option<Record>), page: Vec<Record>| async move {
        let first = page.iter().find(|it| it.state == State::Unknown).cloned();
        Ok((count + page.len(), unknown.or(first)))
    };
    let read = async {
        guard.check_journal().await?;
        guard.pages().await?.try_fold((0, None), count).await
    };
    let Record {
        id, was_removed, ..
    } = match read.await {
        Ok((_, Some(unknown))) => unknown,
        Ok((count, None)) => return found(Level::Ok, format!("sound, with {count} writes")),
        Err(error) => return found(Level::Failure, error.to_string()),
    };
    let why = match was_removed {
        true => ": a reorganisation removed it",
        false => "",
    };
    let text = format!("The outcome of write {id} is unknown{why}. Run: chaingate resolve {id}");
    found(Level::Warning, text)
}

async fn tools(gateway: &Gateway) -> Finding {
    let count = gateway.tools().await.len();
    let passed: Vec<_> = CLIENT_LIMITS
        .iter()
        .filter(|(_, most)| count > *most)
        .map(|(client, most)| format!("{client} ({most})"))
        .collect();
    match passed.is_empty() {
        true => Finding::new(
            Level::Ok,
            "tools",
            format!(
                "{count} tools{}",
                gateway
                    .folded()
                    .await
                    .map(|it| format!(". {it}"))
                    .unwrap_or_default()
            ),
        ),
        false => {
            let text = format!(
                "{count} tools are more than some clients take: {}. Keep those you need with `methods` in the config file, or give --tools compact.",
                passed.join(", ")
            );
            Finding::new(Level::Warning, "tools", text)
        }
    }
}

fn print(findings: &[Finding]) -> Result<(), Failure> {
    let row = |finding: &Finding| {
        let (word, colour) = match finding.level {
            Level::Ok => ("ok  ", AnsiColor::Green),
            Level::Warning => ("warn", AnsiColor::Yellow),
            Level::Failure => ("FAIL", AnsiColor::Red),
        };
        (
            output::styled(word, colour.on_default()),
            [finding.subject.clone(), finding.text.clone()],
        )
    };
    let (marks, rows): (Vec<_>, Vec<_>) = findings.iter().map(row).unzip();
    marks
        .iter()
        .zip(output::aligned(&rows))
        .try_for_each(|(mark, line)| output::line(format_args!("{mark}  {line}")))
}
