//! From a call to a plan: simulate it, price it, and work out what it spends.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use alloy_primitives::{Address, Bytes, U256};
use num_bigint::BigUint;
use tokio::try_join;

use super::abi::Abi;
use super::bounds::Bounds;
use super::chain::{Chain, natural};
use super::contract::Listing;
use super::effects::Effects;
use super::intent::Intent;
use super::quoted::Quoted;
use super::simulate::{FAILED, Simulation, Trial};
use super::spends::{Asset, Assets, Outlay};
use super::transaction::Transaction;
use super::{Pin, fees, token, view};
use crate::base::{Code, Error, Result};
use crate::guard::Plan;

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
#[derive(Debug)]
pub struct Quote {
    pub transaction: Transaction,
    pub intent: Intent,
    /// `None` where the node cannot show effects.
    pub bounds: Option<Bounds>,
    /// The new allowance of each token and spender, where it is not lowered.
    pub grants: BTreeMap<(Address, Address), BigUint>,
    pub is_unlimited: bool,
    /// The most that is accepted on top of gas.
    pub most_surcharge: BigUint,
    /// The tokens whose balances are read even if no log names them.
    pub watched: BTreeSet<Address>,
}

impl Quote {
    pub fn most_fee(&self) -> BigUint {
        fees::most_for_gas(&self.transaction) + &self.most_surcharge
    }

    /// In the native coin.
    pub fn most_cost(&self) -> BigUint {
        natural(self.transaction.value) + self.most_fee()
    }

    pub fn effects(&self) -> Option<&Effects> {
        self.bounds.as_ref().map(|bounds| &bounds.expected)
    }

