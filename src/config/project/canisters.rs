//! Which of a project's environments are used, on which network, and the canisters that they give.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use chaingate_core::{Live, untrusted};
use chaingate_ic::{Listing, Network};

use super::environment::{Environment, LOCAL, MAINNET, Place};
use super::files::Files;
use crate::config::ic_file::{SANDBOX, network};
use crate::config::names::Namer;

/// What the operator said.
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub environment: Option<String>,
    /// As `--network` takes it, or by the project's name for it.
    pub network: Option<String>,
    pub root_key: Option<String>,
}

#[derive(Debug)]
pub struct Chosen {
    /// `None` is the embedded sandbox.
    pub network: Option<Network>,
    /// Whether the project's files say where on this machine that is.
    pub follows_project: bool,
    environments: Vec<Environment>,
    /// Whether the first one's canisters keep their bare names. Any other's follow their environment's.
    is_first_plain: bool,
}

impl Wanted {
    /// Whether the network is one that needs no project to be found.
    pub fn is_outside_project(&self) -> bool {
        let is_outside = |it: &str| matches!(it, MAINNET | SANDBOX) || it.contains("://");
        self.network.as_deref().is_some_and(is_outside)
    }

    pub fn choose(&self, all: &[Environment], files: &Files) -> Result<Chosen> {
        let named = self.environment.as_deref().map(|name| {
            let found = all.iter().find(|it| it.name == name);
            found.with_context(|| unknown(name, "environment", all))
        });
        match (self.network.as_deref(), named.transpose()?) {
            (Some(name), named) if self.is_outside_project() => {
                on_network(network(name, self.root_key.as_deref())?, named, all)
            }
            (Some(name), Some(named)) if name != named.network => bail!(
                "the environment {} is on the network {}, not {}. Give that with --network, or name only one of the two.",
                untrusted::name(&named.name),
                untrusted::name(&named.network),
                untrusted::name(name),
            ),
            (_, Some(named)) => self.on_its_own(vec![named]),
            (None | Some(LOCAL), None) => self.locally(all, files),
            (Some(name), None) => match all.iter().find(|it| it.name == name) {
                Some(named) => self.on_its_own(vec![named]),
                None if all.iter().all(|it| it.network != name) => {
                    bail!(unknown(name, "environment or network", all))
                }
                None => self.on_its_own(sharing(name, all)),
            },
        }
    }

    /// On `local`. With no network named and nothing deployed there, on the only other one on this machine.
    fn locally(&self, all: &[Environment], files: &Files) -> Result<Chosen> {
        let local = all.iter().find(|it| it.name == LOCAL);
        let mut name = local.map_or(LOCAL, |it| &it.network);
        let is_here = |it: &&Environment| matches!(it.place, Place::Here(_)) && !it.is_borrowed;
        let is_used = |it: &&Environment| !it.ids(files).is_empty();
        let here = || all.iter().filter(is_here);
        if self.network.is_none() && !here().any(|it| it.network == name && is_used(&it)) {
            let used = Vec::from_iter(here().filter(is_used).map(|it| &*it.network));
            let only = used.first().filter(|one| used.iter().all(|it| it == *one));
            name = only.unwrap_or(&name);
        }
        let mut environments = sharing(name, all);
        environments.retain(is_here);
        if environments.is_empty() {
            files.warn("The project's local network is not on this machine, or its address is malformed. Correct it, or give --network.".to_owned());
            return self.at(&Place::stopped(), LOCAL, environments);
        }
        self.on_its_own(environments)
    }

    /// `environments` share a network, and the project says where that is.
    fn on_its_own(&self, environments: Vec<&Environment>) -> Result<Chosen> {
        let first = environments.first().copied();
        let first =
            first.context("that network has no environment. Name one with --environment.")?;
        let says_local = [&first.name, &first.network].contains(&&LOCAL.to_owned());
        ensure!(
            !says_local || first.place != Place::Mainnet,
            "what the project calls local is on mainnet. If that is what you want, give --network ic."
        );
        self.at(&first.place, &first.name, environments)
    }

