//! `arcnow_token`.

use std::sync::Arc;

use alloy_primitives::Address;
use chaingate_core::{Reply, Result, merged, untrusted};
use chaingate_evm::curated::{Batch, Erc20};
use chaingate_venue::argument::Kind;
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde_json::json;

use super::arguments;
use crate::abi::{ArcToken, Curve};
use crate::token::Status;
use crate::{Arcnow, UNTRUSTED_TEXT};

#[derive(Deserialize)]
struct Args {
    address: Address,
    holder: Option<Address>,
}

pub fn tool() -> Tool<Arcnow> {
    let description = "One arcnow.io token in full: its curve, price and progress, and whether it is on its curve, in \
                       its Uniswap v4 pool, or stranded between them.";
    let holder = Kind::Address.optional(
        "holder",
        "An address whose balance and pending refund to add",
    );
    Tool::read(
        ("token", description),
        vec![arguments::address(), holder],
        describe,
    )
}

async fn describe(venue: Arc<Arcnow>, args: Args) -> Result<Reply> {
    let token = venue.token(args.address).await?;
    let (quote, curve) = (&token.quote, &token.curve);
    let mut batch = Batch::default();
    let uri = batch.ask(token.address, ArcToken::metadataURICall {});
    let supply = batch.ask(token.address, Erc20::totalSupplyCall {});
    let creator = batch.ask(token.address, ArcToken::creatorCall {});
    let canonical_router = batch.ask(token.address, ArcToken::canonicalRouterCall {});
    let r0 = batch.ask(curve.address, Curve::r0WadCall {});
    let y0 = batch.ask(curve.address, Curve::y0WadCall {});
    let sold = batch.ask(curve.address, Curve::tokensSoldWadCall {});
    let remaining = batch.ask(curve.address, Curve::tokensRemainingWadCall {});
    let holding = args.holder.map(|holder| {
        let balance = batch.ask(token.address, Erc20::balanceOfCall { owner: holder });
        (
            holder,
            balance,
            batch.ask(
                curve.address,
                Curve::pendingWithdrawalWadCall { account: holder },
            ),
        )
    });
    let answers = batch.run(&venue.caller).await?;

    let mut result = merged(
        token.summary(),
        json!({
            "metadataUri": untrusted::field(&answers.get(uri)?),
            "totalSupply": token.show(answers.get(supply)?),
            "token": token.address.to_string(),
            "curve": curve.address.to_string(),
            "given": if args.address == curve.address { "curve" } else { "token" },
            "genuine": curve.is_genuine,
            "creator": answers.get(creator)?.to_string(),
            "migrator": token.migrator.to_string(),
            "quote": quote.describe(),
            "r0": quote.show(answers.get(r0)?),
            "y0": token.show(answers.get(y0)?),
            "virtualReserve": quote.show(curve.virtual_reserve),
            "tokensSold": token.show(answers.get(sold)?),
            "tokensRemaining": token.show(answers.get(remaining)?),
            "spotPrice": (token.status == Status::Curve).then(|| token.price(curve.price)),
            "note": UNTRUSTED_TEXT,
        }),
    );
    if token.status == Status::Pool {
        let pool = venue.pool(&token).await;
        result["pool"] = pool.map_or_else(
            |error| json!({"reachable": false, "error": error}),
            |pool| pool.describe(&token),
        );
        result["pool"]["canonicalRouter"] = answers.get(canonical_router)?.to_string().into();
        result["spotPrice"] = result["pool"]["spotPrice"].clone();
    }
    if let Some((holder, balance, refund)) = holding {
        result["holder"] = json!({
            "address": holder.to_string(),
            "balance": token.show(answers.get(balance)?),
            "pendingRefund": quote.show(answers.get(refund)?),
        });
    }
    Ok(Reply::rpc(result).warning(token.imitation_warning()))
}
