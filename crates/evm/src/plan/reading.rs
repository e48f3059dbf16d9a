//! All that is worked out of a quoted call, for its spends and for its approval alike.

use std::collections::BTreeSet;

use alloy_primitives::Address;
use chaingate_core::{Error, Result};
use chaingate_guard::Spend;
use futures_util::future::try_join_all;
use num_bigint::BigInt;

use super::labels::is_placeholder;
use crate::asset::Asset;
use crate::calls::{Decoded, callees, refund};
use crate::quote::assets::Assets;
use crate::quote::enforced::{Enforced, Trial};
use crate::quote::flows::{Amounts, Flows, Party, Role, traders};
use crate::quote::spends::Outlay;
use crate::quote::{Call, Quote};
use crate::rpc::token;
use crate::simulation::effects::Effects;
use crate::simulation::intent::Intent;
use crate::words::natural;

/// Each takes two requests to tell from a token. Any more are taken for payees.
const MAX_NAMED: usize = 20;

pub struct Reading<'a> {
    pub assets: Assets<'a>,
    pub call: &'a Call,
    pub quote: &'a Quote,
    /// As simulated, and as the calldata says where the node could not show that.
    pub effects: Effects,
    pub flows: Flows,
    pub enforced: Enforced,
    callees: Vec<Address>,
}

impl<'a> Reading<'a> {
    pub async fn of(assets: Assets<'a>, call: &'a Call, quote: &'a Quote) -> Result<Self> {
        let (chain, owners) = (assets.chain, &quote.focus.owners);
        let (effects, callees) = (
            with_stated(quote, &call.decoded),
            callees(&call.decoded, &owners.safes),
        );
        let has_code = async |it| Ok::<_, Error>((!chain.code(it).await?.is_empty()).then_some(it));
        let traders = &traders(&effects, owners) - &call.decoded.outright_payees();
        let traders = try_join_all(traders.into_iter().map(has_code)).await?;
        let mut counterparties = BTreeSet::from_iter(traders.into_iter().flatten());
        // What it gives back may be in a token that such a node does not show.
        let is_unseen =
            quote.effects().is_none_or(|it| it.is_partial) && quote.intent == Intent::Other;
        // A contract may have another mint what it gives back.
        let is_seller = counterparties.is_empty() && effects.is_minted_for(owners);
        counterparties.extend(callees.iter().filter(|_| is_unseen || is_seller));
        let flows = Flows::new(&effects, owners, &quote.intent, &counterparties);
        let trial = Trial {
            chain,
            wallet: owners.wallet,
            transaction: &quote.transaction,
            call: &call.decoded,
        };
        let enforced = match quote.intent {
            Intent::Other => trial.run(&flows, &effects).await?,
            _ => Enforced::default(),
        };
        let mut reading = Self {
            assets,
            call,
            quote,
            effects,
            flows,
            enforced,
            callees,
        };
        if is_unseen && !reading.flows.paid.is_empty() {
            reading.add_named().await?;
        }
        Ok(reading)
    }

    pub async fn spends(&self) -> Result<Vec<Spend>> {
        let Self { quote, effects, .. } = self;
        let outlay = Outlay {
            assets: self.assets,
            owners: &quote.focus.owners,
            callees: &self.callees,
            value: natural(self.call.value),
            intent: &quote.intent,
            effects,
            worst: quote
                .bounds
                .as_ref()
                .map_or(&effects.changes, |it| &it.worst),
            flows: &self.flows,
            grants: &quote.grants,
            enforced: &self.enforced,
            redeems_a_permit: self.call.decoded.name() == "permit",
        };
        outlay.spends().await
    }

    /// Any account in the arguments that is no token may be getting what was paid for.
    async fn add_named(&mut self) -> Result<()> {
        let (chain, focus) = (self.assets.chain, &self.quote.focus);
        let is_placed = |it: &Address| {
            focus.owners.has(*it)
                || chain.is_listed(*it)
                || self.flows.parties.iter().any(|party| party.address == *it)
        };
        let named = Vec::from_iter(
            focus
                .named
                .iter()
                .copied()
                .filter(|it| !is_placed(it) && !is_placeholder(*it)),
        );
        let units = try_join_all(
            named
                .iter()
                .take(MAX_NAMED)
                .map(|it| token::unit(chain, *it)),
        )
        .await?;
        for (_, address) in named
            .into_iter()
            .enumerate()
            .filter(|it| units.get(it.0).is_none_or(Option::is_none))
            .take(MAX_NAMED + 1)
        {
            self.flows.parties.push(Party {
                address,
                role: Role::Named,
                gains: Amounts::new(),
            });
        }
        Ok(())
    }
}

fn with_stated(quote: &Quote, call: &Decoded) -> Effects {
    let (mut effects, wallet) = (
        quote.effects().cloned().unwrap_or_default(),
        quote.focus.owners.wallet,
    );
    let (asset, from, to, amount) = match quote.intent {
        Intent::Transfer {
            asset,
            from,
            to,
            ref amount,
        } => (asset, from.unwrap_or(wallet), to, amount.clone()),
        _ => (
            Asset::Coin,
            wallet,
            quote.transaction.to,
            natural(quote.transaction.value),
        ),
    };
    let is_unseen = quote.effects().is_none_or(|it| it.unread.contains(&asset));
    if is_unseen && effects.changes.keys().all(|it| it.1.asset() != Some(asset)) {
        effects.add(from, asset.into(), -BigInt::from(amount.clone()));
        effects.add(to, asset.into(), amount.into());
    }
    let is_unpriced = quote.effects().is_none_or(|it| it.is_partial);
    for inner in call.calls().filter(|_| is_unpriced) {
        if let Some((to, most)) = refund(inner, wallet, &quote.transaction) {
            effects.add(inner.to, Asset::Coin.into(), -BigInt::from(most.clone()));
            effects.add(to, Asset::Coin.into(), most.into());
        }
    }
    effects.changes.retain(|_, change| *change != BigInt::ZERO);
    effects
}
