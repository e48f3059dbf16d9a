//! The calls of a batch, each planned in the state that those before it would leave.

use std::collections::BTreeSet;
use std::sync::Arc;

use alloy_primitives::aliases::{U48, U160};
use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::{SolCall, sol};
use chaingate_core::{Error, Result};
use chaingate_guard::{CleanUp, Funds, Proposal, Role, Row, View};
use chaingate_target::BatchCall;
use futures_util::{StreamExt, TryStreamExt, stream};
use num_bigint::Sign;

use super::bounded::REVOCATION_PRICE_FACTOR;
use super::exact::Decoded;
use super::prepare;
use crate::asset::{Allowance, Asset, Right};
use crate::quote::assets::Assets;
use crate::quote::underlying::balance;
use crate::quote::{Call, Quote};
use crate::rpc::caller::{CallRequest, Caller};
use crate::rpc::chain::Chain;
use crate::rpc::prelude::Prelude;
use crate::simulation::intent::Intent;
use crate::transaction::Transaction;
use crate::tx::driver::TxDriver;
use crate::tx::step::{Conditions, Kind};

sol! {
    /// Permit2's.
    function approve(address token, address spender, uint160 amount, uint48 expiration);
}

pub async fn rows(chain: &Arc<Chain>, calls: Vec<(&BatchCall, Call)>) -> Result<Vec<Row>> {
    let (account, chain_id) = tokio::try_join!(chain.account(), chain.confirm_id())?;
    let assets = Assets { chain, chain_id };
    let transactions = Vec::from_iter(calls.iter().map(|it| it.1.unpriced(chain_id)));
    let requests = Vec::from_iter(
        transactions
            .iter()
            .map(|it| CallRequest::of(account.address, it).to_json()),
    );
    let independent = independent(assets, &transactions);

    let plan = async |(at, (asked, call)): (usize, (&BatchCall, Call))| {
        let planning = Box::pin(prepare::plan(chain, call));
        let planned = match at < independent {
            true => planning.await,
            false => {
                Prelude {
                    calls: requests[..at].to_vec(),
                    ..Prelude::default()
                }
                .run(planning)
                .await
            }
        };
        let proposal = planned.map_err(|it| asked.blame(it))?;
        Ok::<_, Error>((asked.number, quote_of(&proposal)?, proposal))
    };
    let planning = Vec::from_iter(calls.into_iter().enumerate().map(plan));
    let planned: Vec<_> = stream::iter(planning)
        .buffered(BatchCall::AT_ONCE)
        .try_collect()
        .await?;
    let (quotes, proposals): (Vec<_>, Vec<_>) = planned
        .into_iter()
        .map(|(number, quote, it)| ((number, quote), it))
        .unzip();

    let (mut rows, mut has_gained) = (Vec::new(), false);
    for (at, proposal) in proposals.into_iter().enumerate() {
        let (quote, mut clean_ups) = (&quotes[at].1, Vec::new());
        for right in quote
            .grants
            .allowances
            .keys()
            .filter(|it| it.owner == account.address)
        {
            if let Some((user, _)) = quotes[at + 1..].iter().rfind(|it| uses(&it.1, right)) {
                let driver = TxDriver::new(
                    Caller::plain(Arc::clone(chain)),
                    account.clone(),
                    chain_id,
                    Decoded(Arc::clone(chain)),
                );
                clean_ups.push(CleanUp {
                    proposal: revocation(driver, right, quote, &proposal),
                    user: *user,
                });
            }
        }
        rows.push(Row {
            proposal,
            // One that sends for itself may choose its own nonce.
            overlaps: quote.is_plain_transfer() && account.signer.relayer().is_none(),
            funds: funds(assets, quote, at < independent, has_gained).await?,
            clean_ups,
        });
        let coins = quote
            .effects()
            .and_then(|it| it.changes.get(&(account.address, Asset::Coin.into())));
        has_gained |= coins.is_some_and(|it| it.sign() == Sign::Plus);
    }
    Ok(rows)
}

