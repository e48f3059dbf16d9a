//! The keys that canisters, chains, contracts and venues share: `limits` and `approval`.

use std::fmt::Display;

use anyhow::{Result, anyhow, bail};
use chaingate_core::Names;
use chaingate_guard::{Recipient, WrittenLimits};
use serde::Deserialize;

use crate::table::{Items, Table};
use crate::values::{Tokens, Until};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    per_call: Option<Tokens>,
    per_day: Option<Tokens>,
    per_month: Option<Tokens>,
    recipients: Option<Items>,
    spenders: Option<Items>,
    until: Option<Until>,
}

/// `canonical` reads an address in its chain's own way, and `names` stand for addresses of that chain.
pub fn limits<T: Display, E: Display>(
    outer: &Table<'_>,
    names: &Names,
    canonical: fn(&str) -> Result<T, E>,
) -> Result<WrittenLimits> {
    let source = outer.source.path.clone();
    let Some(table) = outer.table("limits")? else {
        return Ok(WrittenLimits {
            source,
            ..WrittenLimits::default()
        });
    };
    let keys: Keys = table.parse(&[])?;
    let listed = |text: &str| match canonical(names.resolve(text)) {
        Ok(key) => Ok(Recipient::new(key, text)),
        Err(_) if is_a_word(text) => Err(anyhow!(
            "it is no address, and no contact or listed name that has one on this chain.{}",
            names.hint(text)
        )),
        Err(cause) => Err(anyhow!("{cause}{}", names.hint(text))),
    };
    Ok(WrittenLimits {
        source,
        per_call: keys.per_call.map(|it| it.0),
        per_day: keys.per_day.map(|it| it.0),
        per_month: keys.per_month.map(|it| it.0),
        recipients: table.each("recipients", keys.recipients, listed)?,
        spenders: table.each("spenders", keys.spenders, listed)?,
        until: keys.until.map(|it| it.0),
    })
}

/// What "within-limits" needs of `limits`, and whether each is there.
pub fn needs_of(limits: &WrittenLimits) -> Vec<(&'static str, bool)> {
    vec![
        ("limits.per_call", limits.per_call.is_some()),
        ("limits.per_day", limits.per_day.is_some()),
        ("limits.recipients", limits.recipients.is_some()),
    ]
}

/// Whether `approval` is "within-limits". `needs` are the keys that takes, and whether each is there.
pub fn is_within_limits(
    table: &Table<'_>,
    approval: Option<&str>,
    needs: &[(&str, bool)],
) -> Result<bool> {
    let missing = needs.iter().filter(|(_, given)| !given).map(|it| it.0);
    let missing = Vec::from_iter(missing).join(", ");
    let read = |approval| match approval {
        "ask" => Ok(false),
        "within-limits" if missing.is_empty() => Ok(true),
        "within-limits" => bail!(
            "\"within-limits\" lets writes go unasked, so they must be bounded. Add {missing}."
        ),
        _ => bail!(r#"expected "ask" or "within-limits"."#),
    };
    Ok(table.read("approval", approval, read)? == Some(true))
}

/// As no address is.
fn is_a_word(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.len() <= 32
}
