//! What a transaction counts against each asset's limits, and whom their lists must name.

use std::collections::BTreeSet;

use alloy_primitives::Address;
use chaingate_core::Result;
use chaingate_guard::{Spend, SpendKind};
use num_bigint::{BigInt, BigUint};

use super::assets::Assets;
use super::enforced::Enforced;
use super::flows::{Flows, Role};
use super::grants::Grants;
use super::underlying::{refuse_if_backed, underlying};
use crate::asset::{Asset, Item, Right};
use crate::simulation::effects::{Changes, Effects, Operator, Owners};
use crate::simulation::intent::Intent;

/// All that is known of what a transaction gives away.
pub struct Outlay<'a> {
    pub assets: Assets<'a>,
    pub owners: &'a Owners,
    /// The contracts that are called with the signer's assets. There is at least one.
    pub callees: &'a [Address],
    pub value: BigUint,
    pub intent: &'a Intent,
    pub effects: &'a Effects,
    /// The most that a yes lets each other account gain.
    pub worst: &'a Changes,
    pub flows: &'a Flows,
    pub grants: &'a Grants,
    pub enforced: &'a Enforced,
    /// Its allowance then counted when it was signed.
    pub redeems_a_permit: bool,
}

impl Outlay<'_> {
    pub async fn spends(&self) -> Result<Vec<Spend>> {
        let mut moved =
            BTreeSet::from_iter(self.effects.changes.keys().filter_map(|it| it.1.asset()));
        moved.extend(self.stated().map(|it| it.0));
        let is_coin_moved = moved.remove(&Asset::Coin);
        let mut coin = Vec::from_iter(
            moved
                .iter()
                .copied()
                .filter(|it| self.assets.shares_coin_limits(*it)),
        );
        coin.push(Asset::Coin);
        let mut spends = self.of_asset(Asset::Coin, &coin).await?;
        spends
            .iter_mut()
            .for_each(|it| it.is_underlying = !is_coin_moved);
        for token in moved {
            spends.extend(self.of_asset(token, &[token]).await?);
        }
        for (right, grant) in &self.grants.allowances {
            let mut granted =
                of_grant(self.assets, self.owners.wallet, right, &grant.counted).await?;
            for spend in granted.iter_mut().filter(|_| self.redeems_a_permit) {
                spend.drawn_on.insert(0, right.spender.to_string());
            }
            spends.extend(granted);
        }
        spends.extend(self.of_claims().await?);
        Ok(spends)
    }

    /// What the calldata and the value say leaves.
    fn stated(&self) -> impl Iterator<Item = (Asset, &BigUint)> {
        let transfer = match self.intent {
            Intent::Transfer { asset, amount, .. } => Some((*asset, amount)),
            _ => None,
        };
        transfer
            .into_iter()
            .chain((self.value != BigUint::ZERO).then_some((Asset::Coin, &self.value)))
    }

    /// The spends of `asset`, which `members` are all forms of. A wrapper's own coins are those of its holders.
    async fn of_asset(&self, asset: Asset, members: &[Asset]) -> Result<Vec<Spend>> {
        let net = |changes: &Changes, holder: Address| -> BigInt {
            let held = members
                .iter()
                .filter(|it| **it != Asset::Coin || !members.contains(&Asset::Token(holder)));
            held.filter_map(|it| changes.get(&(holder, (*it).into())))
                .sum()
        };
        let own = |holder| net(&self.effects.changes, holder);
        let lost = own(self.owners.wallet).min(self.owners.all().map(own).sum());
        let paid = (-lost).to_biguint().unwrap_or_default();
        let named = match self.intent {
            Intent::Transfer { asset, to, .. } if members.contains(asset) => Some(*to),
            _ => None,
        };
        let stated = self
            .stated()
            .filter(|it| members.contains(&it.0))
            .map(|it| it.1.clone())
            .max();
        let wrapped = members
            .iter()
            .filter(|it| **it != asset)
            .filter_map(|it| self.flows.got.get(&(*it).into()));
        let (stated, kept) = (stated.unwrap_or_default(), wrapped.sum::<BigUint>());
        let stated = if named.is_some() {
            stated
        } else {
            &stated - kept.min(stated.clone())
        };

        // What comes out of a vault or a position is held to no floor of the signer's, so its ceiling counts.
        let gains = if paid == BigUint::ZERO {
            self.worst
        } else {
            &self.effects.changes
        };
        let counted = self
            .flows
            .parties
            .iter()
            .filter(|it| it.role <= Role::Counterparty);
        let parties = Vec::from_iter(
            counted.map(|it| (it, net(gains, it.address).to_biguint().unwrap_or_default())),
        );
        // The price can move before the block, as far as the call allows.
        let most = members
            .iter()
            .map(|it| Item::from(*it))
            .filter(|it| self.flows.paid.contains_key(it));
        let most = most
            .filter_map(|it| self.enforced.bound(&it))
            .max()
            .filter(|_| paid != BigUint::ZERO);
        let mut rest = paid
            .clone()
            .max(stated)
            .max(most.cloned().unwrap_or_default())
            .max(parties.iter().map(|it| &it.1).sum());
        if rest == BigUint::ZERO && named.is_none() {
            return Ok(Vec::new());
        }
        let mut parts = Vec::new();
        for (party, gain) in parties.into_iter().filter(|it| Some(it.0.address) != named) {
            let payee = match party.role {
                Role::Payee | Role::Named => Some(party.address),
                Role::Fee if gain != BigUint::ZERO => None,
                _ => continue,
            };
            rest -= &gain;
            parts.push((SpendKind::Payment, gain, payee));
        }
        if named.is_some() {
            parts.insert(0, (SpendKind::Payment, rest, named));
        } else if rest != BigUint::ZERO {
            parts.extend(
                self.callees
                    .iter()
                    .map(|it| (SpendKind::Draw, std::mem::take(&mut rest), Some(*it))),
            );
        }
        // With a value sent, the coin leaves under no allowance.
        let is_drawn = paid != BigUint::ZERO
            && named.is_none()
            && (asset != Asset::Coin || self.value == BigUint::ZERO);
        let mut spends = Vec::new();
        for (kind, amount, to) in parts {
            let mut spend = self.assets.spend(asset, kind, amount, to).await?;
            if is_drawn {
                self.draw(&mut spend, self.spenders(members), |it| {
                    own(it) < BigInt::ZERO
                });
            }
            spends.push(spend);
        }
        Ok(spends)
    }

    /// Where several owners lose, no one allowance accounts for it.
    fn draw(
        &self,
        spend: &mut Spend,
        spenders: impl IntoIterator<Item = Address>,
        loses: impl Fn(Address) -> bool,
    ) {
        if let [owner] = Vec::from_iter(self.owners.all().filter(|it| loses(*it)))[..] {
            spend.owner = (owner != self.owners.wallet).then(|| owner.to_string());
            spend
                .drawn_on
                .extend(spenders.into_iter().map(|it| it.to_string()));
        }
    }

    /// Those who take `members` from the signer: the contracts called, and then any whose allowance is seen to fall.
    fn spenders(&self, members: &[Asset]) -> Vec<Address> {
        let drawn = self
            .effects
            .drawn
            .iter()
            .filter(|it| members.contains(&Asset::Token(it.token)));
        let others = BTreeSet::from_iter(
            drawn
                .map(|it| it.spender)
                .filter(|it| !self.callees.contains(it)),
        );
        self.callees.iter().copied().chain(others).collect()
    }

    /// Shares and positions that leave for someone else take what stands behind them along.
    async fn of_claims(&self) -> Result<Vec<Spend>> {
        let mut spends = Vec::new();
        for party in self
            .flows
            .parties
            .iter()
            .filter(|it| it.role <= Role::Counterparty)
        {
            for (item, gain) in party
                .gains
                .iter()
                .filter(|it| self.flows.paid.contains_key(it.0))
            {
                let (kind, to) = match party.role {
                    Role::Counterparty => (SpendKind::Draw, self.callees.first().copied()),
                    Role::Fee => (SpendKind::Payment, None),
                    _ => (SpendKind::Payment, Some(party.address)),
                };
                for (asset, amount) in underlying(self.assets, item, gain).await? {
                    let mut spend = self.assets.spend(asset, kind, amount, to).await?;
                    spend.is_underlying = true;
                    let loses = |owner| {
                        self.effects
                            .of(owner)
                            .any(|it| it.0 == item && *it.1 < BigInt::ZERO)
                    };
                    self.draw(&mut spend, to.filter(|_| kind == SpendKind::Draw), loses);
                    spends.push(spend);
                }
            }
        }
        for Operator { collection, id, .. } in &self.grants.operators {
            if let Some(id) = id {
                refuse_if_backed(self.assets, *collection, id).await?;
            }
        }
        Ok(spends)
    }
}

