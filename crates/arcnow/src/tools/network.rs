//! `arcnow_network` and `arcnow_quote_tokens`.

use std::sync::Arc;

use alloy_primitives::U256;
use chaingate_core::{Json, Reply, Result, merged};
use chaingate_evm::curated::Batch;
use chaingate_venue::tool::Tool;
use futures_util::future::join_all;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::abi::{Launchpad, QuoteRegistry};
use crate::{Arcnow, REAL_MONEY, version};

const MAX_QUOTES: usize = 100;

pub fn network() -> Tool<Arcnow> {
    let description = "Which Arc network and arcnow.io contracts this server uses, its mode and signer, the usual fees, \
                       and the caps on spending. Contacts nothing.";
    Tool::read(("network", description), Vec::new(), describe)
}

pub fn quote_tokens() -> Tool<Arcnow> {
    let description = "The tokens that an arcnow.io launch can be priced in, each with its launch fee, whether it is \
                       active, and this server's cap on spending it.";
    Tool::read(("quote_tokens", description), Vec::new(), list_quotes)
}

async fn describe(venue: Arc<Arcnow>, _: IgnoredAny) -> Result<Reply> {
    let (network, chain) = (venue.network(), &venue.caller.chain);
    let writes = chain.writer().is_ok();
    let contracts = network
        .contracts
        .all
        .iter()
        .map(|(key, address)| (key.clone(), Json::from(address.to_string())));
    let result = json!({
        "mode": if writes { "read-write" } else { "read-only" },
        "signer": chain.wallet().await?.map(|wallet| wallet.to_string()),
        "network": network.name,
        "chainId": network.chain_id,
        "realMoney": network.is_real_money(),
        "endpoint": chain.settings.endpoint.to_string(),
        "explorer": network.explorer,
        "deploymentBlock": network.deployment_block.to_string(),
        "contracts": contracts.collect::<Json>(),
        "venues": ["uniswap-v4"],
        "router": network.contracts.router.map(|router| router.to_string()),
        "poolManager": network.pool_manager.map(|manager| manager.to_string()),
        "usualFees": {"curve": "1%", "poolHook": "0.8%", "poolLp": "0.2%", "note": "A quote reads the real ones from the chain."},
        "quotes": network.quotes.iter().map(|quote| if writes { venue.with_caps(quote) } else { quote.describe() }).collect::<Json>(),
    });
    Ok(Reply::local(result).warning(network.is_real_money().then(|| REAL_MONEY.to_owned())))
}

async fn list_quotes(venue: Arc<Arcnow>, _: IgnoredAny) -> Result<Reply> {
    Ok(match registered(&venue).await {
        Ok(quotes) => Reply::rpc(json!({"quotes": quotes})),
        Err(error) => {
            let unknown = |quote| {
                merged(
                    venue.with_caps(quote),
                    json!({"launchFee": null, "active": null}),
                )
            };
            let quotes: Json = venue.network().quotes.iter().map(unknown).collect();
            let warning = "The registry could not be read, so these are only the configured ones. Whether each is accepted is unknown.";
            Reply::local(json!({"quotes": quotes, "registryError": error}))
                .warning([warning.to_owned()])
        }
    })
}

async fn registered(venue: &Arcnow) -> Result<Vec<Json>> {
    let registry = registry(venue).await?;
    let mut batch = Batch::default();
    let version = version::QUOTE_REGISTRY.ask(&mut batch, registry);
    let count = batch.ask(registry, QuoteRegistry::quoteTokenCountCall {});
    let answers = batch.run(&venue.caller).await?;
    version(&answers)?;

    let mut batch = Batch::default();
    let indexes = 0..answers.get(count)?.saturating_to::<usize>().min(MAX_QUOTES);
    let asked: Vec<_> = indexes
        .map(|index| {
            batch.ask(
                registry,
                QuoteRegistry::quoteTokenAtCall {
                    index: U256::from(index),
                },
            )
        })
        .collect();
    let answers = batch.run(&venue.caller).await?;
    let addresses = asked
        .into_iter()
        .map(|asked| answers.get(asked))
        .collect::<Result<Vec<_>>>()?;

    let mut batch = Batch::default();
    let infos: Vec<_> = addresses
        .iter()
        .map(|&quote| batch.ask(registry, QuoteRegistry::quoteInfoCall { quote }))
        .collect();
    let (answers, quotes) = tokio::join!(
        batch.run(&venue.caller),
        join_all(addresses.iter().map(|quote| venue.quote_token(*quote)))
    );
    let answers = answers?;
    let describe = |((address, quote), info): ((&alloy_primitives::Address, Result<_>), _)| {
        let info: QuoteRegistry::quoteInfoReturn =
            answers.get::<QuoteRegistry::quoteInfoCall>(info)?;
        Ok(match quote {
            Ok(quote) => merged(
                venue.with_caps(&quote),
                json!({"launchFee": quote.show(info.launchFee), "active": info.active}),
            ),
            Err(error) => {
                json!({"address": address.to_string(), "active": info.active, "error": error})
            }
        })
    };
    addresses
        .iter()
        .zip(quotes)
        .zip(infos)
        .map(describe)
        .collect()
}

pub async fn registry(venue: &Arcnow) -> Result<alloy_primitives::Address> {
    let contracts = &venue.network().contracts;
    match contracts.quote_registry {
        Some(registry) => Ok(registry),
        None => {
            venue
                .caller
                .ask(contracts.launchpad, Launchpad::quoteTokenRegistryCall {})
                .await
        }
    }
}
