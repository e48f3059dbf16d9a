//! A write as it is first recorded.

use std::sync::Arc;

use chaingate_core::Error;
use chaingate_core::time::Timestamp;
use tokio::time::Instant;

use super::fault::Result;
use crate::rules::Rules;
use crate::{Key, Plan, Spend, SpendKind};

#[derive(Clone)]
pub struct Entry {
    pub id: String,
    pub plan: Plan,
    pub key: Option<Key>,
    pub rules: Option<Arc<dyn Rules>>,
    submitted: Instant,
}

impl Entry {
    pub fn new(plan: Plan, key: Option<Key>, rules: Option<Arc<dyn Rules>>) -> Result<Self, Error> {
        Ok(Self {
            id: hex::encode(chaingate_core::random::<8>()?),
            plan,
            key,
            rules,
            submitted: Instant::now(),
        })
    }

    pub fn spends(&self, unattended: bool) -> impl Iterator<Item = &Spend> {
        self.plan
            .terms
            .spends
            .iter()
            .filter(move |spend| unattended || spend.kind != SpendKind::UnattendedFee)
    }

    /// Why it cannot go unattended, if the leave for one of `spends` has run out. Either clock can say so.
    pub fn lapse<'a>(&self, spends: impl IntoIterator<Item = &'a Spend>) -> Option<String> {
        let now = self.now().max(Timestamp::now());
        spends.into_iter().find_map(|it| it.lapse(now))
    }

    /// The chain's time, carried forward by a clock that nobody can set.
    pub fn now(&self) -> Timestamp {
        self.plan.time + self.submitted.elapsed()
    }
}
