//! The command line: one file a command, and all the wiring.

mod add;
#[cfg(unix)]
mod approve;
mod banner;
mod call;
mod completions;
mod confirm;
#[cfg(feature = "sandbox")]
mod demo;
mod doctor;
mod exposure;
mod guide;
mod history;
pub(crate) mod install;
mod journal;
mod key;
mod log;
mod output;
mod passkey;
mod pause;
mod pin;
mod resolve;
#[cfg(feature = "sandbox")]
mod sandbox;
mod serve;
#[cfg(unix)]
mod service;
mod signals;
mod tools;
mod wiring;

use std::io::Write;
use std::process::ExitCode;

use chaingate_core::Failure;
use chaingate_core::shape::STACK_BYTES;
use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::config::Options;
use crate::registry::Registry;

/// Gives an AI agent any Internet Computer canister or EVM contract as typed MCP tools.
///
/// Reads run at once. A write is sent only after a person approves that exact call, or inside
/// limits that you wrote down.
/// With no command, serves MCP on standard input and output.
#[derive(Debug, Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
#[command(
    after_help = "Examples:\n  chaingate install claude-code --network sandbox\n  chaingate --canister icp --identity key.pem"
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    /// Relays a client to the service at this socket. It holds no key, and takes no other option
    #[cfg(unix)]
    #[arg(long, value_name = "PATH", exclusive = true)]
    connect: Option<std::path::PathBuf>,
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    http: serve::HttpOptions,
}

#[derive(Debug, Subcommand)]
enum Command {
    Add(add::Args),
    Install(install::Args),
    Key(key::Args),
    #[cfg(unix)]
    Service(service::Args),
    #[cfg(unix)]
    Approve(approve::Args),
    Passkey(passkey::Args),
    Doctor(doctor::Args),
    Tools(tools::Args),
    Call(call::Args),
    Pin(pin::Args),
    History(history::Args),
    Resolve(resolve::Args),
    Pause(pause::Pause),
    Resume(pause::Resume),
    Journal(journal::Args),
    Completions(completions::Args),
    #[cfg(feature = "sandbox")]
    Demo(demo::Args),
    #[cfg(feature = "sandbox")]
    Sandbox(sandbox::Args),
}

/// Runs the command line with the process's own arguments.
pub fn run(registry: Registry) -> ExitCode {
    registry.install();
    match run_command() {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            let _ = writeln!(std::io::stderr(), "error: {failure}");
            ExitCode::from(failure.exit_status())
        }
    }
}

fn run_command() -> Result<(), Failure> {
    // Before the parser and the runtime, which take more memory than all that a relay does.
    #[cfg(unix)]
    if let [_, flag, socket] = &Vec::from_iter(std::env::args_os())[..]
        && flag == "--connect"
    {
        return crate::service::relay::run(socket.as_ref());
    }
    let given = command().get_matches();
    let log = log::start();
    let ended = execute(given);
    log.flush();
    ended
}

fn command() -> clap::Command {
    let venues = Registry::get().venues.iter();
    Cli::command().subcommands(venues.filter_map(|venue| venue.command()))
}

fn execute(given: ArgMatches) -> Result<(), Failure> {
    // A second worker would be woken for every call, which costs more than the call.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()
        .map_err(|cause| Failure::Failed(format!("cannot start: {cause}")))?;
    // On one of the runtime's threads, since the main thread's stack is the platform's to choose.
    let handle = runtime.handle().clone();
    let ended = runtime.block_on(runtime.spawn_blocking(move || handle.block_on(dispatch(&given))));
    // A read of standard input or the terminal cannot be interrupted, so it is not waited for.
    runtime.shutdown_background();
    ended.map_err(Failure::failed)?
}

async fn dispatch(given: &ArgMatches) -> Result<(), Failure> {
    let (name, own) = given.subcommand().unwrap_or(("", given));
    for venue in &Registry::get().venues {
        if venue.command().is_some_and(|it| it.get_name() == name) {
            return venue.run(own, &confirm::AtTheTerminal).await;
        }
    }
    let cli = Cli::from_arg_matches(given).unwrap_or_else(|error| error.exit());
    #[cfg(unix)]
    if let Some(socket) = &cli.connect {
        return crate::service::relay::run(socket);
    }
    match cli.command {
        None if std::env::args_os().len() == 1 && guide::is_due(&cli.options) => guide::run().await,
        None => serve::exec(cli.options, cli.http).await,
        Some(Command::Add(args)) => add::exec(args).await,
        Some(Command::Install(args)) => install::exec(&args, own).await,
        Some(Command::Key(args)) => key::exec(args),
        #[cfg(unix)]
        Some(Command::Service(args)) => service::exec(args).await,
        #[cfg(unix)]
        Some(Command::Approve(_)) => approve::exec().await,
        Some(Command::Passkey(args)) => passkey::exec(args).await,
        Some(Command::Doctor(args)) => doctor::exec(args).await,
        Some(Command::Completions(args)) => completions::exec(&args, command()),
        Some(Command::Tools(args)) => tools::exec(args).await,
        Some(Command::Call(args)) => call::exec(args).await,
        Some(Command::Pin(args)) => pin::exec(args).await,
        Some(Command::History(args)) => history::exec(args).await,
        Some(Command::Resolve(args)) => resolve::exec(args).await,
        Some(Command::Pause(_)) => pause::pause(),
        Some(Command::Resume(_)) => pause::resume().await,
        Some(Command::Journal(args)) => journal::exec(args).await,
        #[cfg(feature = "sandbox")]
        Some(Command::Demo(args)) => demo::exec(args).await,
        #[cfg(feature = "sandbox")]
        Some(Command::Sandbox(args)) => sandbox::exec(args).await,
    }
}
