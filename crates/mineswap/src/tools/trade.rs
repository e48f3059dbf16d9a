//! `mineswap_quote`, and the three tools that send transactions.

use std::sync::Arc;

use alloy_primitives::{Address, U256};
use chaingate_core::amount::Decimal;
use chaingate_core::{Error, Json, Reply, Result};
use chaingate_target::Prepared;
use chaingate_venue::argument::{Argument, Kind, invalid, positive_base_units};
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::calldata::Call;
use crate::codes::PAIR_NOT_ALLOWED;
use crate::pins::{BURN_AMOUNT, Token};
use crate::rules::{Amount, Request};
use crate::swap::{self, now};
use crate::verify::PROBE;
use crate::{MineSwap, activation};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Pair {
    token_in: Token,
    token_out: Token,
    amount_in: Option<Decimal>,
    amount_out: Option<Decimal>,
    min_amount_out: Option<Decimal>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Purchase {
    bg_amount: Option<Decimal>,
    max_usdc: Option<Decimal>,
}

pub fn quote() -> Tool<MineSwap> {
    let description = "Asks MineSwap for a route between BG and USDC, WETH or ETH, decodes it, and says whether it keeps the \
                       rules. The server's figures are only claims, in base units. Sends nothing.";
    let amounts = [
        Kind::Amount.optional(
            "amountIn",
            "Whole tokens to pay, as in \"1.5\". Give this or amountOut",
        ),
        Kind::Amount.optional("amountOut", "Whole tokens to get"),
    ];
    Tool::read(("quote", description), with_tokens(amounts), describe)
}

pub fn buy_bg() -> Tool<MineSwap> {
    let description = "Buys BG with USDC on MineSwap, once a person approves or within the operator's dollar caps. A Gold \
                       Mine takes 0.1 BG. The allowance is exact, and is revoked afterwards.";
    let arguments = vec![
        Kind::Amount.optional("bgAmount", "The least BG to get; \"0.1\" if left out"),
        Kind::Amount.optional("maxUsdc", "The most USDC to pay, as in \"1.5\""),
    ];
    Tool::write(("buy_bg", description), arguments, buy)
        .destructive()
        .paying()
}

pub fn swap() -> Tool<MineSwap> {
    let description = "Swaps an exact amount between BG and USDC, WETH or ETH on MineSwap, once a person approves or within \
                       the operator's dollar caps. It always pays this wallet.";
    let amounts = [
        Kind::Amount.required("amountIn", "Whole tokens to pay, as in \"1.5\""),
        Kind::Amount.optional(
            "minAmountOut",
            "The fewest whole tokens to accept. The operator's slippage cap applies anyway",
        ),
    ];
    Tool::write(("swap", description), with_tokens(amounts), exchange)
        .destructive()
        .paying()
}

pub fn activate_mine() -> Tool<MineSwap> {
    let description = "Burns 0.1 BG for a MineSwap Gold Mine, once a person approves or if the operator lets it go unasked. \
                       A wallet can have one.";
    let prepare = |venue, _: IgnoredAny, identity| async {
        activation::plan(venue, identity).await.map(Into::into)
    };
    Tool::write(("activate_mine", description), Vec::new(), prepare)
        .destructive()
        .paying()
}

fn with_tokens(amounts: [Argument; 2]) -> Vec<Argument> {
    let token = |key| {
        Kind::Choice(&Token::SYMBOLS).required(key, "USDC, BG, WETH or ETH. One side must be BG")
    };
    [token("tokenIn"), token("tokenOut")]
        .into_iter()
        .chain(amounts)
        .collect()
}

async fn describe(venue: Arc<MineSwap>, pair: Pair) -> Result<Reply> {
    let request = pair.request(&venue, venue.caller.chain.wallet().await?.unwrap_or(PROBE))?;
    let quote = venue.quote(&request).await?;
    let (pins, swap) = (venue.pins(), request.shorten(quote.swap, now()));
    let named = |token: &Address| {
        pins.token_at(*token)
            .map_or_else(|| token.to_string(), |token| token.symbol().to_owned())
    };
    let decoded = json!({
        "kind": "swap",
        "router": swap.router_name(),
        "routerAddress": swap.router.to_string(),
        "fn": swap.function(),
        "tokenIn": named(&swap.token_in),
        "tokenOut": named(&swap.token_out),
        "spend": swap.spend.to_string(),
        "minOut": swap.min_out.to_string(),
        "recipient": swap.recipient.to_string(),
        "deadline": swap.deadline.to_string(),
        "value": swap.value.to_string(),
        "entryHops": if let Call::InPath(call) = &swap.call { call.hopIn.len() } else { 0 },
        "path": if let Call::Routed(call) = &swap.call { call.path.iter().map(named).collect() } else { Json::Null },
    });
    let check = match request.check(pins, &swap, now()) {
        Ok(()) => json!({"ok": true}),
        Err(error) => json!({"ok": false, "code": error.code, "reason": error.to_string()}),
    };
    let mut result = json!({"quote": quote.claims, "decoded": decoded, "staticCheck": check});
    if swap.is_stale_prone() && request.can_be_rebuilt() {
        result["note"] = "That does not stop a purchase: mineswap_buy_bg and mineswap_swap build their own call for this route.".into();
    }
    Ok(Reply::server(result))
}

async fn buy(venue: Arc<MineSwap>, purchase: Purchase, identity: String) -> Result<Prepared> {
    let wanted = units("bgAmount", Token::Bg, purchase.bg_amount.as_ref())?.unwrap_or(BURN_AMOUNT);
    let request = Request {
        token_in: Token::Usdc,
        token_out: Token::Bg,
        amount: Amount::Out(wanted),
        min_out: wanted,
        max_in: units("maxUsdc", Token::Usdc, purchase.max_usdc.as_ref())?,
        deadline_seconds: venue.settings.limits.deadline_seconds,
        wallet: venue.caller.chain.sender().await?,
    };
    swap::plan(venue, request, identity).await.map(Into::into)
}

async fn exchange(venue: Arc<MineSwap>, pair: Pair, identity: String) -> Result<Prepared> {
    let request = pair.request(&venue, venue.caller.chain.sender().await?)?;
    swap::plan(venue, request, identity).await.map(Into::into)
}

impl Pair {
    fn request(&self, venue: &MineSwap, wallet: Address) -> Result<Request> {
        let Self {
            token_in,
            token_out,
            ..
        } = *self;
        let least =
            units("minAmountOut", token_out, self.min_amount_out.as_ref())?.unwrap_or_default();
        let (amount, min_out) = match (
            units("amountIn", token_in, self.amount_in.as_ref())?,
            units("amountOut", token_out, self.amount_out.as_ref())?,
        ) {
            (Some(paid), None) => (Amount::In(paid), least),
            (None, Some(wanted)) => (Amount::Out(wanted), wanted),
            _ => return Err(invalid("amountIn", "give either this or amountOut.")),
        };
        if (token_in == Token::Bg) == (token_out == Token::Bg) {
            return Err(Error::new(
                PAIR_NOT_ALLOWED,
                "MineSwap trades only with BG on exactly one side. Change tokenIn or tokenOut.",
            ));
        }
        Ok(Request {
            wallet,
            token_in,
            token_out,
            amount,
            min_out,
            max_in: None,
            deadline_seconds: venue.settings.limits.deadline_seconds,
        })
    }
}

fn units(key: &str, token: Token, amount: Option<&Decimal>) -> Result<Option<U256>> {
    amount
        .map(|amount| positive_base_units(key, &token.unit(), amount))
        .transpose()
}
