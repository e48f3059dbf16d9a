//! `chaingate approve`.

use std::collections::HashSet;
use std::path::Path;

use chaingate_core::Failure;

use super::confirm::NO_TERMINAL;
use super::output;
use crate::approval::terminal::Terminal;
use crate::config::Folders;
use crate::service::control::{Question, Request, ask, path_in};
use crate::service::{Layout, require_out_of_reach};

/// Decides the writes that wait in the service. Run it as the service's user, or as root
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  sudo /usr/local/bin/chaingate approve")]
pub struct Args {}

pub async fn exec() -> Result<(), Failure> {
    // sudo can leave HOME as it was, where the agent could serve questions of its own.
    let own = Folders::find()
        .ok()
        .filter(|it| require_out_of_reach(&it.state).is_ok());
    let folders = [Folders::under(Path::new(Layout::HERE.home))]
        .into_iter()
        .chain(own);
    let socket = folders
        .map(|it| path_in(&it.state))
        .find(|it| ask::<Vec<String>>(it, &Request::Users).is_some());
    let socket = socket.ok_or(Failure::Failed(format!(
        "no service answers this user. If one is running, run: sudo {} approve",
        Layout::HERE.binary
    )))?;
    let stopped = || {
        Failure::failed(
            "the service has stopped. `chaingate history`, as its user, says what became of each write.",
        )
    };

    let mut seen = HashSet::new();
    loop {
        let waiting: Vec<Question> = ask(&socket, &Request::Waiting).ok_or_else(stopped)?;
        let Some(Question {
            id,
            text,
            needs_the_page,
        }) = waiting.into_iter().find(|it| seen.insert(it.id.clone()))
        else {
            return output::line(if seen.is_empty() {
                "No write is waiting."
            } else {
                "No other write is waiting."
            });
        };
        if needs_the_page {
            output::line(format_args!(
                "Write {id} is for a browser's wallet, so it is decided on its page."
            ))?;
            continue;
        }
        let approves = Terminal::open()
            .ok_or(Failure::failed(NO_TERMINAL))?
            .confirms(&text)
            .await;
        let news = match (
            ask(
                &socket,
                &Request::Decide {
                    id: id.clone(),
                    approves,
                },
            )
            .ok_or_else(stopped)?,
            approves,
        ) {
            (true, true) => "is approved",
            (true, false) => "is declined",
            (false, _) => "was no longer waiting, so your answer changed nothing",
        };
        output::line(format_args!("Write {id} {news}."))?;
    }
}
