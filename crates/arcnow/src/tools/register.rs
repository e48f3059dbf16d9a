//! `arcnow_register_platform`.

use std::sync::Arc;

use alloy_primitives::{Address, U256};
use async_trait::async_trait;
use chaingate_core::amount::Unit;
use chaingate_core::{Json, Reply, Result, merged};
use chaingate_evm::curated::{Batch, CallRequest, Hooks, Receipt, TxPlan};
use chaingate_target::Prepared;
use chaingate_venue::argument::{Kind, invalid};
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde_json::json;

use super::platforms;
use crate::abi::{PlatformRegistry, Template};
use crate::quote_token::WAD_DECIMALS;
use crate::{Arcnow, logs, version};

/// What the protocol's largest share leaves.
const MAX_SHARES_BPS: u32 = 7_500;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Args {
    admin: Address,
    fee_recipient: Address,
    default_migrator: Address,
    creator_share_bps: Option<u32>,
    ref_share_bps: Option<u32>,
}

pub fn tool() -> Tool<Arcnow> {
    let description = "Registers a platform on arcnow.io with the standard curve in USDC, once a person approves. Only the \
                       protocol's admin may. Shares are of the trade fee, and the platform gets what the others leave.";
    let share = || Kind::Count(0..=MAX_SHARES_BPS);
    let arguments = vec![
        Kind::Address.required("admin", "The address that will manage it"),
        Kind::Address.required("feeRecipient", "The address that gets the platform's share"),
        Kind::Address.required("defaultMigrator", "A registered migrator's address"),
        share().optional(
            "creatorShareBps",
            "In ten-thousandths of the fee, 0 to 7500; 3000 if left out",
        ),
        share().optional(
            "refShareBps",
            "In ten-thousandths of the fee, 0 to 7500; 1000 if left out",
        ),
    ];
    Tool::write(("register_platform", description), arguments, prepare).destructive()
}

async fn prepare(venue: Arc<Arcnow>, args: Args, identity: String) -> Result<Prepared> {
    let addresses = [
        ("admin", args.admin),
        ("feeRecipient", args.fee_recipient),
        ("defaultMigrator", args.default_migrator),
    ];
    if let Some((key, _)) = addresses.iter().find(|(_, address)| address.is_zero()) {
        return Err(invalid(key, "expected an address that is not zero."));
    }
    let creator_bps = args.creator_share_bps.unwrap_or(3_000);
    let referrer_bps = args.ref_share_bps.unwrap_or(1_000);
    if creator_bps + referrer_bps > MAX_SHARES_BPS {
        let sum = creator_bps + referrer_bps;
        return Err(invalid(
            "creatorShareBps",
            format_args!(
                "with refShareBps it comes to {sum}, and the two may be {MAX_SHARES_BPS} at most."
            ),
        ));
    }
    let registry = venue.network().contracts.platform_registry;
    let mut batch = Batch::default();
    let version = version::PLATFORM_REGISTRY.ask(&mut batch, registry);
    version(&batch.run(&venue.caller).await?)?;

    let template = Template::standard(venue.network());
    let native = venue.network().native();
    let mut view = venue.view("Register a platform on arcnow.io".to_owned());
    view.arguments = addresses
        .map(|(key, address)| format!("{key}: {address}\n"))
        .concat()
        + &format!(
            "creatorShareBps: {creator_bps}\nrefShareBps: {referrer_bps}\ncurve: the standard one, graduating at {}",
            native.show(template.target)
        );
    let described = json!({"template": template.describe(native, &Unit::new("", WAD_DECIMALS))});
    let call = PlatformRegistry::registerPlatformCall {
        admin: args.admin,
        feeRecipient: args.fee_recipient,
        creatorBps: U256::from(creator_bps),
        referrerBps: U256::from(referrer_bps),
        defaultMigrator: args.default_migrator,
        template,
    };
    let request = CallRequest::call(venue.caller.chain.sender().await?, registry, &call);
    let caller = venue.caller.clone();
    let tx_plan = TxPlan::exact(&caller, identity, "registerPlatform", request, view).await?;
    Ok(tx_plan
        .propose(caller, Registration(venue, described))
        .await?
        .into())
}

/// With what its result says of the curve.
struct Registration(Arc<Arcnow>, Json);

#[async_trait]
impl Hooks for Registration {
    async fn read(&self, mined: Receipt) -> Result<Reply> {
        let Self(venue, described) = self;
        let registry = venue.network().contracts.platform_registry;
        let log = logs::first::<PlatformRegistry::PlatformRegistered>(&mined, registry)?;
        let mut batch = Batch::default();
        let read = platforms::ask_settings(venue, &mut batch, log.platform);
        let settings = batch.run(&venue.caller).await.and_then(|it| read(&it));
        let unread = |error| json!({"address": log.platform.to_string(), "settingsError": error});
        let result = merged(settings.unwrap_or_else(unread), described.clone());
        Ok(Reply::rpc(merged(result, venue.receipt(&mined))))
    }
}
