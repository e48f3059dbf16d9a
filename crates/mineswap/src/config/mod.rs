//! `[venues.mineswap]`, under the agent kit's own config file, under the flags.

mod kit;
pub mod limits;
pub mod renewal;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use chaingate_core::file;
use chaingate_evm::config::{Node, flagged_node, rpc_url};
use chaingate_evm::curated::Chain;
use chaingate_evm::{ChainSettings, KeySource, cdp};
use chaingate_settings::limits::is_within_limits;
use chaingate_settings::{Table, Tokens};
use chaingate_venue::config::{Flags, Given};
use serde::Deserialize;

use crate::pins::{CHAIN_ID, Pins};
use crate::settings::Settings;
use kit::Kit;
use limits::{DeadlineSeconds, SlippageBps, Written, cents};

pub const KIT_FLAG: &str = "mineswap-config";
pub const STAND_INS_FLAG: &str = "mineswap-stand-ins";
const KIT_VARIABLE: &str = "MINESWAP_AGENT_KIT_CONFIG";
const PUBLIC_NODE: &str = "https://mainnet.base.org";
const MAX_STAND_INS_BYTES: usize = 256 * 1024;
const DEFAULT_MAX_GAS: u64 = 2_500_000;
/// Half a gwei.
const DEFAULT_MAX_FEE: u128 = 500_000_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    key_file: Option<String>,
    #[serde(default)]
    share_signer: bool,
    approval: Option<String>,
    max_slippage_bps: Option<SlippageBps>,
    max_tx_usd: Option<Tokens>,
    max_daily_usd: Option<Tokens>,
    max_deadline_seconds: Option<DeadlineSeconds>,
    stand_ins: Option<String>,
}

#[derive(Default)]
pub struct File {
    pub key: Option<KeySource>,
    node: Node,
    limits: Written,
    within_limits: bool,
    share_signer: bool,
    stand_ins: Option<PathBuf>,
}

impl File {
    pub fn read(table: Option<&Table<'_>>) -> Result<Self> {
        let Some(table) = table else {
            return Ok(Self::default());
        };
        let (node, keys): (_, Keys) = Node::read(table, &[cdp::KIND.table])?;
        let key_file = table.path("key_file", keys.key_file)?;
        let cdp = table.table(cdp::KIND.table)?;
        if key_file.is_some() && cdp.is_some() {
            return Err(table.fault("key_file", "give either key_file or cdp."));
        }
        let cdp = cdp.as_ref().map(cdp::KIND.read).transpose()?;
        Ok(Self {
            node,
            key: key_file.map(KeySource::file).or(cdp),
            limits: Written {
                slippage_bps: keys.max_slippage_bps,
                cents_per_swap: table.read("max_tx_usd", keys.max_tx_usd, |it| cents(&it.0))?,
                cents_per_day: table
                    .read("max_daily_usd", keys.max_daily_usd, |it| cents(&it.0))?,
                deadline_seconds: keys.max_deadline_seconds,
            },
            // Every limit has a default, so it needs none written.
            within_limits: is_within_limits(table, keys.approval.as_deref(), &[])?,
            share_signer: keys.share_signer,
            stand_ins: table.path("stand_ins", keys.stand_ins)?,
        })
    }
}

pub fn kit_path(flags: &Flags) -> Option<PathBuf> {
    let in_variable = std::env::var_os(KIT_VARIABLE).filter(|path| !path.is_empty());
    let flagged = flags.path(KIT_FLAG).map(PathBuf::from);
    flagged.or(in_variable.map(PathBuf::from))
}

pub fn settings(given: Given<'_>) -> Result<Settings> {
    let kit = kit_path(given.flags).map_or_else(|| Ok(Kit::default()), |it| Kit::load(&it))?;
    let file = File::read(given.table.as_ref())?;
    let own = File::read(given.own.as_ref())?;
    let endpoint = flagged_node(given.flagged.rpc_url)?.or(kit.endpoint);
    let endpoint = endpoint.or(file.node.endpoint.clone());
    let endpoint = endpoint.map_or_else(|| rpc_url(PUBLIC_NODE), Ok)?;
    let (mut pins, flagged) = (Pins::built_in()?, given.flags.path(STAND_INS_FLAG));
    if let Some(path) = flagged.or(file.stand_ins.as_deref()) {
        let text = file::read_text(path, MAX_STAND_INS_BYTES);
        let text = text.map_err(|error| anyhow!("the stand-ins file {error}"))?;
        pins = pins
            .with_stand_ins(&text, &endpoint)
            .context(file::shown(path))?;
    }

    let mut signing = given.evm.clone();
    if let Some(key) = kit.key.or(file.key).filter(|_| given.loads_keys) {
        signing.signer = Some(key.load()?);
    }
    match (&signing.signer, signing.allow_writes) {
        (None, true) => bail!(
            "mineswap's writes are allowed and it has no key. Give --evm-key-file, or key_file or cdp under [venues.mineswap]."
        ),
        (Some(_), false) if !signing.read_only => {
            tracing::warn!("mineswap has a key but no --allow-writes, so it is read-only.")
        }
        _ => {}
    }
    let (mut rules, max_gas) = (file.node.rules_on(CHAIN_ID), kit.max_gas.map(|it| it.0));
    rules.max_gas = max_gas.or(rules.max_gas).or(Some(DEFAULT_MAX_GAS));
    rules.max_fee = kit.max_fee.or(rules.max_fee).or(Some(DEFAULT_MAX_FEE));
    signing
        .chain_rules
        .extend([rules, own.node.rules_on(CHAIN_ID)]);

    let mut chain = ChainSettings::new("base".to_owned(), endpoint);
    chain.chain_id = Some(CHAIN_ID);
    Ok(Settings {
        chain: Chain::alone(chain, signing),
        pins: Arc::new(pins),
        renewed: renewal::live(given.pin_files),
        limits: limits::merge(kit.limits, file.limits, own.limits)?,
        within_limits: file.within_limits,
        shares_signer: file.share_signer,
        game: Arc::default(),
    })
}
