//! The cycles ledger's `withdraw`, which gives a canister the signer's cycles.

use candid::{CandidType, Deserialize, Nat, Principal};
use chaingate_guard::{Fact, Limits, Spend, View};
use chaingate_target::Method;
use icrc_ledger_types::icrc1::account::Account;
use num_bigint::BigUint;

use super::{Facts, Ledger, is_withdrawal};
use crate::account::account;
use crate::certified::decode;
use crate::known::CYCLES_LEDGER;
use crate::labels::Labels;

pub struct Withdrawal {
    pub from: Account,
    pub to: Principal,
    pub amount: BigUint,
}

impl Ledger {
    pub fn withdraws(&self, method: &Method) -> bool {
        is_withdrawal(self.id, method)
    }
}

impl Withdrawal {
    /// `None` if the bytes are not the cycles ledger's.
    pub fn read(signer: Principal, bytes: &[u8]) -> Option<Self> {
        #[derive(CandidType, Deserialize)]
        struct Wire {
            amount: Nat,
            from_subaccount: Option<Vec<u8>>,
            to: Principal,
        }
        let Wire {
            amount,
            from_subaccount,
            to,
        } = decode(bytes)?;
        Some(Self {
            from: account(signer, from_subaccount.as_deref()).ok()?,
            to,
            amount: amount.0,
        })
    }

    pub async fn shortfall(&self, ledger: &Ledger, facts: &Facts) -> Option<String> {
        let own = (self.from, ledger.balance(self.from).await);
        ledger
            .shortfall(self.from, own, &self.amount + &facts.fee, facts)
            .await
    }

    pub fn spend(
        &self,
        asset_id: String,
        limits: Limits,
        facts: &Facts,
        labels: &Labels<'_>,
    ) -> Spend {
        Spend {
            recipient: Some(labels.recipient(&self.to.into())),
            ..Spend::new(
                asset_id,
                facts.unit.clone(),
                &self.amount + &facts.fee,
                limits,
            )
        }
    }

    pub fn view(&self, Facts { unit, fee, .. }: &Facts, labels: &Labels<'_>) -> View {
        let (to, total) = (self.to.into(), &self.amount + fee);
        View {
            headline: format!(
                "Top up a canister with {} + {} fee",
                unit.format(&self.amount),
                unit.number(fee)
            ),
            warnings: labels.warnings(&to).collect(),
            facts: vec![
                Fact::new("Pays", format!("{}, with the fee", unit.format(&total))),
                Fact::new("To", labels.account(&to)),
            ],
            paid: vec![super::wording::paid(CYCLES_LEDGER, unit, total)],
            ..View::default()
        }
    }
}
