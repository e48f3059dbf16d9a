//! What a ledger says of its token, with a certificate or on one node's word.

use candid::utils::ArgumentEncoder;
use candid::{CandidType, Deserialize, Nat, Principal};
use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Result};
use icrc_ledger_types::icrc1::account::Account;
use num_bigint::BigUint;
use serde::de::DeserializeOwned;
use tokio::try_join;

use super::movement::WireAccount;
use crate::certified::ask;
use crate::replica::Replica;
use crate::signer::Signer;

/// Far above any real amount. A ledger's number is printed, and printing is not linear.
const MAX_AMOUNT_BITS: u64 = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    pub unit: Unit,
    pub fee: BigUint,
    /// What is sent here is burnt.
    pub minter: Option<Account>,
    /// False for a ledger that refuses anonymous calls, which is what certified reads are.
    pub is_certified: bool,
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

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    pub replica: &'a Replica,
    pub ledger: Principal,
    /// Who queries one node. With `None`, every answer is certified.
    pub querier: Option<&'a Signer>,
}

impl Reader<'_> {
    /// `has_minter` is whether its interface has the method for that.
    pub async fn facts(self, has_minter: bool) -> Result<Facts> {
        let is_certified = self.querier.is_none();
        let minter = async {
            // A ledger that lacks the method is still a ledger, but one node cannot certify that it does.
            match self
                .ask::<Option<WireAccount>>("icrc1_minting_account", ())
                .await
            {
                Err(error) if error.code == Code::Rejected && !(has_minter && is_certified) => {
                    Ok(None)
                }
                answer => Ok(answer?.and_then(|minter| minter.checked().ok())),
            }
        };
        let (unit, fee, minter) = try_join!(self.unit(), self.ask("icrc1_fee", ()), minter)?;
        let fee = sane(fee)?;
        Ok(Facts {
            unit,
            fee,
            minter,
            is_certified,
        })
    }

    pub async fn unit(self) -> Result<Unit> {
        let symbol = self.ask::<String>("icrc1_symbol", ());
        let (symbol, decimals) = try_join!(symbol, self.ask("icrc1_decimals", ()))?;
        Ok(Unit::new(&symbol, decimals))
    }

    /// `None` for a ledger that does not say.
    pub async fn max_memo_bytes(self) -> Result<Option<usize>> {
        #[derive(CandidType, Deserialize)]
        enum Stated {
            Nat(Nat),
        }
        // Under `opt`, a value of any other kind reads as none.
        match self
            .ask::<Vec<(String, Option<Stated>)>>("icrc1_metadata", ())
            .await
        {
            Err(error) if error.code == Code::Rejected => Ok(None),
            metadata => Ok(metadata?.into_iter().find_map(|entry| match entry {
                (key, Some(Stated::Nat(most))) if key == "icrc1:max_memo_length" => {
                    most.0.try_into().ok()
                }
                _ => None,
            })),
        }
    }

    pub async fn balance(self, account: Account) -> Result<BigUint> {
        sane(
            self.ask("icrc1_balance_of", (WireAccount::from(account),))
                .await?,
        )
    }

    pub async fn total_supply(self) -> Result<BigUint> {
        sane(self.ask("icrc1_total_supply", ()).await?)
    }

    pub async fn allowance(self, account: Account, spender: Account) -> Result<Allowance> {
        let args = AllowanceArgs {
            account: account.into(),
            spender: spender.into(),
        };
        let current: Allowance = self.ask("icrc2_allowance", (args,)).await?;
        Ok(Allowance {
            allowance: Nat(sane(current.allowance)?),
            ..current
        })
    }

    async fn ask<T: CandidType + DeserializeOwned>(
        self,
        method: &str,
        arguments: impl ArgumentEncoder,
    ) -> Result<T> {
        ask(self.replica, self.querier, (self.ledger, method), arguments).await
    }
}

pub fn sane(amount: Nat) -> Result<BigUint> {
    if amount.0.bits() > MAX_AMOUNT_BITS {
        return Err(Error::new(
            Code::InterfaceUnavailable,
            "The ledger states an amount too large to be one.",
        ));
    }
    Ok(amount.0)
}
