//! `chaingate service run`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use chaingate_core::{Failure, file};
use nix::unistd::{Uid, User};
use tokio::time::{sleep, timeout};

use crate::approval::{Approve, Pages};
use crate::cli::{banner, exposure, signals, wiring};
use crate::config::{Config, Folders, Options, Reloader};
use crate::mcp::Sessions;
use crate::service::{self, control, find_user, require_out_of_reach};

/// For a write that is on its way. The next start settles one that takes longer.
const FINISHING_WAIT: Duration = Duration::from_secs(5);

/// Serves MCP on a local socket, as the user who owns the keys
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  chaingate service run --socket /run/chaingate/chaingate.sock --allow-user agent"
)]
pub struct Args {
    /// Where a client's `chaingate --connect` finds it
    #[arg(long, value_name = "PATH")]
    socket: PathBuf,
    /// A user whose clients are served
    #[arg(long, value_name = "NAME", required = true, num_args = 1..)]
    allow_user: Vec<String>,
    #[command(flatten)]
    options: Options,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let users = args
        .allow_user
        .iter()
        .map(|it| agent_named(it, Uid::effective()))
        .collect::<Result<Vec<_>>>()?;
    let (names, ids): (Vec<_>, Vec<_>) = users
        .into_iter()
        .map(|it| (it.name, it.uid.as_raw()))
        .unzip();
    let (reloader, folders) = (Reloader::start(&args.options)?, Folders::find()?);
    check(&args, reloader.config(), &folders)?;
    banner::show(reloader.config());
    exposure::of(reloader.config(), Some(&names))
        .iter()
        .for_each(|it| tracing::info!("{}", it.1));

    let interrupted = signals::interruption()?;
    let wired = wiring::follow(reloader, Some(names.clone())).await?;
    let guard = wired.current.guard();
    let pages = Arc::new(Pages::new(guard.clone(), Folders::passkeys()).of_service(ids.clone()));
    file::create_private_folder(&folders.state).context("the journal's folder cannot be made")?;
    let (own, clients) = (
        service::listen(&control::path_in(&folders.state), 0o600)?,
        service::listen(&args.socket, 0o666)?,
    );
    tracing::info!(
        "Serving {} at {}.",
        names.join(" and "),
        file::shown(&args.socket)
    );

    let sessions = Sessions::start(Arc::clone(&wired.current), Arc::clone(&pages));
    tokio::select! {
        () = service::serve(clients, sessions, ids) => {}
        () = control::serve(own, Arc::clone(&pages), names) => {}
        () = interrupted => {}
    }
    pages.waiting().iter().for_each(|it| it.cancel());
    let finishing = async {
        // The first pause lets the last answers leave.
        while {
            sleep(FINISHING_WAIT / 50).await;
            !guard.is_idle()
        } {}
    };
    drop(timeout(FINISHING_WAIT, finishing).await);
    Ok(())
}

/// One whom a service that runs as `own` can keep out.
pub fn agent_named(name: &str, own: Uid) -> Result<User> {
    let user = find_user(name)?;
    ensure!(
        user.uid != own && !user.uid.is_root(),
        "{} could read the service's keys anyway. Name the agent's user, who must be neither the service's nor root.",
        user.name
    );
    Ok(user)
}

fn check(args: &Args, config: &Config, folders: &Folders) -> Result<()> {
    ensure!(
        config.approve != Approve::Form,
        "a client's form is never a yes to the service, since the client may be the agent. Leave `approve` out."
    );
    ensure!(
        !args.options.has_a_project()?,
        "the service takes no project, since the agent can change a project's files. List its targets with `chaingate add`."
    );
    let own = [
        &folders.config,
        &folders.state,
        &folders.marks,
        &std::env::current_exe()?,
    ];
    own.into_iter()
        .chain(config.files())
        .try_for_each(|it| require_out_of_reach(it))
}
