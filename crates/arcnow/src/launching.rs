//! A launch, as it is asked for and as the launchpad prices it.

use alloy_primitives::{Address, U256};
use alloy_sol_types::SolCall;
use chaingate_core::amount::{Decimal, Unit};
use chaingate_core::{Json, Result};
use chaingate_evm::curated::{Batch, WHOLE_BPS, natural};
use chaingate_evm::read_address;
use chaingate_venue::argument::{Argument, Kind, invalid};
use serde::Deserialize;
use serde_json::json;

use crate::abi::{LaunchParams, Launchpad, Platform, Template};
use crate::quote_token::{QuoteToken, WAD_DECIMALS};
use crate::{Arcnow, gas, version};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wish {
    name: String,
    symbol: String,
    metadata_uri: String,
    initial_buy: Decimal,
    quote: Option<String>,
    platform: Option<Address>,
    migrator: Option<Address>,
}

#[derive(Clone, Debug)]
pub struct Launch {
    /// With no floor and no limit on the fee, as a quote takes them.
    pub params: LaunchParams,
    pub quote: QuoteToken,
    /// Of the token to be.
    pub unit: Unit,
}

#[derive(Debug)]
pub struct Cost {
    pub launch_fee: U256,
    pub total: U256,

    /// Part of the initial buy.
    pub trade_fee: U256,
    pub tokens_out: U256,
    pub graduates: bool,
    pub template: Template,
    pub migrator: Address,
    /// The most of an initial buy that the curve can take.
    pub max_usable: U256,
}

impl Wish {
    pub fn arguments() -> Vec<Argument> {
        vec![
            Kind::Text(64).required("name", "Up to 64 characters"),
            Kind::Text(16).required("symbol", "Up to 16 characters"),
            Kind::Text(512).required(
                "metadataUri",
                "An ipfs:// or https:// URI of up to 512 characters",
            ),
            Kind::Amount.required(
                "initialBuy",
                "What the creator buys at once, in whole quote tokens, as in \"1.5\". May be \"0\"",
            ),
            Kind::Text(64).optional(
                "quote",
                "The quote token's symbol or address; native USDC if left out",
            ),
            Kind::Address.optional(
                "platform",
                "The platform's address; arcnow.io's own if left out",
            ),
            Kind::Address.optional(
                "migrator",
                "A registered migrator's address; the platform's if left out",
            ),
        ]
    }

    /// Contacts nothing.
    pub fn quote_address(&self, venue: &Arcnow) -> Result<Address> {
        let named = |text: &str| match text.trim().to_lowercase().starts_with("0x") {
            true => read_address(text).map_err(Into::into),
            false => venue.network().quote_named(text).map(|quote| quote.address),
        };
        self.quote
            .as_deref()
            .map_or(Ok(Address::ZERO), named)
            .map_err(|cause| invalid("quote", cause))
    }

    pub fn in_quote(self, venue: &Arcnow, quote: QuoteToken) -> Result<Launch> {
        let unit = venue.network().untrusted_unit(&self.symbol, WAD_DECIMALS);
        let params = LaunchParams {
            name: self.name,
            symbol: self.symbol,
            metadataUri: self.metadata_uri,
            initialBuy: quote.read("initialBuy", &self.initial_buy)?,
            minTokensOut: U256::ZERO,
            platform: self
                .platform
                .unwrap_or(venue.network().contracts.default_platform),
            migrator: self.migrator.unwrap_or_default(),
            quoteToken: quote.address,
            maxLaunchFee: U256::MAX,
        };
        Ok(Launch {
            params,
            quote,
            unit,
        })
    }
}

impl Launch {
    pub async fn cost(&self, venue: &Arcnow) -> Result<Cost> {
        let (params, launchpad) = (&self.params, venue.network().contracts.launchpad);
        let mut batch = Batch::default();
        let launchpad_version = version::LAUNCHPAD.ask(&mut batch, launchpad);
        let platform_version = version::PLATFORM.ask(&mut batch, params.platform);
        let asked = Launchpad::quoteLaunchCall::new((params.clone(),));
        let quoted = batch.ask(launchpad, asked);
        let fee_bps = batch.ask(launchpad, Launchpad::tradeFeeBpsCall {});
        let quote = params.quoteToken;
        let template = batch.ask(params.platform, Platform::curveParametersForCall { quote });
        let default_migrator = batch.ask(params.platform, Platform::defaultMigratorCall {});
        let answers = batch.run(&venue.caller).await?;
        launchpad_version(&answers)?;
        let quoted = answers.get(quoted)?;
        platform_version(&answers)?;

        let (template, whole) = (answers.get(template)?, U256::from(WHOLE_BPS));
        let net = params.initialBuy.saturating_sub(quoted.tradeFee);
        let after_fee = whole.saturating_sub(answers.get(fee_bps)?).max(U256::ONE);
        Ok(Cost {
            launch_fee: quoted.launchFee,
            total: quoted.launchFee.saturating_add(params.initialBuy),

            trade_fee: quoted.tradeFee,
            tokens_out: quoted.tokensOut,
            graduates: !params.initialBuy.is_zero()
                && (net >= template.target || quoted.tokensOut >= template.curveSupply),
            migrator: if params.migrator.is_zero() {
                answers.get(default_migrator)?
            } else {
                params.migrator
            },
            max_usable: self
                .quote
                .charged(template.target.saturating_mul(whole).div_ceil(after_fee)),
            template,
        })
    }

    pub fn show(&self, tokens: U256) -> String {
        self.unit.format(&natural(tokens))
    }

    pub fn describe(&self, cost: &Cost) -> Json {
        let quote = &self.quote;
        json!({
            "totalCost": quote.show(cost.total),
            "launchFee": quote.show(cost.launch_fee),
            "initialBuy": quote.show(self.params.initialBuy),
            "tradeFee": quote.show(cost.trade_fee),
            "quoteToken": quote.address.to_string(),
            "platform": self.params.platform.to_string(),
            "migrator": cost.migrator.to_string(),
        })
    }

    /// What a person should know before this is sent.
    pub fn warnings(&self, cost: &Cost) -> Vec<String> {
        let (quote, uri) = (&self.quote, &self.params.metadataUri);
        let excess = (cost.graduates && self.params.initialBuy > cost.max_usable).then(|| {
            format!(
                "The curve can use at most {} of this initial buy. All of it is charged, and how the rest comes back is not known.",
                quote.show(cost.max_usable)
            )
        });
        let odd_uri = (!uri.starts_with("ipfs://") && !uri.starts_with("https://"))
            .then(|| "The URI is not ipfs:// or https://, and can never be changed.".to_owned());
        excess.into_iter().chain(odd_uri).collect()
    }

    pub fn gas_rule(&self, cost: &Cost) -> gas::Rule {
        gas::Rule::on_curve(&self.quote, cost.graduates)
    }
}
