//! `chaingate passkey`.

use chaingate_core::Failure;

use super::confirm::{NO_TERMINAL, require_yes};
use super::{exposure, output};
use crate::approval::terminal::Terminal;
use crate::approval::{Browser, EnrolmentPage};
use crate::config::Folders;

/// Looks after the passkeys that approve on the page. For the service, run it as the service's user
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate passkey add")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Enrols a passkey. The page then approves only with one
    #[command(after_help = "Example:\n  chaingate passkey add")]
    Add,
    /// Forgets every passkey, after asking at the terminal
    #[command(after_help = "Example:\n  chaingate passkey remove")]
    Remove,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let passkeys = Folders::passkeys();
    if let Action::Remove = args.action {
        if !passkeys.are_required() {
            return output::line("No passkey is enrolled.");
        }
        require_yes("This forgets every passkey.", NO_TERMINAL, "they stay").await?;
        passkeys.remove_all().map_err(Failure::failed)?;
        return output::line(
            "They are forgotten. A server that is running approves nothing on its page until one is added, or it restarts.",
        );
    }

    passkeys.list()?;
    let terminal = Terminal::open().ok_or(Failure::failed(NO_TERMINAL))?;
    let label = exposure::admitted().map_or("chaingate", |_| "chaingate-service");
    let page = EnrolmentPage::start(label).await.map_err(Failure::failed)?;
    let url = page.url.clone();
    tokio::spawn(async move { Some(Browser::find()?.open(&url).await) });
    let code = terminal
        .ask(format!(
            "Open this in your browser:\n\n  {}\n\nThen type the code that it shows: ",
            page.url
        ))
        .await;
    let passkey = page.passkey_of(&code).ok_or(Failure::failed(
        "that is not the page's code, so no passkey was added. Run this again.",
    ))?;
    passkeys.add(passkey).map_err(Failure::failed)?;
    output::line("The passkey is enrolled. The page now approves only with a passkey.")
}
