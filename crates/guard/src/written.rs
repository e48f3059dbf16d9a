//! Limits as the operator wrote them, in whole tokens, before the token's unit is known.

use std::collections::HashSet;
use std::path::PathBuf;

use chaingate_core::amount::{Decimal, Unit};
use chaingate_core::time::Timestamp;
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
    pub per_month: Option<Decimal>,
    pub recipients: Option<Vec<Recipient>>,
    /// Without it, `recipients` serves for both.
    pub spenders: Option<Vec<Recipient>>,
    pub until: Option<Timestamp>,
}

type List = fn(&WrittenLimits) -> Option<&Vec<Recipient>>;

const RECIPIENTS: List = |it| it.recipients.as_ref();
const SPENDERS: List = |it| it.spenders.as_ref().or(it.recipients.as_ref());

impl WrittenLimits {
    pub fn is_set(&self) -> bool {
        let caps = [&self.per_call, &self.per_day, &self.per_month];
        caps.iter().any(|it| it.is_some()) || SPENDERS(self).is_some() || self.until.is_some()
    }

    /// Everyone on either of its lists.
    pub fn listed(&self) -> impl Iterator<Item = &Recipient> {
        self.recipients.iter().chain(&self.spenders).flatten()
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
        let keys = |list| Some(common(all, list)?.map(|it| it.key.clone()).collect());
        Ok(Limits {
            per_call: least(|written| written.per_call.as_ref())?,
            per_day: least(|written| written.per_day.as_ref())?,
            per_month: least(|written| written.per_month.as_ref())?,
            recipients: keys(RECIPIENTS),
            spenders: keys(SPENDERS),
            until: all.iter().filter_map(|it| it.until).min(),
        })
    }

    /// The limits and what is left of them, as `whoami` shows them.
    pub fn describe(
        all: &[&Self],
        unit: &Unit,
        [day, month]: &[BigUint; 2],
        within_limits: bool,
    ) -> Result<Json> {
        let limits = Self::strictest(all, unit)?;
        let shown = |list| common(all, list).map(|kept| Vec::from_iter(kept.map(|it| &it.shown)));
        let left = |limit: &BigUint, spent| unit.format(&(limit - limit.min(spent)));
        let mut json = json!({
            "per_call": limits.per_call.as_ref().map(|limit| unit.format(limit)),
            "per_day": limits.per_day.as_ref().map(|limit| unit.format(limit)),
            "left_today": limits.per_day.as_ref().map(|limit| left(limit, day)),
            "recipients": shown(RECIPIENTS),
            "approval": if within_limits { "within-limits" } else { "ask" },
        });
        if let Some(limit) = &limits.per_month {
            json["per_month"] = unit.format(limit).into();
            json["left_this_month"] = left(limit, month).into();
        }
        if all.iter().any(|it| it.spenders.is_some()) {
            json["spenders"] = json!(shown(SPENDERS));
        }
        if let Some(until) = limits.until {
            json["until"] = until.to_string().into();
        }
        Ok(json)
    }

    pub fn misfit(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!(
            "its limits do not fit it, so it takes no writes: {cause} The operator can correct them in {}, and restart the server.",
            file::shown(&self.source)
        );
        Error::new(Code::SpendUnknown, message)
    }
}

/// Those who are on every such list. `None` if there is none.
fn common<'a>(
    all: &[&'a WrittenLimits],
    list: List,
) -> Option<impl Iterator<Item = &'a Recipient>> {
    let mut lists = all.iter().filter_map(|it| list(it));
    let first = lists.next()?;
    let others =
        Vec::from_iter(lists.map(|list| HashSet::<_>::from_iter(list.iter().map(|it| &it.key))));
    Some(
        first
            .iter()
            .filter(move |it| others.iter().all(|keys| keys.contains(&it.key))),
    )
}
