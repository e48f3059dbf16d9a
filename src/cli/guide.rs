//! `chaingate` at a terminal with no config: a newcomer's questions. Each answer runs a command that is shown.

use std::io::IsTerminal;

use chaingate_core::amount::Decimal;
use chaingate_core::{Failure, Json, file};
use chaingate_settings::edit::{edit, set, table_at};
use chaingate_settings::file::{is_there, text_or_empty};
use clap::ValueEnum;
use tokio::process::Command;

use super::install::Client;
use super::output;
use crate::approval::terminal::Terminal;
use crate::config::{Folders, Options};

pub fn is_due(options: &Options) -> bool {
    std::io::stdin().is_terminal()
        && !options.names_a_file()
        && Folders::config_file().is_ok_and(|it| !is_there(&it))
}

pub async fn run() -> Result<(), Failure> {
    output::line(
        "chaingate lets an AI agent read and pay on the Internet Computer and EVM chains, with your approval.\nPress Enter for the answer in brackets, or Ctrl-C to leave.",
    )?;
    let is_real = choose(
        "Start with play money in a sandbox, or with a real network?",
        &["sandbox", "real"],
    )
    .await?
        == "real";
    if is_real {
        let chain = choose("The Internet Computer, or an EVM chain?", &["ic", "evm"]).await?;
        let has_key = key(chain).await?;
        token(chain, has_key).await?;
        limits(if chain == "ic" {
            "canisters"
        } else {
            "contracts"
        })
        .await?;
    }
    // One that is in use has a file.
    let mut clients = Client::value_variants().to_vec();
    clients.sort_by_key(|it| it.file().is_none_or(|it| !it.exists()));
    let names = Vec::from_iter(clients.iter().map(|it| it.name()));
    let client = choose(
        "Which client does your agent run in?",
        &Vec::from_iter(names.iter().map(String::as_str)),
    )
    .await?;
    let network: &[&str] = if is_real {
        &[]
    } else {
        &["--network", "sandbox"]
    };
    if !chaingate(&[&["install", client], network].concat()).await? {
        return Err(Failure::failed(
            "the client was not set up. Correct that, and run the same command.",
        ));
    }
    output::line(match is_real {
        true => "\nNow ask your agent: What do I hold? To check the set-up, run: chaingate doctor",
        false => {
            "\nNow ask your agent: Send 1.5 PLAY to k2t6j-2nvnp-4zjm3-25dtz-6xhaa-c7boj-5gayf-oj3xs-i43lp-teztq-6ae"
        }
    })
}

/// Gives whether there is one.
async fn key(chain: &str) -> Result<bool, Failure> {
    loop {
        let action = choose(
            "Make a new key, import one, or have none and only read?",
            &["new", "import", "none"],
        )
        .await?;
        if action == "none" {
            return Ok(false);
        }
        let mut words = vec!["key".to_owned(), action.to_owned(), chain.to_owned()];
        if action == "import" {
            words.extend(
                Some(
                    ask(
                        "Its file or its identity's name. Leave it empty to paste the key unseen.",
                        "",
                    )
                    .await?,
                )
                .filter(|it| !it.is_empty()),
            );
        }
        if choose(
            "Keep it in this system's keyring, or in a file?",
            &["keyring", "file"],
        )
        .await?
            == "file"
        {
            words.extend([
                "--file".to_owned(),
                Folders::find()?
                    .config
                    .join(format!("keys/{chain}"))
                    .to_string_lossy()
                    .into_owned(),
            ]);
        }
        if chaingate(&words).await? {
            return Ok(true);
        }
    }
}

async fn token(chain: &str, has_key: bool) -> Result<(), Failure> {
    loop {
        let mut words = vec!["add".to_owned()];
        if chain == "ic" {
            let network = ask("Which network? Give ic for mainnet, local, or a URL.", "ic").await?;
            words.push(
                ask(
                    "Which token? Give icp, ckbtc, cketh, ckusdc or NAME=CANISTER_ID.",
                    "icp",
                )
                .await?,
            );
            words.extend(["--network".to_owned(), network]);
        } else {
            let place = ask("Which chain? Give its name, or a node's URL.", "base").await?;
            words.push(ask("Which ERC-20 token? Give NAME=ADDRESS.", "").await?);
            let option = if place.contains("://") {
                "--rpc-url"
            } else {
                "--chain"
            };
            words.extend([option, &place, "--abi", "erc20"].map(str::to_owned));
            words.extend(has_key.then(|| "--allow-writes".to_owned()));
        }
        if chaingate(&words).await? {
            return Ok(());
        }
    }
}

/// Offers to change those that `add` wrote.
async fn limits(group: &str) -> Result<(), Failure> {
    let path = Folders::config_file()?;
    let config: Json = toml::from_str(&text_or_empty(&path)?).map_err(Failure::failed)?;
    for (name, table) in config[group].as_object().into_iter().flatten() {
        for (key, span) in [
            ("per_call", "one payment"),
            ("per_day", "a day"),
            ("per_month", "a month"),
        ] {
            let Some(now) = table["limits"][key].as_str() else {
                continue;
            };
            let limit = loop {
                match Decimal::parse(
                    &ask(
                        &format!("The most {name} for {span}, even with your yes?"),
                        now,
                    )
                    .await?,
                ) {
                    Some(limit) => break limit.to_string(),
                    None => output::line("Give whole tokens, as in 2.5.")?,
                }
            };
            edit(&path, |it| {
                table_at(it, &[group, name, "limits"]).map(|it| set(it, key, Some(limit.into())))
            })?;
        }
    }
    Ok(())
}

/// The first is the default.
async fn choose<'a>(question: &str, choices: &[&'a str]) -> Result<&'a str, Failure> {
    loop {
        let answer = ask(&format!("{question} ({})", choices.join(", ")), choices[0]).await?;
        if let Some(choice) = choices.iter().find(|it| it.eq_ignore_ascii_case(&answer)) {
            return Ok(choice);
        }
    }
}

async fn ask(question: &str, default: &str) -> Result<String, Failure> {
    let left = || {
        Failure::failed(
            "the set-up was left. `chaingate --help` lists the commands that finish it.",
        )
    };
    let answer = Terminal::open()
        .ok_or_else(left)?
        .answer(format!("{question}\n[{default}] > "))
        .await
        .ok_or_else(left)?;
    Ok(if answer.is_empty() {
        default.to_owned()
    } else {
        answer
    })
}

/// Gives whether it succeeded. If not, it has said why.
async fn chaingate(words: &[impl AsRef<str>]) -> Result<bool, Failure> {
    let shown = Vec::from_iter(
        words
            .iter()
            .map(|it| file::shell_word(it.as_ref().as_ref())),
    );
    output::line(format_args!("\n$ chaingate {}", shown.join(" ")))?;
    let mut command = Command::new(std::env::current_exe().map_err(Failure::failed)?);
    Ok(command
        .args(words.iter().map(AsRef::as_ref))
        .status()
        .await
        .map_err(Failure::failed)?
        .success())
}
