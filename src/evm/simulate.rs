//! Trying a transaction on the node.
//!
//! Effects are balances read before and after it, in one simulated block. Logs only say where to
//! look: they are a contract's own claims, and some nodes keep those of calls that were rolled back.

use std::collections::BTreeSet;

use alloy_primitives::{Address, Bytes, U64, address, hex};
use num_bigint::{BigInt, BigUint};
use serde::Deserialize;
use serde_json::json;

use super::abi::{Abi, Log};
use super::chain::Chain;
use super::effects::Effects;
use super::rpc::RpcError;
use super::spends::Asset;
use super::token;
use super::transaction::Transaction;
use super::words::number;
use crate::base::{Code, Error, Json, Result};

/// How every refusal by a trial starts.
pub const FAILED: &str = "The transaction fails in simulation, so nothing was sent";

/// More than a person could check.
const MOST_EFFECTS: usize = 100;
const PROBE_GAS: u64 = 300_000;
/// An unused address, which is given code that returns the wallet's balance.
const BALANCE_READER: Address = address!("00000000000000000000000000000000ba1a0ce5");

#[derive(Debug)]
pub struct Simulation {
    pub returned: Bytes,
    /// `None` where the node can only say that the call succeeds.
    pub effects: Option<Effects>,
}

#[derive(Debug)]
pub struct Trial<'a> {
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
    return_data: Bytes,
    #[serde(default)]
    logs: Vec<Log>,
    #[serde(default)]
    error: Json,
}

