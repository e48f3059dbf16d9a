//! What a swap is worth in whole cents, rounded up, and the caps on that.

use alloy_primitives::U256;
use chaingate_core::amount::Unit;
use chaingate_core::time::Timestamp;
use chaingate_core::{Error, Json, Result};
use chaingate_evm::curated::{Batch, natural, network};
use chaingate_guard::{Limits, Spend};
use num_bigint::BigUint;
use serde_json::json;

use crate::MineSwap;
use crate::abi::Feed;
use crate::codes::PRICE_UNAVAILABLE;
use crate::pins::{CHAIN_ID, Contract, Token};
use crate::rules::Request;
use crate::settings::dollars;

/// After the sequencer comes back, prices need this long to catch up.
const GRACE_SECONDS: u64 = 3_600;
/// The feed's heartbeat, and a quarter more.
const MAX_AGE_SECONDS: u64 = 1_500;
const CLOCK_SKEW_SECONDS: u64 = 60;

impl MineSwap {
    /// A buy is worth what it spends. A sell is worth the `reference` output, never the route's own.
    pub(crate) async fn value(
        &self,
        request: &Request,
        spend: U256,
        reference: U256,
    ) -> Result<Spend> {
        let (token, amount) = if request.token_in == Token::Bg {
            (request.token_out, reference)
        } else {
            (request.token_in, spend)
        };
        let (worth, per_cent) = match token {
            Token::Usdc => (natural(amount), BigUint::from(10_u8).pow(4)),
            // Wei have 18 decimals and the price 8.
            _ => (
                natural(amount) * self.eth_price().await?,
                BigUint::from(10_u8).pow(24),
            ),
        };
        let limits = self.settings.limits;
        let limits = Limits {
            per_call: Some(limits.cents_per_swap.into()),
            per_day: Some(limits.cents_per_day.into()),
            ..Limits::default()
        };
        let cents = (worth + &per_cent - 1_u8) / per_cent;
        Ok(Spend::new(asset_id(), Unit::new("USD", 2), cents, limits))
    }

    /// In the last 24 hours.
    pub(crate) async fn cents_spent(&self) -> Result<BigUint> {
        let (wallet, now) = tokio::try_join!(self.caller.chain.sender(), self.caller.chain.time())?;
        self.guard.spent(asset_id(), wallet.to_string(), now).await
    }

    pub(crate) async fn usd_left(&self) -> Result<Json> {
        let (limits, spent) = (self.settings.limits, self.cents_spent().await?);
        let per_day = BigUint::from(limits.cents_per_day);
        Ok(json!({
            "per_call": dollars(limits.cents_per_swap),
            "per_day": dollars(limits.cents_per_day),
            "left_today": dollars(&per_day - spent.min(per_day.clone())),
            "max_slippage_bps": limits.slippage_bps,
            "approval": if self.settings.within_limits { "within-limits" } else { "ask" },
        }))
    }

    async fn eth_price(&self) -> Result<BigUint> {
        let unavailable = |cause: &str| {
            Error::unsent(
                PRICE_UNAVAILABLE,
                format!("ETH cannot be valued in dollars: {cause}."),
                "Try later, or trade in USDC.",
            )
        };
        let mut batch = Batch::default();
        let [sequencer, price] = [Contract::SequencerFeed, Contract::EthUsdFeed]
            .map(|feed| batch.ask(self.pins().address(feed), Feed::latestRoundDataCall {}));
        let read = batch
            .run(&self.caller)
            .await
            .and_then(|answers| Ok((answers.get(sequencer)?, answers.get(price)?)));
        let (sequencer, price) =
            read.map_err(|_| unavailable("Chainlink's feeds cannot be read"))?;

        let now = Timestamp::now().seconds();
        let up_since = sequencer.startedAt.saturating_to::<u64>();
        let updated = price.updatedAt.saturating_to::<u64>();
        let faults = [
            (!sequencer.answer.is_zero(), "Base's sequencer is down"),
            (up_since == 0, "the sequencer's feed has no round"),
            (
                now.saturating_sub(up_since) < GRACE_SECONDS,
                "Base's sequencer has been up for under an hour",
            ),
            (
                !price.answer.is_positive(),
                "Chainlink's price is not positive",
            ),
            (
                now.saturating_sub(updated) > MAX_AGE_SECONDS,
                "Chainlink's price is over 25 minutes old",
            ),
            (
                updated > now + CLOCK_SKEW_SECONDS,
                "Chainlink's price is dated in the future",
            ),
        ];
        faults
            .into_iter()
            .find(|(applies, _)| *applies)
            .map_or(Ok(natural(price.answer.into_raw())), |(_, fault)| {
                Err(unavailable(fault))
            })
    }
}

fn asset_id() -> String {
    format!("{}/mineswap/usd", network(CHAIN_ID))
}
