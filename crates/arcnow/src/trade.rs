//! An order that has passed every gate: what a person reads of it, and sending it after the yes.

use std::sync::Arc;

use alloy_primitives::U256;
use async_trait::async_trait;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Reply, Result, merged};
use chaingate_evm::curated::{
    Around, CallRequest, Calldata, Final, Grant, Hooks, Payment, Receipt, TxPlan, WHOLE_BPS,
    no_longer,
};
use chaingate_guard::{Fact, Role, Spend, View};
use chaingate_venue::argument::invalid;

use crate::allowance::{Pull, or_untried};
use crate::order::{Market, Order, Priced, Side};
use crate::{Arcnow, gas, revert};

/// Above this, a person is warned of the slippage.
const USUAL_SLIPPAGE_BPS: u32 = 1_000;

/// An order with the bounds that a yes binds.
pub struct Trade {
    pub venue: Arc<Arcnow>,
    pub order: Order,
    pub pull: Option<Pull>,
    pub floor: U256,
    pub graduates: bool,
    /// The latest quote.
    pub priced: Priced,
    /// Set after the yes.
    pub deadline: U256,
    pub slippage_bps: u32,
    pub minutes: u64,
    pub gas_limit: Option<u64>,
}

impl Trade {
    pub async fn tx_plan(&self, identity: String, spends: Vec<Spend>) -> Result<TxPlan> {
        let (order, floor) = (&self.order, self.floor);
        let request = self.request(floor, U256::MAX);
        let limit = self.gas(request.clone(), self.pull.as_ref()).await?;
        let taken_by_curve = (order.side == Side::Sell).then(|| Payment {
            token: order.token.address,
            unit: order.token.unit.clone(),
            amount: order.amount,
            grant: Grant::Needless,
        });
        Ok(TxPlan {
            identity,
            method: order.function(),
            to: request.to,
            value: request.value,
            data: request.data,
            gas: limit.gas,
            payment: self.pull.as_ref().map(Pull::payment).or(taken_by_curve),
            elsewhere: order
                .token
                .quote
                .paid_elsewhere(order.receiver(), order.trader),
            spends,
            view: self.view(),
            routine: false,
            bounds: Some(Calldata {
                least: order.calldata(floor, U256::ZERO),
                most: order.calldata(U256::MAX, U256::MAX),
            }),
        })
    }

    async fn requote(&self) -> Result<Priced> {
        let priced = self
            .venue
            .price(&self.order)
            .await
            .map_err(|error| match error.code {
                Code::Rejected => no_longer(Error {
                    code: Code::SimulationFailed,
                    ..error
                }),
                _ => error,
            })?;
        if priced.graduates && !self.graduates {
            let message = "This buy would now close the curve, which takes more gas than was approved. It was not sent. Call again.";
            return Err(Error::new(Code::TermsChanged, message));
        }
        if priced.out >= self.floor {
            return Ok(priced);
        }
        let now = self.order.show_out(priced.out);
        let floor = self.order.show_out(self.floor);
        let message = format!(
            "The price moved: this would now get {now}, and at least {floor} was approved. The trade was not sent. Quote again."
        );
        Err(Error::new(Code::TermsChanged, message))
    }

    async fn gas(&self, request: CallRequest, pull: Option<&Pull>) -> Result<gas::Limit> {
        let (quote, in_pool) = (&self.order.token.quote, self.order.in_pool());
        let rule = gas::Rule {
            in_pool,
            given: self.gas_limit,
            ..gas::Rule::on_curve(quote, self.priced.graduates)
        };
        let estimate = self
            .venue
            .rehearse(request, pull)
            .await
            .map_err(|error| revert::paying_in(quote, error))?;
        let limit = rule.limit(or_untried(estimate))?;
        match estimate.filter(|estimate| *estimate > limit.gas) {
            Some(estimate) => Err(invalid(
                "gasLimit",
                format_args!("this needs about {estimate} gas. Leave it out."),
            )),
            None => Ok(limit),
        }
    }

