//! Which venues are on, and what every venue's settings have in common.

mod arcnow;

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::evm_file::{endpoint, fee_rules, rpc_url};
use super::evm_flags::Flagged;
use super::section::Section;
use crate::base::http::Endpoint;
use crate::evm::curated::Chain;
use crate::evm::{self, ChainRules};
use crate::venues;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Name {
    /// arcnow.io, a token launchpad on Arc
    Arcnow,
}

#[derive(Debug, clap::Args)]
pub struct VenueOptions {
    /// Turns a venue's tools on
    #[arg(long = "venue", value_name = "NAME")]
    venues: Vec<Name>,

    /// arcnow's network: arc-testnet (the default), arc-mainnet or a network file
    #[arg(long, value_name = "NAME_OR_FILE")]
    arcnow_network: Option<String>,
}

/// The config file's `[venues]`.
#[derive(Debug, Default)]
pub struct VenuesFile {
    arcnow: Option<arcnow::File>,
}

#[derive(Debug, Default)]
pub struct Venues {
    pub arcnow: Option<venues::arcnow::Settings>,
}

/// What a venue takes from the rest of the configuration.
pub struct Surroundings<'a> {
    pub evm: &'a evm::Settings,
    pub flagged: Flagged<'a>,
}

/// The keys of a venue's table that are about its chain.
#[derive(Clone, Debug, Default)]
struct Node {
    endpoint: Option<Endpoint>,
    /// Its chain's id is filled in once the network is known.
    rules: Option<ChainRules>,
}

impl VenuesFile {
    pub fn read(root: &Section<'_>) -> Result<Self, String> {
        let Some(venues) = root.section("venues")? else {
            return Ok(Self::default());
        };
        let venues = venues.only(&["arcnow"])?;
        Ok(Self {
            arcnow: venues
                .section("arcnow")?
                .map(arcnow::File::read)
                .transpose()?,
        })
    }
}

impl VenueOptions {
    pub fn names_targets(&self) -> bool {
        !self.venues.is_empty()
    }

    /// Whether any venue is on.
    pub fn any(&self, file: &VenuesFile) -> bool {
        self.names_targets() || file.arcnow.is_some()
    }

    /// Whether a venue that is on brings a key of its own.
    pub fn has_key(&self, file: &VenuesFile) -> bool {
        self.has_arcnow(file) && arcnow::has_key()
    }

    /// `own` is the user's own file, whose limits always bind.
    pub fn merge(
        &self,
        file: VenuesFile,
        own: &VenuesFile,
        around: &Surroundings<'_>,
    ) -> Result<Venues, String> {
        if !self.has_arcnow(&file) {
            return match self.arcnow_network {
                Some(_) => Err(
                    "--arcnow-network is for a venue that is not on. Add --venue arcnow."
                        .to_owned(),
                ),
                None => Ok(Venues::default()),
            };
        }
        let arcnow = file.arcnow.unwrap_or_default().merge(
            self.arcnow_network.as_deref(),
            own.arcnow.as_ref(),
            around,
        )?;
        Ok(Venues {
            arcnow: Some(arcnow),
        })
    }

    fn has_arcnow(&self, file: &VenuesFile) -> bool {
        self.venues.contains(&Name::Arcnow) || file.arcnow.is_some()
    }
}

impl Venues {
    pub fn names<'a>(&self) -> impl Iterator<Item = &'a str> {
        self.arcnow.iter().map(|_| "arcnow")
    }

    pub fn chains(&self) -> Vec<Arc<Chain>> {
        self.arcnow
            .iter()
            .map(|arcnow| Arc::clone(&arcnow.chain))
            .collect()
    }
}

impl Node {
    const KEYS: [&str; 5] = [
        "rpc_url",
        "rpc_url_file",
        "max_fee_gwei",
        "max_gas",
        "max_fees_per_day",
    ];

    fn read(section: &Section<'_>) -> Result<Self, String> {
        Ok(Self {
            endpoint: endpoint(section)?,
            rules: Some(fee_rules(section, 0)?),
        })
    }

    fn rules_on(&self, chain_id: u64) -> Option<ChainRules> {
        Some(ChainRules {
            chain_id,
            ..self.rules.clone()?
        })
    }
}

impl Surroundings<'_> {
    fn flagged_endpoint(&self) -> Result<Option<Endpoint>, String> {
        self.flagged
            .rpc_url
            .map(|url| rpc_url(url).map_err(|cause| format!("--rpc-url: {cause}")))
            .transpose()
    }
}

/// A variable that is set to something. A fault is given with its name and never its value.
fn variable<T>(
    name: &str,
    read: impl FnOnce(&str) -> Result<T, String>,
) -> Result<Option<T>, String> {
    let value = std::env::var_os(name)
        .map(|value| zeroize::Zeroizing::new(value.to_string_lossy().into_owned()));
    let value = value
        .as_ref()
        .map(|value| value.trim())
        .filter(|value| !value.is_empty());
    value
        .map(read)
        .transpose()
        .map_err(|cause| format!("{name}: {cause}"))
}

fn count_variable(name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>, String> {
    let expected = format!(
        "expected a whole number from {} to {}.",
        range.start(),
        range.end()
    );
    variable(name, |text| {
        text.parse()
            .ok()
            .filter(|count| range.contains(count))
            .ok_or(expected)
    })
}
