//! A transaction, tried and priced: what it does to the wallet, and the bounds that a yes sets.

pub mod assets;
pub mod enforced;
pub mod fees;
pub mod flows;
pub mod grants;
pub mod spends;
pub mod surcharge;
pub mod underlying;

use std::collections::BTreeSet;
use std::sync::Arc;

use alloy_primitives::{Address, Bytes, U256};
use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Json, Result};
use num_bigint::{BigInt, BigUint};
use serde::{Deserialize, Serialize};
use tokio::try_join;

use crate::Pin;
use crate::abi::Abi;
use crate::asset::{Asset, Item};
use crate::calls::{Decoded, owned_safes};
use crate::coin_token::CoinToken;
use crate::listing::Listing;
use crate::rpc::caller::doomed;
use crate::simulation::bounds::Bounds;
use crate::simulation::effects::{Effects, Owners};
use crate::simulation::intent::Intent;
use crate::simulation::simulator::{Simulation, Simulator};
use crate::simulation::watch::Focus;
use crate::transaction::Transaction;
use crate::words::natural;
use assets::Assets;
use grants::{Grants, permits};

#[derive(Debug)]
pub struct Call {
    pub to: Address,
    pub value: U256,
    pub data: Bytes,
    pub method: String,
    /// What tells it from any other call of its method.
    pub identity: String,
    /// From `data`.
    pub decoded: Decoded,
    /// The amount of a transfer as the caller spelled it, and the unit that it was read in.
    pub spelled: Option<(Json, Unit)>,
    pub within_limits: bool,
    /// `None` for a transfer of the native coin.
    pub contract: Option<Pinned>,
}

impl Call {
    /// With no gas and no price yet.
    pub fn unpriced(&self, chain_id: u64) -> Transaction {
        Transaction {
            chain_id,
            to: self.to,
            value: self.value,
            data: self.data.clone(),
            ..Transaction::default()
        }
    }
}

/// A contract whose pin has just held.
#[derive(Clone, Debug)]
pub struct Pinned {
    pub listing: Arc<Listing>,
    pub abi: Arc<Abi>,
    pub pin: Pin,
    pub caveat: Option<&'static str>,
}

impl Pinned {
    pub fn allows_unlimited(&self) -> bool {
        self.listing
            .rules(self.pin.chain_id)
            .all(|it| it.allow_unlimited)
    }

    /// As a plan's terms have it.
    pub fn code(&self) -> String {
        format!("{:?}", self.pin.facts())
    }
}

/// A call, tried and priced.
#[derive(Debug, Serialize, Deserialize)]
pub struct Quote {
    pub transaction: Transaction,
    pub intent: Intent,
    /// `None` where the node cannot show effects.
    pub bounds: Option<Bounds>,
    pub grants: Grants,
    /// The most that is accepted on top of gas.
    pub max_surcharge: BigUint,
    pub focus: Focus,
}

impl Quote {
    pub fn max_total_fee(&self) -> BigUint {
        fees::max_for_gas(&self.transaction) + &self.max_surcharge
    }

    /// In the native coin.
    pub fn max_cost(&self) -> BigUint {
        let leaving = self
            .effects()
            .map(|effects| effects.outflow(self.focus.owners.wallet, Asset::Coin));
        natural(self.transaction.value).max(leaving.unwrap_or_default()) + self.max_total_fee()
    }

    pub fn effects(&self) -> Option<&Effects> {
        self.bounds.as_ref().map(|bounds| &bounds.expected)
    }

    /// Whether the balance of what it transfers could not be read.
    pub fn is_unmeasured(&self) -> bool {
        matches!((&self.intent, self.effects()), (Intent::Transfer { asset, .. }, Some(effects)) if effects.unread.contains(asset))
    }

    /// Whether it sends the wallet's own asset to someone, and does nothing else.
    pub fn is_plain_transfer(&self) -> bool {
        let Intent::Transfer {
            asset,
            from: None,
            amount,
            to,
        } = &self.intent
        else {
            return false;
        };
        let wallet = self.focus.owners.wallet;
        // A contract that is sent the coin may pass it on.
        let is_part = |(holder, item): &(Address, Item)| {
            item.asset() == Some(*asset)
                && (*asset == Asset::Coin || [wallet, *to].contains(holder))
        };
        let only_that = |effects: &Effects| {
            effects.outflow(wallet, *asset) <= *amount
                && effects.count() == effects.changes.keys().filter(|it| is_part(it)).count()
        };
        (*asset == Asset::Coin || self.transaction.value.is_zero())
            && self.effects().is_none_or(only_that)
    }
}

