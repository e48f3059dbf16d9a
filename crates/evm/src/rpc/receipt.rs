//! A transaction's receipt, and what it says.

use alloy_primitives::aliases::U1;
use alloy_primitives::{Address, B256, U64, U256};
use alloy_sol_types::SolEvent;
use chaingate_core::time::Timestamp;
use chaingate_core::{Json, Reply};
use serde::Deserialize;
use serde_json::json;

use super::chain::Chain;
use crate::abi::{Abi, AbiSource, Log};
use crate::words::natural;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub transaction_hash: B256,
    pub block_number: U64,
    block_hash: Option<B256>,
    /// Any other value would pass for a revert, which releases the spend.
    status: U1,
    gas_used: Option<U64>,
    effective_gas_price: Option<U256>,
    l1_fee: Option<U256>,
    logs: Option<Vec<Log>>,
}

impl Receipt {
    /// The events of this kind that `emitter` logged. Anyone can log any topic.
    pub fn events<E: SolEvent>(&self, emitter: Address) -> impl Iterator<Item = E> {
        self.logs()
            .iter()
            .filter(move |log| log.address == emitter)
            .filter_map(Log::as_event)
    }

    pub(crate) fn logs(&self) -> &[Log] {
        self.logs.as_deref().unwrap_or_default()
    }

    /// Its fee, in wei, if the node says.
    pub fn cost(&self) -> Option<U256> {
        let gas = (self.effective_gas_price?).saturating_mul(U256::from(self.gas_used?));
        Some(gas.saturating_add(self.l1_fee.unwrap_or_default()))
    }

    /// A receipt that is given ahead of its block has zeros there.
    pub(crate) fn block_hash(&self) -> Option<B256> {
        self.block_hash.filter(|hash| !hash.is_zero())
    }

    /// Its block's, where the node puts that in each log.
    pub(crate) fn time(&self) -> Option<Timestamp> {
        let seconds = self.logs().first()?.block_timestamp?.to::<u64>();
        (seconds > 0).then(|| Timestamp::from_seconds(seconds))
    }

    pub(crate) fn has_reverted(&self) -> bool {
        self.status.is_zero()
    }

    pub(crate) async fn into_reply(self, chain: &Chain) -> Reply {
        let mut summary = self.summary(chain);
        if let Some(logs) = self.logs {
            summary["events"] = decode(chain, logs).await;
        }
        Reply::rpc(summary)
    }

    pub(crate) fn summary(&self, chain: &Chain) -> Json {
        let (hash, block) = (self.transaction_hash, self.block_number.to_string());
        let mut summary = json!({"transaction_hash": hash, "block_number": block});
        if let Some(gas) = self.gas_used {
            summary["gas_used"] = gas.to_string().into();
        }
        if let Some(cost) = self.cost().map(natural) {
            summary["cost"] = cost.to_string().into();
            summary["cost_formatted"] = chain.coin().format(&cost).into();
        }
        summary
    }
}

/// Each log through its own contract's ABI if that is listed, else through the standard ones.
async fn decode(chain: &Chain, logs: Vec<Log>) -> Json {
    let listed = chain.listed_abis(|address| logs.iter().any(|log| log.address == address));
    let decoding = tokio::task::spawn_blocking(move || {
        let standard = ["erc20", "erc721", "erc1155"].map(|name| (None, AbiSource::BuiltIn(name)));
        let sources = listed
            .into_iter()
            .map(|(address, source)| (Some(address), source))
            .chain(standard);
        let abis: Vec<(Option<Address>, Abi)> = sources
            .filter_map(|(address, source)| Some((address, source.load().ok()?)))
            .collect();
        let decode = |log: &Log| {
            let fitting = abis
                .iter()
                .filter(|(address, _)| address.is_none_or(|address| address == log.address));
            log.to_json(fitting.flat_map(|(_, abi)| abi.events()))
        };
        logs.iter().map(decode).collect()
    });
    decoding.await.unwrap_or_default()
}
