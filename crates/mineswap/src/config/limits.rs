//! The venue's caps, as they are written and as they come out.

use anyhow::{Context, Result, ensure};
use chaingate_core::amount::{Decimal, Unit};
use chaingate_settings::Within;

use crate::settings::Limits;

const MAX_CENTS: u64 = 100_000_000;

pub type SlippageBps = Within<1, 500>;
pub type DeadlineSeconds = Within<60, 3_600>;

#[derive(Clone, Copy, Default)]
pub struct Written {
    pub slippage_bps: Option<SlippageBps>,
    pub cents_per_swap: Option<u64>,
    pub cents_per_day: Option<u64>,
    pub deadline_seconds: Option<DeadlineSeconds>,
}

/// The user's `own` file can only tighten them.
pub fn merge(kit: Written, file: Written, own: Written) -> Result<Limits> {
    let chosen = |of: fn(&Written) -> Option<u64>, usual| of(&kit).or(of(&file)).unwrap_or(usual);
    let kept = |of: fn(&Written) -> _, usual| chosen(of, usual).min(of(&own).unwrap_or(u64::MAX));
    ensure!(
        chosen(|it| it.cents_per_day, 2_000) >= chosen(|it| it.cents_per_swap, 500),
        "mineswap's cap for a day ($20 by default) is under its cap for a swap ($5). Raise the one, or lower the other."
    );
    Ok(Limits {
        slippage_bps: kept(|it| Some(it.slippage_bps?.0), 100).try_into()?,
        cents_per_swap: kept(|it| it.cents_per_swap, 500),
        cents_per_day: kept(|it| it.cents_per_day, 2_000),
        deadline_seconds: kept(|it| Some(it.deadline_seconds?.0), 1_800),
    })
}

pub fn cents(dollars: &Decimal) -> Result<u64> {
    let cents = u64::try_from(Unit::new("USD", 2).base_units(dollars)?).ok();
    let cents = cents.filter(|cents| (1..=MAX_CENTS).contains(cents));
    cents.context("expected dollars from 0.01 to 1000000.")
}
