//! `arcnow_buy` and `arcnow_sell`: their arguments, and the gates that an order must pass.

use std::sync::Arc;

use alloy_primitives::{Address, U256};
use chaingate_core::amount::Decimal;
use chaingate_core::{Code, Error, Result};
use chaingate_evm::curated::{Allowance, TxPlan};
use chaingate_target::Prepared;
use chaingate_venue::argument::{Argument, Kind, invalid};
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde_json::json;

use super::arguments;
use crate::allowance::Pull;
use crate::order::{Order, Side, only_on_a_curve};
use crate::token::Status;
use crate::trade::Trade;
use crate::{Arcnow, caps};

const SHORT_ALLOWANCE: Code = Code::own("InsufficientAllowance");

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Args {
    address: Address,
    #[serde(alias = "quoteIn", alias = "tokensIn")]
    amount: Decimal,
    slippage_bps: u32,
    max_total_cost: Option<Decimal>,
    deadline_minutes: Option<u64>,
    referrer: Option<Address>,
    gas_limit: Option<u64>,
    recipient: Option<Address>,
    #[serde(default)]
    approve_router: bool,
}

pub fn buy() -> Tool<Arcnow> {
    let description = "Buys an arcnow.io token, on its curve or in its pool, once a person approves or within the \
                       operator's limits. Grants an exact allowance first if the quote token needs one. Quote it first.";
    let gas_limit = Kind::Count(100_000..=30_000_000).optional(
        "gasLimit",
        "100000 to 30000000, on a curve only. Best left out",
    );
    let arguments = [
        arguments::address(),
        arguments::quote_in(),
        arguments::slippage(),
        arguments::max_total_cost(),
        gas_limit,
    ];
    Tool::write(
        ("buy", description),
        with_shared(arguments),
        |venue, args, identity| prepare(venue, Side::Buy, args, identity),
    )
    .paying()
}

pub fn sell() -> Tool<Arcnow> {
    let description = "Sells an arcnow.io token, on its curve or in its pool, once a person approves or within the \
                       operator's limits. Quote it first.";
    let approve = Kind::Flag.optional(
        "approveRouter",
        "In a pool only: true lets the router take exactly the tokens sold, if it may not already",
    );
    let arguments = [
        arguments::address(),
        arguments::tokens_in(),
        arguments::slippage(),
        approve,
    ];
    Tool::write(
        ("sell", description),
        with_shared(arguments),
        |venue, args, identity| prepare(venue, Side::Sell, args, identity),
    )
    .paying()
}

fn with_shared(own: impl IntoIterator<Item = Argument>) -> Vec<Argument> {
    let shared = [
        Kind::Count(1..=60).optional(
            "deadlineMinutes",
            "How long after the approval it may be mined: 1 to 60; 5 if left out",
        ),
        arguments::referrer(),
        Kind::Address.optional(
            "recipient",
            "An address that is paid in place of the signer. In a pool only",
        ),
    ];
    own.into_iter().chain(shared).collect()
}

async fn prepare(venue: Arc<Arcnow>, side: Side, args: Args, identity: String) -> Result<Prepared> {
    let trader = venue.caller.chain.sender().await?;
    let token = venue.genuine_token(args.address).await?;
    token.refuse_if_stranded()?;
    let mut spends = Vec::new();
    if side == Side::Buy {
        venue.cap(&token.quote)?;
    }
    let amount = side.amount(&token, &args.amount)?;
    if let Some(most) = &args.max_total_cost {
        // All of it counts, even if the curve will send some back.
        spends.push(venue.spend(&token.quote, amount)?);
        caps::check_max_total_cost(
            &token.quote,
            amount,
            token.quote.read("maxTotalCost", most)?,
        )?;
    }
    venue.check_slippage(args.slippage_bps)?;
    match token.status {
        Status::Pool if args.gas_limit.is_some() => return Err(only_on_a_curve("gasLimit")),
        Status::Curve if args.approve_router => {
            return Err(invalid(
                "approveRouter",
                "this token is still on its curve, which needs no allowance. Leave it out.",
            ));
        }
        _ => {}
    }
    let market = venue
        .market(&token, trader, args.referrer, args.recipient)
        .await?;
    let order = Order {
        token,
        side,
        amount,
        trader,
        market,
    };

    let pull = venue.pull_of(&order).await?;
    if let Some(pull) = pull
        .as_ref()
        .filter(|pull| side == Side::Sell && pull.is_short() && !args.approve_router)
    {
        return Err(short_allowance(pull, trader));
    }
    let priced = venue.price(&order).await?;
    if priced.out.is_zero() {
        return Err(Error::new(
            Code::InvalidArgument,
            "That amount is too small to get anything for. Trade more.",
        ));
    }
    let routine = is_routine(&venue, &order, &args);
    if routine && side == Side::Sell {
        spends.push(venue.spend(&order.token.quote, priced.out)?);
    }
    let trade = Trade {
        floor: order.floor(priced.out, args.slippage_bps),
        graduates: priced.graduates,
        priced,
        deadline: U256::ZERO,
        slippage_bps: args.slippage_bps,
        minutes: args.deadline_minutes.unwrap_or(5),
        gas_limit: args.gas_limit,
        venue,
        order,
        pull,
    };
    let tx_plan = TxPlan {
        routine,
        ..trade.tx_plan(identity, spends).await?
    };
    let caller = trade.venue.caller.clone();
    Ok(tx_plan.propose(caller, trade).await?.into())
}

/// Whether the operator lets this go unasked: a listed token, for the signer, under a daily cap.
fn is_routine(venue: &Arcnow, order: &Order, args: &Args) -> bool {
    venue.settings.unattended.as_ref().is_some_and(|it| {
        it.tokens.contains(&order.token.address) && it.quotes.contains(&order.token.quote.address)
    }) && venue.cap(&order.token.quote).is_ok()
        && order.receiver() == order.trader
        && args.referrer.is_none()
        && args.gas_limit.is_none()
}

fn short_allowance(pull: &Pull, owner: Address) -> Error {
    let Allowance { token, spender } = pull.allowance;
    let (needed, standing) = (pull.show(pull.amount), pull.show(pull.standing));
    let cause = format!(
        "The router {spender} may take {standing} of token {token} from {owner}, and this sells {needed}."
    );
    let detail = json!({"token": token.to_string(), "owner": owner.to_string(), "spender": spender.to_string(), "amount": needed, "allowance": standing});
    Error::unsent(
        SHORT_ALLOWANCE,
        cause,
        "Call again with approveRouter: true to allow exactly that much.",
    )
    .with_detail(detail)
}
