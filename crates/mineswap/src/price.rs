//! The two floors under a swap's minimum: a price that no quote had a part in, and its own simulation.

use alloy_primitives::{Bytes, U256};
use alloy_sol_types::SolCall;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Result};
use chaingate_evm::curated::{CallRequest, WHOLE_BPS, natural};

use crate::MineSwap;
use crate::abi::swapExactTokensForTokensCall;
use crate::calldata::Swap;
use crate::codes::{MIN_OUT_BELOW_REFERENCE, PRICE_UNAVAILABLE, SLIPPAGE_TOO_HIGH};
use crate::pins::Contract;
use crate::rules::Request;

const REFERENCE_DEADLINE_SECONDS: u64 = 600;

impl MineSwap {
    /// What the first router would pay for the same input, if `swap` demands nearly as much.
    ///
    /// This is what stops a route through a pool that pays nothing, since that passes its own simulation.
    pub(crate) async fn reference(&self, request: &Request, swap: &Swap) -> Result<U256> {
        let unavailable = |cause: &str| {
            Error::unsent(
                PRICE_UNAVAILABLE,
                format!("There is no reference price, so the quote cannot be judged. {cause}"),
                "Try later, or a smaller amount.",
            )
        };
        let from = request.token_in.wrapped();
        let router = self.pins().address(Contract::RouterV1);
        let call = swapExactTokensForTokensCall {
            amountIn: swap.spend,
            amountOutMin: U256::ONE,
            path: self
                .pins()
                .path(from, request.token_out.wrapped())
                .ok_or_else(|| unavailable("No path joins these tokens."))?,
            to: request.wallet,
            deadline: U256::from(Timestamp::now().seconds() + REFERENCE_DEADLINE_SECONDS),
        };
        let overrides = self
            .settings
            .pretend_funds(from, request.wallet, router, swap.spend);
        let funded = CallRequest {
            overrides,
            ..CallRequest::call(request.wallet, router, &call)
        };
        let returned = self.caller.read(&funded).await.map_err(|error| {
            if error.is_silence() {
                error
            } else {
                unavailable(&error.to_string())
            }
        })?;
        let amounts =
            swapExactTokensForTokensCall::abi_decode_returns(&returned).unwrap_or_default();
        let reference = *amounts
            .last()
            .filter(|last| !last.is_zero())
            .ok_or_else(|| unavailable("The router would pay nothing."))?;
        self.check_floor(
            request,
            swap,
            reference,
            MIN_OUT_BELOW_REFERENCE,
            "the reference price gives",
        )?;
        Ok(reference)
    }

    pub(crate) fn check_slippage(
        &self,
        request: &Request,
        swap: &Swap,
        simulated: U256,
    ) -> Result<()> {
        self.check_floor(
            request,
            swap,
            simulated,
            SLIPPAGE_TOO_HIGH,
            "its simulation gives",
        )
    }

    fn check_floor(
        &self,
        request: &Request,
        swap: &Swap,
        fair: U256,
        code: Code,
        source: &str,
    ) -> Result<()> {
        let cap = self.settings.limits.slippage_bps;
        if !is_below(swap.min_out, fair, cap) {
            return Ok(());
        }
        let [least, fair] = [swap.min_out, fair].map(|amount| request.token_out.show(amount));
        let cause = format!(
            "The swap would accept {least}, and {source} {fair}. That is more than {cap} bps less."
        );
        Err(Error::unsent(code, cause, "Quote again."))
    }
}

pub fn is_below(min_out: U256, fair: U256, cap_bps: u32) -> bool {
    natural(min_out) * WHOLE_BPS < natural(fair) * WHOLE_BPS.saturating_sub(cap_bps)
}

/// What `swap` gives, by what its simulation returned.
pub fn simulated_output(swap: &Swap, returned: &Bytes) -> Result<U256> {
    swap.output(returned).ok_or_else(|| {
        Error::unsent(
            Code::SimulationFailed,
            "In simulation the swap gives less than its minimum, or takes more than its maximum.",
            "Quote again.",
        )
    })
}
