//! `chaingate service install`.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use chaingate_core::{Failure, untrusted};
use nix::unistd::{Uid, User};
use serde_json::json;

use super::bundle::{Bundle, Packer};
use super::home::{Home, chain_of};
use super::run::agent_named;
use crate::approval::terminal::Terminal;
use crate::cli::confirm::{NO_TERMINAL, require_yes};
use crate::cli::key::Secret;
use crate::cli::output;
use crate::config::Folders;
use crate::service::control::{Request, ask, path_in};
use crate::service::{Layout, Step, find_user, require_out_of_reach};

const HERE: Layout = Layout::HERE;
const START_WAIT: Duration = Duration::from_secs(15);

/// Sets the service up with systemd or launchd, from your config file, keys and journal. Run again, it updates the binary
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  chaingate service install --print\n  sudo chaingate service install"
)]
pub struct Args {
    /// Shows all that would be done, and changes nothing
    #[arg(long)]
    print: bool,
    /// A user whose clients are served. The first one's set-up is taken [default: whoever ran sudo]
    #[arg(long, value_name = "NAME", num_args = 1..)]
    allow_user: Vec<String>,
    /// The config file to take, in place of that user's own
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let users = agents(&args.allow_user)?;
    let (names, is_new) = (
        Vec::from_iter(users.iter().map(|it| it.name.clone())),
        !Path::new(HERE.home).exists(),
    );
    let config = args.config.as_deref();
    if config.is_some() && !is_new {
        return Err(Failure::Usage(format!(
            "the service has its config file already. Edit the one under {}.",
            HERE.home
        )));
    }
    if args.print {
        let home = is_new.then(|| Home::new(Bundle::outline(config, &users[0].dir)?));
        return output::line(proposal(&names, home.transpose()?.as_mut()));
    }
    if !Uid::effective().is_root() {
        return Err(Failure::usage(
            "this needs root. Run it with sudo, or see what it would do with --print.",
        ));
    }
    [HERE.binary, HERE.unit]
        .into_iter()
        .try_for_each(|it| require_out_of_reach(it.as_ref()))?;

    // Now, since the agent may be able to replace the file while the operator reads.
    let own = if cfg!(target_os = "linux") {
        Ok("/proc/self/exe".into())
    } else {
        std::env::current_exe()
    };
    let binary = own
        .and_then(fs::read)
        .context("this binary cannot be read")?;

    let mut moving = None;
    if is_new {
        let (packer, bundle) = Packer::start(&users[0], config).map_err(Failure::failed)?;
        moving = Some((packer, Home::new(bundle)?));
    }
    require_yes(
        &proposal(&names, moving.as_mut().map(|it| &mut it.1)),
        NO_TERMINAL,
        "nothing was installed",
    )
    .await?;
    let mut new_keys = Vec::new();
    if let Some((_, home)) = &mut moving {
        for key in home.keys() {
            if wants_a_new_key(&key, home.address_of(&key)).await? {
                let secret = Secret::generate(chain_of(&key))?;
                home.replace_key(&key, &secret)?;
                new_keys.push((key, secret));
            }
        }
    }

    let owner = install(&binary, &names, moving).map_err(Failure::failed)?;
    for (key, secret) in new_keys {
        output::line(format_args!(
            "\nThe service has a new key for {key}. Move your funds to it, and back up {}.",
            HERE.home
        ))?;
        secret.show(chain_of(&key))?;
    }
    start(!is_new).map_err(Failure::failed)?;
    if is_new
        && ask_for("Type yes to enrol a passkey now, with which you approve in your browser: ")
            .await?
            == "yes"
    {
        let mut enrolment = Command::new(HERE.binary);
        enrolment
            .args(["passkey", "add"])
            .uid(owner.uid.as_raw())
            .gid(owner.gid.as_raw())
            .env_clear()
            .env("HOME", HERE.home)
            .current_dir("/");
        enrolment.status().map_err(Failure::failed)?;
    }
    let entry = json!({"command": HERE.binary, "args": ["--connect", HERE.socket]});
    output::line(format_args!(
        "\nThe service is running. As {}, run `chaingate install CLIENT`, which writes this entry:\n\n  {entry}\n\n\
         To approve at the terminal: sudo {} approve\nAny other command, such as doctor, add or passkey add: {} doctor",
        names[0],
        HERE.binary,
        HERE.as_its_user()
    ))
}

/// There is at least one.
fn agents(named: &[String]) -> Result<Vec<User>> {
    let own = || Some(User::from_uid(Uid::current()).ok()??.name);
    let usual = [std::env::var("SUDO_USER")
        .ok()
        .or_else(own)
        .unwrap_or_default()];
    let service = find_user(HERE.user).map_or(Uid::from_raw(0), |it| it.uid);
    let agent = |name: &String| {
        // A name goes into the unit as it is.
        ensure!(
            name.chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-@".contains(c)),
            "a user's name must be letters, digits, `.`, `_`, `-` and `@`."
        );
        agent_named(name, service).context("--allow-user")
    };
    if named.is_empty() { &usual } else { named }
        .iter()
        .map(agent)
        .collect()
}

