//! Trades on a bonding curve: the contract's own quotes, and fills from its logs.

use alloy_primitives::{Address, U256};
use serde_json::json;

use super::abi::Curve;
use super::order::{Order, Priced, Side};
use super::token::Status;
use super::{QuoteToken, shares};
use crate::base::{Code, Error, Json, Reply, Result, merged};
use crate::evm::curated::{Batch, Caller, Erc20, Mined, WHOLE_BPS, mul_div};

pub async fn price(caller: &Caller, order: &Order, referrer: Address) -> Result<Priced> {
    let (token, quote, curve) = (&order.token, &order.token.quote, &order.token.curve);
    let (out, graduates, details, fee, new_price, new_reserve) = match order.side {
        Side::Buy => {
            let buy = caller
                .ask(
                    curve.address,
                    Curve::quoteBuyCall {
                        quoteIn: order.amount,
                    },
                )
                .await
                .map_err(if_closed)?;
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
            (
                buy.tokensOut,
                buy.graduates,
                details,
                buy.fee,
                buy.newPrice,
                buy.newVirtualReserve,
            )
        }
        Side::Sell => {
            let sell = caller
                .ask(
                    curve.address,
                    Curve::quoteSellCall {
                        tokensIn: order.amount,
                    },
                )
                .await
                .map_err(if_closed)?;
            let out = quote.payable(sell.quoteOut);
            let details = json!({
                "tokensIn": token.show(order.amount),
                "quoteOut": quote.show(out),
                "gross": quote.show(sell.gross),
                "averagePrice": order.average(sell.gross, order.amount),
                "approvalNeeded": false,
            });
            (
                out,
                false,
                details,
                sell.fee,
                sell.newPrice,
                sell.newVirtualReserve,
            )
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
    let (mut shares, split) = (
        shares::split(&answers.get(config)?, curve.fee_bps),
        answers.get(split)?,
    );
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
        true => Error::new(
            Code::TermsChanged,
            "The token has just left its curve, so it has no price there, and nothing was sent. Call again.",
        ),
        false => error,
    }
}

pub fn fill(order: &Order, mined: &Mined) -> Result<Reply> {
    let (token, quote, curve) = (&order.token, &order.token.quote, order.token.curve.address);
    let trade = mined
        .events::<Curve::Trade>(curve)
        .find(|trade| trade.trader == order.trader)
        .ok_or_else(|| no_log(mined, "Trade"))?;
    let (graduation, stranded) = graduation(mined, curve);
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
                .saturating_sub(refund(mined, curve));
            let raised = trade.newVirtualReserve.saturating_sub(
                token
                    .curve
                    .virtual_reserve
                    .saturating_sub(token.curve.raised),
            );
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
    let (deferred, owed) = deferred(mined, curve, quote, order.trader);
    let rest = json!({"fee": quote.show(trade.fee), "newPrice": token.price(trade.newPrice), "deferred": deferred});
    Ok(Reply::rpc(merged(amounts, rest))
        .warning(stranded)
        .warning(owed))
}

/// What the curve sent back of a buy that it could not use in full.
pub fn refund(mined: &Mined, curve: Address) -> U256 {
    mined
        .events::<Curve::BuyRefunded>(curve)
        .next()
        .map_or(U256::ZERO, |log| log.refund)
}

/// The three flags, from this receipt and not from a later read, and a warning if it stranded the token.
pub fn graduation(mined: &Mined, curve: Address) -> (Json, Option<String>) {
    let graduated = mined.events::<Curve::Graduated>(curve).next().is_some();
    let migrated = mined.events::<Curve::Migrated>(curve).next().is_some();
    let status = match (graduated, migrated) {
        (_, true) => Status::Pool,
        (true, false) => Status::Stranded,
        (false, false) => Status::Curve,
    };
    let flags = json!({
        "graduated": graduated,
        "migratedInThisTransaction": migrated,
        "instantMigrationFailed": mined.events::<Curve::InstantMigrationFailed>(curve).next().is_some(),
        "status": status,
    });
    (
        flags,
        (status == Status::Stranded)
            .then(|| format!("The token is now stranded. {}", status.explanation())),
    )
}

/// What the curve could not deliver and credited instead, and a warning if any of it is the trader's.
pub fn deferred(
    mined: &Mined,
    curve: Address,
    quote: &QuoteToken,
    trader: Address,
) -> (Json, Option<String>) {
    let payouts = mined
        .events::<Curve::PayoutDeferred>(curve)
        .map(|log| ("payout", log.recipient, log.amount));
    let fees = mined
        .events::<Curve::FeeDeferred>(curve)
        .map(|log| ("fee", log.recipient, log.amount));
    let all: Vec<_> = payouts.chain(fees).collect();
    let owed = all
        .iter()
        .filter(|(_, payee, _)| *payee == trader)
        .fold(U256::ZERO, |sum, (.., amount)| sum.saturating_add(*amount));
    let warning = (!owed.is_zero()).then(|| format!("The curve could not deliver {} to the signer, and holds it. arcnow_withdraw_refund collects it.", quote.show(owed)));
    let describe = |(kind, payee, amount): (&str, Address, U256)| json!({"kind": kind, "payee": payee.to_string(), "amount": quote.show(amount)});
    (all.into_iter().map(describe).collect(), warning)
}

/// For a transaction that succeeded and does not say what it did.
pub fn no_log(mined: &Mined, event: &str) -> Error {
    let hash = mined.transaction_hash;
    let message = format!(
        "Transaction {hash} was mined, but has no sound {event} log, so what it did is not known. Do not call again before checking the balances."
    );
    Error::new(Code::MethodError, message).with_detail(json!({"transactionHash": hash}))
}
