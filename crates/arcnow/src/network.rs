//! Where arcnow.io's contracts are: on one of Arc's two networks, or as a file says.

use std::collections::HashMap;

use alloy_primitives::Address;
use anyhow::{Context, Result, bail};
use chaingate_core::amount::Unit;
use chaingate_core::untrusted;
use chaingate_evm::read_address;
use serde::{Deserialize, Deserializer};

use crate::quote_token::{QuoteToken, WAD_DECIMALS};

const MAINNET_CHAIN_ID: u64 = 5042;
const PRESETS: [(&str, &str); 2] = [
    ("arc-testnet", include_str!("networks/arc-testnet.json")),
    ("arc-mainnet", include_str!("networks/arc-mainnet.json")),
];

#[derive(Clone, Debug)]
pub struct Network {
    pub name: String,
    /// It may hold a key.
    pub rpc_url: zeroize::Zeroizing<String>,
    pub chain_id: u64,
    pub explorer: Option<String>,
    pub deployment_block: u64,
    pub contracts: Contracts,
    pub pool_manager: Option<Address>,
    /// Native USDC comes first.
    pub quotes: Vec<QuoteToken>,
}

#[derive(Clone, Debug)]
pub struct Contracts {
    pub launchpad: Address,
    pub curve_factory: Address,
    pub platform_registry: Address,
    pub default_platform: Address,
    pub quote_registry: Option<Address>,
    pub router: Option<Address>,
    /// Every one that is set, under the file's own key.
    pub all: Vec<(String, Address)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    rpc_url: String,
    chain_id: u64,
    explorer_url: Option<String>,
    #[serde(default, alias = "deployedAtBlock")]
    deployment_block: u64,
    contracts: std::collections::BTreeMap<String, Option<Checked>>,
    #[serde(default)]
    v4: V4,
    #[serde(default)]
    quote_tokens: Vec<FileQuote>,
    #[serde(default)]
    quote_allowance_slots: HashMap<Checked, u64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct V4 {
    pool_manager: Option<Checked>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileQuote {
    address: Checked,
    symbol: String,
    name: String,
    decimals: u8,
    is_native: bool,
}

/// An address whose checksum, if it has one, is right.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Checked(Address);

impl<'de> Deserialize<'de> for Checked {
    fn deserialize<D: Deserializer<'de>>(text: D) -> Result<Self, D::Error> {
        read_address(&String::deserialize(text)?)
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

impl Network {
    pub const DEFAULT: &str = PRESETS[0].0;

    pub fn preset(name: &str) -> Result<Self> {
        let preset = PRESETS
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(name.trim()));
        Self::parse(preset.context(r#"expected "arc-testnet" or "arc-mainnet". Any other network takes a network file."#)?.1)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let file: File = untrusted::parse_json(text).context("it is not a network file")?;
        let all: Vec<_> = file
            .contracts
            .iter()
            .filter_map(|(key, address)| {
                Some((
                    untrusted::field(key),
                    address.filter(|it| !it.0.is_zero())?.0,
                ))
            })
            .collect();
        let optional = |key: &str| {
            all.iter()
                .find(|(own, _)| own == key)
                .map(|(_, address)| *address)
        };
        let required =
            |key| optional(key).context(format!("contracts.{key} is missing. Add its address."));
        for unused in ["tokenFactory", "migratorRegistry"] {
            required(unused)?;
        }
        Ok(Self {
            name: untrusted::field(&file.name).replace('\n', " "),
            chain_id: Some(file.chain_id)
                .filter(|id| *id > 0)
                .context("chainId is 0. Give the chain's id.")?,
            explorer: file.explorer_url.as_deref().map(untrusted::field),
            deployment_block: file.deployment_block,
            pool_manager: file.v4.pool_manager.map(|it| it.0),
            quotes: quotes(&file)?,
            rpc_url: file.rpc_url.into(),
            contracts: Contracts {
                launchpad: required("launchpad")?,
                curve_factory: required("curveFactory")?,
                platform_registry: required("platformRegistry")?,
                default_platform: required("arcnowPlatform")?,
                quote_registry: optional("quoteRegistry"),
                router: optional("v4Router"),
                all,
            },
        })
    }

    /// By its chain's id, whatever a file calls it.
    pub fn is_real_money(&self) -> bool {
        self.chain_id == MAINNET_CHAIN_ID
    }

    pub fn native(&self) -> &QuoteToken {
        &self.quotes[0]
    }

    pub fn quote_at(&self, address: Address) -> Option<&QuoteToken> {
        self.quotes.iter().find(|quote| quote.address == address)
    }

    pub fn quote_named(&self, symbol: &str) -> Result<&QuoteToken> {
        let symbol = symbol.trim();
        let is_it = |quote: &&QuoteToken| {
            quote.symbol().eq_ignore_ascii_case(symbol) || quote.setting_name() == symbol
        };
        self.quotes.iter().find(is_it).with_context(|| {
            let known: Vec<_> = self.quotes.iter().map(QuoteToken::symbol).collect();
            format!(
                "{} is no quote token of {}. Those are {}.",
                untrusted::name(symbol),
                self.name,
                known.join(", ")
            )
        })
    }

    /// The unit of a token that names itself. It may not pass for one of the operator's.
    pub fn untrusted_unit(&self, symbol: &str, decimals: u8) -> Unit {
        let claimed = symbol.to_ascii_uppercase();
        let resembles = |quote: &QuoteToken| claimed.contains(&quote.symbol().to_ascii_uppercase());
        Unit::new(
            if self.quotes.iter().any(resembles) {
                ""
            } else {
                symbol
            },
            decimals,
        )
    }
}

fn quotes(file: &File) -> Result<Vec<QuoteToken>> {
    let mut quotes: Vec<QuoteToken> = Vec::new();
    let usdc = FileQuote {
        address: Checked(Address::ZERO),
        symbol: "USDC".to_owned(),
        name: "USD Coin".to_owned(),
        decimals: WAD_DECIMALS,
        is_native: true,
    };
    let native = file
        .quote_tokens
        .iter()
        .all(|quote| !quote.is_native)
        .then_some(&usdc);
    for given in file.quote_tokens.iter().chain(native) {
        let quote = QuoteToken {
            address: given.address.0,
            name: given.name.clone(),
            unit: Unit::new(&given.symbol, given.decimals),
            is_configured: true,
            allowance_slot: file.quote_allowance_slots.get(&given.address).copied(),
        };
        let fault = if quote.symbol() != given.symbol {
            "needs a symbol that is one short word"
        } else if given.decimals > WAD_DECIMALS {
            "has over 18 decimals"
        } else if given.is_native != quote.is_native()
            || (given.is_native && given.decimals != WAD_DECIMALS)
        {
            "must have the zero address and 18 decimals if it is native, and only then"
        } else if quotes.iter().any(|other| {
            other.address == quote.address || other.setting_name() == quote.setting_name()
        }) {
            "has the address of another, or a symbol that would name another's cap"
        } else {
            quotes.push(quote);
            continue;
        };
        let symbol = untrusted::name(&given.symbol);
        bail!("the quote token {symbol} {fault}. Correct quoteTokens.");
    }
    quotes.sort_by_key(|quote| !quote.is_native());
    Ok(quotes)
}
