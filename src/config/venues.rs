//! Which venues are on, and their settings.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use chaingate_evm::curated::Chain;
use chaingate_settings::Table;
use chaingate_venue::config::{Flags, Given};
use chaingate_venue::plugin::{About, Configured, Plugin};
use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use crate::registry::Registry;

const HEADING: &str = "Venues";

#[derive(Clone, Debug, Default)]
pub struct VenueOptions {
    named: Vec<String>,
    pub flags: Flags,
}

/// Those that are on, by name.
#[derive(Clone, Default)]
pub struct Venues(pub Vec<(&'static str, Arc<dyn Configured>)>);

impl clap::Args for VenueOptions {
    fn augment_args(command: Command) -> Command {
        let names = all().map(|it| PossibleValue::new(it.name).help(it.help));
        let venue = Arg::new("venue").long("venue").value_name("NAME");
        let venue = venue
            .action(ArgAction::Append)
            .help("Turns a venue's tools on");
        let flags = all().flat_map(|it| it.flags).map(|flag| {
            let arg = Arg::new(flag.long).long(flag.long).help(flag.help);
            arg.value_name(flag.value_name)
                .value_parser(value_parser!(PathBuf))
        });
        let command = command.next_help_heading(HEADING);
        command
            .arg(venue.value_parser(PossibleValuesParser::new(names)))
            .args(flags)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for VenueOptions {
    fn from_arg_matches(given: &ArgMatches) -> Result<Self, clap::Error> {
        let value = |long| Some((long, OsString::from(given.get_one::<PathBuf>(long)?)));
        let flags = all()
            .flat_map(|it| it.flags)
            .filter_map(|it| value(it.long));
        let named = given.get_many("venue").into_iter().flatten();
        Ok(Self {
            named: named.cloned().collect(),
            flags: Flags(flags.collect()),
        })
    }

    fn update_from_arg_matches(&mut self, given: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(given).map(|new| *self = new)
    }
}

impl VenueOptions {
    pub fn names_targets(&self) -> bool {
        all().any(|about| self.turns_on(about))
    }

    /// Each that is on, with its table in `root`.
    pub fn on<'a>(
        &self,
        root: &Table<'a>,
    ) -> Result<Vec<(&'static dyn Plugin, Option<Table<'a>>)>> {
        let mut on = Vec::new();
        for venue in &Registry::get().venues {
            let (about, name) = (venue.about(), venue.about().name);
            let (table, mut flags) = (root.under(&["venues", name])?, about.flags.iter());
            if table.is_some() || self.turns_on(about) {
                on.push((*venue, table));
            } else if let Some(flag) = flags.find(|it| self.flags.path(it.long).is_some()) {
                bail!(
                    "--{} is for a venue that is not on. Add --venue {name}.",
                    flag.long
                );
            }
        }
        Ok(on)
    }

    pub fn own_files(&self) -> impl Iterator<Item = PathBuf> {
        let venues = Registry::get().venues.iter();
        venues.filter_map(|venue| venue.own_file(&self.flags))
    }

    fn turns_on(&self, about: About) -> bool {
        let mut switches = about.flags.iter().filter(|flag| flag.turns_on);
        self.named.iter().any(|name| name == about.name)
            || switches.any(|flag| self.flags.path(flag.long).is_some())
    }
}

impl Venues {
    pub fn configure(
        on: Vec<(&dyn Plugin, Given<'_>)>,
        evm: &chaingate_evm::Settings,
    ) -> Result<Self> {
        let (mut venues, is_alone) = (Self::default(), on.len() == 1);
        for (venue, given) in on {
            let unclear =
                "--rpc-url could be for either venue. Set rpc_url for each in the config file.";
            ensure!(is_alone || given.flagged.rpc_url.is_none(), unclear);
            venues.0.push((venue.about().name, venue.configure(given)?));
        }
        for (at, (_, venue)) in venues.0.iter().enumerate() {
            let mut others = venues.chains();
            others.remove(at);
            venue.check_beside(evm, &others)?;
        }
        Ok(venues)
    }

    pub fn may_write(&self) -> bool {
        self.chains().iter().any(|chain| chain.writer().is_ok())
    }

    pub fn chains(&self) -> Vec<Arc<Chain>> {
        self.0.iter().map(|(_, it)| it.chain().clone()).collect()
    }
}

/// Refuses a mistake in `[venues]` or `[pins]`.
pub fn check(root: &Table<'_>) -> Result<()> {
    let names = |is_wanted: fn(&About) -> bool| all().filter(is_wanted).map(|it| it.name);
    for (key, names) in [
        ("venues", names(|_| true)),
        ("pins", names(|it| it.has_pins)),
    ] {
        let group = root.table(key)?;
        group.map_or(Ok(()), |it| it.only(&Vec::from_iter(names)))?;
    }
    Registry::get().venues.iter().try_for_each(|venue| {
        let under = |key| root.under(&[key, venue.about().name]);
        venue.check(under("venues")?.as_ref(), under("pins")?.as_ref())
    })
}

fn all() -> impl Iterator<Item = About> {
    Registry::get().venues.iter().map(|venue| venue.about())
}
