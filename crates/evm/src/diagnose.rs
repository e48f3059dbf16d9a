//! What `chaingate doctor` finds of a chain: its key, its clock, and what each of its nodes can do.

use alloy_primitives::{Address, B256, U64, U256};
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, Result};
use chaingate_target::{Finding, Level};
use futures_util::future::join_all;
use num_bigint::BigUint;
use serde_json::json;

use crate::rpc::chain::Chain;
use crate::rpc::overrides::{BALANCE_READER, reader_override};
use crate::rpc::refusal::{Kind, RpcError};

/// A request, and what is lost if the node will not answer it.
struct Need(&'static str, Json, &'static str);

impl Chain {
    pub async fn diagnose(&self) -> Vec<Finding> {
        let (name, nodes) = (&self.settings.name, Vec::from_iter(self.by_node()));
        let found = join_all(nodes.iter().map(Self::diagnose_node)).await;
        let Some(time) = found.iter().find_map(|it| it.1) else {
            return found.into_iter().flat_map(|it| it.0).collect();
        };
        let key = self.diagnose_key().await;
        let (level, held) = key.unwrap_or_else(|error| (Level::Failure, error.to_string()));
        let mut findings = vec![Finding::new(level, format!("key {name}"), held)];
        findings.extend(found.into_iter().flat_map(|it| it.0));
        findings.push(Finding::clock(name, time));
        findings
    }

    /// Also gives its time, if it was reached.
    async fn diagnose_node(&self) -> (Vec<Finding>, Option<Timestamp>) {
        let (name, node) = (&self.settings.name, &self.settings.endpoint);
        let (network, methods) = (format!("network {name}"), format!("methods {name}"));
        let (id, block) = match tokio::try_join!(self.id(), self.latest_block()) {
            Ok(reached) => reached,
            Err(error) => return (vec![Finding::new(Level::Failure, network, error)], None),
        };
        let reached = format!("chain {id} through {node}, at block {}", block.number);
        let mut findings = vec![Finding::new(Level::Ok, network, reached)];
        let mut needs = needs_of_reads(block.number);
        if self.writer().is_ok() {
            needs.extend(needs_of_writes(block.number));
        }
        let tried = join_all(needs.iter().map(|it| self.lacks(it))).await;
        for (Need(what, _, loss), why) in needs.iter().zip(tried) {
            let lacks = |why| format!("Without {what}, {loss}. {why} Use another node for that.");
            findings.extend(why.map(|why| Finding::new(Level::Warning, &methods, lacks(why))));
        }
        if findings.len() == 1 {
            let all = format!("{node} answers all {} that are used", needs.len());
            findings.push(Finding::new(Level::Ok, methods, all));
        }
        (findings, Some(block.time()))
    }

    async fn lacks(&self, Need(what, params, _): &Need) -> Option<Error> {
        let method = what.split(' ').next().unwrap_or(what);
        let answer = self.rpc.request::<Json>(method, params.clone()).await;
        let is_call = method == "eth_call";
        let ignored = "The node ignores it.";
        match answer {
            Err(RpcError::Refused(it)) if method == "eth_sendRawTransaction" => {
                // Bytes that are no transaction are refused too, but not in these words.
                let is_lacking = it.kind == Kind::Unsupported && it.says("method|not supported");
                (is_lacking || it.is_silence()).then(|| RpcError::Refused(it).into())
            }
            Err(error) => Some(error.into()),
            Ok(answer) if is_call && !params[2].is_null() && answer == "0x" => {
                Some(Error::new(Code::Unreachable, ignored))
            }
            Ok(_) => None,
        }
    }

    async fn diagnose_key(&self) -> Result<(Level, String)> {
        let Some(wallet) = self.wallet().await? else {
            return Ok((Level::Ok, "none, so it only reads".to_owned()));
        };
        let (balance, symbol) = (self.balance(wallet).await?, &self.settings.symbol);
        if balance == BigUint::ZERO && self.writer().is_ok() {
            let unfunded = format!("{wallet} has no {symbol} for gas. Send it some.");
            return Ok((Level::Warning, unfunded));
        }
        let balance = self.coin().format(&balance);
        Ok((Level::Ok, format!("{wallet}, with {balance}")))
    }
}

#[rustfmt::skip]
fn needs_of_reads(head: U64) -> Vec<Need> {
    let (anyone, unpinnable) = (BALANCE_READER, "no contract can be pinned or take a write");
    vec![
        Need("eth_call", json!([{"to": anyone}, "latest"]), "no contract can be read"),
        Need("eth_getBalance", json!([anyone, "latest"]), "the coin's balance is unknown and nothing can be sent"),
        Need("eth_getCode", json!([anyone, "latest"]), unpinnable),
        Need("eth_getStorageAt", json!([anyone, B256::ZERO, "latest"]), unpinnable),
        Need("eth_getLogs", json!([{"address": anyone, "fromBlock": head, "toBlock": head}]), "`events` finds nothing"),
    ]
}

#[rustfmt::skip]
fn needs_of_writes(head: U64) -> Vec<Need> {
    let (anyone, unsendable) = (BALANCE_READER, "nothing can be sent");
    let call = json!({"from": Address::ZERO, "to": anyone, "value": U256::ZERO});
    let simulation = json!({"blockStateCalls": [{"calls": [call]}]});
    vec![
        Need("eth_estimateGas", json!([call, "latest"]), unsendable),
        Need("eth_getTransactionCount", json!([anyone, "pending"]), unsendable),
        Need("eth_sendRawTransaction", json!(["0x"]), unsendable),
        Need("eth_gasPrice", json!([]), "fees rest on eth_maxPriorityFeePerGas alone"),
        Need("eth_maxPriorityFeePerGas", json!([]), "the tip is worked out from eth_gasPrice"),
        Need("eth_getTransactionReceipt", json!([B256::ZERO]), "every write's outcome is unknown"),
        Need("eth_getTransactionByHash", json!([B256::ZERO]), "a refused broadcast holds up later writes"),
        Need("eth_simulateV1", json!([simulation, "latest"]), "an approval shows only the coin and the listed tokens"),
        Need("eth_call with state overrides", json!([call, "latest", reader_override()]),
            "effects are unknown and nothing goes unattended, unless there is eth_simulateV1"),
        Need("eth_getBalance at an earlier block", json!([anyone, head.saturating_sub(U64::ONE)]),
            "a payment in a token that logs nothing has an unknown outcome"),
        Need("eth_getBlockByNumber for \"finalized\"", json!(["finalized", false]), "no write is ever shown as final"),
    ]
}
