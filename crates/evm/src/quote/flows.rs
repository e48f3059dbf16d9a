//! Who ends up with what: the signer's side of a call, and the part that each other account plays in it.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::Address;
use num_bigint::{BigInt, BigUint};

use crate::asset::{Asset, Item};
use crate::simulation::effects::{Effects, Owners};
use crate::simulation::intent::Intent;

/// Shares are counted in these parts of a whole.
const WHOLE: u32 = 1_000_000;
/// Fees that together reach this are payments.
const MAX_FEES: u32 = WHOLE / 100;

pub type Amounts = BTreeMap<Item, BigUint>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Payee,
    /// In the arguments, on a node that cannot show whether it gains.
    Named,
    Fee,
    /// A contract that gives something back.
    Counterparty,
    /// The recipient of a plain send passes its coins on.
    Onward,
    /// A pool's own fee, which it settles whenever anyone comes.
    Accrued,
}

#[derive(Clone, Debug)]
pub struct Party {
    pub address: Address,
    pub role: Role,
    pub gains: Amounts,
}

#[derive(Clone, Debug, Default)]
pub struct Flows {
    /// What the owners together lose, and gain.
    pub paid: Amounts,
    pub got: Amounts,
    /// Payees first.
    pub parties: Vec<Party>,
}

/// The accounts that gain, and give something back for it. Each must also have code to be a counterparty.
pub fn traders(effects: &Effects, owners: &Owners) -> BTreeSet<Address> {
    let gains = || {
        effects
            .changes
            .iter()
            .filter(|it| *it.1 > BigInt::ZERO)
            .map(|it| it.0)
    };
    let issuers = BTreeSet::from_iter(
        gains().filter_map(|(holder, item)| item.issuer().filter(|it| it != holder)),
    );
    // What an issuer only passes on came from someone else.
    let is_passed_on = |issuer: &Address| {
        let own = effects
            .changes
            .iter()
            .filter(|it| it.0.1.issuer() == Some(*issuer));
        own.map(|it| it.1).sum::<BigInt>() <= BigInt::ZERO
    };
    let minters = BTreeSet::from_iter(issuers.into_iter().filter(|it| !is_passed_on(it)));
    let gives_back = |holder: &Address| {
        minters.contains(holder)
            || (effects.pools.contains(holder) && !minters.is_empty())
            || effects.of(*holder).any(|it| *it.1 < BigInt::ZERO)
    };
    gains()
        .map(|it| it.0)
        .filter(|it| !owners.has(*it) && gives_back(it))
        .collect()
}

impl Flows {
    pub fn new(
        effects: &Effects,
        owners: &Owners,
        intent: &Intent,
        counterparties: &BTreeSet<Address>,
    ) -> Self {
        let (mut own, mut gains) = (BTreeMap::<_, BigInt>::new(), BTreeMap::<_, Amounts>::new());
        for ((holder, item), change) in &effects.changes {
            if owners.has(*holder) {
                *own.entry(item.clone()).or_default() += change;
            } else if *change > BigInt::ZERO {
                gains
                    .entry(*holder)
                    .or_default()
                    .insert(item.clone(), change.magnitude().clone());
            }
        }
        let side = |sign: i8| {
            let amounts = own.iter().map(|(item, change)| {
                (
                    item.clone(),
                    (change * sign).to_biguint().unwrap_or_default(),
                )
            });
            amounts.filter(|it| it.1 != BigUint::ZERO).collect()
        };
        let party = |(address, gains): (Address, Amounts)| {
            let has_accrued = |item: &Item| {
                item.issuer()
                    .is_some_and(|it| effects.accrued.contains(&(address, it)))
            };
            let role = match intent {
                Intent::Transfer { to, .. } if *to == address => Role::Payee,
                Intent::Transfer {
                    asset: Asset::Coin, ..
                } if gains.keys().all(|it| it.asset() == Some(Asset::Coin)) => Role::Onward,
                _ if counterparties.contains(&address) => Role::Counterparty,
                _ if gains.keys().all(has_accrued) => Role::Accrued,
                _ => Role::Payee,
            };
            Party {
                address,
                role,
                gains,
            }
        };
        let mut flows = Self {
            paid: side(-1),
            got: side(1),
            parties: gains.into_iter().map(party).collect(),
        };
        flows.find_fees(intent);
        flows.parties.sort_by_key(|it| it.role);
        flows
    }

