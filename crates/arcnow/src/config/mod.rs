//! `[venues.arcnow]`, under the `ARCNOW_*` variables, under the flags.

mod caps;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use alloy_primitives::Address;
use anyhow::{Context, Result, bail, ensure};
use chaingate_core::amount::Decimal;
use chaingate_core::{file, least};
use chaingate_evm::config::{Node, flagged_node, rpc_url};
use chaingate_evm::curated::{Chain, WHOLE_BPS};
use chaingate_evm::{self as evm, ChainRules, ChainSettings, KeySource, read_address};
use chaingate_settings::limits::is_within_limits;
use chaingate_settings::{Items, Table, Within};
use chaingate_venue::config::{Given, count_variable, variable};
use serde::Deserialize;
use zeroize::Zeroizing;

use crate::network::Network;
use crate::settings::{Cap, Settings, Unattended};
use caps::Written;

pub const NETWORK_FLAG: &str = "arcnow-network";
pub const RPC_URL: &str = "ARCNOW_RPC_URL";
pub const KEY: &str = "ARCNOW_PRIVATE_KEY";
const KEY_FILE: &str = "ARCNOW_PRIVATE_KEY_FILE";
const ALLOW_WRITES: &str = "ARCNOW_MCP_ALLOW_WRITES";

const MAX_NETWORK_BYTES: usize = 256 * 1024;
const MAX_CHUNK_BLOCKS: u64 = 100_000_000;
const MAX_CHUNKS: u64 = 100_000;
/// In USDC. No other quote token has a default.
const NATIVE_CAP: &str = "100";
/// In USDC, which is Arc's gas.
const FEES_PER_DAY: &str = "5";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    network: Option<String>,
    network_file: Option<String>,
    max_slippage_bps: Option<Within<0, { WHOLE_BPS as u64 }>>,
    tokens: Option<Items>,
    approval: Option<String>,
    log_chunk_blocks: Option<Within<1, MAX_CHUNK_BLOCKS>>,
    log_max_chunks: Option<Within<1, MAX_CHUNKS>>,
}

#[derive(Default)]
pub struct File {
    keys: Keys,
    network: Option<Network>,
    node: Node,
    max_spend: Vec<Written>,
    max_spend_per_day: Vec<Written>,
    unattended_tokens: Option<BTreeSet<Address>>,
}

impl File {
    pub fn read(table: &Table<'_>) -> Result<Self> {
        let (node, mut keys): (_, Keys) = Node::read(table, &["max_spend", "max_spend_per_day"])?;
        let preset = table.read("network", keys.network.as_deref(), Network::preset)?;
        let path = table.path("network_file", keys.network_file.take())?;
        if preset.is_some() && path.is_some() {
            return Err(table.fault("network_file", "give either network or network_file."));
        }
        let custom = table.read("network_file", path.as_deref(), network_file)?;
        let max_spend_per_day = caps::in_file(table, "max_spend_per_day")?;
        let tokens = table.each("tokens", keys.tokens.take(), read_address)?;
        let needs = [
            ("max_spend_per_day", !max_spend_per_day.is_empty()),
            ("max_slippage_bps", keys.max_slippage_bps.is_some()),
            ("tokens", tokens.is_some()),
        ];
        let is_unattended = is_within_limits(table, keys.approval.as_deref(), &needs)?;
        Ok(Self {
            keys,
            network: preset.or(custom),
            node,
            max_spend: caps::in_file(table, "max_spend")?,
            max_spend_per_day,
            unattended_tokens: tokens.filter(|_| is_unattended).map(BTreeSet::from_iter),
        })
    }

    fn own_network(&self) -> Result<Network> {
        let usual = || Network::preset(Network::DEFAULT);
        self.network.clone().map_or_else(usual, Ok)
    }

    fn caps_on(&self, network: &Network) -> Result<BTreeMap<Address, Cap>> {
        caps::by_address(network, &self.max_spend, &self.max_spend_per_day)
    }
}

