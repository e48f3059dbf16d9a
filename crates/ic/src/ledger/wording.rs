//! A ledger write as a person reads it.

use candid::Principal;
use chaingate_core::amount::Unit;
use chaingate_core::time::Timestamp;
use chaingate_core::untrusted;
use chaingate_guard::{Fact, Paid, Precision, View};
use icrc_ledger_types::icrc1::account::Account;
use num_bigint::BigUint;

use super::movement::Movement;
use super::payment::{Grant, Payment};
use crate::account::AccountId;
use crate::labels::Labels;

/// `amount` includes the fee.
pub(super) fn paid(ledger: Principal, unit: &Unit, amount: BigUint) -> Paid {
    Paid {
        asset: ledger.to_text(),
        unit: unit.clone(),
        amount,
        precision: Precision::Exact,
        suffix: ", with the fees".to_owned(),
    }
}

impl Payment {
    pub fn view(&self, labels: &Labels<'_>) -> View {
        let Movement {
            from,
            amount,
            expires_at,
            deposit_memo,
            ..
        } = &self.movement;
        let (unit, payee) = (&self.facts.unit, labels.account(&self.movement.payee()));
        let shown = match self.grant {
            Some(Grant::Unlimited) => format!("unlimited {}", unit.symbol()),
            _ => unit.format(amount),
        };
        let until = expires_at.map_or("with no expiry".to_owned(), |it| {
            format!("until {}", Timestamp(it))
        });
        let fee_only = Fact::new("Pays", format!("only the fee, {}", unit.format(&self.fee)));
        let (verb, mut facts) = match self.grant {
            None => {
                let paid = format!("{}, with the fee", unit.format(&(amount + &self.fee)));
                (
                    "Send",
                    vec![Fact::new("Pays", paid), Fact::new("To", payee)],
                )
            }
            Some(Grant::Lowers) => (
                "Lower an allowance to",
                vec![fee_only, Fact::new("Spender", format!("{payee}, {until}"))],
            ),
            Some(_) => (
                "Allow spending of",
                vec![
                    fee_only,
                    Fact::new("To", payee),
                    Fact::new("Grants", format!("{shown}, {until}")),
                ],
            ),
        };
        facts.extend(deposit_memo.map(|memo| Fact::new("Memo", memo)));
        if *from != Account::from(labels.signer) {
            facts.push(Fact::new("From", labels.account(&(*from).into())));
        }
        View {
            headline: format!("{verb} {shown} + {} fee", unit.number(&self.fee)),
            brief: Vec::from_iter(self.memo().filter(|_| self.is_plain_transfer())),
            warnings: self.warnings(labels),
            paid: vec![paid(
                self.ledger,
                unit,
                amount * u8::from(self.grant.is_none()) + &self.fee,
            )],
            facts,
            ..View::default()
        }
    }

    fn memo(&self) -> Option<Fact> {
        let bytes = self.movement.memo.as_deref()?;
        let text = str::from_utf8(bytes)
            .ok()
            .filter(|it| !it.chars().any(untrusted::is_invisible));
        Some(Fact::new(
            "Memo",
            text.map_or_else(|| format!("0x{}", hex::encode(bytes)), untrusted::literal),
        ))
    }

    fn warnings(&self, labels: &Labels<'_>) -> Vec<String> {
        let payee = self.movement.payee();
        let is_burn =
            self.grant.is_none() && self.facts.minter.map(AccountId::of) == Some(payee.id);
        let warnings = [
            (
                is_burn,
                "This is a burn: the recipient is the minting account.",
            ),
            (
                payee.belongs_to(self.ledger),
                "The recipient is the ledger itself. The tokens would be lost.",
            ),
            (
                self.grant == Some(Grant::Unlimited),
                "This allowance is unlimited: more than the total supply.",
            ),
        ];
        let own = warnings
            .into_iter()
            .filter(|it| it.0)
            .map(|it| it.1.to_owned());
        let of_payee = labels
            .warnings(&payee)
            .filter(|_| !is_burn && !self.lowers_an_allowance());
        own.chain(of_payee).collect()
    }
}
