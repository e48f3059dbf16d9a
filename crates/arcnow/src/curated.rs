//! The venue as the gateway sees it.

use chaingate_core::{Json, Result};
use chaingate_evm::curated::{Batch, Chain};
use chaingate_target::writes_disabled;
use chaingate_venue::backend::Curated;
use chaingate_venue::tool::Tool;

use crate::{Arcnow, tools, version};

impl Curated for Arcnow {
    const NAME: &'static str = "arcnow";

    fn tools() -> Vec<Tool<Self>> {
        tools::all()
    }

    fn chain(&self) -> &Chain {
        &self.caller.chain
    }

    fn writes_enabled(&self) -> Result<()> {
        self.caller.chain.writer().map(drop).map_err(|error| match self.caller.chain.is_read_only() {
            true => error,
            false => writes_disabled(
                "arcnow's writes are off. The operator can enable them by starting the server with --evm-key-file FILE \
                 and --allow-writes, or with ARCNOW_PRIVATE_KEY_FILE and ARCNOW_MCP_ALLOW_WRITES=1.",
            ),
        })
    }

    async fn check_contracts(&self) -> Result<()> {
        let (contracts, mut batch) = (&self.network().contracts, Batch::default());
        let versions = [
            version::LAUNCHPAD.ask(&mut batch, contracts.launchpad),
            version::PLATFORM.ask(&mut batch, contracts.default_platform),
        ];
        let answers = batch.run(&self.caller).await?;
        versions
            .into_iter()
            .try_for_each(|version| version(&answers).map(drop))
    }

    async fn limits(&self) -> Result<Json> {
        self.caps_left().await
    }
}
