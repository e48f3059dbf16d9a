//! Limits as the operator wrote them, in whole tokens, before the token's unit is known.

use std::path::PathBuf;

use chaingate_core::amount::{Decimal, Unit};
use chaingate_core::{Code, Error, Json, Result, file};
use num_bigint::BigUint;
use serde_json::json;

use crate::{Limits, Recipient};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WrittenLimits {
    /// The config file that they are in.
    pub source: PathBuf,
    pub per_call: Option<Decimal>,
    pub per_day: Option<Decimal>,
    pub recipients: Option<Vec<Recipient>>,
}

impl WrittenLimits {
    pub fn is_set(&self) -> bool {
        self.per_call.is_some() || self.per_day.is_some() || self.recipients.is_some()
    }

    /// Whatever any of `all` forbids is forbidden.
    pub fn strictest(all: &[&Self], unit: &Unit) -> Result<Limits> {
        let least = |limit: fn(&Self) -> Option<&Decimal>| {
            let convert = |written: &&Self| {
                Some(
                    unit.base_units(limit(written)?)
                        .map_err(|cause| written.misfit(cause)),
                )
            };
            Ok::<_, Error>(
                all.iter()
                    .filter_map(convert)
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .min(),
            )
        };
        let lists = all.iter().filter_map(|written| written.recipients.as_ref());
        Ok(Limits {
            per_call: least(|written| written.per_call.as_ref())?,
            per_day: least(|written| written.per_day.as_ref())?,
            recipients: lists
                .map(|list| list.iter().map(|recipient| recipient.key.clone()).collect())
                .reduce(|a, b| &a & &b),
        })
    }

    /// The limits and what is left of them, as `whoami` shows them.
    pub fn describe(
        all: &[&Self],
        unit: &Unit,
        spent: &BigUint,
        within_limits: bool,
    ) -> Result<Json> {
        let limits = Self::strictest(all, unit)?;
        let listed = all.iter().find_map(|written| written.recipients.as_ref());
        let recipients = listed
            .zip(limits.recipients.as_ref())
            .map(|(listed, allowed)| {
                let kept = listed
                    .iter()
                    .filter(|recipient| allowed.contains(&recipient.key));
                kept.map(|recipient| &recipient.shown).collect::<Vec<_>>()
            });
        Ok(json!({
            "per_call": limits.per_call.as_ref().map(|limit| unit.format(limit)),
            "per_day": limits.per_day.as_ref().map(|limit| unit.format(limit)),
            "left_today": limits.per_day.as_ref().map(|limit| unit.format(&(limit - limit.min(spent)))),
            "recipients": recipients,
            "approval": if within_limits { "within-limits" } else { "ask" },
        }))
    }

    pub fn misfit(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!(
            "its limits do not fit it, so it takes no writes: {cause} The operator can correct them in {}, and restart the server.",
            file::shown(&self.source)
        );
        Error::new(Code::SpendUnknown, message)
    }
}