    /// Whether it sends the wallet's own asset to someone, and does nothing else.
    fn is_plain_transfer(&self) -> bool {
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

pub async fn plan(chain: &Arc<Chain>, call: Call) -> Result<Plan> {
    let account = chain.account().await?;
    let wallet = account.address;
    let (chain_id, block) = try_join!(chain.confirm_id(), chain.latest_block())?;
    let assets = Assets { chain, chain_id };
    if call.contract.is_none() {
        Pin::check_if_pinned(chain, chain_id, call.to).await?;
    }
    if call.contract.is_some() && !assets.written(Asset::Token(call.to)).is_empty() {
        // Limits that do not fit a contract refuse all its writes, not only those that move it.
        let unit = assets.unit(Asset::Token(call.to)).await?;
        crate::guard::WrittenLimits::strictest(&assets.written(Asset::Token(call.to)), &unit)?;
    }

    let mut transaction = Transaction {
        chain_id,
        to: call.to,
        value: call.value,
        data: call.data.clone(),
        gas: 0,
        max_fee: 0,
        tip: None,
    };
    let abi = call.contract.as_ref().map(|pinned| &*pinned.abi);
    let estimate = Trial {
        chain,
        wallet,
        transaction: &transaction,
        abi,
    }
    .estimate_gas()
    .await?;
    fees::set_gas(chain, &mut transaction, estimate)?;
    fees::set_price(chain, &mut transaction, &block).await?;
    let quote = quote(assets, wallet, &call, transaction).await?;
    afford(chain, wallet, quote.most_cost()).await?;

    let outlay = Outlay {
        contract: call.to,
        value: natural(call.value),
        intent: &quote.intent,
        effects: quote.effects(),
        grants: quote.grants.clone(),
    };
    let mut spends = assets.spends(&outlay).await?;
    spends.push(assets.fee(quote.most_fee())?);
    let view = view::of(assets, wallet, &call, &quote).await?;
    let routine = call.within_limits && quote.is_plain_transfer();

    let code = call
        .contract
        .as_ref()
        .map(|pinned| format!("{:?}", pinned.pin.facts()))
        .unwrap_or_default();
    let quoted = Quoted {
        chain: Arc::clone(chain),
        account,
        quote,
        contract: call.contract,
        replaces: None,
    };
    let arguments = format!("{} {}", call.value, call.data);
    let mut plan = quoted.into_plan(&call.method, &arguments, view, block.time())?;
    (plan.routine, plan.terms.spends, plan.terms.code) = (routine, spends, code);
    Ok(plan)
}

async fn quote(
    assets: Assets<'_>,
    wallet: Address,
    call: &Call,
    transaction: Transaction,
) -> Result<Quote> {
    let chain = assets.chain;
    let is_token = call
        .contract
        .as_ref()
        .is_some_and(|pinned| pinned.pin.unit.is_some());
    let intent = Intent::read(call.to, is_token, call.value, &call.data);
    let watched = assets.known_tokens();
    let trial = Trial {
        chain,
        wallet,
        transaction: &transaction,
        abi: call.contract.as_ref().map(|pinned| &*pinned.abi),
    };
    let (simulation, surcharge) = try_join!(
        simulate(&trial, &intent, &watched),
        fees::surcharge(chain, &transaction)
    )?;

    if simulation.effects.is_none() {
        let sends_to_code = call.contract.is_none() && !chain.code(call.to).await?.is_empty();
        if sends_to_code || matches!(intent, Intent::Other | Intent::Operator { .. }) {
            assets.refuse_if_any_limited()?;
        }
    }
    let mut grants = simulation
        .effects
        .as_ref()
        .map(|effects| effects.allowances.clone())
        .unwrap_or_default();
    if let Intent::Allow {
        token,
        spender,
        amount,
        adds,
    } = &intent
    {
        let current = token::ask_number(chain, *token, token::allowance(wallet, *spender))
            .await?
            .unwrap_or_default();
        let declared = if *adds {
            amount + &current
        } else {
            amount.clone()
        };
        if declared >= current && declared != BigUint::ZERO {
            let granted = grants.entry((*token, *spender)).or_default();
            *granted = declared.max(granted.clone());
        }
    }
    let is_unlimited = is_unlimited(chain, &intent, simulation.effects.as_ref(), &grants).await?;
    let allowed = |pinned: &Pinned| {
        pinned
            .listing
            .rules(assets.chain_id)
            .all(|rules| rules.allow_unlimited)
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
        most_surcharge: surcharge * 2_u8,
        watched,
    })
}

/// Runs the trial, and takes a token's `false` for the failure that it is.
pub async fn simulate(
    trial: &Trial<'_>,
    intent: &Intent,
    watched: &BTreeSet<Address>,
) -> Result<Simulation> {
    let allowance = if let Intent::Allow { token, spender, .. } = intent {
        Some((*token, *spender))
    } else {
        None
    };
    let simulation = trial.run(watched, allowance).await?;
    let is_erc20_write = matches!(
        intent,
        Intent::Allow { .. }
            | Intent::Transfer {
                asset: Asset::Token(_),
                ..
            }
    );
    if is_erc20_write && simulation.returned[..] == [0; 32] {
        return Err(Error::new(
            Code::SimulationFailed,
            "the token answers false. Check the balance and the allowance.",
        )
        .about(FAILED));
    }
    Ok(simulation)
}

/// A transaction that the wallet cannot pay for would be signed, and then stuck.
pub async fn afford(chain: &Chain, wallet: Address, needed: BigUint) -> Result<()> {
    let balance = chain.balance(wallet).await?;
    if balance >= needed {
        return Ok(());
    }
    let coin = chain.coin();
    let message = format!(
        "with its fee it may take {}, and {wallet} has {}. Fund it, or send less.",
        coin.format(&needed),
        coin.format(&balance)
    );
    Err(Error::new(Code::SimulationFailed, message).about(FAILED))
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

/// What passed its simulation before the approval and fails it now is a change of terms.
pub fn no_longer(error: Error) -> Error {
    match error.code {
        Code::SimulationFailed => Error {
            code: Code::TermsChanged,
            ..error.about("Things changed while the approval was open")
        },
        _ => error,
    }
}
