//! The settings of a node and its fees, wherever in the operator's files they are.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use chaingate_core::amount::{Decimal, Unit};
use chaingate_core::file;
use chaingate_http::Endpoint;
use chaingate_settings::file::resolve;
use chaingate_settings::{Table, Tokens, Within};
use serde::Deserialize;

use crate::settings::ChainRules;

/// The variable that may hold an EVM key.
pub const KEY_VARIABLE: &str = "CHAINGATE_EVM_KEY";
pub const EITHER_URL: &str = "give either rpc_url or rpc_url_file.";
const MAX_URL_BYTES: usize = 8 * 1024;

/// The keys of a chain's or a venue's table that are about its node.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub endpoint: Option<Endpoint>,
    /// With no chain's id yet, and no limits on the coin.
    rules: ChainRules,
}

#[derive(Deserialize)]
struct Keys {
    rpc_url: Option<Urls>,
    rpc_url_file: Option<String>,
    max_fee_gwei: Option<Tokens>,
    max_gas: Option<Within<1, { u64::MAX }>>,
    max_fees_per_day: Option<Tokens>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a URL in quotes, or a list of them.")]
enum Urls {
    One(String),
    InTurn(Vec<String>),
}

impl Node {
    const KEYS: [&str; 5] = [
        "rpc_url",
        "rpc_url_file",
        "max_fee_gwei",
        "max_gas",
        "max_fees_per_day",
    ];

    /// Also gives the table's own keys, but for those that are read `elsewhere`.
    pub fn read<T: serde::de::DeserializeOwned>(
        table: &Table<'_>,
        elsewhere: &[&str],
    ) -> Result<(Self, T)> {
        let own = table.parse(&[&Self::KEYS, elsewhere].concat())?;
        let keys: Keys = table.part(&Self::KEYS)?;
        let written = table.read("rpc_url", keys.rpc_url, |urls| match urls {
            Urls::One(url) => rpc_url(&url),
            Urls::InTurn(urls) => in_turn(urls.iter().map(String::as_str)),
        })?;
        let from_file = table.read("rpc_url_file", keys.rpc_url_file, |path| {
            let misplaced = "this is a URL, not the path of a file that holds one. Use rpc_url.";
            ensure!(!path.contains("://"), misplaced);
            rpc_url_file(&resolve(&table.source.path, &path)?)
        })?;
        if written.is_some() && from_file.is_some() {
            return Err(table.fault("rpc_url", EITHER_URL));
        }
        let mut rules = ChainRules {
            max_fee: table.read("max_fee_gwei", keys.max_fee_gwei, |it| wei(&it.0))?,
            max_gas: keys.max_gas.map(|it| it.0),
            max_fees_per_day: keys.max_fees_per_day.map(|it| it.0),
            ..ChainRules::default()
        };
        rules.limits.source.clone_from(&table.source.path);
        let endpoint = written.or(from_file);
        Ok((Self { endpoint, rules }, own))
    }

    pub fn rules_on(&self, chain_id: u64) -> ChainRules {
        ChainRules {
            chain_id,
            ..self.rules.clone()
        }
    }
}

/// With a URL on each line.
pub fn rpc_url_file(path: &Path) -> Result<Endpoint> {
    let text = file::read_text(path, MAX_URL_BYTES)?;
    in_turn(text.trim().split('\n').filter(|it| !it.trim().is_empty()))
}

fn in_turn<'a>(mut urls: impl Iterator<Item = &'a str>) -> Result<Endpoint> {
    let first = rpc_url(urls.next().unwrap_or_default())?;
    urls.try_fold(first, |all, url| Ok(all.or(rpc_url(url)?)))
}

pub fn wei(gwei: &Decimal) -> Result<u128> {
    let wei = Unit::new("gwei", 9).base_units(gwei)?;
    wei.try_into().ok().context("it is too large.")
}

/// The error never repeats the URL, which may hold a key.
pub fn rpc_url(text: &str) -> Result<Endpoint> {
    let no_url = |cause| anyhow!("it is not a URL ({cause}). One looks like https://node.example.");
    let endpoint: Endpoint = text.trim().parse().map_err(no_url)?;
    ensure!(
        endpoint.is_secure(),
        "{endpoint} is not on this machine, so anyone on the way could alter its answers. Use https."
    );
    Ok(endpoint)
}

/// The node of `--rpc-url`, if that was given.
pub fn flagged_node(url: Option<&str>) -> Result<Option<Endpoint>> {
    url.map(rpc_url).transpose().context("--rpc-url")
}
