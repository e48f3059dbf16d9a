//! Trades in a pool: a quote is the swap itself, tried, and a fill comes from the logs.

use alloy_primitives::{Address, Bytes, U256};
use chaingate_core::{Code, Error, Json, Reply, Result, merged};
use chaingate_evm::curated::{CallRequest, Caller, Erc20, Overrides, Receipt, WHOLE_BPS, mul_div};
use serde_json::json;

use crate::abi::{FeeHook, PoolManager};
use crate::order::{Order, Priced, Side};
use crate::pool::Pool;
use crate::quote_token::WAD;
use crate::{logs, shares};

const MILLION: U256 = U256::from_limbs([1_000_000, 0, 0, 0]);
/// Pretended on top of a swap's value, for nodes that charge a call for its gas.
const SPARE_COINS: u64 = 1_000;

impl Pool {
    pub async fn price(&self, caller: &Caller, order: &Order) -> Result<Priced> {
        let coins = order.value().saturating_add(WAD * U256::from(SPARE_COINS));
        let mut overrides = Overrides::default().coins(order.trader, coins);
        if let Some((allowance, Some(slot))) = order.allowance() {
            overrides = overrides.allowance(allowance, slot, order.trader, U256::MAX);
        }
        let data = order.calldata(U256::ZERO, U256::MAX);
        let request = CallRequest {
            from: order.trader,
            to: self.router,
            value: order.value(),
            data,
            gas: None,
            overrides,
        };
        let returned = caller
            .read(&request)
            .await
            .map_err(|error| match error.code {
                Code::Rejected if matches!(order.allowance(), Some((_, None))) => error.about(
                "The swap was tried with the real allowance, since the network's quoteAllowanceSlots lacks this quote token",
            ),
            Code::Rejected => error.about(format_args!(
                    "The swap of {} was tried from {}",
                    order.show_in(order.amount),
                    order.trader
                )),
                _ => error,
            })?;
        let (paid, got) = self.legs(order.side, &returned).ok_or_else(|| {
            Error::new(
                Code::Rejected,
                "The pool would take or give nothing for this amount. Try a larger one.",
            )
        })?;

        let (token, quote) = (&order.token, &order.token.quote);
        let (quote_wad, tokens) = match order.side {
            Side::Buy => (quote.wad(paid), got),
            Side::Sell => (quote.wad(got), paid),
        };
        let (hook_fee, lp_fee, bare_price) =
            self.breakdown(order.side, quote_wad, quote.scale(), tokens);
        let mut fees = self.fees();
        fees["hook"]["amount"] = quote.show(hook_fee).into();
        fees["lp"]["amount"] = order.show_in(lp_fee).into();
        let (out, amounts) = match order.side {
            Side::Buy => (
                tokens,
                json!({"quoteIn": quote.show(quote_wad), "paidBy": quote.how_it_is_paid(), "tokensOut": token.show(tokens)}),
            ),
            Side::Sell => (
                quote_wad,
                json!({"tokensIn": token.show(tokens), "quoteOut": quote.show(quote_wad)}),
            ),
        };
        let is_far = self
            .spot
            .is_some_and(|spot| bare_price.abs_diff(spot) > spot / U256::from(10));
        let warning = is_far.then(|| {
            "The pool is too shallow for this: it fills over 10% from the spot price.".to_owned()
        });
        let fee = format!("{} and {}", quote.show(hook_fee), order.show_in(lp_fee));
        let prices = json!({
            "averagePrice": order.average(quote_wad, tokens),
            "spotPrice": self.spot.map(|spot| token.price(spot)),
            "priceWithoutFees": token.price(bare_price),
            "priceImpact": self.spot.filter(|spot| !spot.is_zero()).map(|spot| impact(bare_price, spot)),
            "fees": fees,
        });
        Ok(Priced {
            out,
            graduates: false,
            fee,
            warning,
            details: merged(amounts, prices),
        })
    }

