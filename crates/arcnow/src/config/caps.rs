//! arcnow's caps on spending: written by symbol, and kept by address.

use std::collections::BTreeMap;

use alloy_primitives::Address;
use anyhow::{Context, Result};
use chaingate_core::amount::Decimal;
use chaingate_core::untrusted;
use chaingate_settings::{Table, Tokens};
use chaingate_venue::config::variable;

use crate::network::Network;
use crate::settings::Cap;

const CAP_PREFIX: &str = "ARCNOW_MCP_MAX_SPEND_";

/// A cap, before the network says which token its symbol means.
#[derive(Clone, Debug)]
pub struct Written {
    symbol: String,
    amount: Decimal,
    /// Where it was written.
    place: String,
}

pub fn in_file(table: &Table<'_>, key: &str) -> Result<Vec<Written>> {
    let Some(caps) = table.table(key)? else {
        return Ok(Vec::new());
    };
    let mut all: Vec<Written> = Vec::new();
    for (symbol, Tokens(amount)) in caps.parse::<BTreeMap<String, _>>(&[])? {
        if all.iter().any(|it| it.symbol.eq_ignore_ascii_case(&symbol)) {
            return Err(caps.fault(&symbol, "this quote token is named twice. Keep one."));
        }
        all.push(Written {
            place: caps.place(&symbol),
            symbol,
            amount,
        });
    }
    Ok(all)
}

pub fn in_variables() -> Result<Vec<Written>> {
    let mut all = Vec::new();
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let Some(symbol) = name.strip_prefix(CAP_PREFIX) else {
            continue;
        };
        let read =
            |text: &str| Decimal::parse(text).context("expected whole tokens, as in 100 or 2.5.");
        all.extend(variable(&name, read)?.map(|amount| Written {
            symbol: symbol.to_owned(),
            amount,
            place: untrusted::one_line(&name),
        }));
    }
    Ok(all)
}

/// A symbol names a cap, and from here on only the address counts.
pub fn by_address(
    network: &Network,
    per_call: &[Written],
    per_day: &[Written],
) -> Result<BTreeMap<Address, Cap>> {
    let resolve = |cap: &Written| {
        let quote = network.quote_named(&cap.symbol);
        let resolved = quote.and_then(|it| Ok((it.address, it.unit.base_units(&cap.amount)?)));
        resolved.context(cap.place.clone())
    };
    let mut caps = BTreeMap::<_, Cap>::new();
    for cap in per_call {
        let (quote, amount) = resolve(cap)?;
        caps.entry(quote).or_default().per_call = Some(amount);
    }
    for cap in per_day {
        let (quote, amount) = resolve(cap)?;
        caps.entry(quote).or_default().per_day = Some(amount);
    }
    Ok(caps)
}

pub fn tighten(caps: &mut BTreeMap<Address, Cap>, by: BTreeMap<Address, Cap>) {
    for (quote, other) in by {
        caps.entry(quote).or_default().tighten(other);
    }
}
