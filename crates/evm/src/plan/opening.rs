//! The lines that a transaction's approval opens with: what it does, Pays, Gets, To and Grants.

use std::collections::BTreeSet;

use alloy_primitives::Address;
use chaingate_core::untrusted;
use chaingate_guard::{Fact, Paid, Precision};
use num_bigint::{BigInt, BigUint};

use super::labels::{Labels, until};
use super::reading::Reading;
use crate::asset::{Asset, Item, Right};
use crate::calls::handover::Handover;
use crate::quote::enforced::Certainty;
use crate::quote::flows::{Amounts, Party, Role};
use crate::quote::grants::{Grant, permits};
use crate::simulation::effects::Operator;
use crate::simulation::intent::Intent;

/// The most amounts that a headline names.
const MAX_IN_HEADLINE: usize = 2;

pub struct Opening<'a> {
    pub reading: &'a Reading<'a>,
    pub labels: &'a Labels<'a>,
}

/// The assets whose amounts it shows.
pub fn assets_shown(reading: &Reading<'_>) -> BTreeSet<Asset> {
    let moved = reading.effects.changes.keys().filter_map(|it| it.1.asset());
    let allowed = reading
        .quote
        .grants
        .allowances
        .keys()
        .map(|it| Asset::Token(it.token));
    let named = match reading.quote.intent {
        Intent::Transfer { asset, .. } => Some(asset),
        _ => lowered(reading).map(|it| Asset::Token(it.0)),
    };
    moved.chain(allowed).chain(named).collect()
}

