//! The venue as the gateway sees it.

use chaingate_core::{Json, Result};
use chaingate_evm::curated::Chain;
use chaingate_venue::backend::Curated;
use chaingate_venue::tool::Tool;

use crate::{MineSwap, tools};

impl Curated for MineSwap {
    const NAME: &'static str = "mineswap";

    fn tools() -> Vec<Tool<Self>> {
        tools::all()
    }

    fn chain(&self) -> &Chain {
        &self.caller.chain
    }

    async fn check_contracts(&self) -> Result<()> {
        self.require_pins().await
    }

    async fn limits(&self) -> Result<Json> {
        self.usd_left().await
    }
}
