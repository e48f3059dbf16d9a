//! Trying a transaction on the node.
//!
//! Effects are balances read before and after it, in one simulated block. Logs only say where to
//! look: they are a contract's own claims, and some nodes keep those of calls that were rolled back.

use std::collections::BTreeSet;

use alloy_primitives::{Address, Bytes, U64, U128, U256};
use alloy_sol_types::{SolCall, SolValue, sol};
use chaingate_core::{Code, Error, Json, Result};
use num_bigint::BigUint;
use serde::Deserialize;
use serde_json::json;

use super::effects::Effects;
use super::intent::Intent;
use super::safe::has_inner_failure;
use super::watch::{Focus, Watch};
use super::{pools, prober};
use crate::abi::{Abi, Log};
use crate::asset::{Asset, Item};
use crate::rpc::caller::{CallRequest, FAILED, doomed, failed};
use crate::rpc::chain::Chain;
use crate::rpc::overrides::reader_override;
use crate::rpc::refusal::{Kind, Refusal, RpcError};
use crate::transaction::Transaction;
use crate::words::{natural, number, word};

/// More than a person could check.
const MAX_EFFECTS: usize = 100;
const MAX_BALANCES: usize = 4 * MAX_EFFECTS;
const PROBE_GAS: u64 = 300_000;

sol! {
    function ownerOf(uint256) returns (address);
}

#[derive(Debug)]
pub struct Simulation {
    pub returned: Bytes,
    /// `None` where the node can only say that the call succeeds.
    pub effects: Option<Effects>,
}

#[derive(Debug)]
pub struct Simulator<'a> {
    pub chain: &'a Chain,
    pub wallet: Address,
    pub transaction: &'a Transaction,
    pub abi: Option<&'a Abi>,
}

#[derive(Deserialize)]
struct SimulatedBlock {
    calls: Vec<SimulatedCall>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SimulatedCall {
    status: U64,
    #[serde(default)]
    return_data: Bytes,
    #[serde(default)]
    logs: Vec<Log>,
    #[serde(default)]
    error: Json,
}

impl Simulator<'_> {
    pub async fn estimate_gas(&self) -> Result<u64> {
        let estimate = self.request().estimate(self.chain).await;
        estimate.map_err(|error| self.failure(error))
    }

    pub async fn run(&self, focus: &Focus, intent: &Intent) -> Result<Simulation> {
        let price = self.transaction.max_fee;
        if *intent != Intent::Other || price == 0 {
            return self.run_at(0, focus, intent).await;
        }
        // A contract can pay out by the price of gas. With a price, the wallet's own coins would show the fee too.
        let (free, priced) = tokio::join!(
            self.run_at(0, focus, intent),
            self.run_at(price, focus, intent)
        );
        let (free, mut priced) = (free?, priced?);
        if let (Some(free), Some(priced)) = (free.effects, &mut priced.effects) {
            let coins = (self.wallet, Asset::Coin.into());
            priced.changes.remove(&coins);
            priced
                .changes
                .extend(free.changes.into_iter().find(|it| it.0 == coins));
        }
        Ok(priced)
    }

    async fn run_at(&self, price: u128, focus: &Focus, intent: &Intent) -> Result<Simulation> {
        let mut watch = Watch::new(focus, intent);
        let (mut before, mut main, mut after) = match self.simulate(&watch, price).await {
            Ok(calls) => calls,
            Err(error) if error.is(Kind::Unsupported) => {
                return self.run_without_logs(focus, intent).await;
            }
            // A node may refuse a whole simulation for the call's own fault, which it then names here.
            Err(RpcError::Refused(refusal)) if !refusal.is_silence() => {
                self.call().await?;
                return Err(untried(&refusal));
            }
            Err(error) => return Err(error.into()),
        };
        self.require_success(&main)?;
        let claimed = focus.claimed(&main.logs);
        let holders = BTreeSet::from_iter(claimed.changes.keys().map(|it| it.0));
        let items = BTreeSet::from_iter(claimed.changes.keys().map(|it| &it.1));
        let rights = claimed.count() - claimed.changes.len();
        if (items.len() + rights).max(holders.len()) > MAX_EFFECTS
            || claimed.changes.len() > MAX_BALANCES
        {
            let message = format!(
                "The call touches over {MAX_EFFECTS} assets or accounts, which nobody could check. Do less at a time."
            );
            return Err(Error::new(Code::LimitExceeded, message));
        }
        if watch.widen(claimed, intent) {
            (before, main, after) = self.simulate(&watch, price).await?;
            self.require_success(&main)?;
        }
        if has_inner_failure(&main.logs, self.transaction.to) {
            let cause = "the Safe would log that its inner call failed. Check that call, and the Safe's balance.";
            return Err(doomed(cause));
        }
        let readings = before
            .iter()
            .zip(&after)
            .map(|(before, after)| before.number().zip(after.number()));
        let mut claimed = focus.claimed(&main.logs);
        if !focus.is_of_owners_only {
            self.credit_liquidity(&main.logs, &mut claimed).await?;
        }
        Ok(Simulation {
            effects: watch.measure(claimed, readings, self.transaction),
            returned: main.return_data,
        })
    }

    /// The wallet's own effects, without guessing at whom it may allow where there are no logs.
    pub async fn balances(&self, tokens: BTreeSet<Address>) -> Result<Option<Effects>> {
        let as_a_payment = Intent::Transfer {
            asset: Asset::Coin,
            from: None,
            to: self.transaction.to,
            amount: natural(self.transaction.value),
        };
        let focus = Focus {
            is_of_owners_only: true,
            ..Focus::on(self.wallet, tokens)
        };
        Ok(self.run(&focus, &as_a_payment).await?.effects)
    }

