//! The cycles minting canister, which turns ICP into a canister's cycles.

use std::time::Duration;

use candid::{CandidType, Deserialize, Principal, Reserved};
use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Result, untrusted};
use icrc_ledger_types::icrc1::account::{Account, principal_to_subaccount};
use num_bigint::BigUint;
use tokio::time::timeout;

use crate::account::AccountId;
use crate::certified::ask;
use crate::deployment::Deployment;
use crate::known::{CMC, ICP_LEDGER};
use crate::ledger::Movement;

pub const TOP_UP_MEMO: u64 = u64::from_le_bytes(*b"TPUP\0\0\0\0");
const NOTIFY_WAIT: Duration = Duration::from_secs(35);

pub fn cycles(count: impl Into<BigUint>) -> String {
    Unit::new("TCYCLES", 12).format(&count.into())
}

/// Where ICP is paid for `canister`.
pub fn account_of(canister: Principal) -> AccountId {
    AccountId::of(Account {
        owner: CMC,
        subaccount: Some(principal_to_subaccount(canister)),
    })
}

pub fn has_top_up_memo(ledger: &Deployment, payment: &Movement) -> bool {
    ledger.id == ICP_LEDGER && payment.deposit_memo == Some(TOP_UP_MEMO)
}

/// The listed canister that a payment on `ledger` buys cycles for.
pub fn topped_up(ledger: &Deployment, payment: &Movement) -> Option<Principal> {
    if !has_top_up_memo(ledger, payment) {
        return None;
    }
    ledger
        .peers
        .iter()
        .map(|it| it.0)
        .find(|it| account_of(*it) == payment.to)
}

/// The cycles that `e8s` would buy, on one node's word.
pub async fn quote(via: &Deployment, e8s: &BigUint) -> Result<BigUint> {
    #[derive(CandidType, Deserialize)]
    struct Response {
        data: Rate,
    }
    #[derive(CandidType, Deserialize)]
    struct Rate {
        xdr_permyriad_per_icp: u64,
    }
    let rate = ask::<Response>(
        &via.replica,
        Some(&via.querier()),
        (CMC, "get_icp_xdr_conversion_rate"),
        (),
    )
    .await;
    // An XDR is 10^12 cycles, which the 10^8 e8s and the 10^4 of the rate cancel.
    Ok(e8s
        * rate
            .map_err(|it| it.about("The cycles minting canister"))?
            .data
            .xdr_permyriad_per_icp)
}

/// Has it mint for the payment in a block. Anyone may ask, any number of times, and it mints once.
pub async fn notify(via: &Deployment, canister_id: Principal, block_index: u64) -> Result<u128> {
    #[derive(CandidType)]
    struct Notice {
        block_index: u64,
        canister_id: Principal,
    }
    #[derive(CandidType, Deserialize)]
    enum Refusal {
        Refunded { reason: String },
        InvalidTransaction(String),
        TransactionTooOld(Reserved),
        Processing,
        Other { error_message: String },
    }
    let notice = (Notice {
        block_index,
        canister_id,
    },);
    let asking = ask::<Result<u128, Refusal>>(&via.replica, None, (CMC, "notify_top_up"), notice);
    let again = format!(
        "Do not pay again: call canister_top_up with block \"{block_index}\" and no amount."
    );
    let (code, cause) = match timeout(NOTIFY_WAIT, asking).await {
        Ok(Ok(Ok(minted))) => return Ok(minted),
        Ok(Ok(Err(refusal))) => (
            Code::MethodError,
            match refusal {
                Refusal::Refunded { reason } => format!(
                    "The ICP was sent back, less fees: {}.",
                    untrusted::sentence(&reason)
                ),
                Refusal::InvalidTransaction(why) => format!(
                    "That block is no payment for this canister: {}.",
                    untrusted::sentence(&why)
                ),
                Refusal::TransactionTooOld(_) => "That block is too old.".to_owned(),
                Refusal::Processing => format!("It is still at work. {again}"),
                Refusal::Other { error_message } => {
                    format!("It says {}. {again}", untrusted::sentence(&error_message))
                }
            },
        ),
        Ok(Err(error)) => (
            error.code,
            format!("It could not be told of the payment. {again}"),
        ),
        Err(_) => (
            Code::Unreachable,
            format!("It did not answer in time. {again}"),
        ),
    };
    Err(Error::new(
        code,
        format!("The cycles minting canister has confirmed no cycles. {cause}"),
    ))
}