pub fn settings(given: &Given<'_>) -> Result<Settings> {
    let read = |table: &Option<Table<'_>>| table.as_ref().map(File::read).transpose();
    let file = read(&given.table)?.unwrap_or_default();
    let files_network = file.own_network()?;
    let network = chosen_network(given.flags.path(NETWORK_FLAG))?;
    let network = network.unwrap_or_else(|| files_network.clone());
    // The file's node, and its leave to trade unasked, were given for the file's own network.
    let is_files = network.chain_id == files_network.chain_id;
    let endpoint = flagged_node(given.flagged.rpc_url)?.or(variable(RPC_URL, rpc_url)?);
    let endpoint = match endpoint.or(file.node.endpoint.clone().filter(|_| is_files)) {
        Some(endpoint) => endpoint,
        None => rpc_url(&network.rpc_url).context("arcnow's network file: rpcUrl")?,
    };

    let (variables, written) = (caps::in_variables()?, file.caps_on(&network)?);
    let mut caps = written.clone();
    // Caps that were written for another network can tighten this one's, and no more.
    caps.retain(|_, _| is_files || file.network.is_none());
    let native = network.native();
    let usual = || native.unit.base_units(&Decimal::parse(NATIVE_CAP)?).ok();
    let cap = &mut caps.entry(native.address).or_default().per_call;
    *cap = cap.take().or_else(usual);
    caps::tighten(&mut caps, written);
    for (quote, cap) in caps::by_address(&network, &variables, &[])? {
        caps.entry(quote).or_default().per_call = cap.per_call;
    }
    let quotes = caps.iter().filter(|(_, cap)| cap.per_day.is_some());
    let quotes = quotes.map(|(quote, _)| *quote).collect();
    let tokens = file.unattended_tokens.filter(|_| is_files);

    let mut max_slippage_bps = file.keys.max_slippage_bps.map(|it| it.0);
    let mut rules = vec![file.node.rules_on(network.chain_id)];
    if let Some(own) = read(&given.own)?
        && let theirs = own.own_network()?
        && theirs.chain_id == network.chain_id
    {
        caps::tighten(&mut caps, own.caps_on(&theirs)?);
        max_slippage_bps = least(max_slippage_bps, own.keys.max_slippage_bps.map(|it| it.0));
        rules.push(own.node.rules_on(network.chain_id));
    }

    let chain = ChainSettings {
        chain_id: Some(network.chain_id),
        symbol: native.symbol().to_owned(),
        ..ChainSettings::new(network.name.clone(), endpoint)
    };
    let blocks = count_variable("ARCNOW_MCP_LOG_CHUNK_BLOCKS", MAX_CHUNK_BLOCKS)?;
    let chunks = count_variable("ARCNOW_MCP_LOG_MAX_CHUNKS", MAX_CHUNKS)?;
    let blocks = blocks.or(file.keys.log_chunk_blocks.map(|it| it.0));
    let chunks = chunks.or(file.keys.log_max_chunks.map(|it| it.0));
    Ok(Settings {
        chain: Chain::alone(chain, signing(given, network.chain_id, rules)?),
        network,
        caps,
        max_slippage_bps: max_slippage_bps.map(u32::try_from).transpose()?,
        log_chunk_blocks: blocks.unwrap_or(10_000),
        log_max_chunks: chunks.unwrap_or(20).try_into()?,
        unattended: tokens.map(|tokens| Unattended { tokens, quotes }),
    })
}

pub fn own_key() -> Result<Option<KeySource>> {
    let digits = variable(KEY, |digits| anyhow::Ok(KeySource::variable(KEY, digits)))?;
    let file = variable(KEY_FILE, |path| anyhow::Ok(KeySource::file(path.into())))?;
    ensure!(
        digits.is_none() || file.is_none(),
        "both {KEY} and {KEY_FILE} are set. Keep one."
    );
    Ok(digits.or(file))
}

/// By the flag or a variable.
fn chosen_network(flag: Option<&Path>) -> Result<Option<Network>> {
    if let Some(given) = flag {
        let network = match Network::preset(&given.to_string_lossy()) {
            Err(_) if given.exists() => network_file(given),
            preset => preset,
        };
        return network.map(Some).context("--arcnow-network");
    }
    let preset = variable("ARCNOW_MCP_NETWORK", Network::preset)?;
    let custom = variable("ARCNOW_MCP_NETWORK_FILE", |it| network_file(it.as_ref()))?;
    let both = "both ARCNOW_MCP_NETWORK and ARCNOW_MCP_NETWORK_FILE are set. Keep one.";
    ensure!(preset.is_none() || custom.is_none(), both);
    Ok(preset.or(custom))
}

fn network_file(path: &Path) -> Result<Network> {
    let text = Zeroizing::new(file::read_text(path, MAX_NETWORK_BYTES)?);
    Network::parse(&text).context(file::shown(path))
}

/// The venue's own key and opt-in, where it has them, and everyone's otherwise.
fn signing(given: &Given<'_>, chain_id: u64, rules: Vec<ChainRules>) -> Result<evm::Settings> {
    let mut settings = given.evm.clone();
    match own_key()? {
        Some(_) if given.flagged.key => tracing::warn!(
            "arcnow signs with --evm-key-file, which wins over {KEY} and {KEY_FILE}."
        ),
        Some(key) => settings.signer = Some(key.load()?),
        None => {}
    }
    let opt_in = variable(ALLOW_WRITES, |word| match word.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Ok(true),
        "0" | "false" | "no" | "off" => Ok(false),
        _ => bail!("expected 1 or 0."),
    })?;
    settings.allow_writes = given.flagged.allow_writes || opt_in.unwrap_or(settings.allow_writes);
    match (&settings.signer, settings.allow_writes) {
        (None, true) => bail!(
            "arcnow's writes are allowed and there is no key. Give --evm-key-file or {KEY_FILE}."
        ),
        (Some(_), false) if !settings.read_only => tracing::warn!(
            "arcnow has a key but no --allow-writes or {ALLOW_WRITES}=1, so it is read-only."
        ),
        _ => {}
    }
    settings.chain_rules.extend(rules);
    let caps_fees = |it: &ChainRules| it.chain_id == chain_id && it.max_fees_per_day.is_some();
    if !settings.chain_rules.iter().any(caps_fees) {
        settings.chain_rules.push(ChainRules {
            chain_id,
            max_fees_per_day: Decimal::parse(FEES_PER_DAY),
            ..ChainRules::default()
        });
    }
    Ok(settings)
}