/// How many of the first calls need nothing of each other but the balances, which are added up. Trying each of a
/// payroll's after all the others would cost the node the square of their number.
fn independent(assets: Assets<'_>, all: &[Transaction]) -> usize {
    let mut allowed = BTreeSet::new();
    let stands_alone =
        |it: &&Transaction| match Intent::read(it, assets.known_unit(it.to).is_some()) {
            Intent::Transfer { from: None, .. } => true,
            Intent::Allow { token, spender, .. } => allowed.insert((token, spender)),
            _ => false,
        };
    all.iter().take_while(stands_alone).count().max(1)
}

fn quote_of(proposal: &Proposal) -> Result<Box<Quote>> {
    match proposal
        .plan
        .terms
        .steps
        .first()
        .map(|it| it.conditions())
        .transpose()?
    {
        Some(Conditions {
            kind: Kind::Exact { quote, .. },
            ..
        }) => Ok(quote),
        _ => Err(Error::internal("a call of a batch has no quote")),
    }
}

/// A simulation after the earlier calls has checked its tokens, but charged no fees. `has_gained` says that one of
/// those calls brings in coins, which this one may send on.
async fn funds(
    assets: Assets<'_>,
    quote: &Quote,
    is_independent: bool,
    has_gained: bool,
) -> Result<Vec<Funds>> {
    let wallet = quote.focus.owners.wallet;
    let mut needs = vec![(
        Asset::Coin,
        if has_gained {
            quote.max_total_fee()
        } else {
            quote.max_cost()
        },
    )];
    if let Intent::Transfer {
        asset: asset @ Asset::Token(_),
        from: None,
        amount,
        ..
    } = &quote.intent
        && is_independent
        && !quote.is_unmeasured()
    {
        needs.push((
            *asset,
            quote
                .effects()
                .map_or(amount.clone(), |it| it.outflow(wallet, *asset)),
        ));
    }
    let mut funds = Vec::new();
    for (asset, needed) in needs {
        let (unit, held) = tokio::try_join!(assets.unit(asset), balance(assets, wallet, asset))?;
        funds.push(Funds {
            asset: format!("{asset:?}"),
            account: wallet.to_string(),
            unit,
            needed,
            held,
        });
    }
    Ok(funds)
}

fn uses(quote: &Quote, right: &Right) -> bool {
    let is_drawn = quote.effects().is_some_and(|it| it.drawn.contains(right));
    quote.intent == Intent::Other && (is_drawn || quote.transaction.to == right.spender)
}

/// `granting` has set the allowance, which costs more than clearing it.
fn revocation(driver: TxDriver, right: &Right, granting: &Quote, grant: &Proposal) -> Proposal {
    let Right {
        token,
        spender,
        via,
        ..
    } = *right;
    let data: Bytes = match via {
        None => Allowance { token, spender }.approval(U256::ZERO),
        Some(_) => approveCall {
            token,
            spender,
            amount: U160::ZERO,
            expiration: U48::ZERO,
        }
        .abi_encode()
        .into(),
    };
    let to: Address = via.unwrap_or(token);
    let most = Transaction {
        to,
        value: U256::ZERO,
        data,
        max_fee: granting
            .transaction
            .max_fee
            .saturating_mul(REVOCATION_PRICE_FACTOR),
        ..granting.transaction
    };
    let identity = prepare::identity(most.value, &most.data);
    let conditions = Conditions {
        most,
        max_surcharge: granting.max_surcharge.clone(),
        replaces: None,
        kind: Kind::Bounded {
            outflows: None,
            granted: None,
        },
    };
    let view = View {
        headline: format!("Revoke the allowance of {spender}, which its batch did not use"),
        ..View::default()
    };
    let steps = vec![conditions.into_step(Role::CleanUp, "approve", None)];
    driver.propose(
        [&to.to_string(), "clean-up", &identity],
        steps,
        view,
        grant.plan.time,
    )
}
