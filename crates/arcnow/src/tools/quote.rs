//! `arcnow_quote_buy`, `arcnow_quote_sell` and `arcnow_quote_launch`.

use std::sync::Arc;

use alloy_primitives::{Address, address};
use chaingate_core::amount::Decimal;
use chaingate_core::{Reply, Result, merged};
use chaingate_venue::argument::{Kind, invalid};
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde_json::json;

use super::arguments;
use crate::abi::Launchpad;
use crate::launching::Wish;
use crate::order::{Order, Side};
use crate::token::Status;
use crate::{Arcnow, gas};

/// Stands in for a buyer, where coins can be pretended.
const NOBODY: Address = address!("0000000000000000000000000000000000c0ffee");

#[derive(Deserialize)]
struct Args {
    address: Address,
    #[serde(alias = "quoteIn", alias = "tokensIn")]
    amount: Decimal,
    #[serde(alias = "buyer", alias = "holder")]
    trader: Option<Address>,
    referrer: Option<Address>,
}

#[derive(Deserialize)]
struct LaunchArgs {
    #[serde(flatten)]
    wish: Wish,
    creator: Option<Address>,
}

pub fn buy() -> Tool<Arcnow> {
    let description = "What a buy of an arcnow.io token would get now, on its curve or in its pool: the tokens, the average \
                       price beside the spot price, each fee, and the floor at four slippages. Sends nothing.";
    let buyer = Kind::Address.optional("buyer", "For a pool in an ERC-20 quote token: an address that holds enough of it. The signer if left out");
    let arguments = vec![
        arguments::address(),
        arguments::quote_in(),
        arguments::referrer(),
        buyer,
    ];
    Tool::read(("quote_buy", description), arguments, |venue, args| {
        trade(venue, Side::Buy, args)
    })
}

pub fn sell() -> Tool<Arcnow> {
    let description = "What a sell of an arcnow.io token would bring now, on its curve or in its pool: the proceeds, the \
                       average price beside the spot price, each fee, and whether an allowance is needed. Sends nothing.";
    let holder = Kind::Address.optional(
        "holder",
        "For a pool: an address that holds the tokens. The signer if left out",
    );
    let arguments = vec![
        arguments::address(),
        arguments::tokens_in(),
        holder,
        arguments::referrer(),
    ];
    Tool::read(("quote_sell", description), arguments, |venue, args| {
        trade(venue, Side::Sell, args)
    })
}

pub fn launch() -> Tool<Arcnow> {
    let description = "What launching a token on arcnow.io would cost now, what the initial buy would get, and whether it \
                       would graduate at once. Sends nothing.";
    let mut arguments = Wish::arguments();
    arguments.push(Kind::Address.optional(
        "creator",
        "Who would launch it, to have its addresses predicted",
    ));
    Tool::read(("quote_launch", description), arguments, price_launch)
}

async fn trade(venue: Arc<Arcnow>, side: Side, args: Args) -> Result<Reply> {
    let token = venue.token(args.address).await?;
    token.refuse_if_stranded()?;
    let amount = side.amount(&token, &args.amount)?;
    let in_pool = token.status == Status::Pool;
    let key = if side == Side::Buy { "buyer" } else { "holder" };
    let trader = match args.trader.or(venue.caller.chain.wallet().await?) {
        Some(trader) => trader,
        None if !in_pool || (side == Side::Buy && token.quote.is_native()) => NOBODY,
        None => {
            return Err(invalid(
                key,
                "a pool is quoted by trying the swap, and this server has no key. Give an address that holds what would be paid.",
            ));
        }
    };
    let market = venue.market(&token, trader, args.referrer, None).await?;
    let order = Order {
        token,
        side,
        amount,
        trader,
        market,
    };
    let priced = venue.price(&order).await?;

    let mut result = merged(order.heading(), priced.details);
    result["floors"] = order.floors(priced.out);
    let pull = if trader == NOBODY {
        None
    } else {
        venue.pull_of(&order).await?
    };
    if let Some(pull) = pull {
        result["approvalNeeded"] = pull.is_short().into();
        result["allowance"] = json!({"owner": trader.to_string(), "spender": order.contract().to_string(), "amount": pull.show(pull.standing)});
    }
    let unused = (args.trader.is_some() && !in_pool && order.allowance().is_none())
        .then(|| format!("`{key}` was not used: a curve's price is the same for everyone."));
    let graduates = priced.graduates.then(|| gas::GRADUATION_WARNING.to_owned());
    Ok(Reply::rpc(result)
        .warning(order.token.imitation_warning())
        .warning(priced.warning)
        .warning(graduates)
        .warning(unused))
}

async fn price_launch(venue: Arc<Arcnow>, args: LaunchArgs) -> Result<Reply> {
    let quote = venue.quote_token(args.wish.quote_address(&venue)?).await?;
    let launch = args.wish.in_quote(&venue, quote)?;
    let cost = launch.cost(&venue).await?;
    let mut result = merged(
        launch.describe(&cost),
        json!({
            "paidBy": launch.quote.how_it_is_paid(),
            "tokensOut": launch.show(cost.tokens_out),
            "graduates": cost.graduates,
            "mostUsableInitialBuy": launch.quote.show(cost.max_usable),
            "template": cost.template.describe(&launch.quote, &launch.unit),
        }),
    );
    if let Some(creator) = args.creator {
        let predict = Launchpad::predictAddressesCall {
            creator,
            params: launch.params.clone(),
        };
        let predicted = venue
            .caller
            .ask(venue.network().contracts.launchpad, predict)
            .await?;
        result["predicted"] = json!({
            "token": predicted.token.to_string(),
            "curve": predicted.curve.to_string(),
            "note": "These hold until this creator's next launch.",
        });
    }
    let unspendable = (!launch.quote.is_configured).then(|| {
        "This quote token is not in the operator's network, so arcnow_launch will refuse it."
            .to_owned()
    });
    let graduates = cost.graduates.then(|| gas::GRADUATION_WARNING.to_owned());
    Ok(Reply::rpc(result)
        .warning(launch.warnings(&cost))
        .warning(graduates)
        .warning(unspendable))
}
