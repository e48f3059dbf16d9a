//! `arcnow_launch`.

use std::sync::Arc;

use alloy_primitives::U256;
use async_trait::async_trait;
use chaingate_core::amount::{Decimal, Unit};
use chaingate_core::{Code, Error, Reply, Result, merged, untrusted};
use chaingate_evm::curated::{
    Allowance, Around, CallRequest, Final, Hooks, Receipt, TxPlan, no_longer, slippage_floor,
};
use chaingate_guard::{Fact, View};
use chaingate_target::Prepared;
use chaingate_venue::argument::{Kind, invalid};
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde_json::json;

use super::arguments;
use crate::abi::{LaunchParams, Launchpad};
use crate::allowance::Pull;
use crate::launching::{Cost, Launch, Wish};
use crate::quote_token::QuoteToken;
use crate::{Arcnow, caps, gas, logs, revert};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Args {
    #[serde(flatten)]
    wish: Wish,
    slippage_bps: u32,
    max_total_cost: Decimal,
    acknowledge_irreversible: bool,
}

/// A launch with the terms that a yes binds.
struct Approved {
    venue: Arc<Arcnow>,
    launch: Launch,
    cost: Cost,
    floor: U256,
    request: CallRequest,
    pull: Option<Pull>,
}

pub fn tool() -> Tool<Arcnow> {
    let description = "Launches a token on arcnow.io, once a person approves. Its name, symbol, URI, supply, quote token, \
                       curve and graduation venue can never change. Quote it first.";
    let mut arguments = Wish::arguments();
    let acknowledge = Kind::Flag.required(
        "acknowledgeIrreversible",
        "Must be true: the user knows that a launch cannot be changed or undone",
    );
    arguments.extend([
        arguments::slippage(),
        arguments::max_total_cost(),
        acknowledge,
    ]);
    Tool::write(("launch", description), arguments, prepare)
        .destructive()
        .paying()
}

async fn prepare(venue: Arc<Arcnow>, args: Args, identity: String) -> Result<Prepared> {
    if !args.acknowledge_irreversible {
        return Err(invalid(
            "acknowledgeIrreversible",
            "a launch cannot be changed or undone. Give true once the user knows that.",
        ));
    }
    let address = args.wish.quote_address(&venue)?;
    let unlisted = || QuoteToken {
        address,
        name: String::new(),
        unit: Unit::new("", 0),
        is_configured: false,
        allowance_slot: None,
    };
    let quote = venue.network().quote_at(address).cloned();
    let quote = quote.unwrap_or_else(unlisted);
    venue.cap(&quote)?;
    let most = quote.read("maxTotalCost", &args.max_total_cost)?;
    let launch = args.wish.in_quote(&venue, quote.clone())?;
    let cost = launch.cost(&venue).await?;
    let spend = venue.spend(&quote, cost.total)?;
    caps::check_max_total_cost(&quote, cost.total, most)?;
    venue.check_slippage(args.slippage_bps)?;

    let from = venue.caller.chain.sender().await?;
    let to = venue.network().contracts.launchpad;
    let floor = slippage_floor(cost.tokens_out, args.slippage_bps);
    let params = LaunchParams {
        minTokensOut: floor,
        maxLaunchFee: cost.launch_fee,
        ..launch.params.clone()
    };
    // Worked out here, so that no more than was held to the cap can go with it.
    let value = if quote.is_native() {
        cost.total
    } else {
        U256::ZERO
    };
    let request = CallRequest {
        value,
        ..CallRequest::call(from, to, &Launchpad::launchCall { params })
    };
    let mut pull = None;
    if !quote.is_native() && !cost.total.is_zero() {
        let (token, spender, amount) = (address, to, cost.total.div_ceil(quote.scale()));
        let allowance = Allowance { token, spender };
        let pulled = venue.pull(allowance, from, &quote.unit, amount, quote.allowance_slot);
        pull = Some(pulled.await?);
    }
    let approved = Approved {
        venue,
        launch,
        cost,
        floor,
        request,
        pull,
    };
    let tx_plan = TxPlan {
        identity,
        method: "launch",
        to,
        value,
        data: approved.request.data.clone(),
        bounds: None,
        gas: approved.gas(approved.pull.as_ref()).await?.gas,
        payment: approved.pull.as_ref().map(Pull::payment),
        elsewhere: None,
        spends: vec![spend],
        view: approved.view(),
        routine: false,
    };
    let caller = approved.venue.caller.clone();
    Ok(tx_plan.propose(caller, approved).await?.into())
}

