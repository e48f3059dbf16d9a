//! What a write spends, and the operator's limits on it. Pure: history and time are passed in.

use std::collections::BTreeSet;
use std::time::Duration;

use chaingate_core::amount::Unit;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Result};
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The spans of the daily and the monthly limit. They roll, on the chain's clock.
pub const DAY: Duration = Duration::from_secs(24 * 60 * 60);
pub const MONTH: Duration = DAY.saturating_mul(30);

/// In base units.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limits {
    pub per_call: Option<BigUint>,
    pub per_day: Option<BigUint>,
    pub per_month: Option<BigUint>,
    /// Who may be paid, in the backend's canonical form, as [`Recipient::key`] is.
    pub recipients: Option<BTreeSet<String>>,
    /// Who may be given an allowance, or be called with the asset.
    pub spenders: Option<BTreeSet<String>>,
    /// From then on nothing goes unattended.
    pub until: Option<Timestamp>,
}

impl Limits {
    pub(crate) fn is_complete(&self) -> bool {
        self.per_call.is_some() && self.per_day.is_some() && self.recipients.is_some()
    }
}

/// The most that a write takes of one asset.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spend {
    /// The asset's identity on its network. Never its symbol, nor the operator's name for it.
    pub asset_id: String,
    pub kind: SpendKind,
    pub unit: Unit,
    /// With any fee that is paid in the same asset by the same rule.
    pub amount: BigUint,
    /// Who gets it, or may take it.
    pub recipient: Option<Recipient>,
    pub limits: Limits,
    /// The spenders whose allowances it comes out of. As far as those were counted, it is not counted again.
    pub drawn_on: Vec<String>,
    /// The account whose allowances it grants or draws on, if that is not the signer's own.
    pub owner: Option<String>,
    /// Whether it counts another spend a second time, as the asset that stands behind that one's.
    pub is_underlying: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpendKind {
    Payment,
    /// An allowance for the recipient.
    Grant,
    /// A `Grant` that its own write means to use. If that part fails, it is a `Grant` like any other.
    Advance,
    /// What the recipient is called with, or takes.
    Draw,
    /// A network's fee, which counts only if nobody was asked. A failure pays it too.
    UnattendedFee,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Recipient {
    /// The same however the account was written.
    pub key: String,
    /// As the person read it.
    pub shown: String,
    /// Whether the approval says who it is, by a name or by a warning of its own.
    pub is_explained: bool,
}

impl Recipient {
    pub fn new(key: impl ToString, shown: impl ToString) -> Self {
        Self {
            key: key.to_string(),
            shown: shown.to_string(),
            is_explained: false,
        }
    }
}

impl Spend {
    /// A payment to nobody that a list could name.
    pub fn new(asset_id: String, unit: Unit, amount: BigUint, limits: Limits) -> Self {
        Self {
            asset_id,
            kind: SpendKind::Payment,
            unit,
            amount,
            recipient: None,
            limits,
            drawn_on: Vec::new(),
            owner: None,
            is_underlying: false,
        }
    }

    /// The journal's name for the allowance that its owner gives `spender`.
    pub(crate) fn allowance(&self, spender: &str) -> String {
        match &self.owner {
            Some(owner) => format!("{spender} from {owner}"),
            None => spender.to_owned(),
        }
    }

    /// Whether its recipient is on the list for its kind. `None` if there is no such list, or no recipient.
    pub(crate) fn is_listed(&self) -> Option<bool> {
        let list = match self.kind {
            SpendKind::Payment => &self.limits.recipients,
            _ => &self.limits.spenders,
        };
        Some(list.as_ref()?.contains(&self.recipient.as_ref()?.key))
    }

    /// Why it cannot go unattended at `now`, if its leave has run out.
    pub(crate) fn lapse(&self, now: Timestamp) -> Option<String> {
        let until = self.limits.until.filter(|until| now >= *until)?;
        Some(format!(
            "Unattended writes ended at {until} (limits.until)."
        ))
    }

    /// `spent` gives what the signer has taken of this asset within a span, and `new` is the
    /// part of this spend that is not in that already.
    pub(crate) fn check(
        &self,
        spent: impl Fn(Duration) -> Result<BigUint>,
        new: &BigUint,
    ) -> Result<()> {
        let Self {
            unit,
            amount,
            limits,
            ..
        } = self;
        let cure = "Only the operator can change a limit, in the config file.";
        let refusal = |code, cause: String| Error::unsent(code, cause, cure);
        if let (Some(false), Some(Recipient { shown, .. })) = (self.is_listed(), &self.recipient) {
            let role = match self.kind {
                SpendKind::Payment => "recipient",
                _ => "spender",
            };
            let symbol = unit.symbol();
            let cause = format!(
                "The {role} {shown} is not on the operator's list for {symbol}, which whoami shows."
            );
            return Err(refusal(Code::RecipientNotAllowed, cause));
        }
        let takes = match self.kind {
            SpendKind::UnattendedFee => format!(
                "Unattended, its fee may be {} (max_fees_per_day)",
                unit.format(amount)
            ),
            _ => format!("In all this takes {}", unit.format(amount)),
        };
        if let Some(limit) = limits.per_call.as_ref().filter(|limit| amount > limit) {
            let cause = format!(
                "{takes}, and the limit for one call is {}.",
                unit.format(limit)
            );
            let detail = json!({"amount": amount.to_string(), "limit": limit.to_string()});
            return Err(refusal(Code::TxCapExceeded, cause).with_detail(detail));
        }
        let rolling = [
            (&limits.per_day, DAY, "24 hours", Code::DailyCapExceeded),
            (
                &limits.per_month,
                MONTH,
                "30 days",
                Code::MonthlyCapExceeded,
            ),
        ];
        for (limit, span, words, code) in rolling {
            let Some(limit) = limit else { continue };
            let left = limit - spent(span)?.min(limit.clone());
            if *new > left {
                let (rest, whole) = (unit.format(&left), unit.format(limit));
                let cause =
                    format!("{takes}, and {rest} is left of the limit of {whole} for any {words}.");
                let detail = json!({"amount": amount.to_string(), "limit": limit.to_string(), "left": left.to_string()});
                return Err(refusal(code, cause).with_detail(detail));
            }
        }
        Ok(())
    }
}
