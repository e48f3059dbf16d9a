//! The constants that a platform gives each new curve.

use alloy_primitives::uint;
use chaingate_core::Json;
use chaingate_core::amount::Unit;
use chaingate_evm::curated::natural;
use serde_json::json;

use crate::abi::Template;
use crate::network::Network;
use crate::quote_token::QuoteToken;

impl Template {
    /// What a new platform is given. The contract checks these against each other, to the wei.
    pub fn standard(network: &Network) -> Self {
        uint! {
            match network.is_real_money() {
                true => Self {
                    totalSupply: 1_000_000_000_000_000_000_000_000_000_U256,
                    curveSupply: 790_931_776_678_561_246_309_958_790_U256,
                    y0: 1_075_119_882_918_585_400_307_130_090_U256,
                    r0: 17_965_399_457_930_722_779_848_U256,
                    target: 50_000_000_000_000_000_000_000_U256,
                    initialPrice: 16_710_135_998_192_U256,
                },
                false => Self {
                    totalSupply: 1_000_000_000_000_000_000_000_000_U256,
                    curveSupply: 790_931_776_678_561_246_309_959_U256,
                    y0: 1_075_119_882_918_585_400_293_717_U256,
                    r0: 17_965_399_457_930_722_779_U256,
                    target: 50_000_000_000_000_000_000_U256,
                    initialPrice: 16_710_135_998_192_U256,
                },
            }
        }
    }

    pub fn describe(&self, quote: &QuoteToken, token: &Unit) -> Json {
        let tokens = |wad| token.format(&natural(wad));
        json!({
            "totalSupply": tokens(self.totalSupply),
            "curveSupply": tokens(self.curveSupply),
            "heldBackForPool": tokens(self.totalSupply.saturating_sub(self.curveSupply)),
            "target": quote.show(self.target),
            "initialPrice": quote.price(self.initialPrice, token),
            "r0": quote.show(self.r0),
            "y0": tokens(self.y0),
        })
    }
}
