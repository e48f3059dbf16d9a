//! The calls that are sure to fail, or that DFINITY's ledgers answer with a trap, refused before anyone is asked.

use candid::Principal;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Result, lock};
use icrc_ledger_types::icrc1::account::Account;
use num_bigint::BigUint;

use super::{Facts, Ledger, Movement, Operation};
use crate::account::AccountId;

/// The ICP ledger's, which its metadata does not state.
const ICP_MEMO_BYTES: usize = 32;

impl Ledger {
    /// On one node's word. `None` if it does not say, which leaves the refusal to the ledger.
    pub async fn balance(&self, account: Account) -> Option<BigUint> {
        self.one_node().balance(account).await.ok()
    }

    /// `own` is the balance of the signer's main account. A node may lag, so only a certificate refuses, where there can be one.
    pub(super) async fn shortfall(
        &self,
        from: Account,
        own: (Account, Option<BigUint>),
        needed: BigUint,
        facts: &Facts,
    ) -> Option<String> {
        let said = if from == own.0 {
            own.1
        } else {
            self.balance(from).await
        };
        let mut balance = said.filter(|it| *it < needed && facts.minter != Some(from));
        if balance.is_some() && facts.is_certified {
            balance = self.certifier().balance(from).await.ok();
        }
        let balance = balance.filter(|it| *it < needed)?;
        let (needed, balance) = (facts.unit.format(&needed), facts.unit.format(&balance));
        Some(format!(
            "With its fee this takes {needed}, and {from} has {balance}."
        ))
    }

    pub(super) async fn refuse_traps(
        &self,
        operation: Operation,
        signer: Principal,
        movement: &Movement,
        facts: &Facts,
    ) -> Result<()> {
        let is_allowance = operation == Operation::Approve;
        if is_allowance && movement.to_account.is_some_and(|it| it.owner == signer) {
            return refuse(
                "spender: it is the signer itself, which a ledger does not allow. Name who may spend.",
            );
        }
        if let Some(past) = movement
            .expires_at
            .map(Timestamp)
            .filter(|it| *it <= self.replica.now())
        {
            return refuse(&format!(
                "expires_at: {past} is in the past. It is in nanoseconds since 1970, and is also read as a time or a duration, as in \"2h\"."
            ));
        }
        if facts.minter == Some(movement.from) {
            if is_allowance || operation == Operation::TransferFrom {
                return refuse(
                    "The minting account cannot let another mint. Use icrc1_transfer as that account.",
                );
            }
            if AccountId::of(movement.from) == movement.to {
                return refuse(
                    "to: the minting account cannot pay itself. Name another recipient.",
                );
            }
        }
        let length = movement.memo.as_ref().map_or(0, Vec::len);
        if length <= lock(&self.learnt).max_memo_bytes {
            return Ok(());
        }
        let stated = self.one_node().max_memo_bytes().await?;
        match stated.or(self.has_legacy.then_some(ICP_MEMO_BYTES)) {
            Some(most) if length > most => refuse(&format!(
                "memo: it is {length} bytes, and this ledger takes at most {most}. Shorten it."
            )),
            most => {
                lock(&self.learnt).max_memo_bytes = most.unwrap_or(usize::MAX);
                Ok(())
            }
        }
    }
}

/// ICP's own methods trap where ICRC-1's answer `BadFee` or `BadBurn`.
pub fn refuse_legacy_burn(operation: Operation, movement: &Movement, facts: &Facts) -> Result<()> {
    let Some(minter) = facts.minter.filter(|_| operation.is_legacy()) else {
        return Ok(());
    };
    let is_burn = AccountId::of(minter) == movement.to;
    if (is_burn || minter == movement.from) && movement.fee != Some(0_u8.into()) {
        return refuse("fee: burning and minting are free. Leave it out.");
    }
    if is_burn && movement.amount < facts.fee {
        let least = facts.unit.format(&facts.fee);
        return refuse(&format!("amount: the least that can be burnt is {least}."));
    }
    Ok(())
}

fn refuse(cause: &str) -> Result<()> {
    Err(Error::new(Code::InvalidArgument, cause))
}
