//! Typed calls to a chain, whose reverts a venue explains in its own way.

use std::sync::Arc;

use alloy_primitives::{Address, Bytes, U64, U256};
use alloy_sol_types::SolCall;
use alloy_sol_types::abi::AbiDecoderConfig;
use chaingate_core::{Code, Error, Json, Result};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::chain::Chain;
use super::overrides::Overrides;
use super::refusal::RpcError;
use crate::abi::Abi;
use crate::transaction::Transaction;

/// Offsets may overlap, so a small reply can claim to hold a great deal.
const MAX_DECODED_BYTES: usize = 32 * 1024 * 1024;

pub const FAILED: &str = "The transaction fails in simulation";

/// An error with this code, for this revert data.
pub type Explain = fn(Code, &[u8]) -> Error;

#[derive(Clone, Debug)]
pub struct Caller {
    pub chain: Arc<Chain>,
    pub explain: Explain,
}

/// A transaction that is only tried.
#[derive(Clone, Debug, Default)]
pub struct CallRequest {
    pub from: Address,
    pub to: Address,
    pub value: U256,
    pub data: Bytes,
    pub gas: Option<u64>,
    pub overrides: Overrides,
}

impl CallRequest {
    pub fn of(from: Address, transaction: &Transaction) -> Self {
        Self {
            from,
            to: transaction.to,
            value: transaction.value,
            data: transaction.data.clone(),
            ..Self::default()
        }
    }

    /// With no coins, and in the chain's real state.
    pub fn call(from: Address, to: Address, call: &impl SolCall) -> Self {
        Self {
            from,
            to,
            data: call.abi_encode().into(),
            ..Self::default()
        }
    }

    /// As a node takes it. It has no price, so that a balance shows only its effects.
    pub fn to_json(&self) -> Json {
        let mut call =
            json!({"from": self.from, "to": self.to, "value": self.value, "data": self.data});
        if let Some(gas) = self.gas {
            call["gas"] = json!(U64::from(gas));
        }
        call
    }

    pub async fn send<T: DeserializeOwned>(
        &self,
        chain: &Chain,
        method: &str,
        block: &str,
    ) -> Result<T, RpcError> {
        let mut params = vec![self.to_json(), block.into()];
        params.extend(self.overrides.to_json());
        chain.rpc.request(method, params.into()).await
    }

    /// The next block can cost more than the latest, as a pool's first trade in a block does.
    pub async fn estimate(&self, chain: &Chain) -> Result<u64, RpcError> {
        let at = |block| self.send::<U64>(chain, "eth_estimateGas", block);
        let (latest, next) = tokio::join!(at("latest"), at("pending"));
        Ok(latest?.max(next.unwrap_or_default()).to())
    }
}

impl Caller {
    /// Explains only the reverts that every contract has.
    pub fn plain(chain: Arc<Chain>) -> Self {
        Self {
            chain,
            explain: |code, data| Abi::explain_revert(None, code, data),
        }
    }

    pub async fn ask<C: SolCall>(&self, to: Address, call: C) -> Result<C::Return> {
        let request = CallRequest::call(Address::ZERO, to, &call);
        decode::<C>(to, &self.read(&request).await?)
    }

    pub async fn ask_at<C: SolCall>(&self, block: U64, to: Address, call: C) -> Result<C::Return> {
        let request = CallRequest::call(Address::ZERO, to, &call);
        let block = format!("{block:#x}");
        decode::<C>(to, &self.read_at(&request, &block).await?)
    }

    /// What `request` returns, where that is the answer to a question.
    pub async fn read(&self, request: &CallRequest) -> Result<Bytes> {
        let (_, returned) = tokio::try_join!(self.chain.id(), self.read_at(request, "latest"))?;
        Ok(returned)
    }

    /// What `request` returns, where it is about to be sent.
    pub async fn simulate(&self, request: &CallRequest) -> Result<Bytes> {
        let called = request.send(&self.chain, "eth_call", "latest");
        called.await.map_err(|error| failed(error, self.explain))
    }

    pub async fn estimate(&self, request: &CallRequest) -> Result<u64> {
        let estimate = request.estimate(&self.chain).await;
        estimate.map_err(|error| failed(error, self.explain))
    }

    /// What `request` returns with its overrides, and its gas. Some nodes take overrides in a call and
    /// not in an estimate.
    pub async fn rehearse(&self, request: &CallRequest) -> Result<(Bytes, Option<u64>)> {
        let (returned, estimate) = tokio::join!(self.simulate(request), self.estimate(request));
        match request.overrides.to_json() {
            None => Ok((returned?, Some(estimate?))),
            Some(_) => Ok((returned?, estimate.ok())),
        }
    }

    async fn read_at(&self, request: &CallRequest, block: &str) -> Result<Bytes> {
        let called = request.send(&self.chain, "eth_call", block).await;
        called.map_err(|error| error.of_call(Code::Rejected, self.explain))
    }
}

/// For a transaction that was tried, and is about to be sent.
pub fn failed(error: RpcError, reverted: impl FnOnce(Code, &[u8]) -> Error) -> Error {
    match error.of_call(Code::SimulationFailed, reverted) {
        error if error.code == Code::SimulationFailed => error.unsent_as(FAILED),
        error => error,
    }
}

/// A refusal by a simulation.
pub fn doomed(why: &str) -> Error {
    Error::new(Code::SimulationFailed, why).unsent_as(FAILED)
}

/// What `contract` returned from `C`. Text that is not UTF-8 is kept, with its faults replaced.
pub fn decode<C: SolCall>(contract: Address, returned: &[u8]) -> Result<C::Return> {
    let config = AbiDecoderConfig::new().memory_limit(MAX_DECODED_BYTES);
    C::abi_decode_returns_with_config(returned, config).map_err(|_| {
        let kind = match returned {
            [] => "no",
            _ => "a malformed",
        };
        let asked = C::SIGNATURE;
        let message =
            format!("{contract} gave {kind} answer to {asked}. Check the address and the network.");
        Error::new(Code::Rejected, message)
    })
}
