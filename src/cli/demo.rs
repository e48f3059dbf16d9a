//! `chaingate demo`: a real server, a real MCP client and play money.

use chaingate_core::{Failure, Json, file};
use chaingate_ic as ic;
use serde_json::json;
use tokio::process::Command;

use super::{output, wiring};
use crate::approval::terminal::Terminal;
use crate::mcp::Client;

const FRIEND: &str = "k2t6j-2nvnp-4zjm3-25dtz-6xhaa-c7boj-5gayf-oj3xs-i43lp-teztq-6ae";

/// Takes a guided run on the embedded sandbox, with play money
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate demo")]
pub struct Args {
    /// Approves the demo's play transfers without asking
    #[arg(long)]
    yes: bool,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    if !args.yes && Terminal::open().is_none() {
        return Err(Failure::usage(
            "the demo asks at a terminal, and there is none. Run it with --yes.",
        ));
    }
    let failed = |cause: std::io::Error| {
        Failure::Failed(format!("the demo cannot start its server: {cause}"))
    };
    let pem = ic::Pem::generate()?;
    let (signer, pem) = (pem.signer().map_err(Failure::failed)?, pem.text());
    let (_, signer, sandbox) = wiring::embed(Some(signer)).await?;
    // The server gets a home of its own, so that the user's config and journal play no part.
    let home = tempfile::tempdir().map_err(failed)?;
    let key_file = home.path().join("key.pem");
    file::create_secret(&key_file, pem).map_err(failed)?;

    let mut server = Command::new(std::env::current_exe().map_err(failed)?);
    server.args([
        "--network",
        sandbox.url(),
        "--canister",
        &format!("ledger={}", sandbox.ledger()),
    ]);
    server
        .arg("--identity")
        .arg(key_file)
        .env_remove("CHAINGATE_CONFIG")
        .env_remove(chaingate_evm::config::KEY_VARIABLE);
    server
        .env("XDG_CONFIG_HOME", home.path().join("config"))
        .env("XDG_STATE_HOME", home.path().join("state"));
    let mut demo = Demo {
        client: Client::start(server).await.map_err(Failure::failed)?,
        owner: signer.principal().to_text(),
    };
    output::line(
        "A sandbox replica runs in this process, with a play-money ledger and a throwaway key.",
    )?;
    output::line("An MCP client now talks to a chaingate server, as an AI agent would.")?;

    heading("1. Each method of the ledger is a tool")?;
    for (tool, _) in demo.client.tools().await.map_err(Failure::failed)? {
        output::line(format_args!("  {tool}"))?;
    }

    heading("2. A read runs at once")?;
    demo.balance().await?;

    heading("3. A write waits for your yes to that exact call")?;
    demo.transfer("1.5 PLAY", async |form| approves(args.yes, form).await)
        .await?;
    let before = demo.balance().await?;

    heading("4. A yes does not hold for code that has been replaced")?;
    let upgrade_then_ask = async |form| {
        let upgraded = sandbox.upgrade_ledger().await.is_ok();
        let told = output::line(
            "  (The ledger has just been upgraded, with this form open. Approve it anyway.)",
        );
        upgraded && told.is_ok() && approves(args.yes, form).await
    };
    demo.transfer("9 PLAY", upgrade_then_ask).await?;
    if demo.balance().await? != before {
        return Err(Failure::failed(
            "the transfer was sent although the ledger had changed",
        ));
    }

    heading("That transfer was not sent. To hand the same sandbox to an agent:")?;
    output::line("  claude mcp add play -- chaingate --network sandbox")
}

struct Demo {
    client: Client,
    owner: String,
}

impl Demo {
    async fn balance(&mut self) -> Result<Json, Failure> {
        let (tool, owner) = ("ledger_icrc1_balance_of", json!({"owner": self.owner}));
        let answer = self.call(tool, owner, async |_| false).await?;
        let unread = Failure::failed("the balance could not be read");
        answer.get("result").cloned().ok_or(unread)
    }

    async fn transfer(
        &mut self,
        amount: &str,
        approves: impl AsyncFn(String) -> bool,
    ) -> Result<(), Failure> {
        let payment = json!({"to": FRIEND, "amount": amount});
        let answer = self
            .call("ledger_icrc1_transfer", payment, approves)
            .await?;
        match answer["error"]["code"].as_str() {
            None | Some("NOT_APPROVED" | "CODE_CHANGED") => Ok(()),
            Some(code) => Err(Failure::Failed(format!("the transfer ended with {code}"))),
        }
    }

    async fn call(
        &mut self,
        tool: &'static str,
        arguments: Json,
        approves: impl AsyncFn(String) -> bool,
    ) -> Result<Json, Failure> {
        output::line(format_args!("→ {tool} {arguments}"))?;
        let answer = self.client.call(tool, arguments, approves).await;
        let answer = answer.map_err(Failure::failed)?;
        output::line(format_args!("← {answer}"))?;
        Ok(answer)
    }
}

async fn approves(yes: bool, form: String) -> bool {
    let lines = form.lines().filter(|line| *line != "```");
    let form = Vec::from_iter(lines.map(|line| format!("  │ {line}"))).join("\n");
    match Terminal::open() {
        Some(terminal) if !yes => terminal.confirms(&form).await,
        _ => yes && output::line(format_args!("{form}\n  Approved by --yes.")).is_ok(),
    }
}

fn heading(text: &str) -> Result<(), Failure> {
    output::line(format_args!("\n{text}"))
}
