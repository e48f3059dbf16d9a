//! `arcnow_list_tokens`. Nothing on the chain lists the tokens, so this searches the launch logs.

use std::sync::Arc;

use alloy_primitives::Address;
use alloy_sol_types::SolEvent;
use chaingate_core::amount::Unit;
use chaingate_core::{Json, Reply, Result};
use chaingate_evm::curated::{Batch, Scan, Scanned, Stop, block_of, natural};
use chaingate_venue::argument::Kind;
use chaingate_venue::tool::Tool;
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::json;

use crate::abi::Launchpad::Launched;
use crate::quote_token::WAD_DECIMALS;
use crate::token::Token;
use crate::{Arcnow, UNTRUSTED_TEXT};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Args {
    limit: Option<usize>,
    creator: Option<Address>,
    include_state: Option<bool>,
}

pub fn tool() -> Tool<Arcnow> {
    let description = "The newest launches on arcnow.io, each with its curve's price, progress and status. It searches recent \
                       blocks and says which: an empty list proves nothing unless `scan.complete` is true.";
    let arguments = vec![
        Kind::Count(1..=25).optional("limit", "1 to 25; 10 if left out"),
        Kind::Address.optional("creator", "Only the launches of this address"),
        Kind::Flag.optional(
            "includeState",
            "Whether to read each token's name, price and status; true if left out",
        ),
    ];
    Tool::read(("list_tokens", description), arguments, list)
}

async fn list(venue: Arc<Arcnow>, args: Args) -> Result<Reply> {
    let (chain, settings) = (&venue.caller.chain, &venue.settings);
    let (_, tip) = tokio::try_join!(chain.id(), chain.latest_block())?;
    let scan = Scan {
        address: settings.network.contracts.launchpad,
        topics: vec![
            Some(Launched::SIGNATURE_HASH),
            None,
            None,
            args.creator.map(|creator| creator.into_word()),
        ],
        oldest: settings.network.deployment_block,
        newest: tip.number.to(),
        limit: args.limit.unwrap_or(10),
        span: settings.log_chunk_blocks,
        widens: false,
        max_requests: settings.log_max_chunks,
    };
    let scanned = scan.run(chain, drop).await?;
    let launches: Vec<_> = scanned
        .found
        .iter()
        .take(scan.limit)
        .filter_map(|log| Some((log, log.as_event::<Launched>()?)))
        .collect();
    let states = match args.include_state.unwrap_or(true) {
        true => states(&venue, launches.iter().map(|(_, launch)| launch)).await,
        false => Vec::new(),
    };

    let mut tokens = Vec::new();
    for (at, (log, launch)) in launches.iter().enumerate() {
        let state = states.get(at);
        let mut entry = describe(&venue, launch, state.and_then(|state| state.as_ref().ok())).await;
        entry["block"] = block_of(log).to_string().into();
        entry["transactionHash"] = json!(log.transaction_hash);
        match state {
            Some(Ok(token)) => entry["state"] = token.summary(),
            Some(Err(error)) => entry["stateError"] = json!(error),
            None => {}
        }
        tokens.push(entry);
    }
    Ok(Reply::rpc(
        json!({"tokens": tokens, "scan": window(&scan, scanned), "note": UNTRUSTED_TEXT}),
    ))
}

async fn states(venue: &Arcnow, launches: impl Iterator<Item = &Launched>) -> Vec<Result<Token>> {
    let mut batch = Batch::default();
    let reads: Vec<_> = launches
        .map(|launch| venue.ask_token(&mut batch, launch.token, launch.curve))
        .collect();
    let answers = batch.run(&venue.caller).await;
    let read: Vec<_> = reads
        .into_iter()
        .map(|read| answers.as_ref().map_err(Clone::clone).and_then(read))
        .collect();
    join_all(
        read.into_iter()
            .map(|token| async { venue.label(token?).await }),
    )
    .await
}

/// Each amount is labelled by the log's own quote token.
async fn describe(venue: &Arcnow, launch: &Launched, token: Option<&Token>) -> Json {
    let quote = match token {
        Some(token) => Some(token.quote.clone()),
        None => venue.quote_token(launch.quoteToken).await.ok(),
    };
    let plain = |wad| Unit::new("", WAD_DECIMALS).format(&natural(wad));
    let in_quote = |wad| {
        quote
            .as_ref()
            .map_or_else(|| plain(wad), |quote| quote.show(wad))
    };
    json!({
        "token": launch.token.to_string(),
        "curve": launch.curve.to_string(),
        "creator": launch.creator.to_string(),
        "platform": launch.platform.to_string(),
        "migrator": launch.migrator.to_string(),
        "quoteToken": launch.quoteToken.to_string(),
        "launchFee": in_quote(launch.launchFee),
        "initialBuy": in_quote(launch.initialBuy),
        "tokensOut": token.map_or_else(|| plain(launch.tokensOut), |token| token.show(launch.tokensOut)),
    })
}

fn window(scan: &Scan, scanned: Scanned) -> Json {
    let (stopped, note) = match &scanned.stop {
        Stop::Complete => (
            "deployment-block",
            "Every block since the deployment was searched.",
        ),
        Stop::Limit => (
            "limit",
            "The limit was reached, and there may be older launches.",
        ),
        Stop::Budget => (
            "max-chunks",
            "The search ended before the deployment block, and there may be older launches. The operator can raise log_max_chunks.",
        ),
        Stop::Node(error) => ("node", error.cause.as_str()),
    };
    let covering = |block: u64| (scanned.covered <= scan.newest).then(|| block.to_string());
    json!({
        "fromBlock": covering(scanned.covered),
        "toBlock": covering(scan.newest),
        "tip": scan.newest.to_string(),
        "complete": matches!(scanned.stop, Stop::Complete),
        "stopped": stopped,
        "note": note,
    })
}
