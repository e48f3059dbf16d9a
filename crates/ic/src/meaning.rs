//! What an update means: its final bytes, what it spends, and how it reads.

use candid::Principal;
use chaingate_core::shape::Value;
use chaingate_core::{Json, JsonObject, Result, amount};
use chaingate_guard::{Earlier, Limits, Spend, View};
use chaingate_target::{Method, ambiguity};
use num_bigint::BigUint;

use crate::binding::Binding;
use crate::deposit::Deposit;
use crate::labels::Labels;
use crate::ledger::{Draft, Facts, Ledger, Operation, Withdrawal};
use crate::settings::{Rules, Unasked};
use crate::{governance, management, view};

/// A canister's token, and the limits on it.
pub struct Token {
    pub facts: Facts,
    pub asset_id: String,
    pub limits: Limits,
}

#[derive(Default)]
pub struct Meaning {
    pub bytes: Vec<u8>,
    pub spends: Vec<Spend>,
    pub view: View,
    /// The leave under which it could go unasked.
    pub kind: Option<Unasked>,
    /// The write of unknown outcome whose bytes these are.
    pub repeats: Option<String>,
    /// Why a person must look at it, whatever the limits say.
    pub uncertified: Option<String>,
    pub ambiguity: Option<String>,
    pub shortfall: Option<String>,
    pub is_plain_transfer: bool,
    /// Whether it lowers an allowance.
    pub lowers: bool,
}

pub struct Reading<'a> {
    pub binding: &'a Binding,
    pub method: &'a Method,
    pub given: &'a JsonObject,
    pub canonical: JsonObject,
    pub labels: Labels<'a>,
    pub rules: &'a [&'a Rules],
}

impl Reading<'_> {
    /// `None` if the call has anything in it that the standard does not explain.
    pub async fn payment(
        &self,
        (ledger, operation): (&Ledger, Operation),
        token: Token,
        balance: Option<BigUint>,
        earlier: Option<Earlier>,
    ) -> Result<Option<Meaning>> {
        let (labels, signer) = (&self.labels, self.labels.signer);
        let draft = Draft {
            operation,
            signer,
            arguments: self.canonical.clone(),
            balance,
            earlier: earlier.as_ref().map(|it| it.bytes.as_slice()),
            encode: |arguments: &JsonObject| self.encode(arguments),
        };
        let Some(payment) = ledger.payment(token.facts.clone(), draft).await? else {
            return Ok(None);
        };
        if !self.rules.iter().all(|rules| rules.allow_unlimited) {
            payment.refuse_if_unlimited()?;
        }
        let doubts = self.doubts(&token, &payment.movement.amount);
        let (mut spend, mut view) = (
            payment.spend(token.asset_id, token.limits, labels),
            payment.view(labels),
        );
        let deposit = Deposit::of(&self.binding.deployment, signer, &payment).await?;
        let is_routine = deposit.is_none_or(|it| it.explain(&mut spend, &mut view, labels))
            && payment.is_plain_transfer();
        Ok(Some(Meaning {
            spends: vec![spend],
            view,
            kind: is_routine.then_some(Unasked::Payments),
            repeats: earlier.map(|it| it.id),
            is_plain_transfer: payment.is_plain_transfer(),
            lowers: payment.lowers_an_allowance(),
            bytes: payment.bytes,
            shortfall: payment.shortfall,
            ..doubts
        }))
    }

    pub async fn withdrawal(
        &self,
        ledger: &Ledger,
        token: Token,
        earlier: Option<Earlier>,
    ) -> Result<Option<Meaning>> {
        let mut arguments = self.canonical.clone();
        // With a time of creation the ledger refuses a copy.
        if let Some(open @ Json::Null) = arguments.get_mut("created_at_time") {
            *open = self.binding.deployment.replica.now().0.to_string().into();
        }
        let (repeats, resent) = earlier.map(|it| (it.id, it.bytes)).unzip();
        let bytes = resent.map_or_else(|| self.encode(&arguments), Ok)?;
        let Some(withdrawal) = Withdrawal::read(self.labels.signer, &bytes) else {
            return Ok(None);
        };
        let (doubts, facts) = (self.doubts(&token, &withdrawal.amount), &token.facts);
        Ok(Some(Meaning {
            bytes,
            view: withdrawal.view(facts, &self.labels),
            kind: Some(Unasked::Payments),
            shortfall: withdrawal
                .shortfall(ledger, facts)
                .await
                .filter(|_| repeats.is_none()),
            repeats,
            spends: vec![withdrawal.spend(token.asset_id, token.limits, facts, &self.labels)],
            ..doubts
        }))
    }

    /// Any update that is no ledger's payment. `route` is the canister that it is about.
    pub async fn other(&self, values: &[Value], route: Principal) -> Result<Meaning> {
        let Self {
            binding,
            method,
            labels,
            ..
        } = self;
        let (deployment, bytes) = (
            &binding.deployment,
            binding.service().encode_arguments(method, values)?,
        );
        let command = governance::read(binding, method, &self.canonical).await;
        if let Some(governance::Command {
            spends,
            view,
            is_vote,
        }) = command.map_err(|it| it.about(deployment))?
        {
            return Ok(Meaning {
                bytes,
                spends,
                view,
                kind: is_vote.then_some(Unasked::Votes),
                ..Meaning::default()
            });
        }
        let mut view = view::of_unknown(&deployment.name(), method, values, labels);
        if management::is_management(deployment.id) {
            management::reword(
                &mut view,
                deployment,
                (&method.name, route),
                &self.canonical.clone().into(),
                labels,
            )
            .await;
        }
        Ok(Meaning {
            bytes,
            view,
            ..Meaning::default()
        })
    }

    fn encode(&self, arguments: &JsonObject) -> Result<Vec<u8>> {
        self.binding
            .service()
            .encode_arguments(self.method, &self.method.read_arguments(arguments)?)
    }

    fn doubts(&self, Token { facts, limits, .. }: &Token, units: &BigUint) -> Meaning {
        let (Method { params, shapes, .. }, unit) = (self.method, &facts.unit);
        let given = params.given(shapes, self.given, |_, key| key == "amount");
        Meaning {
            uncertified: (!facts.is_certified).then(|| {
                format!(
                    "All that is said of this token is one node's word: this is {} units.",
                    amount::grouped(units)
                )
            }),
            ambiguity: given
                .zip(limits.per_call.as_ref())
                .and_then(|(given, most)| ambiguity(&given, unit, &unit.number(most))),
            ..Meaning::default()
        }
    }
}
