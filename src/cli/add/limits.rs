//! The limits that a token is given when it is added.

use chaingate_core::amount::Unit;
use chaingate_core::{Failure, worth};
use chaingate_ic::is_ledger;
use serde_json::json;

use super::gateway::answer;
use crate::cli::wiring::{Wired, wire};
use crate::config::{Addition, Draft};

/// Writes them for each new canister and contract that is a token. Gives a line on each.
pub async fn propose(addition: &Addition<'_>, draft: &Draft) -> Result<Vec<String>, Failure> {
    let (options, mut said) = (draft.options(), Vec::new());
    let (wired, pinned) = (wire(&options).await?, options.pinnable()?.contracts);
    for (group, name) in addition.new_entries() {
        let unit = match pinned.iter().find(|it| it.0 == name) {
            Some((_, pin)) => pin.as_ref().and_then(|it| it.unit.clone()),
            None => unit_of_ledger(&wired, name).await?,
        };
        let Some(unit) = unit else { continue };
        let limits = worth::first_limits(&unit);
        draft.set_limits([group, name], &limits)?;
        let ([call, day, month], symbol) = (limits, unit.symbol());
        said.push(format!("{name}: limited to {call} {symbol} a call, {day} a day and {month} a month. Change that under [{group}.{name}.limits]."));
    }
    Ok(said)
}

async fn unit_of_ledger(wired: &Wired, name: &str) -> Result<Option<Unit>, Failure> {
    let listing = answer(wired, "list_methods", json!({"target": name})).await?;
    let methods = listing["methods"].as_array().into_iter().flatten();
    if !is_ledger(methods.filter_map(|it| it["name"].as_str())) {
        return Ok(None);
    }
    let ask = |method| answer(wired, "query", json!({"target": name, "method": method}));
    let (symbol, decimals) = tokio::try_join!(ask("icrc1_symbol"), ask("icrc1_decimals"))?;
    let decimals = decimals.as_u64().and_then(|it| it.try_into().ok());
    Ok(decimals.map(|it| Unit::new(symbol.as_str().unwrap_or_default(), it)))
}
