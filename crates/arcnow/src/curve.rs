//! Trades on a bonding curve: the contract's own quotes, and fills from its logs.

use alloy_primitives::{Address, U256};
use alloy_sol_types::SolCall;
use chaingate_core::{Code, Error, Json, Reply, Result, merged};
use chaingate_evm::curated::{Batch, Caller, Erc20, Receipt, WHOLE_BPS, mul_div};
use serde_json::json;

use crate::abi::Curve;
use crate::order::{Order, Priced, Side};
use crate::{logs, shares};

pub async fn price(caller: &Caller, order: &Order, referrer: Address) -> Result<Priced> {
    let (token, quote, curve) = (&order.token, &order.token.quote, &order.token.curve);
    let (out, graduates, details, fee, (new_price, new_reserve)) = match order.side {
        Side::Buy => {
            let quoted = caller.ask(curve.address, Curve::quoteBuyCall::new((order.amount,)));
            let buy = quoted.await.map_err(if_closed)?;
            let spent = quote.charged(buy.spent);
            let details = json!({
                "quoteIn": quote.show(order.amount),
                "paidBy": quote.how_it_is_paid(),
                "tokensOut": token.show(buy.tokensOut),
                "spent": quote.show(spent),
                "refund": quote.show(order.amount.saturating_sub(spent)),
                "averagePrice": order.average(buy.spent, buy.tokensOut),
                "graduates": buy.graduates,
            });
            let after = (buy.newPrice, buy.newVirtualReserve);
            (buy.tokensOut, buy.graduates, details, buy.fee, after)
        }
        Side::Sell => {
            let quoted = caller.ask(curve.address, Curve::quoteSellCall::new((order.amount,)));
            let sell = quoted.await.map_err(if_closed)?;
            let out = quote.payable(sell.quoteOut);
            let details = json!({
                "tokensIn": token.show(order.amount),
                "quoteOut": quote.show(out),
                "gross": quote.show(sell.gross),
                "averagePrice": order.average(sell.gross, order.amount),
                "approvalNeeded": false,
            });
            let after = (sell.newPrice, sell.newVirtualReserve);
            (out, false, details, sell.fee, after)
        }
    };
    let unreal = curve.virtual_reserve.saturating_sub(curve.raised);
    let details = merged(
        details,
        json!({
            "spotPrice": token.price(curve.price),
            "priceAfter": token.price(new_price),
            "raised": quote.show(curve.raised),
            "raisedAfter": quote.show(new_reserve.saturating_sub(unreal)),
            "fee": fee_with_payees(caller, order, fee, referrer).await?,
        }),
    );
    Ok(Priced {
        out,
        graduates,
        fee: quote.show(fee),
        warning: None,
        details,
    })
}

async fn fee_with_payees(
    caller: &Caller,
    order: &Order,
    fee: U256,
    referrer: Address,
) -> Result<Json> {
    let (quote, curve) = (&order.token.quote, &order.token.curve);
    let mut batch = Batch::default();
    let config = batch.ask(curve.address, Curve::feeConfigCall {});
    let split = batch.ask(curve.address, Curve::previewFeeSplitCall { fee, referrer });
    let answers = batch.run(caller).await?;
    let mut shares = shares::split(&answers.get(config)?, curve.fee_bps);
    let split = answers.get(split)?;
    for (role, payee, amount) in [
        ("creator", split.creator, split.toCreator),
        ("platform", split.platform, split.toPlatform),
        ("referrer", split.referrer, split.toReferrer),
        ("protocol", split.protocol, split.toProtocol),
    ] {
        shares[role]["payee"] = payee.to_string().into();
        shares[role]["amount"] = quote.show(amount).into();
    }
    if referrer.is_zero() {
        shares["referrer"]["note"] = "With no referrer, the platform gets this too.".into();
    }
    Ok(json!({"amount": quote.show(fee), "bps": shares::bps(curve.fee_bps), "split": shares}))
}

/// The curve was open when the token was read a moment ago.
fn if_closed(error: Error) -> Error {
    match error
        .detail
        .as_ref()
        .is_some_and(|detail| detail["error"] == "CurveGraduated")
    {
        true => Error::unsent(
            Code::TermsChanged,
            "The token has just left its curve, so it has no price there",
            "Call again.",
        ),
        false => error,
    }
}

pub fn fill(order: &Order, mined: &Receipt) -> Result<Reply> {
    let (token, quote, curve) = (&order.token, &order.token.quote, order.token.curve.address);
    let trade = mined
        .events::<Curve::Trade>(curve)
        .find(|trade| trade.trader == order.trader)
        .ok_or_else(|| logs::missing(mined, "Trade"))?;
    let (graduation, stranded) = logs::graduation(mined, curve);
    let is_withheld = mined
        .events::<Curve::PayoutDeferred>(curve)
        .any(|log| log.recipient == order.trader);
    let amounts = match order.side {
        Side::Buy => {
            let pulls = mined
                .events::<Erc20::Transfer>(quote.address)
                .filter(|log| (log.from, log.to) == (order.trader, curve));
            // A capped buy can cost a fraction of a base unit, and only the transfer shows how that was rounded.
            let pulled = pulls.map(|log| quote.wad(log.value)).next();
            let paid = pulled
                .unwrap_or(order.amount)
                .saturating_sub(logs::refund(mined, curve));
            let unreal = token
                .curve
                .virtual_reserve
                .saturating_sub(token.curve.raised);
            let raised = trade.newVirtualReserve.saturating_sub(unreal);
            let bought = json!({
                "paid": quote.show(paid),
                "tokensOut": token.show(trade.tokenAmount),
                "refund": quote.show(order.amount.saturating_sub(paid)),
                "averagePrice": order.average(trade.quoteAmount, trade.tokenAmount),
                "raised": quote.show(raised),
                "progressBps": shares::bps(mul_div(raised, U256::from(WHOLE_BPS), token.curve.target)).min(WHOLE_BPS),
            });
            merged(bought, graduation)
        }
        Side::Sell => json!({
            "tokensIn": token.show(trade.tokenAmount),
            "received": quote.show(if is_withheld { U256::ZERO } else { quote.payable(trade.quoteAmount) }),
            "averagePrice": order.average(trade.quoteAmount.saturating_add(trade.fee), trade.tokenAmount),
        }),
    };
    let (deferred, owed) = logs::deferred(mined, curve, quote, order.trader);
    let rest = json!({"fee": quote.show(trade.fee), "newPrice": token.price(trade.newPrice), "deferred": deferred});
    Ok(Reply::rpc(merged(amounts, rest))
        .warning(stranded)
        .warning(owed))
}
