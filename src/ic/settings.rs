//! What the operator said of canisters: their names, methods, limits and pins.

use std::collections::HashMap;
use std::path::PathBuf;

use candid::Principal;

use super::{Network, Signer};
use crate::base::{Code, Error, Live, Result};
use crate::guard::WrittenLimits;
use crate::target::MethodFilter;

#[derive(Debug, Default)]
pub struct Settings {
    /// A signer is the opt-in to updates.
    pub signer: Option<Signer>,
    pub read_only: bool,
    pub canisters: Vec<Listing>,
    /// Interfaces to read from files, for listed canisters or others.
    pub dids: HashMap<Principal, PathBuf>,
    pub standing: Vec<Standing>,
    /// The config file's network, where a flag names another. Its leave to send unasked stays there.
    pub unattended_only_on: Option<Network>,
    /// Where a project's files say that its local network is now.
    pub project_network: Option<Live<Network>>,
    pub skips_approval: bool,
}

/// Limits and a pin that bind a canister however it is listed.
#[derive(Debug)]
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
    /// Whether a plain transfer within the limits is sent unasked.
    pub within_limits: bool,
    pub rules: Rules,
    /// The id that a project's files give it now.
    pub redeployed: Option<Live<Principal>>,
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

impl Listing {
    pub fn new(name: String, id: Principal) -> Self {
        Self {
            name,
            id,
            methods: MethodFilter::default(),
            within_limits: false,
            rules: Rules::default(),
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

    pub(super) fn check_pin(&self, installed: Option<&[u8]>) -> Result<()> {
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
