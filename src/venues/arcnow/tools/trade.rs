//! `arcnow_buy` and `arcnow_sell`.

use std::sync::Arc;

use alloy_primitives::{Address, U256};
use serde::Deserialize;
use serde_json::json;

use super::Tool;
use crate::base::amount::Decimal;
use crate::base::time::Timestamp;
use crate::base::{Code, Error, Reply, Result, merged};
use crate::evm::curated::{Attempt, Courier, Errand, Grant, Payment, WHOLE_BPS, no_longer};
use crate::guard::{Fact, Spend, View, differs};
use crate::target::Prepared;
use crate::venues::arcnow::allowance::{Pull, or_untried};
use crate::venues::arcnow::order::{Market, Order, Priced, Side, only_on_a_curve};
use crate::venues::arcnow::token::Status;
use crate::venues::arcnow::{Arcnow, caps, gas, revert};
use crate::venues::argument::{Argument, Kind, invalid};

const SHORT_ALLOWANCE: Code = Code::own("InsufficientAllowance");
/// Above this, a person is warned of the slippage.
const USUAL_SLIPPAGE_BPS: u32 = 1_000;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Args {
    address: Address,
    #[serde(alias = "quoteIn", alias = "tokensIn")]
    amount: Decimal,
    slippage_bps: u32,
    max_total_cost: Option<Decimal>,
    deadline_minutes: Option<u64>,
    referrer: Option<Address>,
    gas_limit: Option<u64>,
    recipient: Option<Address>,
    #[serde(default)]
    approve_router: bool,
}

/// An order with the bounds that a yes binds.
struct Trade {
    venue: Arc<Arcnow>,
    order: Order,
    pull: Option<Pull>,
    floor: U256,
    graduates: bool,
    slippage_bps: u32,
    minutes: u64,
    gas_limit: Option<u64>,
}

pub fn buy() -> Tool {
    let description = "Buys an arcnow.io token, on its curve or in its pool, once a person approves or within the \
                       operator's limits. Grants an exact allowance first if the quote token needs one. Quote it first.";
    let gas_limit = Kind::Count(100_000..=30_000_000).optional(
        "gasLimit",
        "100000 to 30000000, on a curve only. Best left out",
    );
    let arguments = [
        super::address(),
        super::quote_in(),
        super::slippage(),
        super::max_total_cost(),
        gas_limit,
    ];
    Tool::write(
        ("buy", description),
        with_shared(arguments),
        |venue, args, identity| prepare(venue, Side::Buy, args, identity),
    )
}

pub fn sell() -> Tool {
    let description = "Sells an arcnow.io token, on its curve or in its pool, once a person approves or within the \
                       operator's limits. Quote it first.";
    let approve = Kind::Flag.optional(
        "approveRouter",
        "In a pool only: true lets the router take exactly the tokens sold, if it may not already",
    );
    let arguments = [
        super::address(),
        super::tokens_in(),
        super::slippage(),
        approve,
    ];
    Tool::write(
        ("sell", description),
        with_shared(arguments),
        |venue, args, identity| prepare(venue, Side::Sell, args, identity),
    )
}

fn with_shared(own: impl IntoIterator<Item = Argument>) -> Vec<Argument> {
    let shared = [
        Kind::Count(1..=60).optional(
            "deadlineMinutes",
            "How long after the approval it may be mined: 1 to 60; 5 if left out",
        ),
        super::referrer(),
        Kind::Address.optional(
            "recipient",
            "An address that is paid in place of the signer. In a pool only",
        ),
    ];
    own.into_iter().chain(shared).collect()
}

async fn prepare(venue: Arc<Arcnow>, side: Side, args: Args, identity: String) -> Result<Prepared> {
    let trader = venue.wallet().await?;
    let token = venue.genuine_token(args.address).await?;
    token.refuse_if_stranded()?;
    let mut spends = Vec::new();
    if side == Side::Buy {
        venue.cap(&token.quote)?;
    }
    let amount = side.amount(&token, &args.amount)?;
    if let Some(most) = &args.max_total_cost {
        // All of it counts, even if the curve will send some back.
        spends.push(venue.spend(&token.quote, amount)?);
        caps::check_max_total_cost(
            &token.quote,
            amount,
            token.quote.read("maxTotalCost", most)?,
        )?;
    }
    venue.check_slippage(args.slippage_bps)?;
    match token.status {
        Status::Pool if args.gas_limit.is_some() => return Err(only_on_a_curve("gasLimit")),
        Status::Curve if args.approve_router => {
            return Err(invalid(
                "approveRouter",
                "this token is still on its curve, which needs no allowance. Leave it out.",
            ));
        }
        _ => {}
    }
    let market = venue
        .market(&token, trader, args.referrer, args.recipient)
        .await?;
    let order = Order {
        token,
        side,
        amount,
        trader,
        market,
    };

    let pull = venue.pull_of(&order).await?;
    if let Some(pull) = pull
        .as_ref()
        .filter(|pull| side == Side::Sell && pull.is_short() && !args.approve_router)
    {
        return Err(short_allowance(pull, trader));
    }
    let priced = venue.price(&order).await?;
    if priced.out.is_zero() {
        return Err(Error::new(
            Code::InvalidArgument,
            "That amount is too small to get anything for. Trade more.",
        ));
    }
    let routine = is_routine(&venue, &order, &args);
    if routine && side == Side::Sell {
        spends.push(venue.spend(&order.token.quote, priced.out)?);
    }
    let trade = Trade {
        floor: order.floor(priced.out, args.slippage_bps),
        graduates: priced.graduates,
        slippage_bps: args.slippage_bps,
        minutes: args.deadline_minutes.unwrap_or(5),
        gas_limit: args.gas_limit,
        venue,
        order,
        pull,
    };
    let errand = Errand {
        routine,
        ..trade.errand(&priced, identity, spends).await?
    };
    let caller = trade.venue.caller.clone();
    Ok(errand
        .plan(&caller, |courier| trade.run(courier))
        .await?
        .into())
}

