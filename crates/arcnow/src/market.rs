//! Which market an order goes to, and what that market says of it.

use alloy_primitives::Address;
use chaingate_core::{Reply, Result};
use chaingate_evm::curated::Receipt;
use chaingate_venue::argument::invalid;

use crate::allowance::Pull;
use crate::order::{Market, Order, Priced, Side, only_on_a_curve};
use crate::token::{Status, Token};
use crate::{Arcnow, curve};

impl Arcnow {
    /// Refuses a referrer or a receiver that the token's market would ignore.
    pub(crate) async fn market(
        &self,
        token: &Token,
        trader: Address,
        referrer: Option<Address>,
        receiver: Option<Address>,
    ) -> Result<Market> {
        token.refuse_if_stranded()?;
        match (token.status, referrer, receiver) {
            (Status::Pool, Some(_), _) => Err(only_on_a_curve("referrer")),
            (Status::Pool, _, Some(Address::ZERO)) => Err(invalid(
                "recipient",
                "what is sent to the zero address is lost. Leave it out to pay the signer.",
            )),
            (Status::Pool, ..) => Ok(Market::Pool {
                pool: Box::new(self.pool(token).await?),
                receiver: receiver.unwrap_or(trader),
            }),
            (_, _, Some(_)) => Err(invalid(
                "recipient",
                "this token is still on its curve, which always pays the signer. Leave it out.",
            )),
            _ => Ok(Market::Curve {
                referrer: referrer.unwrap_or_default(),
            }),
        }
    }

    pub(crate) async fn price(&self, order: &Order) -> Result<Priced> {
        match &order.market {
            Market::Curve { referrer } => curve::price(&self.caller, order, *referrer).await,
            Market::Pool { pool, .. } => pool.price(&self.caller, order).await,
        }
    }

    /// What the order's contract takes from the trader through an allowance, if anything.
    pub(crate) async fn pull_of(&self, order: &Order) -> Result<Option<Pull>> {
        let Some((allowance, slot)) = order.allowance() else {
            return Ok(None);
        };
        let unit = if order.side == Side::Buy {
            &order.token.quote.unit
        } else {
            &order.token.unit
        };
        self.pull(allowance, order.trader, unit, order.base_units_in(), slot)
            .await
            .map(Some)
    }
}

impl Order {
    /// What was traded, by the receipt's logs.
    pub fn fill(&self, mined: &Receipt) -> Result<Reply> {
        match &self.market {
            Market::Curve { .. } => curve::fill(self, mined),
            Market::Pool { pool, .. } => pool.fill(self, mined),
        }
    }
}
