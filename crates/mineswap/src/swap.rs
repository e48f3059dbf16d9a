//! A swap, from its quote to its receipt.

use std::sync::Arc;

use alloy_primitives::U256;
use async_trait::async_trait;
use chaingate_core::time::Timestamp;
use chaingate_core::{Error, Json, Reply, Result, merged};
use chaingate_evm::curated::{
    Allowance, Around, CallRequest, Erc20, Final, Grant, Hooks, Overrides, Payment, Receipt,
    TxPlan, WHOLE_BPS, mul_div, slippage_floor, with_room,
};
use chaingate_guard::{Fact, Proposal, Spend, View};
use serde_json::json;

use crate::abi::swapExactTokensForTokensCall;
use crate::calldata::{Call, Swap};
use crate::codes::{AMOUNT_MISMATCH, RECEIVED_BELOW_FLOOR, untrusted};
use crate::pins::Token;
use crate::price::simulated_output;
use crate::quote::Quote;
use crate::rules::{Amount, Request, USUAL_DEADLINE_SECONDS};
use crate::settings::dollars;
use crate::{MineSwap, revocation};

/// For a node that cannot estimate with a pretended allowance. The longest route takes under a million.
const UNESTIMATED_GAS: u64 = 1_200_000;

/// Longer than an approval and the mining of an allowance can take.
const PLAN_LIFE_SECONDS: u64 = 3_600;

/// How far a quote's minimum may be above an output that was asked for.
const MAX_SURPLUS_BPS: u32 = 100;

/// A swap that has passed every rule, and what it was checked against.
struct Checked {
    venue: Arc<MineSwap>,
    request: Request,
    swap: Swap,
    /// Whether we built it ourselves, in place of a stale-prone quote.
    is_built: bool,
    /// The quote's own, which is never extended.
    quoted_deadline: U256,
    claims: Json,
    /// The least that the final calldata accepts, and the wallet's balance of that token before it.
    sent: (U256, U256),
}

impl Request {
    /// Whether a stale-prone quote for it can be replaced by a call that cannot go stale.
    pub fn can_be_rebuilt(&self) -> bool {
        (self.token_in, self.token_out) == (Token::Usdc, Token::Bg)
    }
}

pub async fn plan(venue: Arc<MineSwap>, request: Request, identity: String) -> Result<Proposal> {
    venue.require_pins().await?;
    let checked = Checked::new(Arc::clone(&venue), request, venue.quote(&request).await?)?;
    let swap = &checked.swap;
    venue.settings.confirm_owner_state().await?;
    venue
        .require_balance(request.token_in, request.wallet, swap.spend)
        .await?;
    let reference = venue.reference(&request, swap).await?;
    let worth = venue.value(&request, swap.spend, reference).await?;
    let (wallet, now) = (request.wallet.to_string(), venue.caller.chain.time().await?);
    venue.guard.check_spend(&worth, wallet, now).await?;

    // With the allowance pretended, so that a swap which would fail costs no gas and none of the day's cap.
    let (returned, estimate) = venue.caller.rehearse(&checked.request(swap, true)).await?;
    let simulated = simulated_output(swap, &returned)?;
    let tightened = checked.tightened(swap.clone(), simulated);
    venue.check_slippage(&request, &tightened, simulated)?;

    let tx_plan = TxPlan {
        identity,
        method: swap.function(),
        to: swap.router,
        value: swap.value,
        data: swap.data(),
        bounds: Some(swap.bounds(checked.latest_deadline())),
        gas: estimate.map_or(UNESTIMATED_GAS, with_room),
        payment: (request.token_in != Token::Eth).then(|| Payment {
            token: swap.token_in,
            unit: request.token_in.unit(),
            amount: swap.spend,
            grant: Grant::Revoked,
        }),
        elsewhere: None,
        view: checked.view(simulated, reference, &worth),
        spends: vec![worth],
        routine: venue.settings.within_limits,
    };
    let mut proposal = tx_plan.propose(venue.caller.clone(), checked).await?;
    let limits = venue.settings.limits;
    proposal.plan.terms.caps += &format!(" {} {}", limits.slippage_bps, limits.deadline_seconds);
    Ok(proposal)
}

