//! The config file's `[evm]`, `[chains]` and `[contracts]`.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use chaingate_core::Names;
use chaingate_core::amount::Unit;
use chaingate_evm::config::{EITHER_URL, Node};
use chaingate_evm::{
    AbiSource, BrowserWallet, ChainRules, ChainSettings, ContractRules, ContractSettings,
    KeySource, LocalKey, Pin, Settings, read_address,
};
use chaingate_guard::WrittenLimits;
use chaingate_http::Endpoint;
use chaingate_settings::file::{existing_file, resolve};
use chaingate_settings::limits::{is_within_limits, limits, needs_of};
use chaingate_settings::{Table, Within};
use chaingate_target::MethodFilter;
use serde::Deserialize;

use super::chains::Known;
use super::names::check_name;
use super::{pins, x402};
use crate::keys::{Chain, Identity, keyring};
use crate::registry::Registry;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EvmKeys {
    key: Option<String>,
    key_file: Option<String>,
    keystore: Option<String>,
    password_file: Option<String>,
    wallet: Option<String>,
    address: Option<String>,
    #[serde(default)]
    allow_writes: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChainKeys {
    chain_id: Option<Within<1, { u64::MAX }>>,
    symbol: Option<String>,
    tolerance_bps: Option<Within<0, 5_000>>,
    explorer: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ContractKeys {
    chain: String,
    address: String,
    abi: String,
    methods: Option<Vec<String>>,
    #[serde(default)]
    reads: Vec<String>,
    #[serde(default)]
    allow_unlimited: bool,
}

#[derive(Default)]
pub struct EvmFile {
    pub key_file: Option<PathBuf>,
    /// Every other way in which it gives a key.
    pub other_keys: Vec<KeySource>,
    pub allow_writes: bool,
    pub chains: Vec<(ChainSettings, ChainRules)>,
    pub contracts: Vec<Contract>,
    pub contacts: Names,
    pub x402_origins: Vec<Endpoint>,
}

pub struct Contract {
    pub settings: ContractSettings,
    pub rules: ContractRules,
    pub pin: Option<Pin>,
}

impl EvmFile {
    pub fn read(root: &Table<'_>, contacts: Names) -> Result<Self> {
        let mut file = Self {
            contacts,
            x402_origins: x402::origins(root)?,
            ..Self::default()
        };
        root.table("evm")?
            .map_or(Ok(()), |evm| file.read_keys(&evm))?;
        let (chains, contracts) = (
            root.tables("chains", check_name)?,
            root.tables("contracts", check_name)?,
        );
        for (name, chain) in &chains {
            file.chains.push(read_chain(name.clone(), chain)?);
        }
        for (name, contract) in &contracts {
            file.read_contract(name.clone(), contract)?;
        }
        // Last, since a list can name any contract of its chain.
        let listed = Settings {
            contracts: file
                .contracts
                .iter()
                .map(|it| it.settings.clone())
                .collect(),
            contacts: file.contacts.clone(),
            ..Settings::default()
        };
        let names = HashMap::<_, _>::from_iter(
            file.chains
                .iter()
                .map(|it| (it.0.name.clone(), listed.names_on(&it.0.name))),
        );
        for ((_, table), (chain, rules)) in chains.iter().zip(&mut file.chains) {
            (rules.limits, chain.within_limits) = read_limits(table, &names[&chain.name])?;
        }
        for (
            (_, table),
            Contract {
                settings, rules, ..
            },
        ) in contracts.iter().zip(&mut file.contracts)
        {
            (rules.limits, settings.within_limits) = read_limits(table, &names[&settings.chain])?;
        }
        Ok(file)
    }

    /// Its chains alone, as the flags are laid over them.
    pub fn only_chains(&self) -> Settings {
        let chains = self.chains.iter().map(|it| it.0.clone()).collect();
        Settings {
            chains,
            ..Settings::default()
        }
    }

    fn read_keys(&mut self, evm: &Table<'_>) -> Result<()> {
        let kinds = &Registry::get().signers;
        let keys: EvmKeys = evm.parse(&Vec::from_iter(kinds.iter().map(|it| it.table)))?;
        self.key_file = evm.path("key_file", keys.key_file)?;
        self.allow_writes = keys.allow_writes;
        let keystore = evm.path("keystore", keys.keystore)?;
        match (keystore, evm.path("password_file", keys.password_file)?) {
            (Some(_), None) => {
                bail!(evm.fault("keystore", "it needs a password. Add password_file."))
            }
            (None, Some(_)) => bail!(evm.fault(
                "password_file",
                "there is no keystore for it. Add keystore."
            )),
            (Some(file), Some(password)) => {
                self.other_keys.push(KeySource::keystore(file, password))
            }
            (None, None) => {}
        }
        self.other_keys
            .extend(evm.read("key", keys.key, in_keyring)?);
        self.other_keys
            .extend(read_wallet(evm, keys.wallet, keys.address)?);
        for kind in kinds {
            let table = evm.table(kind.table)?;
            self.other_keys
                .extend(table.as_ref().map(kind.read).transpose()?);
        }
        Ok(())
    }

    /// Its place in `chains`. A known one that has no table is added.
    fn chain_named(&mut self, name: &str) -> Result<usize> {
        let position = |name: &str| self.chains.iter().position(|it| it.0.name == name);
        if let Some(at) = position(name).or_else(|| position(&Known::named(name)?.name())) {
            return Ok(at);
        }
        let known = Known::find(name)?;
        let rules = Node::default().rules_on(known.id());
        self.chains.push((known.settings(None)?, rules));
        Ok(self.chains.len() - 1)
    }

    fn read_contract(&mut self, name: String, table: &Table<'_>) -> Result<()> {
        let keys: ContractKeys = table.parse(&["limits", "approval", "pin"])?;
        let at = table.check("chain", self.chain_named(&keys.chain))?;
        let (chain, ChainRules { chain_id, .. }) = &self.chains[at];
        let address = table.check("address", read_address(&keys.address))?;
        let abi =
            resolve(&table.source.path, &keys.abi).and_then(|path| abi_source(&keys.abi, path));
        let (key, pin) = (name.clone(), pins::of_contract(table)?);
        let rules = ContractRules {
            chain_id: *chain_id,
            address,
            limits: WrittenLimits::default(),
            allow_unlimited: keys.allow_unlimited,
            pin: pins::live(table, move |root| {
                let table = root.under(&["contracts", &key])?;
                table.as_ref().map_or(Ok(None), pins::of_contract)
            }),
            unit: (pin.iter().filter(|it| it.address == address)).find_map(|it| it.unit.clone()),
            pin_command: pins::command(table, &name),
        };
        let settings = ContractSettings {
            name,
            chain: chain.name.clone(),
            address,
            abi: table.check("abi", abi)?,
            methods: MethodFilter::new(keys.methods),
            reads: keys.reads,
            within_limits: false,
            is_of_project: false,
        };
        self.contracts.push(Contract {
            settings,
            rules,
            pin,
        });
        Ok(())
    }
}

fn in_keyring(written: String) -> Result<KeySource> {
    // What is written is never repeated, since it may be a key.
    let name = written
        .strip_prefix(keyring::PREFIX)
        .filter(|it| Identity::is_name(it));
    let name = name.context(r#"expected "keyring:NAME", as `chaingate key list` shows it. A key itself goes in key_file."#)?.to_owned();
    Ok(KeySource::new("a key in the keyring", move || {
        LocalKey::from_hex(&keyring::own(Chain::Evm, &name)?)
            .map_err(|why| anyhow!("keyring:{name} {why}"))
    }))
}

fn read_wallet(
    evm: &Table<'_>,
    wallet: Option<String>,
    address: Option<String>,
) -> Result<Option<KeySource>> {
    match (
        wallet.as_deref(),
        evm.read("address", address.as_deref(), read_address)?,
    ) {
        (None, None) => Ok(None),
        (Some("browser"), Some(address)) => {
            Ok(Some(KeySource::new("the browser's wallet", move || {
                Ok(BrowserWallet(address))
            })))
        }
        (Some("browser"), None) => Err(evm.fault(
            "wallet",
            "it needs the account that will sign. Add address.",
        )),
        (Some(_), _) => Err(evm.fault("wallet", r#"expected "browser"."#)),
        (None, Some(_)) => Err(evm.fault(
            "address",
            r#"it is only for a browser's wallet. Add wallet = "browser"."#,
        )),
    }
}

/// Also whether `approval` is "within-limits".
fn read_limits(table: &Table<'_>, names: &Names) -> Result<(WrittenLimits, bool)> {
    let limits = limits(table, names, read_address)?;
    let is_within = is_within_limits(
        table,
        table.text("approval")?.as_deref(),
        &needs_of(&limits),
    )?;
    Ok((limits, is_within))
}

fn explorer(text: &str) -> Result<String> {
    let url = url::Url::parse(text)
        .ok()
        .filter(|it| matches!(it.scheme(), "https" | "http"));
    let url = url.context("expected a block explorer's URL, as in https://basescan.org.")?;
    Ok(url.as_str().trim_end_matches('/').to_owned())
}

fn read_chain(name: String, table: &Table<'_>) -> Result<(ChainSettings, ChainRules)> {
    let (node, keys): (_, ChainKeys) = Node::read(table, &["limits", "approval"])?;
    let chain_id = keys.chain_id.map(|it| it.0);
    let known = Known::named(&name).filter(|known| chain_id.is_none_or(|id| id == known.id()));
    let endpoint = node.endpoint.clone().or_else(|| known?.node());
    let endpoint = table.check("rpc_url", endpoint.context(EITHER_URL))?;
    let missing = "it is missing. Add it, so that the node can be checked.";
    let chain_id = chain_id.or(known.map(Known::id)).context(missing);
    let rules = node.rules_on(table.check("chain_id", chain_id)?);

    let symbol = table.read("symbol", keys.symbol, |symbol| {
        let is_plain = Unit::new(&symbol, 0).symbol() == symbol;
        ensure!(is_plain, "expected one short word, such as \"ETH\".");
        Ok(symbol)
    })?;
    let symbol = symbol.or(Known::with_id(rules.chain_id).map(|it| it.symbol().to_owned()));
    let tolerance = keys.tolerance_bps.and_then(|it| it.0.try_into().ok());
    let usual = ChainSettings::new(name, endpoint);
    let settings = ChainSettings {
        chain_id: Some(rules.chain_id),
        symbol: symbol.unwrap_or(usual.symbol),
        tolerance_bps: tolerance.unwrap_or(usual.tolerance_bps),
        explorer: table.read("explorer", keys.explorer, |it| explorer(&it))?,
        ..usual
    };
    Ok((settings, rules))
}

/// `path` is where the file would be, if `written` is not a built-in ABI's name.
pub fn abi_source(written: &str, path: PathBuf) -> Result<AbiSource> {
    let unknown =
        |cause| anyhow!("{cause} The built-in ABIs are erc20, erc721, erc1155 and erc4626.");
    let file = || existing_file(path).map(AbiSource::File).map_err(unknown);
    AbiSource::built_in(written.trim()).map_or_else(file, Ok)
}
