//! What the operator said of a canister: its name, its methods, its limits and its pin.

use std::path::PathBuf;

use candid::Principal;

use super::ledger::AccountId;
use crate::base::amount::{Decimal, Unit};
use crate::base::{Code, Error, Result, file};
use crate::guard::Limits;

#[derive(Clone, Debug)]
pub struct Listing {
    pub name: String,
    pub id: Principal,
    /// Names, in which `*` stands for anything. `None` is every method.
    pub methods: Option<Vec<String>>,
    /// Whether a plain transfer within the limits is sent unasked.
    pub within_limits: bool,
    pub rules: Rules,
}

/// Limits and a pin, which follow a canister however it is listed.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// The config file that they come from.
    pub source: PathBuf,
    pub module_hash: Option<Vec<u8>>,
    pub per_call: Option<Decimal>,
    pub per_day: Option<Decimal>,
    /// As the operator wrote each, and what it stands for.
    pub recipients: Option<Vec<(String, AccountId)>>,
    pub allow_unlimited: bool,
}

impl Listing {
    pub fn new(name: String, id: Principal) -> Self {
        Self {
            name,
            id,
            methods: None,
            within_limits: false,
            rules: Rules::default(),
        }
    }

    pub fn offers(&self, method: &str) -> bool {
        self.methods
            .as_ref()
            .is_none_or(|patterns| patterns.iter().any(|pattern| matches(pattern, method)))
    }
}

impl Rules {
    pub fn has_limits(&self) -> bool {
        self.per_call.is_some() || self.per_day.is_some() || self.recipients.is_some()
    }

    pub(super) fn check_pin(&self, installed: Option<&[u8]>) -> Result<()> {
        match &self.module_hash {
            Some(pinned) if Some(pinned.as_slice()) != installed => {
                let message = format!(
                    "its module is {}, and {} pins {}, so it takes no writes. If the operator trusts the \
                     new code, they can change module_hash there and restart.",
                    installed.map_or("none".to_owned(), hex::encode),
                    file::shown(&self.source),
                    hex::encode(pinned),
                );
                Err(Error::new(Code::PinMismatch, message))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn limits_in(&self, unit: &Unit) -> Result<Limits> {
        let convert = |limit: &Option<Decimal>| {
            limit
                .as_ref()
                .map(|tokens| unit.base_units(tokens))
                .transpose()
                .map_err(|cause| self.misfit(&cause))
        };
        let recipients = self.recipients.as_ref();
        Ok(Limits {
            per_call: convert(&self.per_call)?,
            per_day: convert(&self.per_day)?,
            recipients: recipients
                .map(|recipients| recipients.iter().map(|(_, id)| id.to_string()).collect()),
        })
    }

    pub(super) fn misfit(&self, cause: &str) -> Error {
        let message = format!(
            "its limits do not fit it, so it takes no writes: {cause} The operator can correct them in {}.",
            file::shown(&self.source)
        );
        Error::new(Code::SpendUnknown, message)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name
        .strip_prefix(start)
        .and_then(|name| name.strip_suffix(end));
    between
        .and_then(|between| {
            middle
                .split('*')
                .try_fold(between, |left, part| Some(left.split_once(part)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_star_stands_for_anything() {
        for (pattern, name, expected) in [
            ("transfer", "transfer", true),
            ("transfer", "transfer_fee", false),
            ("icrc1_*", "icrc1_transfer", true),
            ("icrc1_*", "icrc10_supported_standards", false),
            ("*", "", true),
            ("a*a", "a", false),
            ("*c*b*", "abc", false),
            ("a*b*c", "a_b_b_c", true),
        ] {
            assert_eq!(super::matches(pattern, name), expected, "{pattern} {name}");
        }
    }
}
