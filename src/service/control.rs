//! The second socket, which answers only the service's own user and root. A request and its answer are a line each.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chaingate_core::Json;
use chaingate_guard::Write as Waiting;
use nix::unistd::Uid;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use super::socket;
use crate::approval::{self, Pages};

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Gives each [`Question`].
    Waiting,
    /// Gives whether the write was still waiting.
    Decide { id: String, approves: bool },
    /// Gives the names of the users that the service admits.
    Users,
}

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub id: String,
    pub text: String,
    pub needs_the_page: bool,
}

pub fn path_in(state: &Path) -> PathBuf {
    state.join("control.sock")
}

/// `None` if no service answers there.
pub fn ask<T: DeserializeOwned>(path: &Path, request: &Request) -> Option<T> {
    let (mut stream, mut answer) = (
        std::os::unix::net::UnixStream::connect(path).ok()?,
        String::new(),
    );
    writeln!(stream, "{}", json!(request)).ok()?;
    BufReader::new(stream).read_line(&mut answer).ok()?;
    serde_json::from_str(&answer).ok()
}

pub async fn serve(listener: UnixListener, pages: Arc<Pages>, users: Vec<String>) {
    loop {
        let (stream, user) = socket::accept(&listener).await;
        if [0, Uid::effective().as_raw()].contains(&user) {
            tokio::spawn(answer(stream, Arc::clone(&pages), json!(users)));
        }
    }
}

async fn answer(mut stream: UnixStream, pages: Arc<Pages>, users: Json) -> std::io::Result<()> {
    let mut line = String::new();
    tokio::io::BufReader::new(&mut stream)
        .read_line(&mut line)
        .await?;
    let question = |it: &Waiting| Question {
        id: it.summary().id,
        text: approval::plain(it.view()),
        needs_the_page: it.view().wallet.is_some(),
    };
    let answer = match serde_json::from_str(&line)? {
        Request::Waiting => json!(Vec::from_iter(pages.waiting().iter().map(question))),
        Request::Decide { id, approves } => pages.decide_at_terminal(&id, approves).into(),
        Request::Users => users,
    };
    stream.write_all(format!("{answer}\n").as_bytes()).await
}
