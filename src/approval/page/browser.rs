//! Opening a URL in the user's browser.

use std::env;
use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

/// Commands to try in turn, each as its words.
pub struct Browser(Vec<Vec<String>>);

impl Browser {
    /// `BROWSER` is a list of commands, in which `%s` stands for the URL. Without it, the platform's opener.
    pub fn find() -> Option<Self> {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        let commands = match env::var("BROWSER") {
            Ok(listed) if !listed.trim().is_empty() => listed,
            _ if cfg!(target_os = "macos") => "open".to_owned(),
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
            let mut command = Command::new(program);
            for secret in crate::base::SECRET_VARIABLES {
                command.env_remove(secret);
            }
            command.args(arguments.iter().map(|argument| argument.replace("%s", url)));
            if !arguments.iter().any(|argument| argument.contains("%s")) {
                command.arg(url);
            }
            // Our standard streams are the protocol's and the client's log, and the URL is a secret.
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            if command.status().await.is_ok_and(|status| status.success()) {
                return true;
            }
        }
        false
    }
}