    /// The assets that come back: to the owners, or to the one payee that a trade is made for.
    pub fn bought(&self) -> impl Iterator<Item = (&Item, &BigUint)> {
        let of_buyer = self
            .buyer()
            .into_iter()
            .flat_map(|it| &it.gains)
            .filter(|it| !self.paid.contains_key(it.0));
        self.got
            .iter()
            .chain(of_buyer)
            .filter(|it| it.0.asset().is_some())
    }

    pub fn buyer(&self) -> Option<&Party> {
        let (mut payees, is_trade) = (
            self.with_role(Role::Payee),
            self.with_role(Role::Counterparty).next().is_some(),
        );
        payees
            .next()
            .filter(|_| is_trade && self.got.is_empty() && payees.next().is_none())
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Party> {
        self.parties.iter().filter(move |it| it.role == role)
    }

    /// A gain is measured against what is paid of the same asset, or else against all that is gained of it.
    fn find_fees(&mut self, intent: &Intent) {
        let mut gained = self.got.clone();
        for (item, gain) in self.parties.iter().flat_map(|it| &it.gains) {
            *gained.entry(item.clone()).or_default() += gain;
        }
        let share = |(item, gain): (&Item, &BigUint)| {
            let whole = item.asset().and(self.paid.get(item).or(gained.get(item)))?;
            u32::try_from(gain * WHOLE / whole)
                .ok()
                .filter(|it| *it < MAX_FEES)
        };
        let may_be_one = |it: &&mut Party| {
            it.role == Role::Payee
                && !matches!(intent, Intent::Transfer { to, .. } if *to == it.address)
        };
        let small = self
            .parties
            .iter_mut()
            .filter(may_be_one)
            .filter(|_| !self.paid.is_empty());
        let mut small = Vec::from_iter(
            small.filter_map(|it| Some((it.gains.iter().map(share).sum::<Option<u32>>()?, it))),
        );
        small.sort_by_key(|it| it.0);
        let mut total = 0;
        for (share, party) in small {
            total += share;
            if total < MAX_FEES {
                party.role = Role::Fee;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ME: u8 = 1;
    const POOL: u8 = 2;
    const USDC: u8 = 10;
    const WETH: u8 = 11;

    /// Each change is a holder, a token and an amount. Every trader is taken to have code.
    fn roles(changes: &[(u8, u8, i32)]) -> Vec<(u8, Role)> {
        let (at, mut effects) = (Address::repeat_byte, Effects::default());
        for (holder, token, change) in changes {
            effects.add(
                at(*holder),
                Asset::Token(at(*token)).into(),
                (*change).into(),
            );
        }
        let owners = Owners {
            wallet: at(ME),
            ..Owners::default()
        };
        let flows = Flows::new(
            &effects,
            &owners,
            &Intent::Other,
            &traders(&effects, &owners),
        );
        flows
            .parties
            .iter()
            .map(|it| (it.address[0], it.role))
            .collect()
    }

    fn swap(shares: &[(u8, u8, i32)]) -> Vec<(u8, Role)> {
        let trade = [
            (ME, USDC, -1_000),
            (POOL, USDC, 1_000),
            (POOL, WETH, -1_000),
        ];
        let mut roles = roles(&[&trade, shares].concat());
        assert_eq!(roles.pop(), Some((POOL, Role::Counterparty)));
        roles
    }

    #[test]
    fn fees_are_fees_only_while_together_under_a_hundredth() {
        assert_eq!(swap(&[(ME, WETH, 991), (3, WETH, 9)]), [(3, Role::Fee)]);
        assert_eq!(swap(&[(ME, WETH, 990), (3, WETH, 10)]), [(3, Role::Payee)]);
        let split = swap(&[(ME, WETH, 989), (3, WETH, 6), (4, WETH, 5)]);
        assert_eq!(split, [(3, Role::Payee), (4, Role::Fee)]);
        let unpaid = roles(&[(POOL, USDC, -1_000), (ME, USDC, 999), (3, USDC, 1)]);
        assert_eq!(unpaid, [(3, Role::Payee)]);
    }

    #[test]
    fn a_contract_gives_back_by_minting_and_not_by_being_a_token() {
        let deposit = [(ME, USDC, -5), (POOL, USDC, 5), (ME, POOL, 5)];
        assert_eq!(roles(&deposit), [(POOL, Role::Counterparty)]);
        assert_eq!(
            swap(&[(ME, WETH, 500), (WETH, WETH, 500)]),
            [(WETH, Role::Payee)]
        );
    }
}
