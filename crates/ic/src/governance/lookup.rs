//! What a governance canister says of a neuron, a proposal and its own costs, on one node's word.

use chaingate_core::{Json, Result, untrusted};
use chaingate_target::{Effect, Interface};
use serde_json::json;

use super::command::NEURON_MANAGEMENT;
use crate::binding::Binding;

/// Of an SNS's neuron, which has 64 digits.
const SHOWN_DIGITS: usize = 8;

/// In e8s.
#[derive(Clone, Copy)]
pub struct Worth {
    pub stake: u64,
    pub maturity: u64,
    pub staked_maturity: u64,
}

pub struct Lookup<'a> {
    pub binding: &'a Binding,
    /// Those of `manage_neuron`, in canonical form.
    pub arguments: &'a Json,
}

impl Lookup<'_> {
    pub fn neuron_name(&self) -> String {
        let id = self.neuron_id();
        match (id["value"]["id"].as_str(), id["value"].as_str()) {
            (Some(number), _) => format!("neuron {}", untrusted::field(number)),
            (_, Some(digits)) if !digits.is_empty() => format!(
                "neuron {}",
                untrusted::one_line(&untrusted::clip(digits, SHOWN_DIGITS))
            ),
            _ => "a neuron".to_owned(),
        }
    }

    pub async fn worth(&self) -> Result<Option<Worth>> {
        let id = self.neuron_id();
        let neuron = match self.is_sns() {
            true => self
                .ask("get_neuron", json!({"neuron_id": {"id": id["value"]}}))
                .await?["result"]["value"]
                .take(),
            false => {
                self.ask("get_full_neuron_by_id_or_subaccount", json!({"arg0": id}))
                    .await?
            }
        };
        let worth = || {
            Some(Worth {
                stake: e8s(&neuron["cached_neuron_stake_e8s"])?
                    .saturating_sub(e8s(&neuron["neuron_fees_e8s"])?),
                maturity: e8s(&neuron["maturity_e8s_equivalent"])?,
                staked_maturity: e8s(&neuron["staked_maturity_e8s_equivalent"]).unwrap_or(0),
            })
        };
        Ok(worth())
    }

    /// Its title, quoted, and whether it would give a neuron a command.
    pub async fn proposal(&self, proposal: u64) -> Result<(Option<String>, bool)> {
        let id = proposal.to_string();
        let found = match self.is_sns() {
            true => self
                .ask("get_proposal", json!({"proposal_id": {"id": id}}))
                .await?["result"]["value"]
                .take(),
            false => self.ask("get_proposal_info", json!({"arg0": id})).await?,
        };
        Ok((
            found["proposal"]["title"].as_str().map(untrusted::sentence),
            found["topic"] == NEURON_MANAGEMENT,
        ))
    }

    /// What a proposal that is rejected takes from its neuron.
    pub async fn reject_cost(&self) -> Result<Option<u64>> {
        let method = if self.is_sns() {
            "get_nervous_system_parameters"
        } else {
            "get_network_economics_parameters"
        };
        Ok(e8s(&self.ask(method, json!({})).await?["reject_cost_e8s"]))
    }

    fn is_sns(&self) -> bool {
        self.arguments.get("subaccount").is_some()
    }

    /// As the NNS's `NeuronIdOrSubaccount`.
    fn neuron_id(&self) -> Json {
        match (
            &self.arguments["id"],
            &self.arguments["neuron_id_or_subaccount"],
        ) {
            _ if self.is_sns() => {
                json!({"tag": "Subaccount", "value": self.arguments["subaccount"]})
            }
            (Json::Null, either) => either.clone(),
            (id, _) => json!({"tag": "NeuronId", "value": id}),
        }
    }

    /// Null if the canister has no such answer. A network that gives none is an error.
    async fn ask(&self, name: &str, arguments: Json) -> Result<Json> {
        let method = self
            .binding
            .method(name)
            .filter(|it| it.effect == Effect::Read);
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        let Some((method, Ok(values))) = method.map(|it| (it, it.read_arguments(&arguments)))
        else {
            return Ok(Json::Null);
        };
        match self.binding.fetch(method, &values, false).await {
            Err(error) if error.is_silence() => Err(error),
            reply => Ok(reply.map(|it| it.result).unwrap_or_default()),
        }
    }
}

fn e8s(json: &Json) -> Option<u64> {
    json.as_str()?.parse().ok()
}
