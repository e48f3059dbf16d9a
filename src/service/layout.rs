//! Where an installed service lives, and how systemd or launchd is made to run it.

use nix::unistd::{Uid, User};

/// Where macOS wants the accounts that nobody logs in to.
const ROLE_ACCOUNTS: std::ops::Range<u32> = 450..500;

/// A command, as its words.
pub type Step = Vec<String>;

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    is_launchd: bool,
    pub user: &'static str,
    pub home: &'static str,
    /// Root's, so that neither the agent nor the service can replace it.
    pub binary: &'static str,
    pub socket: &'static str,
    pub unit: &'static str,
    /// The command that shows its log.
    pub log: &'static str,
}

impl Layout {
    pub const HERE: Self = if cfg!(target_os = "macos") {
        Self::LAUNCHD
    } else {
        Self::SYSTEMD
    };
    const SYSTEMD: Self = Self {
        is_launchd: false,
        user: "chaingate",
        home: "/var/lib/chaingate",
        binary: "/usr/local/bin/chaingate",
        socket: "/run/chaingate/chaingate.sock",
        unit: "/etc/systemd/system/chaingate.service",
        log: "sudo journalctl -u chaingate",
    };
    /// Homebrew can leave /usr/local to the user.
    const LAUNCHD: Self = Self {
        is_launchd: true,
        user: "_chaingate",
        home: "/var/db/chaingate",
        binary: "/Library/PrivilegedHelperTools/chaingate",
        socket: "/var/db/chaingate-socket/chaingate.sock",
        unit: "/Library/LaunchDaemons/chaingate.plist",
        log: "sudo tail /var/db/chaingate/log",
    };

    /// `users` are plain names, which need no quoting.
    pub fn unit_text(self, users: &[String]) -> String {
        let admitted = users.iter().flat_map(|it| ["--allow-user", it]);
        let words = [self.binary, "service", "run", "--socket", self.socket]
            .into_iter()
            .chain(admitted);
        match self.is_launchd {
            true => include_str!("chaingate.plist").replace(
                "{command}",
                &String::from_iter(words.map(|it| format!("<string>{it}</string>"))),
            ),
            false => include_str!("chaingate.service")
                .replace("{command}", &Vec::from_iter(words).join(" ")),
        }
    }

    pub fn making_user(self) -> Vec<Step> {
        let Self { user, home, .. } = self;
        if !self.is_launchd {
            return steps([format!(
                "useradd --system --user-group --no-create-home --home-dir {home} --shell /usr/sbin/nologin {user}"
            )]);
        }
        let is_free = |id: &u32| matches!(User::from_uid(Uid::from_raw(*id)), Ok(None));
        let id = ROLE_ACCOUNTS
            .into_iter()
            .find(is_free)
            .unwrap_or(ROLE_ACCOUNTS.start);
        steps([
            format!("sysadminctl -addUser {user} -UID {id} -roleAccount -shell /usr/bin/false"),
            format!("dscl . -create /Users/{user} NFSHomeDirectory {home}"),
        ])
    }

    /// A service that is running already is started again.
    pub fn starting(self, was_installed: bool) -> Vec<Step> {
        let Self { user, unit, .. } = self;
        if !self.is_launchd {
            return steps(
                ["daemon-reload", "enable chaingate", "restart chaingate"]
                    .map(|it| format!("systemctl {it}")),
            );
        }
        let folder = self.socket.trim_end_matches("/chaingate.sock");
        let mut all = vec![format!("install -d -o {user} -m 755 {folder}")];
        all.extend(was_installed.then(|| "launchctl bootout system/chaingate".to_owned()));
        all.push(format!("launchctl bootstrap system {unit}"));
        steps(all)
    }

    pub fn is_installed(self) -> bool {
        std::path::Path::new(self.unit).exists()
    }

    pub fn is_our_user(self) -> bool {
        User::from_name(self.user).is_ok_and(|it| it.is_some_and(|it| it.uid == Uid::effective()))
    }

    /// How the operator runs a command of the service's.
    pub fn as_its_user(self) -> String {
        format!("sudo -Hu {} {}", self.user, self.binary)
    }
}

fn steps(lines: impl IntoIterator<Item = String>) -> Vec<Step> {
    lines
        .into_iter()
        .map(|it| it.split(' ').map(str::to_owned).collect())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_is_given_the_same_command() {
        let all = [Layout::SYSTEMD, Layout::LAUNCHD].map(|it| {
            let unit = it.unit_text(&["ann".to_owned(), "bo".to_owned()]);
            let command = unit
                .lines()
                .filter(|it| it.contains("--socket"))
                .map(str::to_owned);
            Vec::from_iter(command.chain(it.starting(true).iter().map(|it| it.join(" "))))
                .join("\n")
        });
        insta::assert_snapshot!(all.join("\n\n"));
    }
}