impl Opening<'_> {
    pub fn headline(&self) -> String {
        let (
            Reading {
                call, quote, flows, ..
            },
            labels,
        ) = (self.reading, self.labels);
        let (contract, grants) = (labels.short(call.to), &quote.grants);
        let payees = Vec::from_iter(flows.with_role(Role::Payee));
        if let Intent::Transfer { asset, amount, .. } = &quote.intent {
            let (unit, paid) = (labels.unit(*asset), flows.paid.get(&(*asset).into()));
            return match paid.filter(|paid| *paid > amount) {
                Some(paid) => format!("Pay {} to send {}", unit.format(paid), unit.format(amount)),
                None => format!("Send {}", unit.format(amount)),
            };
        }
        if let Some(Handover { contract, what, .. }) = grants.handovers.first() {
            return format!("Hand over {what} {}", labels.short(*contract));
        }
        if !payees.is_empty() && flows.with_role(Role::Counterparty).next().is_none() {
            let to = match payees[..] {
                [only] => labels.short(only.address),
                _ => format!("{} accounts", payees.len()),
            };
            return format!("Send {} to {to}", self.brief(&totals(&payees)));
        }
        if !flows.paid.is_empty() {
            return format!("Pay {} through {contract}", self.brief(&flows.paid));
        }
        if let Some((right, grant)) = grants.allowances.first_key_value() {
            let more = if grants.allowances.len() + grants.operators.len() > 1 {
                ", and more"
            } else {
                ""
            };
            return format!("Allow spending of {}{more}", self.allowance(right, grant));
        }
        let own = self.reading.effects.of(quote.focus.owners.wallet);
        let internal = Amounts::from_iter(
            own.map(|(item, change)| (item.clone(), change.magnitude().clone())),
        );
        match (grants.operators.first(), lowered(self.reading)) {
            (Some(operator), _) => format!(
                "Allow taking {} of {}",
                nfts(operator),
                labels.short(operator.collection)
            ),
            (_, Some((token, _, amount))) => format!(
                "Lower an allowance to {}",
                labels.unit(Asset::Token(token)).format(&amount)
            ),
            _ if !flows.got.is_empty() => {
                format!("Receive {} from {contract}", self.brief(&flows.got))
            }
            _ if !internal.is_empty() => {
                format!("Move {} between your accounts", self.brief(&internal))
            }
            _ => format!(
                "Call {} on {contract}",
                untrusted::literal(call.decoded.name())
            ),
        }
    }

    pub fn facts(&self) -> Vec<Fact> {
        let lines = [self.pays(), self.own(1), self.to(), self.grants()];
        let labelled = Fact::OPENING.into_iter().zip(lines);
        let mut facts = Vec::from_iter(
            labelled.flat_map(|(label, lines)| lines.into_iter().map(|it| Fact::new(label, it))),
        );
        if let Intent::Transfer {
            from: Some(from), ..
        } = self.reading.quote.intent
        {
            facts.push(Fact::new("From", self.labels.address(from)));
        }
        facts.extend(
            lowered(self.reading).map(|it| Fact::new("Spender", self.labels.address(it.1))),
        );
        facts
    }

    /// What leaves the wallet and its Safes.
    pub fn paid(&self) -> Vec<Paid> {
        let (
            Reading {
                quote,
                effects,
                enforced,
                ..
            },
            labels,
        ) = (self.reading, self.labels);
        let (owners, mut paid) = (&quote.focus.owners, Vec::new());
        for owner in owners.all() {
            for (item, change) in effects.of(owner).filter(|it| *it.1 < BigInt::ZERO) {
                let (amount, precision) = match enforced.of(item) {
                    Certainty::Stated => (change.magnitude(), Precision::Exact),
                    Certainty::Bound(most) => (most, Precision::AtMost),
                    Certainty::Estimate => (change.magnitude(), Precision::Estimate),
                };
                let safe =
                    (owner != owners.wallet).then(|| format!(", from {}", labels.short(owner)));
                paid.extend(item.asset().map(|asset| Paid {
                    asset: format!("{owner} {asset:?}"),
                    unit: labels.unit(asset),
                    amount: amount.clone(),
                    precision,
                    suffix: labels.origin(item) + &safe.unwrap_or_default(),
                }));
            }
        }
        // A batch shows the lines of any call that it cannot add up whole.
        if paid.len() == self.pays().len() {
            paid
        } else {
            Vec::new()
        }
    }

    fn pays(&self) -> Vec<String> {
        let (
            Reading {
                quote,
                flows,
                effects,
                ..
            },
            labels,
        ) = (self.reading, self.labels);
        let mut lines = self.own(-1);
        // What a payee gets out of a vault or a position is paid too, unless it was bought here.
        let is_bought = flows.with_role(Role::Counterparty).next().is_some();
        for (item, amount) in totals(&Vec::from_iter(flows.with_role(Role::Payee))) {
            let source = effects
                .changes
                .iter()
                .find(|it| it.0.1 == item && *it.1 < BigInt::ZERO);
            if let Some(((source, _), _)) =
                source.filter(|_| !is_bought && !flows.paid.contains_key(&item))
            {
                lines.insert(
                    0,
                    format!(
                        "{}{}, out of {}",
                        labels.amount(&item, &amount),
                        labels.origin(&item),
                        labels.short(*source)
                    ),
                );
            }
        }
        let nothing = match quote.effects() {
            _ if matches!(quote.intent, Intent::Allow { .. } | Intent::Operator { .. }) => {
                "only the fee, for now"
            }
            None => "unknown",
            Some(effects) if !effects.is_partial && !self.grants().is_empty() => {
                "only the fee, for now"
            }
            Some(effects) if effects.is_partial => "the fee, and no listed token",
            Some(_) => "only the fee, as far as balances show",
        };
        lines.extend(lines.is_empty().then(|| nothing.to_owned()));
        lines
    }

    /// Each of the owners' changes that has this sign.
    fn own(&self, sign: i8) -> Vec<String> {
        let (Reading { quote, effects, .. }, labels) = (self.reading, self.labels);
        let (bound, place) = if sign < 0 {
            ("at most", "from")
        } else {
            ("at least", "in")
        };
        let (owners, mut lines) = (&quote.focus.owners, Vec::new());
        for owner in owners.all() {
            for (item, change) in effects.of(owner).filter(|it| it.1 * sign > BigInt::ZERO) {
                let amount = self.with_certainty(item, change.magnitude(), bound);
                let safe =
                    (owner != owners.wallet).then(|| format!(", {place} {}", labels.short(owner)));
                lines.push(format!(
                    "{amount}{}{}",
                    labels.origin(item),
                    safe.unwrap_or_default()
                ));
            }
        }
        lines
    }

    /// `bound` is "at least" or "at most".
    fn with_certainty(&self, item: &Item, amount: &BigUint, bound: &str) -> String {
        let shown = self.labels.amount(item, amount);
        match self.reading.enforced.of(item) {
            Certainty::Bound(limit) if limit == amount => format!("{bound} {shown}"),
            Certainty::Bound(limit) => format!(
                "{bound} {} (estimate {shown})",
                self.labels.amount(item, limit)
            ),
            Certainty::Estimate => format!("{shown} (an estimate)"),
            Certainty::Stated => shown,
        }
    }

    fn to(&self) -> Vec<String> {
        let (Reading { quote, flows, .. }, labels) = (self.reading, self.labels);
        let named = match quote.intent {
            Intent::Transfer { to, .. } => Some(to),
            _ => None,
        };
        let line = |Party {
                        address,
                        role,
                        gains,
                    }: &Party| {
            let is_buyer = flows.buyer().is_some_and(|it| it.address == *address);
            let amount = |item, gain| match is_buyer && !flows.paid.contains_key(item) {
                true => self.with_certainty(item, gain, "at least"),
                false => labels.amount(item, gain),
            };
            let gains = gains
                .iter()
                .map(|(item, gain)| amount(item, gain) + &labels.origin(item));
            let (who, gains) = (
                labels.address(*address),
                Vec::from_iter(gains).join(" and "),
            );
            match role {
                Role::Payee => format!("{who}, {gains}"),
                Role::Named => format!("{who}, which the call names"),
                Role::Fee => format!("{who}, a fee of {gains}"),
                Role::Counterparty => format!("{}, {gains}", labels.marked(*address, "a pool")),
                Role::Onward => format!("{who}, {gains} that the recipient passes on"),
                Role::Accrued => format!("{who}, {gains} of the pool's own fees"),
            }
        };
        let is_alone = flows
            .with_role(Role::Fee)
            .chain(flows.with_role(Role::Payee))
            .all(|it| Some(it.address) == named);
        let (first, others): (Vec<_>, Vec<_>) = flows
            .parties
            .iter()
            .partition(|it| Some(it.address) == named);
        let first = first.first().filter(|_| !is_alone).map(|it| line(it));
        let mut lines = Vec::from_iter(first.or(named.map(|it| labels.address(it))));
        lines.extend(others.into_iter().map(line));
        if lines.is_empty() {
            let owners = quote.focus.owners.all();
            let gainers =
                owners.filter(|it| self.reading.effects.of(*it).any(|it| *it.1 > BigInt::ZERO));
            lines.extend(gainers.map(|it| labels.address(it)));
        }
        lines
    }

    fn grants(&self) -> Vec<String> {
        let (grants, labels) = (&self.reading.quote.grants, self.labels);
        let wallet = self.reading.quote.focus.owners.wallet;
        let allowances = grants.allowances.iter().map(|(right, grant)| {
            let until = match grant.expiry {
                Some(0) => "for one block".to_owned(),
                expiry => until(expiry.unwrap_or(u64::MAX)),
            };
            let (amount, origin) = (
                self.allowance(right, grant),
                labels.origin(&Asset::Token(right.token).into()),
            );
            let of =
                (right.owner != wallet).then(|| format!(", from {}", labels.short(right.owner)));
            let via = right.via.map(|_| ", through Permit2");
            format!(
                "{amount} to {}, {until}{}{}{origin}",
                labels.address(right.spender),
                via.unwrap_or_default(),
                of.unwrap_or_default()
            )
        });
        let operators = grants.operators.iter().map(|it| {
            format!(
                "{} to {}, of {}",
                nfts(it),
                labels.address(it.operator),
                labels.address(it.collection)
            )
        });
        let handovers = grants.handovers.iter().map(
            |Handover {
                 contract, to, what, ..
             }| {
                let to = to.map(|it| format!(" to {}", labels.address(it)));
                format!(
                    "{what} {}{}",
                    labels.short(*contract),
                    to.unwrap_or_default()
                )
            },
        );
        handovers.chain(allowances).chain(operators).collect()
    }

    fn allowance(&self, right: &Right, grant: &Grant) -> String {
        let unit = self.labels.unit(Asset::Token(right.token));
        match grant.is_unlimited {
            true => format!("unlimited {}", unit.symbol()),
            false => unit.format(&grant.amount),
        }
    }

    /// Limited assets come first.
    fn brief(&self, amounts: &Amounts) -> String {
        let mut amounts = Vec::from_iter(amounts);
        amounts.sort_by_key(|it| {
            !it.0
                .asset()
                .is_some_and(|it| self.reading.assets.is_limited(it))
        });
        let mut words = Vec::from_iter(
            amounts
                .iter()
                .take(MAX_IN_HEADLINE)
                .map(|it| self.labels.amount(it.0, it.1)),
        );
        words.extend(
            (amounts.len() > MAX_IN_HEADLINE)
                .then(|| format!("{} more", amounts.len() - MAX_IN_HEADLINE)),
        );
        words.join(" and ")
    }
}

/// The token, the spender and the new amount of an allowance that a call sets, if it grants none.
fn lowered(Reading { call, quote, .. }: &Reading<'_>) -> Option<(Address, Address, BigUint)> {
    let set = match quote.intent {
        Intent::Allow {
            token,
            spender,
            ref amount,
            ..
        } => Some((token, spender, amount.clone())),
        _ => permits(&call.decoded, &quote.focus.owners)
            .next()
            .map(|(it, amount, _)| (it.token, it.spender, amount)),
    };
    set.filter(|_| quote.grants.allowances.is_empty())
}

fn totals(parties: &[&Party]) -> Amounts {
    let mut totals = Amounts::new();
    for (item, gain) in parties.iter().flat_map(|it| &it.gains) {
        *totals.entry(item.clone()).or_default() += gain;
    }
    totals
}

fn nfts(operator: &Operator) -> String {
    operator
        .id
        .as_ref()
        .map_or("every NFT".to_owned(), |id| format!("NFT #{id}"))
}
