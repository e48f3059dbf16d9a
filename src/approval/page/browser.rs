//! Opening a URL in the user's browser.

use std::env;
use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use tempfile::TempPath;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use url::Url;

use super::html;
use crate::registry::Registry;

const MACOS_OPENER: &str = "open";

/// Commands to try in turn, each as its words.
pub struct Browser(Vec<Vec<String>>);

impl Browser {
    /// `BROWSER` is a list of commands, in which `%s` stands for the URL. Without it, the platform's opener.
    pub fn find() -> Option<Self> {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        let commands = match env::var("BROWSER") {
            Ok(listed) if !listed.trim().is_empty() => listed,
            _ if cfg!(target_os = "macos") => MACOS_OPENER.to_owned(),
            _ if cfg!(windows) => "rundll32 url.dll,FileProtocolHandler".to_owned(),
            _ if is_set("WSL_DISTRO_NAME") => "wslview:xdg-open".to_owned(),
            _ if is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") => "xdg-open".to_owned(),
            _ => return None,
        };
        let words = |command: &str| match Path::new(command).is_file() {
            // A path with spaces in it.
            true => vec![command.to_owned()],
            false => command.split_whitespace().map(str::to_owned).collect(),
        };
        Some(Self(
            commands
                .split(if cfg!(windows) { ';' } else { ':' })
                .map(words)
                .collect(),
        ))
    }

    /// Whether a command ended well. One that is the browser itself ends only when that is closed.
    pub async fn open(self, url: &str) -> bool {
        for words in &self.0 {
            let Some((program, arguments)) = words.split_first() else {
                continue;
            };
            let mut command = command(program);
            command.args(arguments.iter().map(|argument| argument.replace("%s", url)));
            if !arguments.iter().any(|argument| argument.contains("%s")) {
                command.arg(url);
            }
            if command.status().await.is_ok_and(|status| status.success()) {
                return true;
            }
        }
        false
    }

    /// As `open`, but `url` is on no command line. The browser is given a private file that leads
    /// there, and lasts until `ended`.
    pub async fn open_hidden(
        self,
        url: &str,
        ended: impl Future<Output = ()> + Send + 'static,
    ) -> bool {
        // `open` would give the file to whatever handles HTML, which may be an editor.
        if cfg!(target_os = "macos") && self.0 == [[MACOS_OPENER]] {
            return open_by_applescript(url).await.is_some();
        }
        let Some(file) = redirect_file(url) else {
            return false;
        };
        let address = address_of(&file).await;
        tokio::spawn(async move {
            ended.await;
            drop(file);
        });
        match address {
            Some(address) => self.open(&address).await,
            None => false,
        }
    }
}

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    for secret in Registry::get().secrets() {
        command.env_remove(secret);
    }
    // Our standard streams are the protocol's and the client's log, and the URL is a secret.
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    command
}

async fn open_by_applescript(url: &str) -> Option<()> {
    let mut opener = command("/usr/bin/osascript")
        .stdin(Stdio::piped())
        .spawn()
        .ok()?;
    let script = format!("open location \"{url}\"\n");
    let mut input = opener.stdin.take()?;
    input.write_all(script.as_bytes()).await.ok()?;
    drop(input);
    opener.wait().await.ok()?.success().then_some(())
}

/// A temporary file is its owner's alone.
fn redirect_file(url: &str) -> Option<TempPath> {
    let mut file = tempfile::Builder::new()
        .prefix("chaingate-")
        .suffix(".html")
        .tempfile()
        .ok()?;
    file.write_all(html::redirect(url).as_bytes()).ok()?;
    Some(file.into_temp_path())
}

/// `file` as the browser knows it. Under WSL, which has `wslpath`, that is by its path on Windows.
async fn address_of(file: &Path) -> Option<String> {
    let mut wslpath = command("wslpath");
    wslpath.arg("-w").arg(file).stdout(Stdio::piped());
    match wslpath.output().await {
        Ok(told) if told.status.success() => {
            Some(str::from_utf8(&told.stdout).ok()?.trim_end().to_owned())
        }
        _ => Url::from_file_path(file).ok().map(String::from),
    }
}
