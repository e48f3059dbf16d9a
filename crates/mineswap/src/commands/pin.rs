//! `chaingate pin mineswap`: accepting what the routers' owner has changed.

use std::collections::BTreeSet;
use std::path::Path;

use chaingate_core::{Failure, file};
use chaingate_venue::console::{Console, row};

use crate::config::renewal;
use crate::owner::is_renewable;
use crate::settings::Settings;

pub async fn renew(settings: &Settings, path: &Path, console: &dyn Console) -> Result<(), Failure> {
    let failed = settings.check_pins().await?.failed;
    let fixed: Vec<_> = failed
        .iter()
        .map(String::as_str)
        .filter(|name| !is_renewable(name))
        .collect();
    if !fixed.is_empty() {
        return Err(Failure::Failed(format!(
            "these are not the owner's to change, and cannot be renewed: {}. Check that the node is Base's. If it is, do not use the venue.",
            fixed.join(", ")
        )));
    }
    if failed.is_empty() {
        return console.line("mineswap: unchanged.");
    }

    let before = settings.expected_state()?;
    let mut now = settings.observe_owner_state().await?;
    let names: BTreeSet<_> = now
        .keys()
        .filter(|name| before.get(*name) != now.get(*name))
        .collect();
    let changes = names.into_iter().map(|name| {
        format!(
            "\n  {name}{}",
            change(before.get(name).map_or("", String::as_str), &now[name])
        )
    });
    console.line(&format!(
        "The owner of MineSwap's routers has changed these:{}",
        changes.collect::<String>()
    ))?;
    let question = "The owner's pools and adapters set the prices that swaps are checked against. A new pin trusts them as they are now.";
    console
        .require_yes(question, "the pins are as they were")
        .await?;
    now.retain(|name, value| settings.pins.owner_state.get(name) != Some(value));
    renewal::record(path, &now).map_err(Failure::failed)?;
    console.line(&format!("mineswap: pinned anew, in {}.", file::shown(path)))
}

/// Only the words that differ, since a list of pools is long. If the rest has a new order, all of it.
fn change(before: &str, now: &str) -> String {
    let part = |one: &str, other: &str| {
        one.split(' ')
            .map(str::to_owned)
            .partition::<Vec<_>, _>(|word| other.split(' ').any(|it| it == word))
    };
    let (was, is) = match (part(before, now), part(now, before)) {
        ((kept, gone), (still, new)) if kept == still && now.starts_with(&still.join(" ")) => {
            (gone.join("\n"), new.join("\n"))
        }
        _ => (before.replace(' ', "\n"), now.replace(' ', "\n")),
    };
    row("", "was ", &was) + &row("", "now ", &is)
}
