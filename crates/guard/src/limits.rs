//! What a write spends, and the operator's limits on it. Pure: history and time are passed in.

use std::collections::BTreeSet;
use std::time::Duration;

use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Result};
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// The span of a daily limit. It rolls, on the chain's clock.
pub const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// In base units.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Limits {
    pub per_call: Option<BigUint>,
    pub per_day: Option<BigUint>,
    /// In the backend's canonical form, as [`Recipient::key`] is.
    pub recipients: Option<BTreeSet<String>>,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpendKind {
    Payment,
    /// An allowance for the recipient.
    Grant,
    /// A `Grant` that its own write means to use. If that part fails, it is a `Grant` like any other.
    Advance,
    /// What the recipient takes. As far as a `Grant` to it was counted, this is not counted again.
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
}

impl Spend {
    /// `spent` is what the signer has taken of this asset in the last day, and `new` is the
    /// part of this spend that is not in that already.
    pub(crate) fn check(&self, spent: &BigUint, new: &BigUint) -> Result<()> {
        let Self {
            unit,
            amount,
            limits,
            ..
        } = self;
        let cure = "Only the operator can change a limit, in the config file.";
        let refusal = |code, cause: String| Error::unsent(code, cause, cure);
        if let Some(allowed) = &limits.recipients
            && self
                .recipient
                .as_ref()
                .is_some_and(|recipient| !allowed.contains(&recipient.key))
        {
            let cause = "This recipient is not on the operator's list, which whoami shows.";
            return Err(refusal(Code::RecipientNotAllowed, cause.to_owned()));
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
        if let Some(limit) = limits
            .per_day
            .as_ref()
            .filter(|limit| *new != BigUint::ZERO && new + spent > **limit)
        {
            let left = limit - spent.min(limit);
            let cause = format!(
                "{takes}, and {} is left of the limit of {} for any 24 hours.",
                unit.format(&left),
                unit.format(limit)
            );
            let detail = json!({"amount": amount.to_string(), "limit": limit.to_string(), "left": left.to_string()});
            return Err(refusal(Code::DailyCapExceeded, cause).with_detail(detail));
        }
        Ok(())
    }
}
