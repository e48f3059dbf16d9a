//! The EVM chains that people know by name.

use anyhow::{Context, Result};
use chaingate_core::untrusted;
use chaingate_evm::ChainSettings;
use chaingate_http::Endpoint;

/// A node is believed, so one is a default only where the chain's own makers run it.
#[rustfmt::skip]
const KNOWN: [Known; 15] = [
    Known("ethereum", 1, "ETH", None),
    Known("sepolia", 11_155_111, "ETH", None),
    Known("base", 8453, "ETH", Some("https://mainnet.base.org")),
    Known("base-sepolia", 84_532, "ETH", Some("https://sepolia.base.org")),
    Known("optimism", 10, "ETH", Some("https://mainnet.optimism.io")),
    Known("optimism-sepolia", 11_155_420, "ETH", Some("https://sepolia.optimism.io")),
    Known("arbitrum", 42_161, "ETH", Some("https://arb1.arbitrum.io/rpc")),
    Known("arbitrum-sepolia", 421_614, "ETH", Some("https://sepolia-rollup.arbitrum.io/rpc")),
    Known("polygon", 137, "POL", None),
    Known("avalanche", 43_114, "AVAX", Some("https://api.avax.network/ext/bc/C/rpc")),
    Known("bsc", 56, "BNB", Some("https://bsc-dataseed.bnbchain.org")),
    Known("gnosis", 100, "XDAI", Some("https://rpc.gnosischain.com")),
    Known("arc", 5042, "USDC", Some("https://rpc.mainnet.arc.io")),
    Known("arc-testnet", 5_042_002, "USDC", Some("https://rpc.testnet.arc.io")),
    Known("anvil", 31_337, "ETH", Some("http://127.0.0.1:8545")),
];

/// Its name, its id, its coin's symbol and its node.
#[derive(Clone, Copy, Debug)]
pub struct Known(&'static str, u64, &'static str, Option<&'static str>);

impl Known {
    /// In any case, with `-` or `_`.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase().replace('_', "-");
        KNOWN.into_iter().find(|known| known.0 == name)
    }

    pub fn with_id(id: u64) -> Option<Self> {
        KNOWN.into_iter().find(|known| known.1 == id)
    }

    pub fn find(name: &str) -> Result<Self> {
        Self::named(name).with_context(|| {
            let names = KNOWN.map(|known| known.0);
            format!(
                "{} is neither in the config file's [chains] nor a known chain.{} The known ones are {}.",
                untrusted::name(name),
                untrusted::did_you_mean(name, names),
                names.join(", ")
            )
        })
    }

    /// As it is listed, which its tools' names start with.
    pub fn name(self) -> String {
        self.0.replace('-', "_")
    }

    pub fn id(self) -> u64 {
        self.1
    }

    pub fn symbol(self) -> &'static str {
        self.2
    }

    pub fn node(self) -> Option<Endpoint> {
        self.3?.parse().ok()
    }

    /// Through `node`, or else its own.
    pub fn settings(self, node: Option<Endpoint>) -> Result<ChainSettings> {
        let no_node = || {
            format!(
                "{0} has no default node. Give --rpc-url, or rpc_url under [chains.{0}].",
                self.0
            )
        };
        let defaults = ChainSettings::new(self.name(), node.or(self.node()).with_context(no_node)?);
        Ok(ChainSettings {
            chain_id: Some(self.1),
            symbol: self.2.to_owned(),
            ..defaults
        })
    }
}
