//! Token ledgers: ICRC-1, ICRC-2 and ICP's own methods, understood well enough to say what a call
//! moves, to count it against limits, and to send it safely a second time.

mod account;
mod blocks;
mod consent;
mod facts;
mod movement;
mod payment;
mod search;
mod spelling;
mod traps;

use std::sync::Arc;
use std::time::Duration;

use candid::Principal;
use chaingate_core::amount::Unit;
use chaingate_core::{Json, Result};
use chaingate_target::{KnownUnit, Method};
use tokio::time::{Instant, timeout};

use crate::replica::Replica;
use blocks::Log;

pub use account::AccountId;
#[cfg(any(test, feature = "testing"))]
pub use account::read_account;
pub use consent::consent_message;
pub use facts::Facts;
pub use movement::{Movement, Operation};
pub use payment::{Draft, Payment, duplicate_of, essentials};
pub use search::Finding;

/// What makes a canister a ledger.
const MARKS: [&str; 5] = [
    "icrc1_balance_of",
    "icrc1_decimals",
    "icrc1_fee",
    "icrc1_symbol",
    "icrc1_transfer",
];

/// The reads that give an amount, and where in the result it is.
const AMOUNT_READS: [(&str, &str); 7] = [
    ("icrc1_balance_of", ""),
    ("icrc1_fee", ""),
    ("icrc1_total_supply", ""),
    ("icrc2_allowance", "/allowance"),
    ("account_balance", "/e8s"),
    ("account_balance_dfx", "/e8s"),
    ("transfer_fee", "/transfer_fee/e8s"),
];

/// How long a first read waits for the unit, and how long a failure to get it is left alone.
const UNIT_WAIT: Duration = Duration::from_secs(4);
const UNIT_RETRY: Duration = Duration::from_secs(60);

#[derive(Debug)]
pub struct Ledger {
    id: Principal,
    replica: Arc<Replica>,
    unit: KnownUnit,
    /// Whether it has ICP's own `transfer`.
    has_legacy: bool,
    log: Option<Log>,
    last_unit_attempt: tokio::sync::Mutex<Option<Instant>>,
}

impl Ledger {
    /// If `methods` are a ledger's, teaches them its spellings of amounts and accounts.
    pub fn recognise(
        id: Principal,
        replica: &Arc<Replica>,
        methods: &mut [Method],
    ) -> Option<Self> {
        if !is_ledger(methods) {
            return None;
        }
        let has_legacy = methods
            .iter()
            .any(|method| Operation::of(method) == Some(Operation::LegacyTransfer));
        let (unit, log) = (KnownUnit::default(), Log::of(methods));
        for method in methods {
            spelling::teach(method, &unit, has_legacy);
        }
        Some(Self {
            id,
            replica: Arc::clone(replica),
            unit,
            has_legacy,
            log,
            last_unit_attempt: tokio::sync::Mutex::default(),
        })
    }

    /// Certified, and read afresh: an upgrade can change them and keep the module hash.
    pub async fn facts(&self) -> Result<Facts> {
        let facts = facts::read(&self.replica, self.id).await?;
        self.unit.set(Some(facts.unit.clone()));
        Ok(facts)
    }

    /// As last learnt.
    pub async fn unit(&self) -> Result<Unit> {
        if let Some(unit) = self.unit.get() {
            return Ok(unit);
        }
        let unit = facts::unit(&self.replica, self.id).await?;
        self.unit.set(Some(unit.clone()));
        Ok(unit)
    }

    /// The unit, if `method` gives an amount and the unit can be had soon.
    pub async fn unit_for(&self, method: &Method) -> Option<Unit> {
        AMOUNT_READS.iter().find(|(name, _)| *name == method.name)?;
        if self.unit.get().is_none() {
            let mut last = self.last_unit_attempt.lock().await;
            if last.is_none_or(|attempt| attempt.elapsed() > UNIT_RETRY) {
                *last = Some(Instant::now());
                let unit = timeout(UNIT_WAIT, facts::unit(&self.replica, self.id))
                    .await
                    .ok()?
                    .ok()?;
                self.unit.set(Some(unit));
            }
        }
        self.unit.get()
    }
}

pub fn is_ledger(methods: &[Method]) -> bool {
    MARKS
        .into_iter()
        .all(|name| methods.iter().any(|method| method.name == name))
}

/// The amount in a read's result, in whole tokens.
pub fn formatted(method: &Method, result: &Json, unit: &Unit) -> Option<String> {
    let (_, place) = AMOUNT_READS.iter().find(|(name, _)| *name == method.name)?;
    Some(unit.format(&result.pointer(place)?.as_str()?.parse().ok()?))
}
