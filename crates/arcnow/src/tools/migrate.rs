//! `arcnow_migrate`: the rescue of a stranded token.

use std::sync::Arc;

use alloy_primitives::{Address, U256};
use async_trait::async_trait;
use chaingate_core::{Code, Error, Json, Reply, Result, merged};
use chaingate_evm::curated::{CallRequest, Hooks, Receipt, TxPlan};
use chaingate_guard::Fact;
use chaingate_target::Prepared;
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde_json::json;

use super::arguments;
use crate::abi::Curve;
use crate::token::{Status, Token};
use crate::{Arcnow, logs, shares};

const NOT_GRADUATED: Code = Code::own("NotGraduated");

#[derive(Deserialize)]
struct Args {
    address: Address,
}

pub fn tool() -> Tool<Arcnow> {
    let description = "Opens the Uniswap v4 pool of a stranded arcnow.io token, whose curve has closed, once a person \
                       approves. Anyone may. It costs only gas, and pays no reward.";
    Tool::write(
        ("migrate", description),
        vec![arguments::address()],
        prepare,
    )
}

async fn prepare(venue: Arc<Arcnow>, args: Args, identity: String) -> Result<Prepared> {
    let token = venue.genuine_token(args.address).await?;
    match token.status {
        Status::Pool => {
            let needless = json!({"migrated": false, "note": "Its pool is open already, so nothing was sent."});
            return Ok(Prepared::Answered(Reply::rpc(merged(
                heading(&token),
                needless,
            ))));
        }
        Status::Curve => {
            let (quote, curve) = (&token.quote, &token.curve);
            let message = format!(
                "The curve is still open: it has raised {} of {} ({}). There is nothing to migrate yet.",
                quote.show(curve.raised),
                quote.show(curve.target),
                shares::percent(U256::from(curve.progress_bps), 2)
            );
            return Err(Error::new(NOT_GRADUATED, message));
        }
        Status::Stranded => {}
    }

    let mut view = venue.view(format!(
        "Open the pool of the stranded token {}",
        token.unit.symbol()
    ));
    view.facts = vec![
        Fact::new("Pays", "only gas"),
        Fact::new("Token", token.title()),
    ];
    view.arguments = "none".to_owned();
    let request = CallRequest::call(
        venue.caller.chain.sender().await?,
        token.curve.address,
        &Curve::migrateCall {},
    );
    let caller = venue.caller.clone();
    let tx_plan = TxPlan::exact(&caller, identity, "migrate", request, view).await?;
    Ok(tx_plan
        .propose(caller, Migration(venue, token))
        .await?
        .into())
}

struct Migration(Arc<Arcnow>, Token);

#[async_trait]
impl Hooks for Migration {
    async fn read(&self, mined: Receipt) -> Result<Reply> {
        let Self(venue, token) = self;
        let log = logs::first::<Curve::Migrated>(&mined, token.curve.address)?;
        let moved = json!({
            "migrated": true,
            "quoteMoved": token.quote.show(log.quote),
            "tokensMoved": token.show(log.tokens),
            "poolManager": log.pool.to_string(),
        });
        let result = merged(heading(token), moved);
        Ok(Reply::rpc(merged(result, venue.receipt(&mined))))
    }
}

fn heading(token: &Token) -> Json {
    json!({"token": token.address.to_string(), "status": Status::Pool, "migrator": token.migrator.to_string()})
}