    fn request(&self, floor: U256, deadline: U256) -> CallRequest {
        let order = &self.order;
        CallRequest {
            from: order.trader,
            to: order.contract(),
            value: order.value(),
            data: order.calldata(floor, deadline),
            ..CallRequest::default()
        }
    }

    fn view(&self) -> View {
        let (order, priced) = (&self.order, &self.priced);
        let (paid, least) = (order.show_in(order.amount), order.show_out(self.floor));
        let mut view = self.venue.view(match order.side {
            Side::Buy => format!("Buy {} on arcnow.io for {paid}", order.token.unit.symbol()),
            Side::Sell => format!("Sell {paid} on arcnow.io"),
        });
        let warnings = [
            (
                order.receiver() != order.trader,
                "What this gets goes to another address, not to the signer.",
            ),
            (self.slippage_bps == WHOLE_BPS, "This accepts any price."),
            (
                (USUAL_SLIPPAGE_BPS + 1..WHOLE_BPS).contains(&self.slippage_bps),
                "This accepts a price over 10% worse than the quote.",
            ),
            (
                priced.graduates,
                "This closes the curve and opens the token's pool.",
            ),
        ];
        view.warnings.extend(
            warnings
                .into_iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, warning)| warning.to_owned()),
        );
        view.warnings.extend(priced.warning.clone());
        view.facts = vec![
            Fact::new("Pays", format!("at most {paid}")),
            Fact::new("Gets", format!("at least {least}")),
            Fact::new("Quoted", order.show_out(priced.out)),
            Fact::new("Trade fee", format!("{}, included", priced.fee)),
            Fact::new("To", order.receiver()),
            Fact::new("Token", order.token.title()),
            Fact::new(
                "Market",
                if order.in_pool() {
                    "its Uniswap v4 pool"
                } else {
                    "its bonding curve"
                },
            ),
        ];
        view.arguments = format!(
            "slippage: {} bps\ndeadline: {} minutes after the yes",
            self.slippage_bps, self.minutes
        );
        if let Market::Curve { referrer } = order.market
            && !referrer.is_zero()
        {
            view.arguments += &format!("\nreferrer: {referrer}");
        }
        view
    }
}

#[async_trait]
impl Hooks for Trade {
    async fn confirm(&mut self) -> Result<()> {
        let now = self.venue.caller.chain.time().await?.max(Timestamp::now());
        self.deadline = U256::from(now.seconds() + 60 * self.minutes);
        self.priced = self.requote().await?;
        if let Some(pull) = self.pull.as_ref().filter(|pull| pull.is_short()) {
            // A trade that can no longer be made should leave no allowance behind.
            let request = self.request(self.floor, self.deadline);
            self.gas(request, Some(pull)).await.map_err(no_longer)?;
        }
        Ok(())
    }

    async fn finalize(&mut self) -> Result<Option<Final>> {
        if self.pull.as_ref().is_some_and(Pull::is_short) {
            self.priced = self.requote().await?;
        }
        let floor = self.order.floor(self.priced.out, self.slippage_bps);
        let floor = floor.max(self.floor);
        let request = self.request(floor, self.deadline);
        let limit = self.gas(request.clone(), None).await.map_err(no_longer)?;
        Ok(Some(limit.on(request.data, self.order.show_out(floor))))
    }

    async fn read(&self, mined: Receipt) -> Result<Reply> {
        let (order, receiver) = (&self.order, self.order.receiver());
        let mut reply = order.fill(&mined)?;
        reply.result = merged(
            merged(order.heading(), reply.result),
            self.venue.receipt(&mined),
        );
        let elsewhere = format!("This paid {receiver}, which is not the signer.");
        Ok(reply.warning((receiver != order.trader).then_some(elsewhere)))
    }

    async fn report(&self, mut outcome: Result<Reply>, around: Around) -> Result<Reply> {
        if around.failed_in == Some(Role::Main) {
            outcome = outcome.map_err(|error| revert::paying_in(&self.order.token.quote, error));
        }
        let pull = (self.pull.as_ref(), self.order.trader);
        self.venue.report_allowance(pull, outcome, around).await
    }
}