#[async_trait]
impl Hooks for Approved {
    async fn confirm(&mut self) -> Result<()> {
        self.confirm_cost().await?;
        if let Some(pull) = self.pull.as_ref().filter(|pull| pull.is_short()) {
            // A launch that can no longer be made should leave no allowance behind.
            self.gas(Some(pull)).await.map_err(no_longer)?;
        }
        Ok(())
    }

    async fn finalize(&mut self) -> Result<Option<Final>> {
        if self.pull.as_ref().is_some_and(Pull::is_short) {
            self.confirm_cost().await?;
        }
        let limit = self.gas(None).await.map_err(no_longer)?;
        Ok(Some(limit.on(
            self.request.data.clone(),
            self.launch.show(self.floor),
        )))
    }

    async fn read(&self, mined: Receipt) -> Result<Reply> {
        let (venue, launch, mined) = (&self.venue, &self.launch, &mined);
        let log = logs::first::<Launchpad::Launched>(mined, self.request.to)?;
        let (graduation, stranded) = logs::graduation(mined, log.curve);
        let (deferred, owed) = logs::deferred(mined, log.curve, &launch.quote, log.creator);
        let launched = json!({
            "token": log.token.to_string(),
            "curve": log.curve.to_string(),
            "creator": log.creator.to_string(),
            "tokensOut": launch.show(log.tokensOut),
            "refund": launch.quote.show(logs::refund(mined, log.curve)),
            "deferred": deferred,
        });
        let state = match venue.token(log.token).await {
            Ok(token) => json!({"state": token.summary()}),
            Err(error) => json!({"stateError": error}),
        };
        let result = [
            launch.describe(&self.cost),
            graduation,
            state,
            venue.receipt(mined),
        ]
        .into_iter()
        .fold(launched, merged);
        Ok(Reply::rpc(result).warning(stranded).warning(owed))
    }

    async fn report(&self, outcome: Result<Reply>, around: Around) -> Result<Reply> {
        let pull = (self.pull.as_ref(), self.request.from);
        self.venue.report_allowance(pull, outcome, around).await
    }
}

impl Approved {
    /// What the calldata leaves to the platform is still what the person saw.
    async fn confirm_cost(&self) -> Result<()> {
        let (then, now) = (&self.cost, self.launch.cost(&self.venue).await?);
        if (now.total, &now.template, now.migrator) != (then.total, &then.template, then.migrator)
            || now.tokens_out < self.floor
        {
            let cause = "The launch fee, or the platform's curve or migrator, changed while the approval was open.";
            return Err(Error::unsent(Code::TermsChanged, cause, "Quote again."));
        }
        Ok(())
    }

    async fn gas(&self, pull: Option<&Pull>) -> Result<gas::Limit> {
        let rehearsed = self.venue.rehearse(self.request.clone(), pull).await;
        let estimate = rehearsed.map_err(|error| revert::paying_in(&self.launch.quote, error))?;
        self.launch
            .gas_rule(&self.cost)
            .limit(estimate.unwrap_or(gas::GRADUATING))
    }

    fn view(&self) -> View {
        let (launch, cost, params) = (&self.launch, &self.cost, &self.launch.params);
        let quote = &launch.quote;
        let mut view = self.venue.view(format!(
            "Launch the token {} on arcnow.io",
            untrusted::literal(&params.symbol)
        ));
        view.warnings
            .push("A launch cannot be changed or undone.".to_owned());
        view.warnings.extend(launch.warnings(cost));
        view.warnings.extend(
            cost.graduates
                .then(|| "The initial buy closes the curve and opens the pool.".to_owned()),
        );
        view.facts = vec![
            Fact::new("Pays", format!("at most {}", quote.show(cost.total))),
            Fact::new("Gets", format!("at least {}", launch.show(self.floor))),
            Fact::new(
                "Supply",
                format!(
                    "{}, graduating at {}",
                    launch.show(cost.template.totalSupply),
                    quote.show(cost.template.target)
                ),
            ),
        ];
        view.arguments = [
            ("name", untrusted::literal(&params.name)),
            ("symbol", untrusted::literal(&params.symbol)),
            ("metadataUri", untrusted::literal(&params.metadataUri)),
            ("quote", format!("{} ({})", quote.symbol(), quote.address)),
            ("initialBuy", quote.show(params.initialBuy)),
            ("launchFee", quote.show(cost.launch_fee)),
            ("platform", params.platform.to_string()),
            ("migrator", cost.migrator.to_string()),
        ]
        .map(|(key, value)| format!("{key}: {value}"))
        .join("\n");
        view
    }
}
