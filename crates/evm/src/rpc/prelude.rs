//! Reading the chain as it would be after calls that have not been sent. Within a prelude, each question about the
//! present state becomes a simulation that makes those calls first, so whatever plans a call can plan a later one.

use std::sync::Arc;

use alloy_json_rpc::ErrorPayload;
use alloy_primitives::{Address, U64, U256};
use chaingate_core::{Code, Error, Json, merged};
use http::StatusCode;
use serde::Deserialize;
use serde_json::json;

use super::answer::Answer;
use super::overrides::{BALANCE_READER, Overrides, reader_override};
use super::refusal::{Kind, Refusal, RpcError};

pub const SIMULATE: &str = "eth_simulateV1";
pub const TRANSFER_GAS: u64 = 21_000;

tokio::task_local! {
    static CURRENT: Arc<Prelude>;
}

#[derive(Debug, Default)]
pub struct Prelude {
    /// As a node takes them.
    pub calls: Vec<Json>,
    pub overrides: Overrides,
}

impl Prelude {
    pub async fn run<T>(self, work: impl Future<Output = T>) -> T {
        CURRENT.scope(Arc::new(self), work).await
    }

    /// The current one, with the simulation that stands in for this request, if it is about the present state.
    pub(super) fn of(method: &str, params: &Json) -> Option<(Arc<Self>, Json)> {
        let prelude = CURRENT.try_with(Arc::clone).ok()?;
        params[1]
            .as_str()
            .filter(|it| ["latest", "pending"].contains(it))?;
        let mut block = match method {
            SIMULATE => params[0]["blockStateCalls"][0].clone(),
            "eth_call" | "eth_estimateGas" => json!({"calls": [params[0]]}),
            "eth_getBalance" => {
                let owner = Address::deserialize(&params[0]).ok()?;
                json!({"calls": [{"to": BALANCE_READER, "data": owner.into_word()}]})
            }
            _ => return None,
        };
        block["stateOverrides"] = merged(
            reader_override(),
            prelude.overrides.to_json().unwrap_or_default(),
        );
        block["calls"]
            .as_array_mut()?
            .splice(..0, prelude.calls.iter().cloned());
        Some((
            prelude,
            json!([{"blockStateCalls": [block], "traceTransfers": method == SIMULATE}, "latest"]),
        ))
    }

    /// What `method` would have answered.
    pub(super) fn read(&self, host: String, method: &str, simulated: Answer) -> Answer {
        let failed = |code, cause, cure| RpcError::Failed(Error::unsent(code, cause, cure));
        let mut blocks = simulated.map_err(|error| match error.is(Kind::Unsupported) {
            true => failed(Code::SimulationFailed, "It rests on a state that is not there yet, and the node has no eth_simulateV1 to try that.", "Send one call at a time, or the operator can use a node that has."),
            false => error,
        })?;
        let malformed = || {
            failed(
                Code::Unreachable,
                "The node's simulation is malformed.",
                "Use another node.",
            )
        };
        let calls = blocks.pointer_mut("/0/calls").and_then(Json::as_array_mut);
        let calls = calls
            .filter(|it| it.len() > self.calls.len())
            .ok_or_else(malformed)?;
        let has_passed =
            |call: &Json| U64::deserialize(&call["status"]).is_ok_and(|it| it == U64::ONE);
        if !calls.drain(..self.calls.len()).all(|it| has_passed(&it)) {
            return Err(failed(
                Code::SimulationFailed,
                "An earlier call of its batch fails, once those before it have run.",
                "Send fewer at a time.",
            ));
        }
        if method == SIMULATE {
            return Ok(blocks);
        }
        let call = calls.swap_remove(0);
        if !has_passed(&call) {
            let data = [&call["error"]["data"], &call["returnData"]]
                .into_iter()
                .find(|it| it.is_string());
            let error = ErrorPayload {
                code: 3,
                message: "execution reverted".into(),
                data: data.cloned(),
            };
            return Err(RpcError::Refused(Refusal::new(
                host,
                method,
                StatusCode::OK,
                error,
            )));
        }
        Ok(match method {
            "eth_getBalance" => {
                json!(U256::deserialize(&call["returnData"]).map_err(|_| malformed())?)
            }
            "eth_estimateGas" => match U64::deserialize(&call["gasUsed"])
                .map_err(|_| malformed())?
                .to()
            {
                TRANSFER_GAS => json!(U64::from(TRANSFER_GAS)),
                // What it needs is what it uses before refunds, which take off up to a fifth.
                used => json!(U64::from(used.saturating_add(used / 3))),
            },
            _ => call["returnData"].clone(),
        })
    }
}
