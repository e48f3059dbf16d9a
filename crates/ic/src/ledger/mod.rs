//! Token ledgers: ICRC-1, ICRC-2 and ICP's own methods, understood well enough to say what a call
//! moves, to count it against limits, and to send it safely a second time.

mod blocks;
mod consent;
mod facts;
mod history;
mod holdings;
mod learnt;
mod lookup;
mod movement;
mod payment;
mod search;
mod spelling;
mod traps;
mod withdrawal;
mod wording;

use std::sync::{Arc, Mutex};

use candid::Principal;
use chaingate_core::Json;
use chaingate_core::amount::Unit;
use chaingate_target::{KnownUnit, Method};
use num_bigint::BigUint;

use crate::known::CYCLES_LEDGER;
use crate::replica::Replica;
use crate::signer::Signer;
use blocks::Log;

pub use consent::consent_message;
pub use facts::{Facts, Reader};
pub use movement::{Movement, Operation};
pub use payment::{Draft, Payment, duplicate_of, essentials};
pub use search::Finding;
pub use withdrawal::Withdrawal;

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

#[derive(Debug)]
pub struct Ledger {
    id: Principal,
    replica: Arc<Replica>,
    /// Who signs its queries.
    querier: Signer,
    /// The unit in which a write's amounts are read.
    unit: KnownUnit,
    learnt: Mutex<Learnt>,
    /// Whether it has ICP's own `transfer`.
    has_legacy: bool,
    has_minter: bool,
    log: Option<Log>,
}

#[derive(Debug, Default)]
struct Learnt {
    module: Option<Vec<u8>>,
    certified: Option<Facts>,
    certified_supply: BigUint,
    /// On one node's word, like the balances that are shown in it.
    shown_unit: Option<Unit>,
    /// A ledger can raise this limit, and cannot lower it.
    max_memo_bytes: usize,
}

impl Ledger {
    /// If `methods` are a ledger's, teaches them its spellings of amounts and accounts.
    pub fn recognise(
        id: Principal,
        replica: &Arc<Replica>,
        querier: Signer,
        methods: &mut [Method],
    ) -> Option<Self> {
        if !is_ledger(methods.iter().map(|it| &*it.name)) {
            return None;
        }
        let has_legacy = methods
            .iter()
            .any(|method| Operation::of(method) == Some(Operation::LegacyTransfer));
        let has_minter = methods.iter().any(|it| it.name == "icrc1_minting_account");
        let (unit, log) = (KnownUnit::default(), Log::of(methods));
        for method in methods {
            spelling::teach(method, &unit, replica, has_legacy);
            if is_withdrawal(id, method) {
                spelling::teach_withdrawal(method, &unit);
            }
        }
        Some(Self {
            id,
            replica: Arc::clone(replica),
            unit,
            has_legacy,
            has_minter,
            log,
            querier,
            learnt: Mutex::default(),
        })
    }
}

fn is_withdrawal(ledger: Principal, method: &Method) -> bool {
    ledger == CYCLES_LEDGER && method.name == "withdraw"
}

pub fn gives_an_amount(method: &Method) -> bool {
    AMOUNT_READS.iter().any(|(name, _)| *name == method.name)
}

pub fn is_ledger<'a>(methods: impl Iterator<Item = &'a str>) -> bool {
    methods.filter(|it| MARKS.contains(it)).count() == MARKS.len()
}

/// The amount in a read's result, in whole tokens.
pub fn formatted(method: &Method, result: &Json, unit: &Unit) -> Option<String> {
    let (_, place) = AMOUNT_READS.iter().find(|(name, _)| *name == method.name)?;
    Some(unit.format(&result.pointer(place)?.as_str()?.parse().ok()?))
}
