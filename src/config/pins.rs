//! Pins in the config file: reading them, and recording them with every comment kept.

use std::path::Path;
use std::sync::Mutex;

use alloy_primitives::B256;
use anyhow::{Context, Result};
use chaingate_core::amount::Unit;
use chaingate_core::{Live, file, lock};
use chaingate_evm::{Implementation, Pin, read_address};
use chaingate_settings::edit::{edit, set, table_at};
use chaingate_settings::{Source, Table, Within};
use serde::Deserialize;
use toml_edit::{Array, InlineTable, TableLike, Value};

use super::names::as_listed;

pub enum NewPin {
    Module(Vec<u8>),
    Contract(Pin),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    chain_id: Option<Within<1, { u64::MAX }>>,
    address: Option<String>,
    abi_hash: Option<String>,
    code_hash: Option<String>,
    symbol: Option<String>,
    decimals: Option<Within<0, 255>>,
    #[serde(default)]
    implementations: Vec<Implementation>,
}

/// A pin in the file as it is at each use, so that a running server takes a new one. `read` is given the root.
pub fn live<T: Clone + Send + 'static>(
    table: &Table<'_>,
    read: impl Fn(&Table<'_>) -> Result<Option<T>> + Send + Sync + 'static,
) -> Live<Option<T>> {
    let (path, stored_in) = (table.source.path.clone(), table.source.stored_in.clone());
    let last = Mutex::new(None::<(Source, Option<T>)>);
    Live::new(move || {
        let (source, mut last) = (Source::read_as(&path, &stored_in)?, lock(&last));
        if let Some((_, pin)) = last.as_ref().filter(|(same, _)| same.text == source.text) {
            return Ok(pin.clone());
        }
        let pin = read(&source.root()?)?;
        Ok(last.insert((source, pin)).1.clone())
    })
}

pub fn command(table: &Table<'_>, name: &str) -> String {
    let path = &table.source.path;
    let path = std::path::absolute(path).unwrap_or_else(|_| path.clone());
    format!("chaingate pin {name} --config {}", file::shell_word(&path))
}

pub fn of_contract(contract: &Table<'_>) -> Result<Option<Pin>> {
    let Some(table) = contract.table("pin")? else {
        return Ok(None);
    };
    let keys: Keys = table.parse(&[])?;
    let missing = |key| {
        table.fault(
            key,
            "it is missing. Remove this pin and run `chaingate pin`.",
        )
    };
    let hash = |key, text: Option<String>| {
        let hash = text.ok_or_else(|| missing(key))?.parse::<B256>().ok();
        table.check(key, hash.context("expected 0x and 64 hex digits."))
    };
    let address = keys.address.ok_or_else(|| missing("address"))?;
    let unit = keys.symbol.zip(keys.decimals);
    Ok(Some(Pin {
        chain_id: keys.chain_id.ok_or_else(|| missing("chain_id"))?.0,
        address: table.check("address", read_address(&address))?,
        abi_hash: hash("abi_hash", keys.abi_hash)?,
        code_hash: hash("code_hash", keys.code_hash)?,
        implementations: keys.implementations,
        unit: unit
            .and_then(|(symbol, decimals)| Some(Unit::new(&symbol, decimals.0.try_into().ok()?))),
    }))
}

pub fn of_canister(canister: &Table<'_>) -> Result<Option<Vec<u8>>> {
    canister.read("module_hash", canister.text("module_hash")?, |text| {
        let hash = text.parse::<B256>().ok().map(|hash| hash.to_vec());
        hash.context("expected 64 hex digits, as `chaingate pin` records them.")
    })
}

pub fn record(path: &Path, name: &str, pin: &NewPin) -> Result<()> {
    edit(path, |document| {
        let group = match pin {
            NewPin::Module(_) => "canisters",
            NewPin::Contract(_) => "contracts",
        };
        let keys = Vec::from_iter(
            table_at(document, &[group])?
                .iter()
                .map(|it| it.0.to_owned()),
        );
        // A known name is listed with `_` for its `-`.
        let key = keys.iter().find(|key| *key == name);
        let key = key.or_else(|| keys.iter().find(|key| as_listed(key) == name));
        let key = key.with_context(|| format!("{name} is no longer in it."))?;
        match pin {
            NewPin::Module(hash) => {
                let hash = Some(hex::encode(hash).into());
                set(table_at(document, &[group, key])?, "module_hash", hash);
            }
            NewPin::Contract(pin) => fill(table_at(document, &[group, key, "pin"])?, pin),
        }
        Ok(())
    })
}

fn fill(table: &mut dyn TableLike, pin: &Pin) {
    let implementation = |it: &Implementation| {
        let fields = [
            ("kind", it.kind.clone()),
            ("address", it.address.to_string()),
            ("code_hash", it.code_hash.to_string()),
        ];
        Value::from(InlineTable::from_iter(fields)).decorated("\n  ", "")
    };
    let mut implementations = Array::from_iter(pin.implementations.iter().map(implementation));
    implementations.set_trailing_comma(true);
    implementations.set_trailing("\n");

    let (unit, has_any) = (pin.unit.as_ref(), !implementations.is_empty());
    let values = [
        ("chain_id", i64::try_from(pin.chain_id).ok().map(Into::into)),
        ("address", Some(pin.address.to_string().into())),
        ("abi_hash", Some(pin.abi_hash.to_string().into())),
        ("code_hash", Some(pin.code_hash.to_string().into())),
        ("symbol", unit.map(|it| it.symbol().into())),
        ("decimals", unit.map(|it| i64::from(it.decimals()).into())),
        ("implementations", has_any.then(|| implementations.into())),
    ];
    for (key, value) in values {
        set(table, key, value);
    }
}
