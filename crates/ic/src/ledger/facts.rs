//! What a ledger says of its token. Every read here is certified: one node must not set the decimals.

use candid::{CandidType, Deserialize, Nat, Principal};
use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Result};
use icrc_ledger_types::icrc1::account::Account;
use num_bigint::BigUint;
use tokio::try_join;

use super::movement::WireAccount;
use crate::certified::ask;
use crate::replica::Replica;

/// Far above any real amount. A ledger's number is printed, and printing is not linear.
const MAX_AMOUNT_BITS: u64 = 512;

#[derive(Clone, Debug)]
pub struct Facts {
    pub unit: Unit,
    pub fee: BigUint,
    /// What is sent here is burnt.
    pub minter: Option<Account>,
}

#[derive(Debug, CandidType, Deserialize)]
pub struct Allowance {
    pub allowance: Nat,
    pub expires_at: Option<u64>,
}

#[derive(CandidType)]
struct AllowanceArgs {
    account: WireAccount,
    spender: WireAccount,
}

pub async fn read(replica: &Replica, ledger: Principal) -> Result<Facts> {
    let minter = async {
        // Only a warning rests on it, so a ledger that lacks the method is still a ledger.
        match ask::<Option<WireAccount>>(replica, ledger, "icrc1_minting_account", ()).await {
            Err(error) if error.code == Code::Rejected => Ok(None),
            answer => Ok(answer?.and_then(|minter| minter.checked().ok())),
        }
    };
    let (unit, fee, minter) = try_join!(
        unit(replica, ledger),
        ask(replica, ledger, "icrc1_fee", ()),
        minter
    )?;
    Ok(Facts {
        unit,
        fee: sane(fee)?,
        minter,
    })
}

pub async fn unit(replica: &Replica, ledger: Principal) -> Result<Unit> {
    let symbol = ask::<String>(replica, ledger, "icrc1_symbol", ());
    let (symbol, decimals) = try_join!(symbol, ask(replica, ledger, "icrc1_decimals", ()))?;
    Ok(Unit::new(&symbol, decimals))
}

/// `None` for a ledger that does not say.
pub async fn most_memo_bytes(replica: &Replica, ledger: Principal) -> Result<Option<usize>> {
    #[derive(CandidType, Deserialize)]
    enum Stated {
        Nat(Nat),
    }
    // Under `opt`, a value of any other kind reads as none.
    match ask::<Vec<(String, Option<Stated>)>>(replica, ledger, "icrc1_metadata", ()).await {
        Err(error) if error.code == Code::Rejected => Ok(None),
        metadata => Ok(metadata?.into_iter().find_map(|entry| match entry {
            (key, Some(Stated::Nat(most))) if key == "icrc1:max_memo_length" => {
                most.0.try_into().ok()
            }
            _ => None,
        })),
    }
}

pub async fn total_supply(replica: &Replica, ledger: Principal) -> Result<BigUint> {
    sane(ask(replica, ledger, "icrc1_total_supply", ()).await?)
}

pub async fn allowance(
    replica: &Replica,
    ledger: Principal,
    account: Account,
    spender: Account,
) -> Result<Allowance> {
    let args = AllowanceArgs {
        account: account.into(),
        spender: spender.into(),
    };
    let current: Allowance = ask(replica, ledger, "icrc2_allowance", (args,)).await?;
    Ok(Allowance {
        allowance: Nat(sane(current.allowance)?),
        ..current
    })
}

fn sane(amount: Nat) -> Result<BigUint> {
    if amount.0.bits() > MAX_AMOUNT_BITS {
        return Err(Error::new(
            Code::InterfaceUnavailable,
            "The ledger states an amount too large to be one.",
        ));
    }
    Ok(amount.0)
}
