//! What the operator said of a canister: its name, its methods, its limits and its pin.

use candid::Principal;

use crate::base::{Code, Error, Live, Result};
use crate::guard::WrittenLimits;
use crate::target::MethodFilter;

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
