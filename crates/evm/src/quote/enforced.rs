//! Which of a call's amounts the call itself holds to. A bound counts only once the contract is seen to enforce it.

use std::collections::BTreeMap;

use alloy_primitives::{Address, Bytes};
use chaingate_core::Result;
use num_bigint::{BigUint, Sign};

use super::flows::{Flows, Role};
use crate::asset::{Asset, Item};
use crate::calls::Decoded;
use crate::rpc::caller::CallRequest;
use crate::rpc::chain::Chain;
use crate::rpc::refusal::Kind;
use crate::simulation::effects::Effects;
use crate::transaction::Transaction;
use crate::words::{natural, word};

/// Each takes two requests.
const MAX_TRIALS: usize = 8;
const UNPROTECTED: &str = "The call sets no limit on its price. You may get nearly nothing.";
const LOOSE: &str = "The call accepts a price over a tenth worse than the estimate.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// It is in the call.
    Stated,
    /// The least of what comes in, or the most of what goes out.
    Bound(BigUint),
    Estimate,
}

#[derive(Clone, Debug, Default)]
pub struct Enforced {
    each: BTreeMap<Item, Certainty>,
    pub warning: Option<&'static str>,
}

pub struct Trial<'a> {
    pub chain: &'a Chain,
    pub wallet: Address,
    pub transaction: &'a Transaction,
    pub call: &'a Decoded,
}

impl Enforced {
    pub fn bound(&self, item: &Item) -> Option<&BigUint> {
        match self.of(item) {
            Certainty::Bound(it) => Some(it),
            _ => None,
        }
    }

    pub fn of(&self, item: &Item) -> &Certainty {
        self.each.get(item).unwrap_or(&Certainty::Stated)
    }
}

impl Trial<'_> {
    pub async fn run(&self, flows: &Flows, effects: &Effects) -> Result<Enforced> {
        let named = |words: [&str; 2]| {
            let bounds = self.call.numbers().filter(|it| has_word(it.0, words));
            Vec::from_iter(bounds.map(|it| it.1))
        };
        let (least, most) = (named(["min", "minimum"]), named(["max", "maximum"]));
        let value = natural(self.transaction.value);
        let is_stated = |amount: &BigUint| {
            *amount == value
                || self
                    .call
                    .numbers()
                    .any(|it| it.1 == *amount && !has_word(it.0, ["min", "minimum"]))
        };
        let (mut each, mut trials) = (BTreeMap::new(), 0);
        for (item, paid) in flows.paid.iter().filter(|it| it.0.asset().is_some()) {
            let bounds = most.iter().filter(|it| *it >= paid);
            let certainty = match self
                .bound(bounds, [paid, &(paid - 1_u8)], &mut trials)
                .await?
            {
                Some(bound) => Certainty::Bound(bound),
                None if is_stated(paid) => Certainty::Stated,
                None if item.asset() == Some(Asset::Coin) && value > *paid => {
                    Certainty::Bound(value.clone())
                }
                None => Certainty::Estimate,
            };
            each.insert(item.clone(), certainty);
        }
        for (item, got) in flows.bought() {
            let bounds = least
                .iter()
                .filter(|it| **it != BigUint::ZERO && *it <= got);
            let certainty = match self
                .bound(bounds, [got, &(got + 1_u8)], &mut trials)
                .await?
            {
                Some(bound) => Certainty::Bound(bound),
                // At one for one, the argument is about what is paid.
                None if is_stated(got) && flows.paid.values().all(|it| it != got) => {
                    Certainty::Stated
                }
                None => Certainty::Estimate,
            };
            each.insert(item.clone(), certainty);
        }
        let mut enforced = Enforced {
            each,
            warning: None,
        };
        enforced.warning = warning(&enforced, flows, effects, &least);
        Ok(enforced)
    }

    /// The first of `bounds` whose word lets the call pass when it is set to `kept`, and not when to `broken`.
    async fn bound(
        &self,
        bounds: impl Iterator<Item = &BigUint>,
        [kept, broken]: [&BigUint; 2],
        trials: &mut usize,
    ) -> Result<Option<BigUint>> {
        for bound in bounds.take(MAX_TRIALS) {
            let wanted = word(bound).to_be_bytes::<32>();
            let places = self
                .transaction
                .data
                .windows(32)
                .enumerate()
                .filter(|it| it.1 == wanted);
            for (at, _) in Vec::from_iter(places.take(MAX_TRIALS - *trials)) {
                *trials += 1;
                if tokio::try_join!(self.passes(at, kept), self.passes(at, broken))?
                    == (true, false)
                {
                    return Ok(Some(bound.clone()));
                }
            }
        }
        Ok(None)
    }

    async fn passes(&self, at: usize, amount: &BigUint) -> Result<bool> {
        let mut data = self.transaction.data.to_vec();
        data[at..at + 32].copy_from_slice(&word(amount).to_be_bytes::<32>());
        let request = CallRequest {
            data: data.into(),
            ..CallRequest::of(self.wallet, self.transaction)
        };
        match request
            .send::<Bytes>(self.chain, "eth_call", "latest")
            .await
        {
            Err(error) if error.is(Kind::Execution) => Ok(false),
            answer => Ok(answer.map(|_| true)?),
        }
    }
}

/// `least` are the arguments that are named as minimums.
fn warning(
    enforced: &Enforced,
    flows: &Flows,
    effects: &Effects,
    least: &[BigUint],
) -> Option<&'static str> {
    let got = || flows.bought();
    let paid = || flows.paid.iter().filter(|it| it.0.asset().is_some());
    got().next().zip(paid().next())?;
    let gives_it = |pool: Address| {
        got().any(|it| {
            effects.of(pool).any(|(item, change)| {
                change.sign() == Sign::Minus && (item == it.0 || it.0.asset() == Some(Asset::Coin))
            })
        })
    };
    let is_trade = flows
        .with_role(Role::Counterparty)
        .any(|it| gives_it(it.address));
    let is_loose = |(item, amount): (&Item, &BigUint)| match enforced.of(item) {
        Certainty::Bound(bound) => bound.max(amount) * 9_u8 > bound.min(amount) * 10_u8,
        _ => false,
    };
    let has_minimum = least.iter().any(|it| *it != BigUint::ZERO);
    if got().all(|it| *enforced.of(it.0) == Certainty::Stated) {
        let is_open = !has_minimum && paid().any(|it| *enforced.of(it.0) == Certainty::Estimate);
        return (is_open.then_some(UNPROTECTED))
            .or(paid().any(is_loose).then_some(LOOSE))
            .filter(|_| is_trade);
    }
    let is_open = !has_minimum && (is_trade || !least.is_empty());
    // A trade that is split has a minimum for each part.
    let is_short = |(item, amount): (&Item, &BigUint)| {
        let together: BigUint = least.iter().filter(|it| *it <= amount).sum();
        is_trade && *enforced.of(item) == Certainty::Estimate && together * 10_u8 < amount * 9_u8
    };
    (is_open.then_some(UNPROTECTED)).or(got()
        .any(|it| is_loose(it) || is_short(it))
        .then_some(LOOSE))
}

/// Whether one of the words of `name`, in camel or snake case, is among `words`.
fn has_word(name: &str, words: [&str; 2]) -> bool {
    let spaced = name.chars().flat_map(|c| {
        [
            c.is_ascii_uppercase().then_some('_'),
            Some(c.to_ascii_lowercase()),
        ]
    });
    let spaced = String::from_iter(spaced.flatten());
    spaced
        .split(|c: char| !c.is_ascii_lowercase())
        .any(|word| words.contains(&word))
}