/// `home` is `None` where the service has one already.
fn proposal(users: &[String], home: Option<&mut Home>) -> String {
    let Layout {
        user, binary, unit, ..
    } = HERE;
    let indented =
        |lines: Vec<String>| String::from_iter(lines.iter().map(|it| format!("    {it}\n")));
    let commands = |steps: Vec<Step>| indented(steps.iter().map(|it| it.join(" ")).collect());
    let mut text = String::new();
    if find_user(user).is_err() {
        text += &format!("Makes the user {user}:\n{}\n", commands(HERE.making_user()));
    }
    let unit_text = indented(HERE.unit_text(users).lines().map(str::to_owned).collect());
    text += &format!(
        "Copies this binary to {binary}, and writes {unit}:\n{unit_text}\nStarts it:\n{}\n",
        commands(HERE.starting(home.is_none()))
    );
    text + &match home.map(Home::describe) {
        None => format!(
            "Leaves the keys, the config file and the journal in {} as they are.",
            HERE.home
        ),
        Some(settings) if settings.is_empty() => format!(
            "No config file of {0}'s was found, so the service starts with no key and no target, and {0}'s own servers are paused. To take one, give --config FILE.",
            users[0]
        ),
        Some(settings) => format!(
            "Copies {0}'s journal, config file and the keys and other files that it names to {1}, and pauses {0}'s own servers.\n\
             No passkey is copied. An agent could have changed any of these settings, so check each limit, recipient, contact and node:\n{2}",
            users[0],
            HERE.home,
            indented(settings)
        ),
    }
}

async fn ask_for(question: &str) -> Result<String, Failure> {
    Ok(Terminal::open()
        .ok_or(Failure::failed(NO_TERMINAL))?
        .ask(question.to_owned())
        .await)
}

async fn wants_a_new_key(key: &str, address: Option<String>) -> Result<bool, Failure> {
    let address = address.map(|it| format!(" ({it})")).unwrap_or_default();
    let question = format!(
        "An agent could have read or replaced the key of {}{address}, and your own copy of it stays where it is.\nType new to give the service a new one, or keep: ",
        untrusted::one_line(key)
    );
    match &*ask_for(&question).await? {
        answer @ ("new" | "keep") => Ok(answer == "new"),
        _ => Err(Failure::failed(
            "the answer was neither \"new\" nor \"keep\", so nothing was installed.",
        )),
    }
}

/// Gives the service's user.
fn install(binary: &[u8], users: &[String], moving: Option<(Packer, Home)>) -> Result<User> {
    if find_user(HERE.user).is_err() {
        run(HERE.making_user())?;
    }
    let owner = find_user(HERE.user)?;
    put(HERE.binary, binary, 0o755)?;
    put(HERE.unit, HERE.unit_text(users).as_bytes(), 0o644)?;
    if let Some((packer, home)) = moving {
        let written = home.write(HERE.home.as_ref(), &owner, packer.journal()?);
        written.with_context(|| {
            format!(
                "{} was not made, and {}'s own servers are paused until `chaingate resume`",
                HERE.home, users[0]
            )
        })?;
    }
    Ok(owner)
}

fn start(was_installed: bool) -> Result<()> {
    run(HERE.starting(was_installed))?;
    let (socket, began) = (
        path_in(&Folders::under(HERE.home.as_ref()).state),
        Instant::now(),
    );
    while ask::<Vec<String>>(&socket, &Request::Users).is_none() {
        ensure!(
            began.elapsed() < START_WAIT,
            "the service is installed, and has not started. To see why, run: {}",
            HERE.log
        );
        std::thread::sleep(START_WAIT / 150);
    }
    Ok(())
}

fn run(steps: Vec<Step>) -> Result<()> {
    steps.iter().try_for_each(|words| {
        let failed = || format!("`{}` failed", words.join(" "));
        ensure!(
            Command::new(&words[0])
                .args(&words[1..])
                .status()
                .with_context(failed)?
                .success(),
            failed() + "."
        );
        Ok(())
    })
}

/// In one step, since a binary that is running cannot be written to.
fn put(path: &str, content: &[u8], mode: u32) -> Result<()> {
    let put = || {
        let folder = Path::new(path).parent().unwrap_or(path.as_ref());
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(content)?;
        draft
            .as_file()
            .set_permissions(Permissions::from_mode(mode))?;
        draft.as_file().sync_all()?;
        draft.persist(path).map(drop).map_err(|it| it.error)
    };
    put().with_context(|| format!("{path} cannot be written"))
}
