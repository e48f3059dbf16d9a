//! The MineSwap agent kit's own `config.json`. It applies to that venue alone.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use chaingate_core::amount::Decimal;
use chaingate_core::{file, untrusted};
use chaingate_evm::config::{rpc_url, rpc_url_file, wei};
use chaingate_evm::{KeySource, cdp};
use chaingate_http::Endpoint;
use chaingate_settings::Within;
use chaingate_settings::file::resolve;
use serde::Deserialize;
use zeroize::Zeroizing;

use super::limits::{Written, cents};

const MAX_BYTES: usize = 64 * 1024;
/// Up to 100 gwei.
const FEE: RangeInclusive<u128> = 1..=100_000_000_000;

#[derive(Default)]
pub struct Kit {
    pub key: Option<KeySource>,
    pub endpoint: Option<Endpoint>,
    pub limits: Written,
    pub max_gas: Option<Within<100_000, 10_000_000>>,
    pub max_fee: Option<u128>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct File {
    signer: Signer,
    rpc_url: Option<String>,
    rpc_url_file: Option<String>,
    #[serde(default)]
    limits: Limits,
    ledger_path: Option<String>,
    ledger_sentinel_path: Option<String>,
}

#[derive(Deserialize)]
#[serde(
    tag = "type",
    rename_all = "kebab-case",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
enum Signer {
    Cdp {
        account_name: String,
        credentials_file: Option<String>,
    },
    LocalTest {
        key_file: String,
        acknowledge_test_only: bool,
    },
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Limits {
    max_slippage_bps: Option<f64>,
    max_tx_usd: Option<f64>,
    max_daily_usd: Option<f64>,
    max_deadline_seconds: Option<f64>,
    max_gas_per_tx: Option<f64>,
    max_fee_per_gas_gwei: Option<f64>,
}

impl Kit {
    pub fn load(path: &Path) -> Result<Self> {
        let text = file::read_text(path, MAX_BYTES).map(Zeroizing::new);
        let text = text.map_err(|error| anyhow!("the MineSwap config {error}"))?;
        Self::read(path, &text).context(file::shown(path))
    }

    fn read(own_path: &Path, text: &str) -> Result<Self> {
        let file: File = untrusted::parse_json(text)?;
        let resolve = |path: String| resolve(own_path, &path);
        if file.ledger_path.or(file.ledger_sentinel_path).is_some() {
            tracing::info!(
                "mineswap: the kit's ledger is not used. Spending is kept in chaingate's journal."
            );
        }
        let key = match file.signer {
            Signer::Cdp {
                account_name,
                credentials_file,
            } => {
                let credentials = credentials_file.map(resolve).transpose()?;
                cdp::source(account_name, credentials).context("signer.accountName")?
            }
            Signer::LocalTest {
                key_file,
                acknowledge_test_only,
            } => {
                ensure!(
                    acknowledge_test_only,
                    "signer.acknowledgeTestOnly must be true."
                );
                KeySource::file(resolve(key_file)?)
            }
        };
        let endpoint = match (file.rpc_url, file.rpc_url_file) {
            (Some(_), Some(_)) => bail!("give either rpcUrl or rpcUrlFile."),
            (Some(url), None) => Some(rpc_url(&url).context("rpcUrl")?),
            (None, Some(path)) => Some(rpc_url_file(&resolve(path)?).context("rpcUrlFile")?),
            (None, None) => None,
        };

        // The kit's limits are JSON numbers, which it rounds in this way.
        let rounded = |number: f64, places: usize| {
            Decimal::parse(&format!("{number:.places$}")).context("expected more than zero.")
        };
        let usd = |key, dollars: Option<f64>| {
            let cents = dollars.map(|it| cents(&rounded(it, 2)?));
            cents.transpose().context(format!("limits.{key}"))
        };
        let limits = file.limits;
        let fee = limits.max_fee_per_gas_gwei.map(|gwei| {
            let wei = wei(&rounded(gwei, 9)?).ok().filter(|it| FEE.contains(it));
            wei.context("expected more than 0, and up to 100.")
        });
        Ok(Self {
            key: Some(key),
            endpoint,
            limits: Written {
                slippage_bps: within("maxSlippageBps", limits.max_slippage_bps)?,
                cents_per_swap: usd("maxTxUsd", limits.max_tx_usd)?,
                cents_per_day: usd("maxDailyUsd", limits.max_daily_usd)?,
                deadline_seconds: within("maxDeadlineSeconds", limits.max_deadline_seconds)?,
            },
            max_gas: within("maxGasPerTx", limits.max_gas_per_tx)?,
            max_fee: fee.transpose().context("limits.maxFeePerGasGwei")?,
        })
    }
}

/// To JavaScript, 50.0 and 5e1 are whole numbers too.
fn within<const LEAST: u64, const MOST: u64>(
    key: &str,
    number: Option<f64>,
) -> Result<Option<Within<LEAST, MOST>>> {
    let whole = |number: f64| {
        let whole = number.to_string().parse().ok();
        let whole = whole.filter(|it| (LEAST..=MOST).contains(it)).map(Within);
        whole.context(format!(
            "limits.{key}: expected a whole number from {LEAST} to {MOST}."
        ))
    };
    number.map(whole).transpose()
}