pub async fn quote(
    assets: Assets<'_>,
    wallet: Address,
    call: &Call,
    transaction: Transaction,
) -> Result<Quote> {
    let chain = assets.chain;
    let contract = call.contract.as_ref();
    let is_token = contract.is_some_and(|pinned| pinned.pin.unit.is_some());
    let is_token = is_token || CoinToken::at(assets.chain_id, call.to).is_some();
    let intent = Intent::read(&transaction, is_token).canonical(assets.chain_id);
    let mut focus = Focus::on(wallet, assets.known_tokens());
    focus.owners.safes = owned_safes(&call.decoded, |it| chain.is_listed(it));
    focus.named.extend(call.decoded.addresses());
    for (right, _, expiry) in Vec::from_iter(permits(&call.decoded, &focus.owners)) {
        focus.add_permit(chain, right, expiry).await?;
    }
    let simulator = Simulator {
        chain,
        wallet,
        transaction: &transaction,
        abi: contract.map(|pinned| &*pinned.abi),
    };
    let (Simulation { effects, .. }, max_surcharge) = try_join!(
        simulate(&simulator, &intent, &focus),
        surcharge::most(chain, &transaction)
    )?;
    refuse_if_unseen(assets, call, &intent, effects.as_ref()).await?;

    let grants = Grants::find(
        assets,
        &focus.owners,
        &call.decoded,
        &intent,
        effects.as_ref(),
    )
    .await?;

    if grants.is_unlimited() && !contract.is_some_and(Pinned::allows_unlimited) {
        return Err(grants::unlimited());
    }
    grants.refuse_if_past_limits(assets).await?;

    let bounds = effects.map(|effects| bounds(assets, call, &focus.owners, &intent, effects));
    Ok(Quote {
        transaction,
        intent,
        bounds,
        grants,
        max_surcharge,
        focus,
    })
}

/// With no logs, or no effects at all, a spend could pass unseen.
async fn refuse_if_unseen(
    assets: Assets<'_>,
    call: &Call,
    intent: &Intent,
    effects: Option<&Effects>,
) -> Result<()> {
    let says_nothing = matches!(intent, Intent::Other | Intent::Operator { .. });
    let may_hide_a_spend = match effects {
        Some(effects) => {
            let is_limited = |asset: &Asset| assets.is_limited(*asset);
            let may_move = |asset: &&Asset| says_nothing || **asset == Asset::Token(call.to);
            // A token's own code can grant an allowance to anyone, and only its log would say to whom.
            let may_grant = says_nothing && !assets.written(Asset::Token(call.to)).is_empty();
            effects.is_partial
                && (may_grant || effects.unread.iter().filter(may_move).any(is_limited))
        }
        None => {
            let sends_to_code =
                call.contract.is_none() && !assets.chain.code(call.to).await?.is_empty();
            (sends_to_code || says_nothing) && assets.is_any_limited()
        }
    };
    let message = "There are limits on this chain, and what this call would spend cannot be worked out: its \
        calldata does not say, and the node has no eth_simulateV1. The operator can use a node that has.";
    match may_hide_a_spend {
        true => Err(Error::new(Code::SpendUnknown, message)),
        false => Ok(()),
    }
}

/// What the call states gets no tolerance. Nor does what the signer pays of a limited asset, since that is what is counted.
fn bounds(
    assets: Assets<'_>,
    call: &Call,
    owners: &Owners,
    intent: &Intent,
    effects: Effects,
) -> Bounds {
    let numbers = BTreeSet::from_iter(call.decoded.numbers().map(|it| it.1));
    let is_paid = |asset| {
        owners
            .all()
            .any(|it| effects.outflow(it, asset) != BigUint::ZERO)
    };
    let is_exact = |holder, asset, change: &BigInt| {
        let amount = change.magnitude();
        let is_sent = match intent {
            Intent::Transfer {
                asset: named,
                amount: stated,
                ..
            } if *named == asset => amount == stated,
            _ => asset == Asset::Coin && *amount == natural(call.value),
        };
        let is_counted = is_paid(asset) && assets.is_limited(asset);
        match owners.has(holder) {
            true => *change < BigInt::ZERO && (is_sent || is_counted),
            false => is_sent || is_counted || numbers.contains(amount),
        }
    };
    Bounds::new(
        effects.clone(),
        owners,
        assets.chain.settings.tolerance_bps,
        is_exact,
    )
}

/// Runs the simulation, and takes a token's `false` for the failure that it is.
pub async fn simulate(
    simulator: &Simulator<'_>,
    intent: &Intent,
    focus: &Focus,
) -> Result<Simulation> {
    let mut simulation = simulator.run(focus, intent).await?;
    if let (Intent::Transfer { asset, amount, .. }, Some(effects)) =
        (intent, &mut simulation.effects)
    {
        effects.round_to(*asset, amount);
    }
    let is_erc20_write = !simulator.transaction.data.is_empty()
        && matches!(intent, Intent::Allow { .. } | Intent::Transfer { .. });
    if is_erc20_write && simulation.returned[..] == [0; 32] {
        return Err(doomed(
            "the token answers false. Check the balance and the allowance.",
        ));
    }
    Ok(simulation)
}
