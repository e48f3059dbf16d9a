//! A neuron's command as a person reads it, and what it costs the neuron.

use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Result};
use chaingate_guard::{Fact, Recipient, SpendKind, View};
use icrc_ledger_types::icrc1::account::Account;
use num_bigint::BigUint;

use super::command::{Act, Amount};
use super::lookup::{Lookup, Worth};
use crate::account::Payee;
use crate::labels::Labels;

/// Maturity becomes this many hundredths as many tokens, at most.
const MAX_MODULATION: u8 = 105;

pub enum Cost {
    Nothing,
    /// Nothing, for a vote on a proposal that was read.
    Vote,
    Known(SpendKind, BigUint, Option<Recipient>),
    Unknown,
}

pub struct Wording<'a> {
    pub lookup: Lookup<'a>,
    pub labels: Labels<'a>,
    pub unit: Unit,
}

impl Wording<'_> {
    pub async fn of(&self, act: Act) -> Result<(View, Cost)> {
        let (neuron, nothing) = (self.lookup.neuron_name(), Fact::new("Pays", "nothing"));
        let (headline, facts, cost) = match act {
            Act::Vote { is_yes, proposal } => {
                let (title, manages) = self.lookup.proposal(proposal).await?;
                let (pays, cost) = match title {
                    _ if manages && is_yes => (
                        Fact::new("Pays", "unknown: it gives a neuron a command"),
                        Cost::Unknown,
                    ),
                    Some(_) => (nothing, Cost::Vote),
                    None => (nothing, Cost::Nothing),
                };
                let title = Fact::new(
                    "Proposal",
                    title.as_deref().unwrap_or("its title could not be read"),
                );
                let vote = if is_yes { "Yes" } else { "No" };
                (
                    format!("Vote {vote} on proposal {proposal} with {neuron}"),
                    vec![pays, title],
                    cost,
                )
            }
            Act::Keep(words, fact) => {
                let facts = [
                    Some(nothing),
                    fact.map(|(label, text)| Fact::new(label, text)),
                ];
                (
                    format!("{words} {neuron}"),
                    facts.into_iter().flatten().collect(),
                    Cost::Nothing,
                )
            }
            Act::Split(e8s) => {
                self.refuse_if_short(e8s).await?;
                let amount = self.unit.format(&e8s.into());
                let facts = vec![
                    Fact::new("Pays", "only the ledger's fee"),
                    Fact::new("To", "a new neuron with the same owners"),
                ];
                (format!("Split {amount} off {neuron}"), facts, Cost::Nothing)
            }
            Act::Propose(title) => {
                let cost = self.lookup.reject_cost().await?.map(BigUint::from);
                let paid = format!(
                    "{} of its stake, unless it is adopted",
                    self.shown(cost.as_ref())
                );
                let facts = vec![Fact::new("Pays", paid), Fact::new("Proposal", title)];
                (
                    format!("Make a proposal with {neuron}"),
                    facts,
                    cost.map_or(Cost::Unknown, |it| {
                        Cost::Known(SpendKind::Payment, it, None)
                    }),
                )
            }
            Act::HandOver(what) => (
                format!("Hand over control of {neuron}"),
                vec![nothing, Fact::new("Grants", what)],
                Cost::Unknown,
            ),
            Act::Pay(amount, to) => {
                return self
                    .payment(
                        amount,
                        to.unwrap_or(Account::from(self.labels.signer).into()),
                    )
                    .await;
            }
            Act::Permit {
                to,
                rights,
                takes_tokens,
            } => return self.permission(to, &rights, takes_tokens).await,
        };
        Ok((
            View {
                headline,
                facts,
                ..View::default()
            },
            cost,
        ))
    }

    async fn payment(&self, amount: Amount, to: Payee) -> Result<(View, Cost)> {
        let (shown, most) = match amount {
            Amount::E8s(e8s) => {
                self.refuse_if_short(e8s).await?;
                (Some(e8s.into()), Some(e8s.into()))
            }
            Amount::Maturity(share) if !(1..=100).contains(&share) => {
                return Err(Error::new(
                    Code::InvalidArgument,
                    format!("A percentage of maturity is from 1 to 100, and this is {share}."),
                ));
            }
            Amount::Stake => {
                let stake = self.lookup.worth().await?.map(|it| BigUint::from(it.stake));
                (stake.clone(), stake)
            }
            Amount::Maturity(share) => {
                let part = self
                    .lookup
                    .worth()
                    .await?
                    .map(|it| BigUint::from(it.maturity) * share / 100_u8);
                (part.clone(), part.map(|it| it * MAX_MODULATION / 100_u8))
            }
        };
        let (shown, neuron) = (self.shown(shown.as_ref()), self.lookup.neuron_name());
        let source = match amount {
            Amount::E8s(_) => "of its stake".to_owned(),
            Amount::Stake => "(an estimate), its whole stake".to_owned(),
            Amount::Maturity(share) => format!("(an estimate), {share}% of its maturity"),
        };
        let (verb, label, cost) = match to.belongs_to(self.labels.signer) {
            true => ("Take", "Gets", Cost::Nothing),
            false => ("Send", "Pays", self.cost(SpendKind::Payment, most, &to)),
        };
        let mut facts =
            Vec::from_iter((label == "Gets").then(|| Fact::new("Pays", "only the ledger's fee")));
        facts.extend([
            Fact::new(label, format!("{shown} {source}")),
            Fact::new("To", self.labels.account(&to)),
        ]);
        let (headline, warnings) = (
            format!("{verb} {shown} out of {neuron}"),
            self.labels.warnings(&to).collect(),
        );
        Ok((
            View {
                headline,
                warnings,
                facts,
                ..View::default()
            },
            cost,
        ))
    }

    async fn permission(
        &self,
        to: Payee,
        rights: &str,
        takes_tokens: bool,
    ) -> Result<(View, Cost)> {
        let (neuron, who) = (self.lookup.neuron_name(), self.labels.account(&to));
        let whole = |Worth {
                         stake,
                         maturity,
                         staked_maturity,
                     }| BigUint::from(stake) + maturity + staked_maturity;
        let (headline, worth) = match takes_tokens {
            true => {
                let worth = self.lookup.worth().await?.map(whole);
                (
                    format!(
                        "Hand over {neuron}, which holds {}",
                        self.shown(worth.as_ref())
                    ),
                    worth,
                )
            }
            false => (
                format!("Give a permission on {neuron}"),
                Some(BigUint::ZERO),
            ),
        };
        let facts = vec![
            Fact::new("Pays", "nothing, for now"),
            Fact::new("To", who),
            Fact::new("Grants", format!("leave to {rights}")),
        ];
        let cost = match to.belongs_to(self.labels.signer) {
            true => Cost::Nothing,
            false => self.cost(SpendKind::Grant, worth, &to),
        };
        Ok((
            View {
                headline,
                warnings: self.labels.warnings(&to).collect(),
                facts,
                ..View::default()
            },
            cost,
        ))
    }

    async fn refuse_if_short(&self, e8s: u64) -> Result<()> {
        let Some(Worth { stake, .. }) = self.lookup.worth().await?.filter(|it| it.stake < e8s)
        else {
            return Ok(());
        };
        let [taken, stake] = [e8s, stake].map(|it| self.unit.format(&it.into()));
        Err(Error::unsent(
            Code::SimulationFailed,
            format!("This takes {taken}, and the neuron's stake is {stake}."),
            "Take less.",
        ))
    }

    fn cost(&self, kind: SpendKind, amount: Option<BigUint>, to: &Payee) -> Cost {
        amount.map_or(Cost::Unknown, |it| {
            Cost::Known(kind, it, Some(self.labels.recipient(to)))
        })
    }

    fn shown(&self, amount: Option<&BigUint>) -> String {
        amount.map_or("an unknown amount".to_owned(), |it| self.unit.format(it))
    }
}
