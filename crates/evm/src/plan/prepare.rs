//! From a call to a plan: its quote, what it spends, and what the person reads.

use std::sync::Arc;

use alloy_primitives::{Bytes, U256};
use chaingate_core::Result;
use chaingate_guard::{Proposal, WrittenLimits};
use chaingate_target::ambiguity;
use tokio::try_join;

use super::exact::ExactPlan;
use super::reading::Reading;
use super::view;
use crate::Pin;
use crate::asset::Asset;
use crate::quote::assets::Assets;
use crate::quote::{Call, Pinned, fees, quote};
use crate::rpc::chain::Chain;
use crate::words::natural;

pub const NO_EFFECTS: &str = "The node shows no effects, so nothing goes unattended.";

pub async fn plan(chain: &Arc<Chain>, call: Call) -> Result<Proposal> {
    let account = chain.account().await?;
    let wallet = account.address;
    let (chain_id, block) = try_join!(chain.confirm_id(), chain.latest_block())?;
    let assets = Assets { chain, chain_id };
    if call.contract.is_none() {
        Pin::check_if_pinned(chain, chain_id, call.to).await?;
    }
    let own = match call.contract {
        Some(_) => assets.canonical(Asset::Token(call.to)),
        None => Asset::Coin,
    };
    // Limits that do not fit a contract refuse all its writes, not only those that move it.
    let per_call = match &assets.written(own)[..] {
        [] => None,
        written => {
            let unit = assets.unit(own).await?;
            let most = WrittenLimits::strictest(written, &unit)?.per_call;
            most.map(|most| unit.number(&most))
        }
    };

    let mut transaction = call.unpriced(chain_id);
    let abi = call.contract.as_ref().map(|pinned| &*pinned.abi);
    fees::fill_in(chain, wallet, &mut transaction, abi, &block).await?;
    // A node refuses to simulate at a price that the wallet cannot pay.
    fees::afford(
        chain,
        wallet,
        natural(call.value) + fees::max_for_gas(&transaction),
    )
    .await?;
    let quote = quote(assets, wallet, &call, transaction).await?;
    fees::afford(chain, wallet, quote.max_cost()).await?;

    quote.grants.refuse_if_expired(block.time())?;
    let reading = Reading::of(assets, &call, &quote).await?;
    let mut spends = reading.spends().await?;
    spends.push(assets.fee(quote.max_total_fee())?);
    let view = view::of(&reading).await?;
    let has_leave = call.within_limits || (own == Asset::Coin && chain.settings.within_limits);
    let routine = has_leave && quote.is_plain_transfer();
    let is_as_worded =
        quote.is_plain_transfer() && quote.effects().is_some() && !quote.is_unmeasured();
    let doubt = match &call.spelled {
        _ if !routine => None,
        _ if quote.effects().is_none() || quote.is_unmeasured() => Some(NO_EFFECTS.to_owned()),
        Some((given, unit)) => per_call.and_then(|most| ambiguity(given, unit, &most)),
        None => None,
    };

    if routine {
        // It was asked ahead, and the signature may need it at once.
        let _ = chain.nonce(wallet, "pending").await;
    }

    let code = call.contract.as_ref().map(Pinned::code).unwrap_or_default();
    let exact = ExactPlan {
        chain: Arc::clone(chain),
        account,
        quote,
        contract: call
            .contract
            .map(|it| (it.listing.settings.name.clone(), it.pin)),
        replaces: None,
    };
    let mut proposal = exact.propose(&call.method, &call.identity, view, block.time());
    let plan = &mut proposal.plan;
    (plan.routine, plan.terms.spends, plan.terms.code) = (routine, spends, code);
    plan.doubt = doubt.or_else(|| block.misdated(&chain.settings.endpoint).filter(|_| routine));
    if is_as_worded {
        plan.view.abridge();
    }
    plan.waived = chain.waives_approval(chain_id);
    plan.doubt.take_if(|_| plan.waived);
    Ok(proposal)
}

/// What tells a call from any other of its method.
pub fn identity(value: U256, data: &Bytes) -> String {
    format!("{value} {data}")
}
