//! `chaingate sandbox`: the embedded replica on its own.

use anyhow::{Result, anyhow, bail};
use candid::Principal;
use chaingate_core::Failure;
use chaingate_sandbox::{Install, Sandbox, Setup, StartError};
use serde_json::{Map, json};

/// Runs a small local replica with a play-money ledger, until it is interrupted
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate sandbox --port 8000")]
pub struct Args {
    /// The loopback port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8000)]
    port: u16,

    /// Installs a Wasm module, plain or gzipped, in a new canister
    #[arg(long, value_name = "NAME=WASM", value_parser = named)]
    install: Vec<(String, String)>,

    /// The Candid-encoded init argument of a canister named by --install
    #[arg(long, value_name = "NAME=HEX", value_parser = named_bytes)]
    init_arg: Vec<(String, Vec<u8>)>,

    /// Gives a principal 1,000 PLAY, and control of the canisters made at the start
    #[arg(long, value_name = "PRINCIPAL")]
    fund: Vec<Principal>,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let setup = args.into_setup()?;
    let interrupted = super::signals::interruption()?;
    let sandbox = Sandbox::start(setup).await.map_err(|error| match error {
        StartError::DuplicateName(_) | StartError::Install { .. } => Failure::usage(error),
        _ => Failure::failed(error),
    })?;

    let mut canisters = Map::new();
    canisters.insert("ledger".into(), sandbox.ledger().to_text().into());
    for (name, id) in sandbox.installed() {
        canisters.insert(name.clone(), id.to_text().into());
    }
    let ready = json!({
        "url": sandbox.url(),
        "root_key": hex::encode(sandbox.root_key()),
        "canisters": canisters,
    });
    super::output::line(ready)?;

    interrupted.await;
    Ok(())
}

impl Args {
    fn into_setup(self) -> Result<Setup, Failure> {
        let mut installs = Vec::new();
        for (name, path) in self.install {
            let wasm = std::fs::read(&path).map_err(|error| {
                Failure::Usage(format!("--install {name}: cannot read {path}: {error}"))
            })?;
            installs.push(Install {
                name,
                wasm,
                init_arg: None,
            });
        }
        for (name, arg) in self.init_arg {
            let Some(install) = installs.iter_mut().find(|install| install.name == name) else {
                let message = format!("--init-arg {name} needs a matching --install {name}=WASM");
                return Err(Failure::Usage(message));
            };
            if install.init_arg.replace(arg).is_some() {
                return Err(Failure::Usage(format!("--init-arg {name} is given twice")));
            }
        }
        Ok(Setup {
            port: self.port,
            funded: self.fund,
            installs,
        })
    }
}

fn named(text: &str) -> Result<(String, String)> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => bail!("expected a name, then `=`, then the value"),
    }
}

fn named_bytes(text: &str) -> Result<(String, Vec<u8>)> {
    let (name, digits) = named(text)?;
    let bytes = hex::decode(digits).map_err(|error| anyhow!("the value is not hex: {error}"))?;
    Ok((name, bytes))
}