impl Trial<'_> {
    /// The next block can cost more than the latest, as a pool's first trade in a block does.
    pub async fn estimate_gas(&self) -> Result<u64> {
        let at = |block| {
            self.chain.rpc.request::<U64>(
                "eth_estimateGas",
                json!([self.transaction.trial(self.wallet), block]),
            )
        };
        let (latest, next) = tokio::join!(at("latest"), at("pending"));
        Ok(latest
            .map_err(|error| self.failure(error))?
            .max(next.unwrap_or_default())
            .to())
    }

    /// The balances of `watched` are read even if no log names them.
    pub async fn run(
        &self,
        watched: &BTreeSet<Address>,
        allowance: Option<(Address, Address)>,
    ) -> Result<Simulation> {
        let first = match self.simulate(&[]).await {
            Ok(mut calls) => self.succeeded(calls.remove(0))?,
            // No answer, or "not now", does not mean that the node cannot simulate.
            Err(RpcError::Failed(error)) => return Err(error),
            Err(RpcError::Refused(refusal)) if refusal.is_rate_limit() => {
                return Err(refusal.explain(Code::Unreachable));
            }
            Err(RpcError::Refused(_)) => {
                let call = self.chain.rpc.request(
                    "eth_call",
                    json!([self.transaction.trial(self.wallet), "latest"]),
                );
                return Ok(Simulation {
                    returned: call.await.map_err(|error| self.failure(error))?,
                    effects: None,
                });
            }
        };
        let claimed = Effects::claimed(&first.logs, self.wallet);
        if claimed.count() > MOST_EFFECTS {
            let message = format!(
                "The call touches over {MOST_EFFECTS} assets, which nobody could check. Do less at a time."
            );
            return Err(Error::new(Code::LimitExceeded, message));
        }

        let tokens = watched.iter().copied().map(Asset::Token);
        let assets: BTreeSet<_> = claimed
            .changes
            .keys()
            .copied()
            .chain(tokens)
            .chain([Asset::Coin])
            .collect();
        let allowances: BTreeSet<_> = claimed
            .allowances
            .keys()
            .copied()
            .chain(allowance)
            .collect();
        let balance_probes = assets.iter().map(|asset| match asset {
            Asset::Coin => (BALANCE_READER, Vec::new()),
            Asset::Token(token) => (*token, token::balance_of(self.wallet)),
        });
        let allowance_probes = allowances
            .iter()
            .map(|(token, spender)| (*token, token::allowance(self.wallet, *spender)));
        let probes: Vec<_> = balance_probes.chain(allowance_probes).collect();

        let mut before = self.simulate(&probes).await?;
        let after = before.split_off(probes.len() + 1);
        let main = self.succeeded(before.remove(probes.len()))?;
        let mut effects = Effects::claimed(&main.logs, self.wallet);
        let mut readings = before
            .iter()
            .zip(&after)
            .map(|(before, after)| before.number().zip(after.number()));
        for (asset, reading) in assets.into_iter().zip(readings.by_ref()) {
            match reading {
                Some((before, after)) => drop(
                    effects
                        .changes
                        .insert(asset, BigInt::from(after) - BigInt::from(before)),
                ),
                None if asset == Asset::Coin => {
                    return Ok(Simulation {
                        returned: main.return_data,
                        effects: None,
                    });
                }
                None => {}
            }
        }
        for (pair, (before, after)) in allowances
            .into_iter()
            .zip(readings)
            .filter_map(|(pair, reading)| Some((pair, reading?)))
        {
            effects
                .allowances
                .insert(pair, if after > before { after } else { BigUint::ZERO });
        }
        effects.changes.retain(|_, change| *change != BigInt::ZERO);
        effects
            .allowances
            .retain(|_, allowance| *allowance != BigUint::ZERO);
        Ok(Simulation {
            returned: main.return_data,
            effects: Some(effects),
        })
    }

    /// The probes, the transaction, and the probes again.
    async fn simulate(
        &self,
        probes: &[(Address, Vec<u8>)],
    ) -> Result<Vec<SimulatedCall>, RpcError> {
        let probe = |(to, data): &(Address, Vec<u8>)| json!({"to": to, "data": Bytes::copy_from_slice(data), "gas": U64::from(PROBE_GAS)});
        let calls: Vec<_> = probes
            .iter()
            .map(probe)
            .chain([self.transaction.trial(self.wallet)])
            .chain(probes.iter().map(probe))
            .collect();
        // PUSH20 wallet, BALANCE, and return that word.
        let reader = Bytes::from(
            [
                &hex!("73")[..],
                self.wallet.as_slice(),
                &hex!("3160005260206000f3"),
            ]
            .concat(),
        );
        let block = json!({"stateOverrides": {BALANCE_READER.to_string(): {"code": reader}}, "calls": calls});
        let mut blocks: Vec<SimulatedBlock> = self
            .chain
            .rpc
            .request(
                "eth_simulateV1",
                json!([{"blockStateCalls": [block]}, "latest"]),
            )
            .await?;
        let results = blocks
            .pop()
            .map(|block| block.calls)
            .filter(|results| results.len() == calls.len());
        results.ok_or_else(|| {
            RpcError::Failed(Error::new(
                Code::Unreachable,
                "The node's simulation is malformed. Use another node.",
            ))
        })
    }

    fn succeeded(&self, call: SimulatedCall) -> Result<SimulatedCall> {
        if call.status == U64::from(1) {
            return Ok(call);
        }
        let in_error = Bytes::deserialize(&call.error["data"]).unwrap_or_default();
        Err(self.reverted(if call.return_data.is_empty() {
            &in_error
        } else {
            &call.return_data
        }))
    }

    fn failure(&self, error: RpcError) -> Error {
        match error {
            RpcError::Failed(error) => error,
            RpcError::Refused(refusal) => match refusal.revert_data() {
                Some(data) => self.reverted(&data),
                None => refusal.explain(Code::SimulationFailed).about(FAILED),
            },
        }
    }

    fn reverted(&self, data: &[u8]) -> Error {
        Abi::explain_revert(self.abi, Code::SimulationFailed, data).about(FAILED)
    }
}

impl SimulatedCall {
    fn number(&self) -> Option<BigUint> {
        number(&self.return_data).filter(|_| self.status == U64::from(1))
    }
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
