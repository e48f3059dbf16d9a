//! `arcnow_platform` and `arcnow_list_platforms`.

use std::sync::Arc;

use alloy_primitives::{Address, U256};
use chaingate_core::amount::Unit;
use chaingate_core::{Json, Reply, Result, merged};
use chaingate_evm::curated::{Answers, Batch};
use chaingate_venue::argument::{Kind, invalid};
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde_json::json;

use super::network;
use crate::abi::{FeeConfig, Launchpad, Platform, PlatformRegistry, QuoteRegistry};
use crate::quote_token::WAD_DECIMALS;
use crate::{Arcnow, shares, version};

#[derive(Deserialize)]
struct Which {
    address: Option<Address>,
}

#[derive(Deserialize)]
struct Page {
    limit: Option<u64>,
    #[serde(default)]
    offset: u64,
}

pub fn one() -> Tool<Arcnow> {
    let description = "One arcnow.io platform: how it divides the trade fee, its default migrator, and the curve that it \
                       gives a launch in USDC.";
    let address = Kind::Address.optional(
        "address",
        "The platform's address; arcnow.io's own if left out",
    );
    Tool::read(("platform", description), vec![address], describe)
}

pub fn list() -> Tool<Arcnow> {
    let description = "Every platform that was ever registered on arcnow.io, with its fee shares and whether it is still live.";
    let arguments = vec![
        Kind::Count(1..=50).optional("limit", "1 to 50; 20 if left out"),
        Kind::Count(0..=1_000_000).optional("offset", "How many to skip, up to 1000000"),
    ];
    Tool::read(("list_platforms", description), arguments, page)
}

async fn describe(venue: Arc<Arcnow>, which: Which) -> Result<Reply> {
    let (contracts, native) = (&venue.network().contracts, venue.network().native());
    let platform = which.address.unwrap_or(contracts.default_platform);
    let quotes = network::registry(&venue).await?;
    let mut batch = Batch::default();
    let is_live = batch.ask(
        contracts.platform_registry,
        PlatformRegistry::isPlatformCall { platform },
    );
    let settings = ask_settings(&venue, &mut batch, platform);
    let has_template = batch.ask(
        platform,
        Platform::hasCurveParametersCall {
            quote: native.address,
        },
    );
    let template = batch.ask(
        platform,
        Platform::curveParametersForCall {
            quote: native.address,
        },
    );
    let protocol_recipient = batch.ask(
        contracts.platform_registry,
        PlatformRegistry::protocolRecipientCall {},
    );
    let quotes_version = version::QUOTE_REGISTRY.ask(&mut batch, quotes);
    let native_info = batch.ask(
        quotes,
        QuoteRegistry::quoteInfoCall {
            quote: native.address,
        },
    );
    let answers = batch.run(&venue.caller).await?;
    if !answers.get(is_live)? {
        return Err(invalid(
            "address",
            format_args!("{platform} is not a live platform. arcnow_list_platforms lists them."),
        ));
    }
    let settings = settings(&answers)?;
    quotes_version(&answers)?;
    let template = answers
        .get(has_template)?
        .then(|| answers.get(template))
        .transpose()?;
    Ok(Reply::rpc(merged(
        settings,
        json!({
            "protocolRecipient": answers.get(protocol_recipient)?.to_string(),
            "template": template.map(|template| template.describe(native, &Unit::new("", WAD_DECIMALS))),
            "launchFee": native.show(answers.get(native_info)?.launchFee),
        }),
    )))
}

async fn page(venue: Arc<Arcnow>, page: Page) -> Result<Reply> {
    let registry = venue.network().contracts.platform_registry;
    let count: u64 = venue
        .caller
        .ask(registry, PlatformRegistry::platformCountCall {})
        .await?
        .saturating_to();
    let indexes = page.offset..count.min(page.offset + page.limit.unwrap_or(20));
    let mut batch = Batch::default();
    let asked: Vec<_> = indexes
        .clone()
        .map(|index| {
            batch.ask(
                registry,
                PlatformRegistry::platformAtCall {
                    index: U256::from(index),
                },
            )
        })
        .collect();
    let answers = batch.run(&venue.caller).await?;

    let mut batch = Batch::default();
    let mut reads = Vec::new();
    for asked in asked {
        let platform = answers.get(asked)?;
        let is_live = batch.ask(registry, PlatformRegistry::isPlatformCall { platform });
        reads.push((
            platform,
            is_live,
            ask_settings(&venue, &mut batch, platform),
        ));
    }
    let answers = batch.run(&venue.caller).await?;
    let mut platforms = Vec::new();
    for (index, (platform, is_live, settings)) in indexes.zip(reads) {
        let settings = settings(&answers)
            .unwrap_or_else(|error| json!({"address": platform.to_string(), "error": error}));
        platforms.push(merged(
            json!({"index": index, "live": answers.get(is_live).ok()}),
            settings,
        ));
    }
    Ok(Reply::rpc(json!({"count": count, "platforms": platforms})))
}

/// From the platform's own contract, which still answers once it is deregistered.
pub fn ask_settings(
    venue: &Arcnow,
    batch: &mut Batch,
    platform: Address,
) -> impl FnOnce(&Answers) -> Result<Json> + use<> {
    let contracts = &venue.network().contracts;
    let is_default = platform == contracts.default_platform;
    let version = version::PLATFORM.ask(batch, platform);
    let admin = batch.ask(platform, Platform::adminCall {});
    let recipient = batch.ask(platform, Platform::feeRecipientCall {});
    let migrator = batch.ask(platform, Platform::defaultMigratorCall {});
    let creator_bps = batch.ask(platform, Platform::creatorShareBpsCall {});
    let referrer_bps = batch.ask(platform, Platform::refShareBpsCall {});
    let platform_bps = batch.ask(platform, Platform::platformShareBpsCall {});
    let protocol_bps = batch.ask(
        contracts.platform_registry,
        PlatformRegistry::protocolShareBpsCall {},
    );
    let fee_bps = batch.ask(contracts.launchpad, Launchpad::tradeFeeBpsCall {});
    move |answers| {
        let (version, fee_bps) = (version(answers)?, answers.get(fee_bps)?);
        let config = FeeConfig {
            creatorBps: answers.get(creator_bps)?,
            platformBps: answers.get(platform_bps)?,
            referrerBps: answers.get(referrer_bps)?,
            protocolBps: answers.get(protocol_bps)?,
            platformRecipient: answers.get(recipient)?,
            protocolRecipient: Address::ZERO,
        };
        Ok(json!({
            "address": platform.to_string(),
            "isDefault": is_default,
            "version": version,
            "admin": answers.get(admin)?.to_string(),
            "feeRecipient": config.platformRecipient.to_string(),
            "defaultMigrator": answers.get(migrator)?.to_string(),
            "tradeFeeBps": shares::bps(fee_bps),
            "split": shares::split(&config, fee_bps),
        }))
    }
}