    /// Liquidity that is added to a position goes to its owner, with no transfer. A new position has none yet.
    async fn credit_liquidity(&self, logs: &[Log], effects: &mut Effects) -> Result<()> {
        for (manager, id) in pools::positions(logs).into_iter().take(MAX_EFFECTS) {
            let owner = self
                .chain
                .probe(manager, ownerOfCall(word(&id)).abi_encode())
                .await?;
            if let Some(owner) = owner.and_then(|it| Address::abi_decode(&it).ok()) {
                effects.add(owner, Item::Liquidity(manager, id), 1.into());
            }
        }
        Ok(())
    }

    /// The wallet has code in the prober, which a contract may mind, so a plain call says whether it succeeds.
    async fn run_without_logs(&self, focus: &Focus, intent: &Intent) -> Result<Simulation> {
        let returned = self.call().await?;
        let mut watch = Watch::new(focus, intent);
        if *intent == Intent::Other {
            watch.guess(self.transaction);
        }
        let probes = watch.probes();
        let probe = |(to, data): &(Address, Vec<u8>)| prober::Call {
            to: *to,
            value: U256::ZERO,
            gas: PROBE_GAS,
            data: data.clone().into(),
        };
        let calls: Vec<_> = (probes.iter().map(probe))
            .chain([prober::Call::of(self.transaction)])
            .chain(probes.iter().map(probe))
            .collect();
        let results = match prober::run(self.chain, self.wallet, &calls, json!("latest")).await {
            Err(error) if error.is(Kind::Unsupported) || error.is(Kind::Execution) => None,
            Err(RpcError::Refused(refusal)) => return Err(untried(&refusal)),
            results => results?,
        };
        let effects = results.and_then(|results| {
            let (before, rest) = results.split_at(probes.len());
            let (main, after) = rest.split_first()?;
            main.as_ref()
                .filter(|word| word.get(..32) == returned.get(..32))?;
            let read = |reply: &Option<Bytes>| number(reply.as_ref()?);
            let readings = before
                .iter()
                .zip(after)
                .map(|(before, after)| read(before).zip(read(after)));
            let partial = Effects {
                is_partial: true,
                ..Effects::default()
            };
            watch.measure(partial, readings, self.transaction)
        });
        Ok(Simulation { returned, effects })
    }

    async fn call(&self) -> Result<Bytes> {
        let request = self.request();
        let called = request.send(self.chain, "eth_call", "latest").await;
        called.map_err(|error| self.failure(error))
    }

    fn request(&self) -> CallRequest {
        let mut request = CallRequest::of(self.wallet, self.transaction);
        request.gas = Some(self.transaction.gas).filter(|gas| *gas > 0);
        request
    }

    /// The probes, the transaction, and the probes again.
    async fn simulate(
        &self,
        watch: &Watch<'_>,
        price: u128,
    ) -> Result<(Vec<SimulatedCall>, SimulatedCall, Vec<SimulatedCall>), RpcError> {
        let probes = watch.probes();
        let probe = |(to, data): &(Address, Vec<u8>)| json!({"to": to, "data": Bytes::copy_from_slice(data), "gas": U64::from(PROBE_GAS)});
        let (mut main, mut block) = (
            self.request().to_json(),
            json!({"stateOverrides": reader_override()}),
        );
        if price > 0 {
            main["gasPrice"] = json!(U128::from(price));
            if self.transaction.tip.is_some() {
                block["blockOverrides"] = json!({"baseFeePerGas": U128::from(price)});
            }
        }
        let calls: Vec<_> = probes
            .iter()
            .map(probe)
            .chain([main])
            .chain(probes.iter().map(probe))
            .collect();
        block["calls"] = json!(calls);
        let (rpc, params) = (
            &self.chain.rpc,
            json!([{"blockStateCalls": [block], "traceTransfers": true}, "latest"]),
        );
        let mut blocks: Vec<SimulatedBlock> = rpc.request("eth_simulateV1", params).await?;
        let malformed = "The node's simulation is malformed. Use another node.";
        let malformed = || RpcError::Failed(Error::new(Code::Unreachable, malformed));
        let block = blocks.pop().filter(|it| it.calls.len() == calls.len());
        let mut before = block.ok_or_else(malformed)?.calls;
        let after = before.split_off(probes.len() + 1);
        let main = before.remove(probes.len());
        Ok((before, main, after))
    }

    fn require_success(&self, call: &SimulatedCall) -> Result<()> {
        if call.status == U64::from(1) {
            return Ok(());
        }
        let in_error = Bytes::deserialize(&call.error["data"]).unwrap_or_default();
        let data = Some(call.return_data.clone()).filter(|data| !data.is_empty());
        let data = data.unwrap_or(in_error);
        Err(Abi::explain_revert(self.abi, Code::SimulationFailed, &data).unsent_as(FAILED))
    }

    fn failure(&self, error: RpcError) -> Error {
        failed(error, |code, data| {
            Abi::explain_revert(self.abi, code, data)
        })
    }
}

impl SimulatedCall {
    fn number(&self) -> Option<BigUint> {
        number(&self.return_data).filter(|_| self.status == U64::from(1))
    }
}

fn untried(refusal: &Refusal) -> Error {
    let cause = format!(
        "{} Its effects could not be checked",
        refusal.explain(Code::Unreachable)
    );
    Error::unsent(Code::Unreachable, cause, "Try again, or use another node.")
        .transient(refusal.is_transient())
}

/// What passed its simulation before the approval and fails it now is a change of terms.
pub fn no_longer(error: Error) -> Error {
    match error.code {
        Code::SimulationFailed => Error {
            code: Code::TermsChanged,
            ..error.about("Things changed while the approval was open")
        },
        _ => error,
    }
}
