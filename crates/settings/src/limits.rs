//! The keys that canisters, chains, contracts and venues share: `limits` and `approval`.

use std::fmt::Display;

use anyhow::{Error, Result, bail};
use chaingate_guard::{Recipient, WrittenLimits};
use serde::Deserialize;

use crate::table::{Items, Table};
use crate::values::Tokens;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    per_call: Option<Tokens>,
    per_day: Option<Tokens>,
    recipients: Option<Items>,
}

/// `canonical` reads a recipient in its chain's own way.
pub fn limits<T: Display, E: Into<Error>>(
    outer: &Table<'_>,
    canonical: fn(&str) -> Result<T, E>,
) -> Result<WrittenLimits> {
    let mut written = WrittenLimits {
        source: outer.source.path.clone(),
        ..WrittenLimits::default()
    };
    if let Some(table) = outer.table("limits")? {
        let keys: Keys = table.parse(&[])?;
        written.per_call = keys.per_call.map(|it| it.0);
        written.per_day = keys.per_day.map(|it| it.0);
        written.recipients = table.each("recipients", keys.recipients, |text| {
            canonical(text).map(|key| Recipient {
                key: key.to_string(),
                shown: text.to_owned(),
            })
        })?;
    }
    Ok(written)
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
