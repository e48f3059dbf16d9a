//! A transaction, tried and priced: what it does to the wallet, and the bounds that a yes sets.

pub mod fees;
pub mod spends;
pub mod surcharge;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use alloy_primitives::{Address, Bytes, U256};
use chaingate_core::amount::Unit;
use chaingate_core::json::pairs;
use chaingate_core::{Code, Error, Json, Result};
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};
use spends::{Assets, spend_unknown};
use tokio::try_join;

use crate::Pin;
use crate::abi::Abi;
use crate::asset::Asset;
use crate::coin_token::CoinToken;
use crate::listing::Listing;
use crate::rpc::caller::doomed;
use crate::rpc::chain::Chain;
use crate::rpc::token;
use crate::simulation::bounds::Bounds;
use crate::simulation::effects::Effects;
use crate::simulation::intent::Intent;
use crate::simulation::simulator::{Simulation, Simulator};
use crate::transaction::Transaction;
use crate::words::natural;

/// An allowance this large has no limit, whatever the token's supply.
const UNLIMITED_BITS: u64 = 128;

#[derive(Debug)]
pub struct Call {
    pub to: Address,
    pub value: U256,
    pub data: Bytes,
    pub method: String,
    /// For a call that is no plain transfer or allowance.
    pub headline: String,
    /// Decoded from `data`.
    pub arguments: String,
    /// The amount of a transfer as the caller spelled it, and the unit that it was read in.
    pub spelled: Option<(Json, Unit)>,
    pub within_limits: bool,
    /// `None` for a transfer of the native coin.
    pub contract: Option<Pinned>,
}

/// A contract whose pin has just held.
#[derive(Clone, Debug)]
pub struct Pinned {
    pub listing: Arc<Listing>,
    pub abi: Arc<Abi>,
    pub pin: Pin,
    pub caveat: Option<&'static str>,
}

/// A call, tried and priced.
#[derive(Debug, Serialize, Deserialize)]
pub struct Quote {
    pub transaction: Transaction,
    pub intent: Intent,
    /// `None` where the node cannot show effects.
    pub bounds: Option<Bounds>,
    /// The new allowance of each token and spender, where it is not lowered.
    #[serde(with = "pairs")]
    pub grants: BTreeMap<(Address, Address), BigUint>,
    pub is_unlimited: bool,
    /// The most that is accepted on top of gas.
    pub max_surcharge: BigUint,
    /// The tokens whose balances are read even if no log names them.
    pub watched: BTreeSet<Address>,
}

impl Quote {
    pub fn max_total_fee(&self) -> BigUint {
        fees::max_for_gas(&self.transaction) + &self.max_surcharge
    }

    /// In the native coin.
    pub fn max_cost(&self) -> BigUint {
        let leaving = self.effects().map(|effects| effects.outflow(Asset::Coin));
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
            ..
        } = &self.intent
        else {
            return false;
        };
        let only_that = |effects: &Effects| {
            effects.outflow(*asset) <= *amount
                && effects.count() == usize::from(effects.changes.contains_key(asset))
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
    let watched = assets.known_tokens();
    let simulator = Simulator {
        chain,
        wallet,
        transaction: &transaction,
        abi: call.contract.as_ref().map(|pinned| &*pinned.abi),
    };
    let (simulation, max_surcharge) = try_join!(
        simulate(&simulator, &intent, &watched),
        surcharge::most(chain, &transaction)
    )?;

    let says_nothing = matches!(intent, Intent::Other | Intent::Operator { .. });
    let may_hide_a_spend = match &simulation.effects {
        Some(effects) => {
            let is_limited = |asset: &Asset| !assets.written(*asset).is_empty();
            let may_move = |asset: &&Asset| says_nothing || **asset == Asset::Token(call.to);
            // A token's own code can grant an allowance to anyone, and only its log would say to whom.
            let may_grant = says_nothing && is_limited(&Asset::Token(call.to));
            effects.is_partial
                && (may_grant || effects.unread.iter().filter(may_move).any(is_limited))
        }
        None => {
            let sends_to_code = call.contract.is_none() && !chain.code(call.to).await?.is_empty();
            (sends_to_code || says_nothing) && assets.is_any_limited()
        }
    };
    if may_hide_a_spend {
        return Err(spend_unknown());
    }
    let shown = simulation.effects.as_ref();
    let mut grants = shown.map(|it| it.allowances.clone()).unwrap_or_default();
    if let Some((pair, declared, current)) = declared_allowance(chain, wallet, &intent).await?
        && declared >= current
        && declared != BigUint::ZERO
    {
        let granted = grants.entry(pair).or_default();
        *granted = declared.max(granted.clone());
    }
    let is_unlimited = is_unlimited(chain, &intent, simulation.effects.as_ref(), &grants).await?;
    let allowed = |it: &Pinned| {
        it.listing
            .rules(assets.chain_id)
            .all(|it| it.allow_unlimited)
    };
    if is_unlimited && !call.contract.as_ref().is_some_and(allowed) {
        let message = "This would let another account take without limit: an allowance above the token's total supply, or \
                       leave to move every NFT of a collection. Allow only what is needed. The operator can permit it \
                       with allow_unlimited = true on the contract called.";
        return Err(Error::new(Code::UnlimitedApproval, message));
    }

    let bounds = simulation.effects.map(|effects| {
        let stated = |asset| match &intent {
            Intent::Transfer {
                asset: named,
                amount,
                ..
            } if *named == asset => amount.clone(),
            _ if asset == Asset::Coin => natural(call.value),
            _ => BigUint::ZERO,
        };
        // What is counted against a limit is what is simulated, so no more than that may leave.
        let is_exact =
            |asset| effects.outflow(asset) == stated(asset) || !assets.written(asset).is_empty();
        Bounds::new(effects.clone(), chain.settings.tolerance_bps, is_exact)
    });
    Ok(Quote {
        transaction,
        intent,
        bounds,
        grants,
        is_unlimited,
        max_surcharge,
        watched,
    })
}

/// The token and spender that `intent` names, the allowance that it would leave, and today's.
pub async fn declared_allowance(
    chain: &Chain,
    wallet: Address,
    intent: &Intent,
) -> Result<Option<((Address, Address), BigUint, BigUint)>> {
    let Intent::Allow {
        token,
        spender,
        amount,
        adds,
    } = intent
    else {
        return Ok(None);
    };
    let current = token::ask_number(chain, *token, token::allowance(wallet, *spender));
    let current = current.await?.unwrap_or_default();
    let declared = amount + &current * u8::from(*adds);
    Ok(Some(((*token, *spender), declared, current)))
}

/// Runs the simulation, and takes a token's `false` for the failure that it is.
pub async fn simulate(
    simulator: &Simulator<'_>,
    intent: &Intent,
    watched: &BTreeSet<Address>,
) -> Result<Simulation> {
    let mut simulation = simulator.run(watched, intent).await?;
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

async fn is_unlimited(
    chain: &Chain,
    intent: &Intent,
    effects: Option<&Effects>,
    grants: &BTreeMap<(Address, Address), BigUint>,
) -> Result<bool> {
    let for_all =
        effects.is_some_and(|effects| effects.operators.iter().any(|(.., id)| id.is_none()));
    if for_all || matches!(intent, Intent::Operator { .. }) {
        return Ok(true);
    }
    for ((token, _), allowance) in grants {
        if allowance.bits() > UNLIMITED_BITS
            || token::total_supply(chain, *token)
                .await?
                .is_some_and(|supply| *allowance > supply)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
