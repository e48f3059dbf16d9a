//! A client's entry on disk, and starting it as that client would.

use std::io::{Read, Seek};
use std::path::Path;
use std::time::Duration;

use chaingate_core::{Failure, Json, file, untrusted};
use chaingate_target::{Finding, Level};
use clap::ValueEnum;
use futures_util::future::join_all;
use tokio::time::timeout;

use super::clients::Client;
use super::documents;
use crate::mcp;

/// A client's own state can be in the same file.
const MAX_FILE_BYTES: usize = 64 * 1024 * 1024;
/// As long as most clients wait.
const START_WAIT: Duration = Duration::from_secs(30);
const LOG_BYTES: u64 = 64 * 1024;

fn text_of(path: &Path) -> Result<String, Failure> {
    match path.symlink_metadata() {
        Ok(_) => file::read_text(path, MAX_FILE_BYTES).map_err(Failure::failed),
        Err(_) => Ok(String::new()),
    }
}

/// Gives what the file held before, unless nothing had to change.
pub fn rewrite(
    path: &Path,
    change: impl FnOnce(&str) -> anyhow::Result<String>,
) -> Result<Option<String>, Failure> {
    let unchanged =
        |cause: String| Failure::Failed(format!("{} was not changed: {cause}", file::shown(path)));
    let before = text_of(path).map_err(|it| it.noting("It was not changed."))?;
    let after = change(&before).map_err(|it| unchanged(format!("{it:#}")))?;
    if after == before {
        return Ok(None);
    }
    file::replace(path, &after).map_err(|it| unchanged(it.to_string()))?;
    Ok(Some(before))
}

pub fn read(client: Client) -> Result<Option<Json>, Failure> {
    let Some(path) = client.file() else {
        return Ok(None);
    };
    let text = text_of(&path)?;
    // Whatever is wrong with a file that does not name us is not ours to report.
    if !text.contains(documents::NAME) {
        return Ok(None);
    }
    documents::entry_in(client, &text)
        .map_err(|it| Failure::Failed(format!("{}: {it:#}", file::shown(&path))))
}

/// As under `sudo`, where the agent's file would choose what root runs.
#[cfg(unix)]
fn is_another_users(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let trusted = [0, rustix::process::geteuid().as_raw()];
    let mut parts = path.ancestors().filter_map(|it| it.metadata().ok());
    parts.any(|it| !trusted.contains(&it.uid()))
}

#[cfg(not(unix))]
fn is_another_users(_: &Path) -> bool {
    false
}

/// Each tool's name, and whether it only reads.
pub async fn tools(client: Client, entry: &Json) -> Result<Vec<(String, bool)>, Failure> {
    if client.file().is_some_and(|it| is_another_users(&it)) {
        return Err(Failure::failed(
            "its entry was not started, since another user can change it. Run this as that user.",
        ));
    }
    let mut command = client
        .command(entry)
        .ok_or(Failure::failed("its entry has no command."))?;
    let mut log = tempfile::tempfile().map_err(Failure::failed)?;
    command.stderr(log.try_clone().map_err(Failure::failed)?);
    let listing = async {
        let mut server = mcp::Client::start(command).await?;
        let tools = server.tools().await?;
        // A server that cannot use its settings starts all the same, and gives the reason to any call.
        let answer = server
            .call("list_methods", Json::Null, async |_| false)
            .await?;
        match answer["error"]["message"]
            .as_str()
            .filter(|_| answer["error"]["code"] == "WRITES_DISABLED")
        {
            Some(reason) => anyhow::bail!("{reason}"),
            None => Ok(tools),
        }
    };
    let cause = match timeout(START_WAIT, listing).await {
        Ok(Ok(tools)) => return Ok(tools),
        Ok(Err(cause)) => format!("{cause:#}"),
        Err(_) => "it did not answer in 30 s".to_owned(),
    };
    let mut said = String::new();
    // The cause is enough without its log.
    let _ = log
        .rewind()
        .and_then(|()| log.take(LOG_BYTES).read_to_string(&mut said));
    let cause = said
        .lines()
        .find_map(|it| it.strip_prefix("error: "))
        .unwrap_or(&cause);
    Err(Failure::Failed(format!(
        "its entry does not start: {}",
        untrusted::sentence(cause)
    )))
}

/// One finding for each client that has an entry.
pub async fn diagnose() -> Vec<Finding> {
    let check = async |client: Client| {
        let subject = format!("client {}", client.name());
        let started = async {
            let Some(entry) = read(client)?.filter(|it| it.get("command").is_some()) else {
                return Ok(None);
            };
            Ok::<_, Failure>(Some((
                tools(client, &entry).await?.len(),
                client.lacks(&entry),
            )))
        };
        let cure = format!(
            "Run `chaingate install {}` again, with your options.",
            client.name()
        );
        let (level, text) = match started.await.transpose()? {
            Err(failure) if client.file().is_some_and(|it| is_another_users(&it)) => {
                (Level::Warning, failure.to_string())
            }
            Ok((count, None)) => (Level::Ok, format!("its entry starts, with {count} tools")),
            Ok((_, Some(lack))) => (Level::Warning, format!("{lack} {cure}")),
            Err(failure) => (Level::Failure, format!("{failure} {cure}")),
        };
        Some(Finding::new(level, subject, text))
    };
    join_all(Client::value_variants().iter().copied().map(check))
        .await
        .into_iter()
        .flatten()
        .collect()
}
