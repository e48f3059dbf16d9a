//! The gates on what a write may cost: the operator's caps, then the caller's own.

use alloy_primitives::{Address, U256};
use chaingate_core::{Code, Error, Json, JsonObject, Result};
use chaingate_evm::curated::{natural, network};
use chaingate_guard::{Limits, Spend};
use serde_json::json;

use crate::Arcnow;
use crate::quote_token::QuoteToken;
use crate::settings::Cap;

const ABOVE_MAX_TOTAL_COST: Code = Code::own("MaxTotalCostExceeded");
const SLIPPAGE_TOO_HIGH: Code = Code::own("SLIPPAGE_TOO_HIGH");

impl Arcnow {
    /// Fails closed: a quote token with no cap cannot be spent.
    pub(crate) fn cap(&self, quote: &QuoteToken) -> Result<&Cap> {
        let cap = self.settings.caps.get(&quote.address);
        cap.filter(|cap| cap.per_call.is_some()).ok_or_else(|| {
            let address = quote.address;
            let cause =
                format!("There is no cap on the quote token {address}, so it cannot be spent.");
            Error::unsent(Code::TxCapExceeded, cause, &how_to_cap(quote))
        })
    }

    /// `cost`, in wads, as the guard counts it against the day's cap.
    pub(crate) fn spend(&self, quote: &QuoteToken, cost: U256) -> Result<Spend> {
        let Cap { per_call, per_day } = self.cap(quote)?.clone();
        let amount = natural(cost.div_ceil(quote.scale()));
        if let Some(most) = per_call.as_ref().filter(|most| amount > **most) {
            let (cost, cap) = (quote.show(cost), quote.unit.format(most));
            let cause = format!("This takes {cost}, and the operator's cap for one call is {cap}.");
            let cure = format!("No argument can raise it. {}", how_to_cap(quote));
            let detail = json!({"amount": amount.to_string(), "limit": most.to_string()});
            return Err(Error::unsent(Code::TxCapExceeded, cause, &cure).with_detail(detail));
        }
        let limits = Limits {
            per_call,
            per_day,
            ..Limits::default()
        };
        Ok(Spend::new(
            self.asset_id(quote.address),
            quote.unit.clone(),
            amount,
            limits,
        ))
    }

    pub(crate) fn check_slippage(&self, slippage_bps: u32) -> Result<()> {
        let most = self.settings.max_slippage_bps;
        let Some(most) = most.filter(|most| slippage_bps > *most) else {
            return Ok(());
        };
        let cause = format!(
            "slippageBps is {slippage_bps}, and the operator's max_slippage_bps is {most}."
        );
        Err(Error::unsent(
            SLIPPAGE_TOO_HIGH,
            cause,
            &format!("Give {most} or less."),
        ))
    }

    /// Adds the caps on `quote` to its description, or how to set one.
    pub(crate) fn with_caps(&self, quote: &QuoteToken) -> Json {
        let mut json = quote.describe();
        let cap = self
            .settings
            .caps
            .get(&quote.address)
            .cloned()
            .unwrap_or_default();
        json["maxSpend"] = cap
            .per_call
            .as_ref()
            .map(|most| quote.unit.format(most))
            .into();
        json["maxSpendPerDay"] = cap.per_day.map(|most| quote.unit.format(&most)).into();
        if cap.per_call.is_none() {
            json["howToCap"] = how_to_cap(quote).into();
        }
        json
    }

    pub(crate) async fn caps_left(&self) -> Result<Json> {
        let mut quotes = JsonObject::new();
        for quote in &self.network().quotes {
            let Ok(cap) = self.cap(quote) else { continue };
            let mut left = None;
            if let Some(most) = &cap.per_day {
                let (chain, asset_id) = (&self.caller.chain, self.asset_id(quote.address));
                let (now, signer) = (chain.time().await?, chain.sender().await?.to_string());
                let spent = self.guard.spent(asset_id, signer, now).await?;
                left = Some(most - most.min(&spent));
            }
            let [per_call, per_day, left] = [&cap.per_call, &cap.per_day, &left]
                .map(|amount| amount.as_ref().map(|amount| quote.unit.format(amount)));
            quotes.insert(
                quote.symbol().to_owned(),
                json!({"per_call": per_call, "per_day": per_day, "left_today": left}),
            );
        }
        let unattended = self.settings.unattended.as_ref();
        Ok(json!({
            "quotes": quotes,
            "max_slippage_bps": self.settings.max_slippage_bps,
            "approval": if unattended.is_some() { "within-limits" } else { "ask" },
            "tokens": unattended.map(|it| it.tokens.iter().map(Address::to_string).collect::<Json>()),
        }))
    }

    fn asset_id(&self, quote: Address) -> String {
        format!("{}/arcnow/{quote}", network(self.network().chain_id))
    }
}

pub fn check_max_total_cost(quote: &QuoteToken, cost: U256, most: U256) -> Result<()> {
    if cost <= most {
        return Ok(());
    }
    let (cost, most) = (quote.show(cost), quote.show(most));
    let cause = format!("This costs {cost}, and maxTotalCost is {most}.");
    Err(Error::unsent(
        ABOVE_MAX_TOTAL_COST,
        cause,
        "Spend less, or ask the user before raising it.",
    )
    .with_detail(json!({"cost": cost, "maxTotalCost": most})))
}

fn how_to_cap(quote: &QuoteToken) -> String {
    match quote.is_configured {
        true => format!(
            "The operator sets it as max_spend.{} under [venues.arcnow], or as ARCNOW_MCP_MAX_SPEND_{}.",
            quote.symbol(),
            quote.setting_name()
        ),
        false => "The operator would first add it to quoteTokens in a network file.".to_owned(),
    }
}