/// Whether the operator lets this go unasked: a listed token, for the signer, under a daily cap.
fn is_routine(venue: &Arcnow, order: &Order, args: &Args) -> bool {
    venue.settings.unattended.as_ref().is_some_and(|it| {
        it.tokens.contains(&order.token.address) && it.quotes.contains(&order.token.quote.address)
    }) && venue.cap(&order.token.quote).is_ok()
        && order.receiver() == order.trader
        && args.referrer.is_none()
        && args.gas_limit.is_none()
}

impl Trade {
    async fn errand(
        &self,
        priced: &Priced,
        identity: String,
        spends: Vec<Spend>,
    ) -> Result<Errand> {
        let (order, floor) = (self.order.clone(), self.floor);
        let attempt = self.attempt(floor, U256::MAX);
        let limit = self
            .gas(priced, attempt.clone(), self.pull.as_ref())
            .await?;
        let taken_by_curve = (order.side == Side::Sell).then(|| Payment {
            token: order.token.address,
            unit: order.token.unit.clone(),
            amount: order.amount,
            grant: Grant::Needless,
        });
        Ok(Errand {
            identity,
            method: order.function(),
            to: attempt.to,
            value: attempt.value,
            data: attempt.data,
            gas: limit.gas,
            payment: self.pull.as_ref().map(Pull::payment).or(taken_by_curve),
            elsewhere: order
                .token
                .quote
                .paid_elsewhere(order.receiver(), order.trader),
            spends,
            view: self.view(priced),
            routine: false,
            bounds: Some(Arc::new(move |data| {
                order
                    .floor_in(data)
                    .filter(|given| *given >= floor)
                    .map(drop)
                    .ok_or_else(differs)
            })),
        })
    }

    async fn run(self, mut courier: Courier) -> Result<Reply> {
        let (venue, order) = (&self.venue, &self.order);
        let now = venue
            .caller
            .chain
            .latest_block()
            .await?
            .time()
            .max(Timestamp::now());
        let deadline = U256::from(now.seconds() + 60 * self.minutes);
        let (mut quoted, pull) = (self.requote().await?, self.pull.as_ref());
        if pull.is_some_and(Pull::is_short) {
            // A trade that can no longer be made should leave no allowance behind.
            self.gas(&quoted, self.attempt(self.floor, deadline), pull)
                .await
                .map_err(no_longer)?;
        }
        let main = async |courier: &mut Courier| {
            if pull.is_some_and(Pull::is_short) {
                quoted = self.requote().await?;
            }
            let floor = self.floor.max(order.floor(quoted.out, self.slippage_bps));
            let attempt = self.attempt(floor, deadline);
            let limit = self
                .gas(&quoted, attempt.clone(), None)
                .await
                .map_err(no_longer)?;
            let mined = courier
                .send(attempt.data, limit.gas)
                .await
                .map_err(|error| revert::paying_in(&order.token.quote, error))?;

            let mut reply = order.fill(&mined)?;
            let terms = json!({"floor": order.show_out(floor), "gasLimit": limit.gas, "gasRule": limit.why});
            reply.result = [reply.result, terms, super::receipt(venue, &mined)]
                .into_iter()
                .fold(order.heading(), merged);
            Ok(reply.warning(
                (order.receiver() != order.trader)
                    .then(|| format!("This paid {}, which is not the signer.", order.receiver())),
            ))
        };
        venue.with_allowance(&mut courier, pull, main).await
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
        let (now, floor) = (
            self.order.show_out(priced.out),
            self.order.show_out(self.floor),
        );
        let message = format!(
            "The price moved: this would now get {now}, and at least {floor} was approved. The trade was not sent. Quote again."
        );
        Err(Error::new(Code::TermsChanged, message))
    }

    async fn gas(
        &self,
        priced: &Priced,
        attempt: Attempt,
        pull: Option<&Pull>,
    ) -> Result<gas::Limit> {
        let (quote, in_pool) = (&self.order.token.quote, self.order.in_pool());
        let rule = gas::Rule {
            in_pool,
            given: self.gas_limit,
            ..gas::Rule::on_curve(quote, priced.graduates)
        };
        let estimate = self
            .venue
            .rehearse(attempt, pull)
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

    fn attempt(&self, floor: U256, deadline: U256) -> Attempt {
        let order = &self.order;
        Attempt {
            from: order.trader,
            to: order.contract(),
            value: order.value(),
            data: order.calldata(floor, deadline),
            ..Attempt::default()
        }
    }

    fn view(&self, priced: &Priced) -> View {
        let order = &self.order;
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

fn short_allowance(pull: &Pull, owner: Address) -> Error {
    let (token, spender, needed, standing) = (
        pull.allowance.token,
        pull.allowance.spender,
        pull.show(pull.amount),
        pull.show(pull.standing),
    );
    let message = format!(
        "The router {spender} may take {standing} of token {token} from {owner}, and this sells {needed}. Nothing was sent. \
         Call again with approveRouter: true to allow exactly that much."
    );
    let detail = json!({"token": token.to_string(), "owner": owner.to_string(), "spender": spender.to_string(), "amount": needed, "allowance": standing});
    Error::new(SHORT_ALLOWANCE, message).with_detail(detail)
}
