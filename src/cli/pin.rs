//! `chaingate pin`.

use chaingate_core::{Failure, file, untrusted};
use chaingate_evm::Evm;
use chaingate_ic::Ic;
use chaingate_venue::console::row;

use super::confirm::{AtTheTerminal, require_yes};
use super::output;
use crate::config::{NewPin, Options, record_pin};
use crate::registry::Registry;

type Facts = Vec<(&'static str, String)>;

/// Records the code that each canister and contract in the config file runs now, as the code that you trust
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chaingate pin usdc")]
pub struct Args {
    /// Which to pin; all of them if none is named. A venue's name, alone, renews that venue's pins
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Replaces a pin without asking
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    options: Options,
}

pub async fn exec(args: Args) -> Result<(), Failure> {
    let Args {
        names,
        yes,
        options,
    } = args;
    let is_listed = |name| {
        options
            .pinnable()
            .is_ok_and(|it| it.names().contains(&name))
    };
    for venue in Registry::get()
        .venues
        .iter()
        .filter(|it| it.about().has_pins)
    {
        let name = venue.about().name;
        if names.iter().all(|it| it != name) || is_listed(name) {
            continue;
        }
        if yes || names.len() > 1 {
            let cure = format!(
                "a person must read what its owner changed. Run `chaingate pin {name}` alone, without --yes."
            );
            return Err(Failure::Usage(cure));
        }
        let (path, venue) = options.venue_to_pin(*venue)?;
        return venue.renew_pins(&path, &AtTheTerminal).await;
    }
    let replace = if yes {
        Replace::Always
    } else {
        Replace::IfConfirmed
    };
    pin(&options, &names, replace).await
}

/// What is done with a pin that no longer holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replace {
    Always,
    IfConfirmed,
    Never,
}

/// No `names` means all.
pub async fn pin(options: &Options, names: &[String], replace: Replace) -> Result<(), Failure> {
    let pinnable = options.pinnable()?;
    let (path, known) = (&pinnable.path, pinnable.names());
    let shown = file::shown(path);
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        let (name, near) = (
            untrusted::name(unknown),
            untrusted::did_you_mean(unknown, known),
        );
        let unknown = format!("{shown} has no canister or contract {name}.{near}");
        return Err(Failure::Usage(unknown));
    }
    if known.is_empty() {
        let empty = format!("{shown} lists no canister or contract. Add one first.");
        return Err(Failure::Usage(empty));
    }
    let is_wanted = |name: &String| names.is_empty() || names.contains(name);

    let mut outcomes = Vec::new();
    let ic = pinnable.network.map(|it| Ic::new(it, Default::default()));
    for listing in pinnable.canisters.iter().filter(|it| is_wanted(&it.name)) {
        let (name, facts) = (&listing.name, |hash: &[u8]| {
            vec![("module", hex::encode(hash))]
        });
        let pin = async {
            let new = "the embedded sandbox is new at each start, so there is nothing to pin.";
            let hash = ic
                .as_ref()
                .ok_or(Failure::failed(new))?
                .module_hash(listing.id);
            let Some(hash) = output::waiting("Reading the code", hash).await? else {
                return output::line(format!(
                    "{name}: the management canister has no code to pin."
                ));
            };
            let before = listing.rules.module_hash().map(|hash| facts(&hash));
            let (now, pin) = (facts(&hash), NewPin::Module(hash));
            replace.settle(path, name, before, now, &pin).await
        };
        outcomes.push((name, pin.await));
    }
    let evm = Evm::new(pinnable.evm, Vec::new());
    for (name, before) in pinnable.contracts.iter().filter(|it| is_wanted(&it.0)) {
        let pin = async {
            let (now, caveat) = output::waiting("Reading the code", evm.observe(name)).await?;
            caveat.map_or(Ok(()), |it| output::line(format!("{name}: WARNING: {it}")))?;
            let before = before.as_ref().map(|pin| pin.facts());
            let (now, pin) = (now.facts(), NewPin::Contract(now));
            replace.settle(path, name, before, now, &pin).await
        };
        outcomes.push((name, pin.await));
    }

    let failed =
        |(name, it): (_, Result<_, Failure>)| Some(format!("{name} was not pinned: {}", it.err()?));
    match Vec::from_iter(outcomes.into_iter().filter_map(failed)).join("\n") {
        none if none.is_empty() => Ok(()),
        failures => Err(Failure::Failed(failures)),
    }
}

impl Replace {
    /// Shows what is new, and records it. Replacing a pin takes a yes.
    async fn settle(
        self,
        path: &std::path::Path,
        name: &str,
        before: Option<Facts>,
        now: Facts,
        pin: &NewPin,
    ) -> Result<(), Failure> {
        let Some(before) = before else {
            record_pin(path, name, pin).map_err(Failure::failed)?;
            let lines = now.iter().map(|(what, value)| row(what, "", value));
            return output::line(format_args!("{name}: pinned.{}", lines.collect::<String>()));
        };
        if before == now {
            return output::line(format_args!("{name}: unchanged."));
        }
        let changes = before
            .iter()
            .zip(&now)
            .filter(|(before, now)| before != now);
        let changes = changes
            .map(|((what, before), (_, now))| row(what, "was ", before) + &row("", "now ", now));
        output::line(untrusted::visible(&format!(
            "{name} has changed since it was pinned:{}",
            changes.collect::<String>()
        )))?;
        if self == Self::Never {
            return Err(Failure::Failed(format!(
                "it has a pin already. To replace that, run `chaingate pin {name}`."
            )));
        }
        if self == Self::IfConfirmed {
            let no_terminal = "replacing a pin takes a yes, and there is no terminal to ask at. Run this in one, or add --yes.";
            let question = format!("A new pin lets {name} take writes again, with its new code.");
            require_yes(&question, no_terminal, "its pin is as it was").await?;
        }
        record_pin(path, name, pin).map_err(Failure::failed)?;
        output::line(format_args!("{name}: pinned anew."))
    }
}
