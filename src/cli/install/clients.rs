//! Where each client keeps its user-level servers, and what it needs to be told.

use std::env;
use std::path::PathBuf;

use chaingate_core::file::{in_home, in_variable};
use chaingate_core::{Json, merged};
use clap::ValueEnum;
use serde_json::json;
use tokio::process::Command;

/// Longer than an approval and the slowest write together.
const CALL_SECONDS: u64 = 1_200;
/// All that Codex gives a server, unless its entry names more.
const CODEX_GIVES: [&str; 9] = [
    "HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR",
];
/// What opens the page, reaches the keyring, and finds the same config and journal as a shell.
const NEEDED: [&str; 10] = [
    "BROWSER",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "WSL_DISTRO_NAME",
    "WSL_INTEROP",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Codex,
    Gemini,
    Opencode,
    Windsurf,
}

impl Client {
    pub fn file(self) -> Option<PathBuf> {
        let of_applications = || match env::consts::OS {
            "windows" => in_variable("APPDATA"),
            "macos" => in_home("Library/Application Support"),
            _ => in_variable("XDG_CONFIG_HOME").or_else(|| in_home(".config")),
        };
        Some(match self {
            Self::ClaudeCode => in_variable("CLAUDE_CONFIG_DIR")
                .or_else(|| in_home(""))?
                .join(".claude.json"),
            Self::ClaudeDesktop => of_applications()?.join("Claude/claude_desktop_config.json"),
            Self::Cursor => in_home(".cursor/mcp.json")?,
            Self::Vscode => of_applications()?.join("Code/User/mcp.json"),
            Self::Codex => in_variable("CODEX_HOME")
                .or_else(|| in_home(".codex"))?
                .join("config.toml"),
            Self::Gemini => in_home(".gemini/settings.json")?,
            Self::Opencode => {
                let folder = in_variable("XDG_CONFIG_HOME")
                    .or_else(|| in_home(".config"))?
                    .join("opencode");
                Some(folder.join("opencode.jsonc"))
                    .filter(|it| it.exists())
                    .unwrap_or(folder.join("opencode.json"))
            }
            Self::Windsurf => in_home(".codeium/windsurf/mcp_config.json")?,
        })
    }

    /// The key that holds its servers.
    pub fn group(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            Self::Codex => "mcp_servers",
            Self::Opencode => "mcp",
            _ => "mcpServers",
        }
    }

    /// The clients with no timeout here have no such key.
    pub fn entry(self, words: &[String]) -> Json {
        let more = match self {
            Self::Opencode => return json!({"type": "local", "command": words}),
            Self::ClaudeCode | Self::Vscode => json!({"type": "stdio"}),
            Self::Codex => json!({"tool_timeout_sec": CALL_SECONDS, "env_vars": NEEDED}),
            Self::Gemini => json!({"timeout": CALL_SECONDS * 1_000}),
            Self::ClaudeDesktop | Self::Cursor | Self::Windsurf => json!({}),
        };
        merged(
            json!({"command": words.first(), "args": words.get(1..)}),
            more,
        )
    }

    /// As this client would start `entry`. `None` if that has no command.
    pub fn command(self, entry: &Json) -> Option<Command> {
        let mut words = texts(&entry["command"]).chain(texts(&entry["args"]));
        let mut command = Command::new(words.next()?);
        command.args(words).current_dir(in_home("")?);
        let is_withheld = |name: &str| match self {
            Self::Codex => {
                !cfg!(windows)
                    && !CODEX_GIVES.contains(&name)
                    && texts(&entry["env_vars"]).all(|it| it != name)
            }
            Self::Gemini => ["KEY", "TOKEN", "SECRET", "PASSWORD"]
                .iter()
                .any(|it| name.contains(it)),
            _ => false,
        };
        for (name, _) in env::vars_os().filter(|it| is_withheld(&it.0.to_string_lossy())) {
            command.env_remove(name);
        }
        let own = ["env", "environment"]
            .iter()
            .filter_map(|key| entry[key].as_object())
            .flatten();
        command.envs(own.filter_map(|(name, value)| Some((name, value.as_str()?))));
        Some(command)
    }

    /// What an entry lacks for the page to open, if anything.
    pub fn lacks(self, entry: &Json) -> Option<&'static str> {
        let passes = |name| {
            texts(&entry["env_vars"]).any(|it| it == name) || entry["env"].get(name).is_some()
        };
        (self == Self::Codex && !passes("BROWSER") && !passes("DISPLAY"))
            .then_some("Codex passes it neither BROWSER nor DISPLAY, so the page cannot open.")
    }

    /// For a client that asks before each read: its file of what need not be asked, the keys of the list there, and a tool's prefix.
    pub fn permissions(self) -> Option<(PathBuf, [&'static str; 2], &'static str)> {
        match self {
            Self::ClaudeCode => Some((
                in_variable("CLAUDE_CONFIG_DIR")
                    .or_else(|| in_home(".claude"))?
                    .join("settings.json"),
                ["permissions", "allow"],
                "mcp__chaingate__",
            )),
            Self::Gemini => Some((self.file()?, ["tools", "allowed"], "mcp_chaingate_")),
            _ => None,
        }
    }

    pub fn name(self) -> String {
        self.to_possible_value()
            .map(|it| it.get_name().to_owned())
            .unwrap_or_default()
    }
}

/// Of one text, or of a list of them.
fn texts(json: &Json) -> impl Iterator<Item = &str> {
    let all = json
        .as_array()
        .map_or(std::slice::from_ref(json), Vec::as_slice);
    all.iter().filter_map(Json::as_str)
}