/// The spends of an allowance that rises by `counted`.
pub async fn of_grant(
    assets: Assets<'_>,
    wallet: Address,
    right: &Right,
    counted: &BigUint,
) -> Result<Vec<Spend>> {
    let mut spends = of_token(
        assets,
        SpendKind::Grant,
        right.token,
        counted,
        right.spender,
    )
    .await?;
    for spend in &mut spends {
        spend.drawn_on.extend(right.via.map(|it| it.to_string()));
        spend.owner = (right.owner != wallet).then(|| right.owner.to_string());
    }
    Ok(spends)
}

/// The spend of a token, after those of the assets that stand behind it.
pub async fn of_token(
    assets: Assets<'_>,
    kind: SpendKind,
    token: Address,
    amount: &BigUint,
    to: Address,
) -> Result<Vec<Spend>> {
    let token = Asset::Token(token);
    let mut all = underlying(assets, &token.into(), amount).await?;
    all.extend(
        assets
            .shares_coin_limits(token)
            .then(|| (Asset::Coin, amount.clone())),
    );
    all.push((token, amount.clone()));
    let mut spends = Vec::new();
    for (asset, amount) in all {
        let spend = assets.spend(asset, kind, amount, Some(to)).await?;
        spends.push(Spend {
            is_underlying: asset != token,
            ..spend
        });
    }
    Ok(spends)
}
