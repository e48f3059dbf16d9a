//! `chaingate cdp`.

use std::path::PathBuf;

use alloy_primitives::{Address, U256};
use anyhow::{Context, Result, ensure};
use chaingate_core::Failure;
use chaingate_core::amount::{Decimal, Unit};
use chaingate_evm::cdp::{Api, Credentials, error_type};
use chaingate_evm::curated::word;
use chaingate_evm::read_address;
use chaingate_venue::console::Console;

use crate::config::limits::cents;
use crate::pins::Pins;
use crate::policy::{self, Ceilings, Verdict};

/// Writes and checks the Coinbase CDP policy of a MineSwap wallet
#[derive(Debug, clap::Parser)]
#[command(
    name = "cdp",
    after_help = "Example:\n  chaingate cdp render --wallet 0x52908400098527886E0F7030069857D2E4169EE7 > policy.json"
)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Prints the policy as JSON. Contacts nothing
    #[command(
        after_help = "Example:\n  chaingate cdp render --wallet 0x52908400098527886E0F7030069857D2E4169EE7 --max-tx-usd 2"
    )]
    Render {
        /// The wallet's address
        #[arg(long, value_name = "ADDRESS", value_parser = read_address)]
        wallet: Address,
        /// The most for one swap. Keep it equal to max_tx_usd
        #[arg(long, value_name = "USD", default_value = "5", value_parser = dollars)]
        max_tx_usd: u64,
        /// The largest allowance of BG
        #[arg(long, value_name = "BG", default_value = "1", value_parser = tokens)]
        max_bg: U256,
        /// The largest allowance of WETH
        #[arg(long, value_name = "WETH", default_value = "0.002", value_parser = tokens)]
        max_weth: U256,
        /// The most ETH in one swap
        #[arg(long, value_name = "ETH", default_value = "0.002", value_parser = tokens)]
        max_eth: U256,
    },
    /// Has Coinbase simulate 29 requests against the wallet's policy. Signs nothing
    #[command(
        after_help = "Example:\n  chaingate cdp check --wallet 0x52908400098527886E0F7030069857D2E4169EE7 --credentials admin.json"
    )]
    Check {
        /// The wallet's address
        #[arg(long, value_name = "ADDRESS", value_parser = read_address)]
        wallet: Address,
        /// The admin key's credentials; the CDP_* variables if left out
        #[arg(long, value_name = "FILE")]
        credentials: Option<PathBuf>,
    },
}

pub async fn exec(args: Args, console: &dyn Console) -> Result<(), Failure> {
    let pins = Pins::built_in()?;
    match args.action {
        Action::Render {
            wallet,
            max_tx_usd,
            max_bg,
            max_weth,
            max_eth,
        } => console.json(&policy::render(
            &pins,
            wallet,
            Ceilings {
                cents: max_tx_usd,
                bg: max_bg,
                weth: max_weth,
                eth: max_eth,
            },
        )),
        Action::Check {
            wallet,
            credentials,
        } => {
            let api = Credentials::load(credentials.as_deref()).and_then(Api::new)?;
            check(&api, &pins, wallet, console).await
        }
    }
}

async fn check(
    api: &Api,
    pins: &Pins,
    wallet: Address,
    console: &dyn Console,
) -> Result<(), Failure> {
    let mut verdicts = Vec::new();
    for case in policy::cases(pins, wallet) {
        let answer = api.post("/v2/policy-engine/simulate", case.body.clone(), None);
        let (verdict, answer) = match answer.await {
            Ok(answer) => {
                let action = ["accept", "reject"]
                    .into_iter()
                    .find(|action| answer.body["action"] == *action);
                let status = answer.status.as_u16();
                let words = action.filter(|_| status == 200).map_or_else(
                    || format!("HTTP {status}, {}", error_type(&answer)),
                    |action| format!("{action}ed"),
                );
                (case.judge(status, action), words)
            }
            Err(_) => (Verdict::Fail, "no answer".to_owned()),
        };
        let word = match verdict {
            Verdict::Ok => "ok",
            Verdict::Inconclusive => "INCONCLUSIVE",
            Verdict::Fail => "FAIL",
        };
        let must = if case.must_be_accepted() {
            "accept"
        } else {
            "reject"
        };
        console.line(&format!(
            "{word:12}  must {must}  {:47}  {answer}",
            case.name
        ))?;
        verdicts.push(verdict);
    }
    if verdicts.contains(&Verdict::Inconclusive) {
        tracing::info!(
            "A swap is inconclusive when Coinbase cannot simulate it, as from a wallet without funds and an allowance."
        );
    }
    match verdicts.iter().filter(|it| **it == Verdict::Fail).count() {
        0 => Ok(()),
        failed => Err(Failure::Failed(format!(
            "{failed} of {} cases failed. If Coinbase gave verdicts, attach the policy from `chaingate cdp render`. If not, check the credentials.",
            verdicts.len()
        ))),
    }
}

fn dollars(text: &str) -> Result<u64> {
    cents(&Decimal::parse(text.trim()).context("expected dollars, as in 5 or 2.50.")?)
}

fn tokens(text: &str) -> Result<U256> {
    let amount = Decimal::parse(text.trim()).context("expected whole tokens, as in 0.002.")?;
    let units = word(&Unit::new("It", 18).base_units(&amount)?);
    ensure!(
        units.bit_len() <= 128,
        "it is more than any token's supply."
    );
    Ok(units)
}
