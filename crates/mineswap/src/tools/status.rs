//! `mineswap_wallet_status`.

use std::sync::Arc;

use alloy_primitives::Address;
use chaingate_core::{Json, Reply, Result};
use chaingate_evm::curated::natural;
use chaingate_venue::tool::Tool;
use futures_util::future::try_join_all;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::MineSwap;
use crate::pins::Token;
use crate::settings::dollars;

pub fn tool() -> Tool<MineSwap> {
    let description = "The MineSwap wallet on Base: its balances and Gold Mine, the operator's limits and what is spent of \
                       them, whether the pins hold, and whether it is logged in to the game. Start here.";
    Tool::read(("wallet_status", description), Vec::new(), status)
}

/// Each part that fails is null, with a warning, so that the rest can still be seen.
async fn status(venue: Arc<MineSwap>, _: IgnoredAny) -> Result<Reply> {
    let (chain, limits) = (&venue.caller.chain, venue.settings.limits);
    let (wallet, pins) = tokio::try_join!(chain.wallet(), venue.pin_report())?;
    let mut warnings = Vec::new();
    let mut or_warn = |what: &str, part: Result<Json>| {
        part.unwrap_or_else(|error| {
            warnings.push(format!("{what} is not known. {error}"));
            Json::Null
        })
    };
    let (mut balances, mut mine, mut spent) = (Json::Null, Json::Null, Json::Null);
    if let Some(wallet) = wallet {
        balances = or_warn("The balance", self::balances(&venue, wallet).await);
        mine = or_warn("The mine", venue.mine_id(wallet).await.map(Json::from));
    }
    if chain.writer().is_ok() {
        spent = or_warn(
            "What was spent",
            venue.cents_spent().await.map(|cents| dollars(cents).into()),
        );
    }
    warnings.extend(
        venue
            .require_pins()
            .await
            .err()
            .map(|error| error.to_string()),
    );
    let result = json!({
        "address": wallet.map(|wallet| wallet.to_string()),
        "signer": chain.signer().map(|signer| signer.kind()),
        "balances": balances,
        "goldMine": mine,
        "limits": {
            "maxSlippageBps": limits.slippage_bps,
            "maxTxUsd": dollars(limits.cents_per_swap),
            "maxDailyUsd": dollars(limits.cents_per_day),
            "spentLast24hUsd": spent,
        },
        "pins": {"verifiedAtBlock": pins.block.to_string(), "checks": pins.checks, "allPassed": pins.failed.is_empty(), "failed": pins.failed},
        "loggedIn": venue.game.is_logged_in(),
    });
    Ok(Reply::rpc(result).warning(warnings))
}

async fn balances(venue: &MineSwap, wallet: Address) -> Result<Json> {
    let amounts = try_join_all(Token::ALL.map(|token| venue.balance(token, wallet))).await?;
    Ok(Token::ALL
        .into_iter()
        .zip(amounts)
        .map(|(token, amount)| {
            (
                token.symbol(),
                token.unit().number(&natural(amount)).to_string(),
            )
        })
        .collect())
}