impl Checked {
    fn new(venue: Arc<MineSwap>, request: Request, Quote { swap, claims }: Quote) -> Result<Self> {
        let (pins, quoted_deadline) = (Arc::clone(venue.pins()), swap.deadline);
        let is_built = swap.is_stale_prone() && request.can_be_rebuilt();
        let mut swap = request.shorten(swap, now());
        if let Some(path) = pins
            .path(request.token_in, request.token_out)
            .filter(|_| is_built)
        {
            request.check_terms(&pins, &swap, now())?;
            let min_out = match request.amount {
                Amount::Out(wanted) => wanted,
                Amount::In(_) => swap.min_out,
            };
            let call = swapExactTokensForTokensCall {
                amountIn: swap.spend,
                amountOutMin: min_out,
                path,
                to: request.wallet,
                deadline: swap.deadline,
            };
            swap = Swap::new(&pins, swap.router, U256::ZERO, Call::Routed(call))?;
        }
        request.check(&pins, &swap, now())?;
        // At a fair price, only this stops a quote for far more than was wanted.
        let [most, whole] = [WHOLE_BPS + MAX_SURPLUS_BPS, WHOLE_BPS].map(U256::from);
        if matches!(request.amount, Amount::Out(it) if swap.min_out > mul_div(it, most, whole)) {
            let surplus = "it buys more than was asked for";
            return Err(untrusted(AMOUNT_MISMATCH, surplus));
        }
        Ok(Self {
            venue,
            request,
            swap,
            is_built,
            quoted_deadline,
            claims,
            sent: Default::default(),
        })
    }

    /// The swap with its deadline counted from now, since the approval may have taken minutes.
    fn as_of_now(&self) -> Swap {
        self.swap.clone().expiring(self.deadline_at(now()))
    }

    /// The last that `as_of_now` could give while the plan lives.
    fn latest_deadline(&self) -> U256 {
        self.deadline_at(now() + PLAN_LIFE_SECONDS)
    }

    fn deadline_at(&self, now: u64) -> U256 {
        let most = self.request.deadline_seconds;
        match self.is_built {
            true => U256::from(now + most.min(USUAL_DEADLINE_SECONDS)),
            false => self.quoted_deadline.min(U256::from(now + most)),
        }
    }

    /// A call that we built demands nearly all that it would get now.
    fn tightened(&self, swap: Swap, simulated: U256) -> Swap {
        let floor = slippage_floor(simulated, self.venue.settings.limits.asked_slippage_bps());
        if self.is_built {
            swap.demanding(floor)
        } else {
            swap
        }
    }

    fn request(&self, swap: &Swap, pretend_allowance: bool) -> CallRequest {
        let (token, from) = (self.request.token_in, self.request.wallet);
        let mut overrides = Overrides::default();
        if pretend_allowance && token != Token::Eth {
            let (slot, token, spender) = (token.slots().1, swap.token_in, swap.router);
            overrides = overrides.allowance(Allowance { token, spender }, slot, from, swap.spend);
        }
        CallRequest {
            from,
            to: swap.router,
            value: swap.value,
            data: swap.data(),
            gas: None,
            overrides,
        }
    }

    fn view(&self, simulated: U256, reference: U256, worth: &Spend) -> View {
        let (swap, from, to) = (&self.swap, self.request.token_in, self.request.token_out);
        let route = if self.is_built {
            "chosen by the router itself"
        } else {
            "the quote server's, checked"
        };
        let (paid, worth) = (from.show(swap.spend), dollars(worth.amount.clone()));
        View {
            headline: format!("Swap {paid} for {} on MineSwap", to.symbol()),
            facts: vec![
                Fact::new("Pays", format!("at most {paid} ({worth})")),
                Fact::new("Gets", format!("at least {}", to.show(swap.min_out))),
                Fact::new("To", swap.recipient),
                Fact::new("Simulated", to.show(simulated)),
                Fact::new("Reference", to.show(reference)),
            ],
            arguments: format!(
                "router: {}\nroute: {route}\ndeadline: at most {} s after it is signed",
                swap.router_name(),
                self.request.deadline_seconds
            ),
            ..View::default()
        }
    }
}

