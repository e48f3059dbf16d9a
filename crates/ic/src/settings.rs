//! What the operator said of canisters: their names, methods, limits and pins.

use std::collections::HashMap;
use std::path::PathBuf;

use candid::Principal;
use chaingate_core::{Code, Error, Live, Names, Result, extend_with_new};
use chaingate_guard::WrittenLimits;
use chaingate_target::MethodFilter;

use crate::{Network, Signer};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// A signer is the opt-in to updates.
    pub signer: Option<Signer>,
    pub read_only: bool,
    pub canisters: Vec<Listing>,
    pub contacts: Names,
    /// Interfaces to read from files, for listed canisters or others.
    pub dids: HashMap<Principal, PathBuf>,
    pub standing: Vec<Standing>,
    /// Listings that the file had earlier in this run. They bind a canister that comes back.
    pub removed: Vec<Listing>,
    /// The config file's network, where a flag names another. Its leave to send unasked stays there.
    pub unattended_only_on: Option<Network>,
    /// Where a project's files say that its local network is now.
    pub project_network: Option<Live<Network>>,
    /// The folder that an upgrade's module may come from.
    pub project: Option<PathBuf>,
    pub skips_approval: bool,
}

/// Limits and a pin that bind a canister however it is listed.
#[derive(Clone, Debug)]
pub struct Standing {
    pub id: Principal,
    pub rules: Rules,
    /// `None` means the network in use.
    pub network: Option<Network>,
}

#[derive(Clone, Debug)]
pub struct Listing {
    pub name: String,
    pub id: Principal,
    pub methods: MethodFilter,
    pub unasked: Option<Unasked>,
    pub rules: Rules,
    /// For a governance canister, the ledger whose limits bind it.
    pub token: Option<Principal>,
    /// The id that a project's files give it now.
    pub redeployed: Option<Live<Principal>>,
}

/// What a canister is sent without anyone being asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unasked {
    /// Plain transfers and top-ups, within the limits.
    Payments,
    Votes,
}

/// Limits and a pin, which follow a canister however it is listed.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    pub limits: WrittenLimits,
    /// `None` for a canister that is in no config file.
    pub pin: Option<ModulePin>,
    pub allow_unlimited: bool,
}

/// A config file's `module_hash`. A running server takes a new one, and never drops the old for none.
#[derive(Clone, Debug)]
pub struct ModulePin {
    pub at_start: Option<Vec<u8>>,
    pub now: Live<Option<Vec<u8>>>,
    /// The command that records it.
    pub command: String,
}

impl Settings {
    /// The contacts, and the listed canisters.
    pub fn names(&self) -> Names {
        let listed = self.canisters.iter();
        self.contacts
            .and(listed.map(|it| (it.name.clone(), it.id.to_text())))
    }

    /// Allows nothing that `earlier` did not, but for new canisters, which always ask.
    pub fn keep_within(&mut self, earlier: &Self) {
        let principal = |it: &Self| it.signer.as_ref().map(Signer::principal);
        self.read_only |= earlier.read_only
            || (earlier.signer.is_some() && principal(self) != principal(earlier));
        self.signer.clone_from(&earlier.signer);
        self.project
            .take_if(|it| earlier.project.as_ref() != Some(it));
        if earlier.unattended_only_on.is_some() {
            self.unattended_only_on
                .clone_from(&earlier.unattended_only_on);
        }
        extend_with_new(&mut self.standing, &earlier.standing, |one, other| {
            let key = |it: &Standing| (it.id, it.rules.allow_unlimited, it.rules.module_hash());
            key(one) == key(other)
                && one.network == other.network
                && one.rules.limits == other.rules.limits
        });

        let known = || earlier.canisters.iter().chain(&earlier.removed);
        for listing in &mut self.canisters {
            let before = known().find(|before| before.id == listing.id);
            listing
                .unasked
                .take_if(|kind| before.is_none_or(|it| it.unasked != Some(*kind)));
            listing.rules.allow_unlimited &= before.is_some_and(|it| it.rules.allow_unlimited);
            listing
                .token
                .take_if(|token| before.is_none_or(|it| it.token != Some(*token)));
            if let Some(before) = before {
                listing.methods.keep_within(&before.methods);
            }
        }
        let is_gone = |before: &&Listing| self.canisters.iter().all(|it| it.id != before.id);
        self.removed = known().filter(is_gone).cloned().collect();
    }
}

impl Listing {
    pub fn new(name: String, id: Principal) -> Self {
        Self {
            name,
            id,
            methods: MethodFilter::default(),
            unasked: None,
            rules: Rules::default(),
            token: None,
            redeployed: None,
        }
    }
}

impl Rules {
    pub fn has_limits(&self) -> bool {
        self.limits.is_set()
    }

    pub fn module_hash(&self) -> Option<Vec<u8>> {
        let pin = self.pin.as_ref()?;
        pin.now.current().ok().flatten().or(pin.at_start.clone())
    }

    pub(crate) fn check_pin(&self, installed: Option<&[u8]>) -> Result<()> {
        match self.pin.as_ref().zip(self.module_hash()) {
            Some((pin, pinned)) if Some(pinned.as_slice()) != installed => {
                let message = format!(
                    "its module is {}, and module_hash pins {}, so it takes no writes. The operator can look at the change with `{}`.",
                    installed.map_or("none".to_owned(), hex::encode),
                    hex::encode(pinned),
                    pin.command,
                );
                Err(Error::new(Code::PinMismatch, message))
            }
            _ => Ok(()),
        }
    }
}
