//! A plan, with what would carry it out.

use std::sync::Arc;

use chaingate_core::amount::Unit;
use num_bigint::BigUint;

use crate::driver::Driver;
use crate::executor::AnyDriver;
use crate::keys::Key;
use crate::plan::Plan;
use crate::rules::Rules;
use crate::state::State;

pub struct Proposal {
    pub plan: Plan,
    pub key: Option<Key>,
    /// Asked before each signature but a clean-up's.
    pub rules: Option<Arc<dyn Rules>>,
    pub(crate) work: Work,
}

pub(crate) enum Work {
    Steps(Box<dyn AnyDriver>),
    Batch(Vec<Call>),
}

/// One of the calls of a batch.
pub enum Call {
    /// As this write, by an earlier batch with the same key.
    Sent(String, State),
    Planned(Box<Row>),
}

/// A call, as its chain has planned it to follow the earlier ones of its batch.
pub struct Row {
    pub proposal: Proposal,
    /// Whether it may be in flight beside others that may.
    pub overlaps: bool,
    pub funds: Vec<Funds>,
    pub clean_ups: Vec<CleanUp>,
}

/// What a call needs of one balance, which the others of its batch may need too.
pub struct Funds {
    pub asset: String,
    /// As a person reads it.
    pub account: String,
    pub unit: Unit,
    pub needed: BigUint,
    pub held: BigUint,
}

/// Takes back what a call has granted, if the call that was to use it does not succeed.
pub struct CleanUp {
    /// Its one step is a clean-up.
    pub proposal: Proposal,
    /// The number of that call.
    pub user: usize,
}

impl Proposal {
    pub fn new(plan: Plan, driver: impl Driver) -> Self {
        Self {
            plan,
            key: None,
            rules: None,
            work: Work::Steps(Box::new(driver)),
        }
    }

    /// Itself, or each call of a batch that is still to be sent.
    pub fn each_call(&mut self) -> Vec<&mut Self> {
        match self.work {
            Work::Steps(_) => vec![self],
            Work::Batch(ref mut calls) => (calls.iter_mut())
                .filter_map(|call| match call {
                    Call::Planned(row) => Some(&mut row.proposal),
                    Call::Sent(..) => None,
                })
                .collect(),
        }
    }
}

impl From<Proposal> for Row {
    fn from(proposal: Proposal) -> Self {
        Self {
            proposal,
            overlaps: false,
            funds: Vec::new(),
            clean_ups: Vec::new(),
        }
    }
}