    fn at(&self, place: &Place, name: &str, environments: Vec<&Environment>) -> Result<Chosen> {
        let (root_key, name) = (self.root_key.as_deref(), untrusted::name(name));
        let network = match place {
            Place::Mainnet => Network::new(MAINNET, root_key)?,
            Place::Here(network) if root_key.is_none() => network.clone(),
            Place::Here(network) => Network::new(network.endpoint().url().as_str(), root_key)?,
            Place::Elsewhere(endpoint) => bail!(
                "the project puts {name} at {}, and its files are believed only for a sound address and root key on this machine. If you trust it, give --environment NAME --network URL --root-key HEX.",
                endpoint
                    .as_ref()
                    .map_or("no address".to_owned(), |it| untrusted::name(
                        &it.to_string()
                    ))
            ),
        };
        Ok(Chosen {
            follows_project: matches!(place, Place::Here(_)) && root_key.is_none(),
            ..Chosen::new(Some(network), environments)
        })
    }
}

impl Chosen {
    fn new(network: Option<Network>, mut environments: Vec<&Environment>) -> Self {
        // By what is declared and not by what is deployed, so that no deploy gives a name to another canister.
        let is_usual = |it: &Environment| matches!(&*it.name, LOCAL | MAINNET);
        environments.sort_by_key(|it| (!is_usual(it), it.name != it.network));
        Self {
            network,
            follows_project: false,
            is_first_plain: environments.len() == 1 || environments.iter().any(|it| is_usual(it)),
            environments: environments.into_iter().cloned().collect(),
        }
    }

    pub fn canisters(&self, files: &Files) -> Vec<Listing> {
        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        for (at, environment) in self.environments.iter().enumerate() {
            let ids = environment.ids(files).into_iter();
            for (key, id) in ids.filter(|(_, id)| seen.insert(*id)) {
                // A dependency's canister is `path/to/dependency:name`.
                let own = match key.split_once(':') {
                    Some((path, _)) => &key[path.rfind('/').map_or(0, |at| at + 1)..],
                    None => &key,
                };
                let name = match at == 0 && self.is_first_plain {
                    true => own.to_owned(),
                    false => format!("{}:{own}", environment.name),
                };
                found.push((name, key, id, environment));
            }
        }
        files.bound(&mut found, "canisters");
        let mut namer = Namer::keeping(found.iter().map(|it| &*it.0));
        let is_developed = !self.network.as_ref().is_some_and(Network::is_mainnet);
        let listing = |(name, key, id, environment): (String, String, _, &Environment)| {
            let environment = environment.clone();
            let now = move || {
                Ok(environment
                    .ids(&Files::default())
                    .remove(&key)
                    .unwrap_or(id))
            };
            Listing {
                redeployed: is_developed.then(|| Live::new(now)),
                ..Listing::new(namer.name(&name), id)
            }
        };
        found.into_iter().map(listing).collect()
    }
}

/// The operator said where the network is, so the project gives only ids.
fn on_network(
    network: Option<Network>,
    named: Option<&Environment>,
    all: &[Environment],
) -> Result<Chosen> {
    let on_mainnet = network.as_ref().is_some_and(Network::is_mainnet);
    let fits = |it: &&Environment| (it.place == Place::Mainnet) == on_mainnet;
    if let Some(named) = named {
        ensure!(
            fits(&named),
            "of the network and the environment {}, only one is on mainnet, so its ids would be other people's canisters. Give the network that it is on.",
            untrusted::name(&named.name)
        );
        return Ok(Chosen::new(network, vec![named]));
    }
    let is_there = |it: &&Environment| network.as_ref().is_some_and(|there| it.place.is(there));
    let mut environments = Vec::from_iter(all.iter().filter(|it| is_there(it) && !it.is_borrowed));
    if environments.is_empty() {
        // A tunnel or a container gives the local network another address.
        environments.extend(all.iter().filter(|it| it.name == LOCAL).filter(fits));
    }
    Ok(Chosen::new(network, environments))
}

fn sharing<'a>(network: &str, all: &'a [Environment]) -> Vec<&'a Environment> {
    all.iter().filter(|it| it.network == network).collect()
}

fn unknown(name: &str, kind: &str, all: &[Environment]) -> String {
    let names = Vec::from_iter(all.iter().map(|it| &*it.name)).join(", ");
    format!(
        "the project has no {kind} {}. Give one of {}.",
        untrusted::name(name),
        untrusted::sentence(&names)
    )
}
