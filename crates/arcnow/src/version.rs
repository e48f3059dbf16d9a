//! Which contracts these tools understand. Others share selectors with them and return other
//! tuples, so nothing is decoded before its version is known.

use alloy_primitives::Address;
use chaingate_core::{Code, Error, Result, untrusted};
use chaingate_evm::curated::{Answers, Batch};

use crate::abi::VERSIONCall;

const UNKNOWN_VERSION: Code = Code::own("UnknownCurveVersion");

pub const CURVE: Component = Component("bonding-curve", 4, UNKNOWN_VERSION);
pub const LAUNCHPAD: Component = Component("launchpad", 3, UNKNOWN_VERSION);
pub const PLATFORM: Component = Component("platform-config", 4, UNKNOWN_VERSION);
pub const PLATFORM_REGISTRY: Component = Component("platform-registry", 4, UNKNOWN_VERSION);
pub const QUOTE_REGISTRY: Component = Component("quote-registry", 1, UNKNOWN_VERSION);
pub const MIGRATOR: Component = Component("uniswap-v4-migrator", 2, UNKNOWN_VERSION);
pub const HOOK: Component = Component("arc-now-fee-hook", 4, Code::own("UnknownHookVersion"));

/// A name, the one major version that is accepted, and the code for any other.
#[derive(Clone, Copy, Debug)]
pub struct Component(&'static str, u32, Code);

impl Component {
    /// Adds the question to `batch`. The check gives the version, if that is accepted.
    pub fn ask(
        self,
        batch: &mut Batch,
        address: Address,
    ) -> impl FnOnce(&Answers) -> Result<String> + use<> {
        let asked = batch.ask(address, VERSIONCall {});
        move |answers| self.accept(address, answers.get(asked).ok())
    }

    pub fn is_named_by(self, version: &str) -> bool {
        self.number(version).is_some()
    }

    pub fn accept(self, address: Address, version: Option<String>) -> Result<String> {
        let Self(name, major, code) = self;
        let is_accepted = |version: &&String| {
            let parts: Vec<_> = self
                .number(version)
                .unwrap_or_default()
                .split('.')
                .collect();
            let is_number =
                |part: &&str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
            parts.len() == 3 && parts.iter().all(is_number) && parts[0].parse() == Ok(major)
        };
        version.as_ref().filter(is_accepted).cloned().ok_or_else(|| {
            let says = version.as_deref().map_or("gives no version".to_owned(), |text| format!("says that it is {}", untrusted::name(text)));
            let cause = format!(
                "The {name} at {address} {says}, and only arcnow/{name}@{major}.x is understood."
            );
            Error::unsent(code, cause, "Nothing was priced. Check the address and the network.")
        })
    }

    fn number(self, version: &str) -> Option<&str> {
        version
            .strip_prefix("arcnow/")?
            .strip_prefix(self.0)?
            .strip_prefix('@')
    }
}
