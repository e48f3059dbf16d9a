//! The config file's `[ic]` and `[canisters]`.

use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use candid::Principal;
use chaingate_core::Names;
use chaingate_guard::WrittenLimits;
use chaingate_ic::{AccountId, Listing, ModulePin, Network, Rules, Unasked, known, parse_root_key};
use chaingate_settings::Table;
use chaingate_settings::file::existing_file;
use chaingate_settings::limits::{is_within_limits, limits, needs_of};
use chaingate_target::MethodFilter;
use serde::Deserialize;

use super::canisters::{Entry, id_or_known};
use super::contacts::Contacts;
use super::names::{as_listed, check_name};
use super::pins;
use crate::keys::Identity;

pub const LOCAL: &str = "local";
pub const SANDBOX: &str = "sandbox";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IcKeys {
    network: Option<String>,
    root_key: Option<String>,
    identity: Option<String>,
    password_file: Option<String>,
    delegation_file: Option<String>,
    project: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CanisterKeys {
    id: Option<String>,
    did: Option<String>,
    methods: Option<Vec<String>>,
    #[serde(default)]
    allow_unlimited: bool,
}

#[derive(Default)]
pub struct IcFile {
    pub network: Option<String>,
    pub root_key: Option<String>,
    pub identity: Option<Identity>,
    pub password_file: Option<PathBuf>,
    pub project: Option<PathBuf>,
    pub canisters: Vec<Entry>,
    pub contacts: Names,
    /// A canister whose id was not written, but is that of a name on mainnet.
    pub known_on_mainnet: Option<String>,
    /// The fault of a canister that may go unattended and has no pin. `chaingate pin` overlooks it.
    pub lacks_a_pin: Option<anyhow::Error>,
}

impl IcFile {
    pub fn read(root: &Table<'_>, contacts: Names) -> Result<Self> {
        let mut file = Self {
            contacts,
            ..Self::default()
        };
        root.table("ic")?.map_or(Ok(()), |ic| file.read_ic(&ic))?;
        let canisters = root.tables("canisters", check_name)?;
        for (name, canister) in &canisters {
            file.read_canister(name, canister)?;
        }
        // Last, since these can name any canister. A known name may be written with its `-`.
        let written = canisters.iter().zip(&file.canisters);
        let listed = Names::from_iter(written.flat_map(|((name, _), (it, _))| {
            [name, &it.name].map(|name| (name.clone(), it.id.to_text()))
        }));
        let names = listed.and(
            file.contacts
                .iter()
                .map(|(name, text)| (name.to_owned(), text.to_owned())),
        );
        for (at, (_, table)) in canisters.iter().enumerate() {
            file.read_limits(at, table, &names)?;
            let listing = &mut file.canisters[at].0;
            listing.token = read_token(table, &listed, listing.id)?;
        }
        Ok(file)
    }

    pub fn network_name(&self) -> &str {
        self.network.as_deref().unwrap_or("ic")
    }

    /// By its id, since its name may have gone to another canister.
    fn pin_of(self, id: Principal) -> Option<Vec<u8>> {
        let (listing, _) = self.canisters.into_iter().find(|it| it.0.id == id)?;
        listing.rules.pin?.at_start
    }

    fn own_network(&self) -> Result<Option<Network>> {
        network(self.network_name(), self.root_key.as_deref())
    }

    fn read_ic(&mut self, ic: &Table<'_>) -> Result<()> {
        let keys: IcKeys = ic.parse(&[])?;
        let identity = ic
            .path("identity", keys.identity.clone())?
            .zip(keys.identity);
        self.password_file = ic.path("password_file", keys.password_file)?;
        let delegation_file = ic.path("delegation_file", keys.delegation_file)?;
        self.identity = identity.map(|(path, written)| Identity {
            path,
            written,
            delegation_file,
            password_file: None,
        });
        self.project = ic.path("project", keys.project)?;
        ic.read("root_key", keys.root_key.as_deref(), parse_root_key)?;
        (self.network, self.root_key) = (keys.network, keys.root_key);
        ic.check("network", self.own_network()).map(drop)
    }

    fn read_canister(&mut self, name: &str, table: &Table<'_>) -> Result<()> {
        let keys: CanisterKeys = table.parse(&["module_hash", "limits", "approval", "token"])?;
        let is_local = self.project.is_some() && self.network.is_none();
        let on_mainnet = !is_local && self.own_network()?.is_some_and(|it| it.is_mainnet());
        let (id, listed) = match (&keys.id, known::mainnet_id(name).filter(|_| on_mainnet)) {
            (Some(id), _) => (table.check("id", id_or_known(id, on_mainnet))?, name.into()),
            (None, Some(id)) => (id, as_listed(name)),
            (None, None) => bail!(table.fault("id", r#"it is missing. Add id = "..."."#)),
        };
        if keys.id.is_none_or(|id| known::mainnet_id(&id).is_some()) {
            self.known_on_mainnet = Some(listed.clone());
        }
        if let Some((other, _)) = self.canisters.iter().find(|(other, _)| other.id == id) {
            let twice = format!("{} has this id too. List each canister once.", other.name);
            return Err(table.fault("id", twice));
        }

        let pin = ModulePin {
            at_start: pins::of_canister(table)?,
            now: pins::live(table, move |root| {
                Ok(Self::read(root, Contacts::read(root)?.ic)?.pin_of(id))
            }),
            command: pins::command(table, &listed),
        };
        let listing = Listing {
            methods: MethodFilter::new(keys.methods),
            rules: Rules {
                limits: WrittenLimits::default(),
                pin: Some(pin),
                allow_unlimited: keys.allow_unlimited,
            },
            ..Listing::new(listed, id)
        };
        let did = table.read("did", table.path("did", keys.did)?, existing_file)?;
        self.canisters.push((listing, did));
        Ok(())
    }

    fn read_limits(&mut self, at: usize, table: &Table<'_>, names: &Names) -> Result<()> {
        let limits = limits(table, names, AccountId::from_str)?;
        let (listing, approval) = (&mut self.canisters[at].0, table.text("approval")?);
        let (approval, mut needs) = (approval.as_deref(), needs_of(&limits));
        listing.rules.limits = limits;
        if approval == Some("except-votes") {
            listing.unasked = Some(Unasked::Votes);
            return Ok(());
        }
        let without_pin = is_within_limits(table, approval, &needs);
        needs.push((
            "module_hash, which `chaingate pin` records",
            listing
                .rules
                .pin
                .as_ref()
                .is_some_and(|it| it.at_start.is_some()),
        ));
        let within_limits = match (is_within_limits(table, approval, &needs), without_pin) {
            (Err(lack), Ok(within_limits)) => {
                self.lacks_a_pin.get_or_insert(lack);
                within_limits
            }
            (strict, _) => strict?,
        };
        listing.unasked = within_limits.then_some(Unasked::Payments);
        Ok(())
    }
}

fn read_token(table: &Table<'_>, listed: &Names, own: Principal) -> Result<Option<Principal>> {
    table.read("token", table.text("token")?, |name| {
        let id = listed
            .iter()
            .find(|it| it.0 == name)
            .and_then(|it| it.1.parse().ok())
            .filter(|it| *it != own);
        id.with_context(|| {
            format!(
                "expected the name of a ledger under [canisters].{}",
                listed.hint(&name)
            )
        })
    })
}

/// `None` for the embedded sandbox.
pub fn network(name: &str, root_key: Option<&str>) -> Result<Option<Network>> {
    match (name.trim(), root_key) {
        (SANDBOX, None) => Ok(None),
        (SANDBOX, Some(_)) => bail!("the sandbox makes its own root key. Leave the root key out."),
        (name, root_key) => Ok(Some(Network::new(name, root_key)?)),
    }
}