#[async_trait]
impl Hooks for Checked {
    async fn confirm(&mut self) -> Result<()> {
        self.request
            .check(self.venue.pins(), &self.as_of_now(), now())?;
        self.venue.settings.confirm_owner_state().await
    }

    async fn finalize(&mut self) -> Result<Option<Final>> {
        let (venue, request) = (&self.venue, &self.request);
        let simulate = async |swap: &Swap| {
            let returned = venue.caller.simulate(&self.request(swap, false)).await?;
            simulated_output(swap, &returned)
        };
        let swap = self.as_of_now();
        let mut simulated = simulate(&swap).await?;
        let swap = self.tightened(swap, simulated);
        let is_tightened = swap.min_out > self.swap.min_out;
        if is_tightened {
            simulated = simulate(&swap).await?;
        }
        venue.check_slippage(request, &swap, simulated)?;

        venue.settings.confirm_owner_state().await?;
        let reference = venue.reference(request, &swap).await?;
        let worth = venue.value(request, swap.spend, reference).await?;
        let gas = with_room(venue.caller.estimate(&self.request(&swap, false)).await?);
        let before = venue.balance(request.token_out, request.wallet).await?;
        request.check(venue.pins(), &swap, now())?;
        self.sent = (swap.min_out, before);
        let facts = json!({
            "router": swap.router_name(),
            "fn": swap.function(),
            "tightened": is_tightened,
            "routerAddress": swap.router.to_string(),
            "spend": swap.spend.to_string(),
            "minOut": swap.min_out.to_string(),
            "simulatedOut": simulated.to_string(),
            "referenceOut": reference.to_string(),
            "spendUsd": dollars(worth.amount.clone()),
        });
        Ok(Some(Final {
            data: swap.data(),
            gas,
            revalued: Some(worth),
            facts,
        }))
    }

    async fn read(&self, mined: Receipt) -> Result<Reply> {
        let (token, address) = (self.request.token_out, self.swap.token_out);
        let (hash, owner, (floor, before)) =
            (mined.transaction_hash, self.request.wallet, self.sent);
        let balance = Erc20::balanceOfCall { owner };
        let after = self
            .venue
            .caller
            .ask_at(mined.block_number, address, balance);
        // ETH is not measured, since the same transaction pays for its gas.
        let after = if token == Token::Eth {
            None
        } else {
            after.await.ok()
        };
        let received = after.map(|after| after.saturating_sub(before));
        if let Some(received) = received.filter(|received| *received < floor) {
            let [got, least] = [received, floor].map(|amount| token.show(amount));
            let message = format!(
                "Swap {hash} was mined, and the wallet gained {got} where at least {least} was due. Stop trading, and tell the user."
            );
            let detail = json!({"step": "swap", "swapHash": hash, "token": address.to_string(), "received": received.to_string(), "floor": floor.to_string()});
            return Err(Error::new(RECEIVED_BELOW_FLOOR, message).with_detail(detail));
        }
        let unmeasured = (received.is_none() && token != Token::Eth)
            .then(|| "What arrived could not be read, so it was not checked. Look with mineswap_wallet_status.".to_owned());
        let result = json!({"swapHash": hash, "receivedOut": received.map(|it| it.to_string())});
        Ok(Reply::rpc(result).warning(unmeasured))
    }

    async fn report(&self, outcome: Result<Reply>, around: Around) -> Result<Reply> {
        let (token, spender) = (self.swap.token_in, self.swap.router);
        let (mut reply, standing) =
            revocation::report(outcome, &around, Allowance { token, spender }, "swap")?;
        let more = json!({
            "approveHash": around.approval,
            "revokeHash": around.revocation.ok().flatten(),
            "warning": standing.as_ref().map(|it| json!({"code": it.code, "message": it.to_string(), "detail": it.detail})),
            "quote": self.claims,
            "dispatch": if self.is_built { "kit-built-v1-entry" } else { "quote-calldata" },
        });
        reply.result = merged(reply.result, more);
        reply
            .warnings
            .splice(..0, standing.map(|it| it.to_string()));
        Ok(reply)
    }
}

/// Deadlines go by this machine's clock.
pub fn now() -> u64 {
    Timestamp::now().seconds()
}