    pub fn fill(&self, order: &Order, mined: &Receipt) -> Result<Reply> {
        let (token, quote) = (&order.token, &order.token.quote);
        let swaps = mined
            .events::<PoolManager::Swap>(self.manager)
            .filter(|swap| swap.id == self.id);
        let leg = swaps
            .map(|swap| {
                if self.quote_is_first {
                    swap.amount0
                } else {
                    swap.amount1
                }
            })
            .reduce(i128::saturating_add);
        let taken = mined.events::<FeeHook::HookFeeTaken>(self.key.hooks);
        let fee = sum(taken
            .filter(|log| log.poolId == self.id && log.currency == quote.address)
            .map(|log| log.amount));
        let distributed = mined.events::<FeeHook::FeesDistributed>(self.key.hooks);
        let earlier_fees = sum(distributed
            .filter(|log| log.poolId == self.id && log.currency == quote.address)
            .map(|log| log.amount));
        // The swap's leg is signed from the trader's side, and leaves out the hook's fee.
        let net = leg
            .map(|leg| leg.saturating_sub(fee.saturating_to()))
            .filter(|net| net.signum() == if order.side == Side::Buy { -1 } else { 1 });
        let quote_wad = quote.wad(U256::from(
            net.ok_or_else(|| logs::missing(mined, "Swap"))?
                .unsigned_abs(),
        ));

        let moved = |is_ours: &dyn Fn(Address, Address) -> bool| {
            sum(mined
                .events::<Erc20::Transfer>(token.address)
                .filter(|log| is_ours(log.from, log.to))
                .map(|log| log.value))
        };
        let (tokens, amounts) = match order.side {
            Side::Buy => {
                let tokens = moved(&|_, to| to == order.receiver());
                (
                    tokens,
                    json!({"paid": quote.show(quote_wad), "tokensOut": token.show(tokens)}),
                )
            }
            Side::Sell => {
                let tokens = moved(&|from, _| from == order.trader);
                (
                    tokens,
                    json!({"tokensIn": token.show(tokens), "received": quote.show(quote_wad)}),
                )
            }
        };
        let (_, lp_fee, _) = self.breakdown(order.side, quote_wad, quote.scale(), tokens);
        let rest: Json = json!({
            "averagePrice": order.average(quote_wad, tokens),
            "fee": quote.show(quote.wad(fee)),
            "lpFee": order.show_in(lp_fee),
            "earlierFeesPaidOut": quote.show(quote.wad(earlier_fees)),
            "recipient": order.receiver().to_string(),
            "recipientIsSigner": order.receiver() == order.trader,
        });
        Ok(Reply::rpc(merged(amounts, rest)))
    }

    /// What the trader pays and gets, in base units. The router packs both into one word.
    fn legs(&self, side: Side, returned: &Bytes) -> Option<(U256, U256)> {
        let (first, rest) = returned.split_first_chunk()?;
        let first = i128::from_be_bytes(*first);
        let second = i128::from_be_bytes(*rest.first_chunk()?);
        let (paid, got) = if self.quote_is_first == (side == Side::Buy) {
            (first, second)
        } else {
            (second, first)
        };
        (paid < 0 && got > 0).then(|| (U256::from(paid.unsigned_abs()), U256::from(got)))
    }

    /// The hook's fee, the pool's fee in what goes in, and the price with neither. All in wads.
    fn breakdown(
        &self,
        side: Side,
        quote_wad: U256,
        scale: U256,
        tokens: U256,
    ) -> (U256, U256, U256) {
        let whole = U256::from(WHOLE_BPS);
        let after_hook = whole.saturating_sub(self.hook_bps);
        let after_lp = MILLION.saturating_sub(self.lp_fee());
        let hook_fee =
            |gross_units| mul_div(gross_units, self.hook_bps, whole).saturating_mul(scale);
        match side {
            Side::Buy => {
                let swapped = mul_div(quote_wad, after_hook, whole);
                let price = mul_div(mul_div(swapped, after_lp, MILLION), WAD, tokens);
                (
                    hook_fee(quote_wad / scale),
                    mul_div(swapped, self.lp_fee(), MILLION),
                    price,
                )
            }
            Side::Sell => {
                let price = mul_div(
                    mul_div(quote_wad, whole, after_hook),
                    WAD,
                    mul_div(tokens, after_lp, MILLION),
                );
                (
                    hook_fee(mul_div(quote_wad / scale, whole, after_hook)),
                    mul_div(tokens, self.lp_fee(), MILLION),
                    price,
                )
            }
        }
    }
}

fn impact(price: U256, spot: U256) -> String {
    let millionths = mul_div(price.abs_diff(spot), MILLION, spot);
    let sign = if price < spot && !millionths.is_zero() {
        "-"
    } else {
        ""
    };
    format!("{sign}{}", shares::percent(millionths, 4))
}

fn sum(amounts: impl Iterator<Item = U256>) -> U256 {
    amounts.fold(U256::ZERO, U256::saturating_add)
}
