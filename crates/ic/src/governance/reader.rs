//! Reading the NNS's or an SNS's governance with fixed types. It is one node's word, unless it says otherwise.

use candid::Principal;
use chaingate_core::{Json, Result};
use chaingate_target::Interface;
use icrc_ledger_types::icrc1::account::Subaccount;
use serde_json::json;

use super::asker::{Asker, ListProposals, MAX_NEURONS, StakeRules};
use super::neuron::{Dissolve, Id, Neuron, Owner, Proposal};
use super::{nns, sns};
use crate::binding::Binding;
use crate::deployment::Deployment;

pub const MANAGE: &str = "manage_neuron";
const PAGE: u32 = 50;
pub const MAX_PROPOSALS: usize = 500;
/// The reward status of a proposal that takes votes, which it does for a while after it is decided.
const ACCEPTS_VOTES: i32 = 1;

#[derive(Clone, Copy)]
pub struct Governance<'a> {
    asker: Asker<'a>,
    pub is_sns: bool,
}

impl<'a> Governance<'a> {
    pub fn of(binding: &'a Binding) -> Option<Self> {
        let manage = binding.method(MANAGE)?;
        let (has, via) = (
            |key| manage.params.has(&manage.shapes, key),
            &*binding.deployment,
        );
        has("command").then(|| Self {
            asker: Asker { via, id: via.id },
            is_sns: has("subaccount"),
        })
    }

    /// `None` if the canister `id` answers as neither kind.
    pub async fn owner_in_either(
        via: &'a Deployment,
        id: Principal,
        subaccount: &Subaccount,
    ) -> Result<Option<Owner>> {
        for is_sns in [true, false] {
            match (Self {
                asker: Asker { via, id },
                is_sns,
            })
            .owner(subaccount)
            .await
            {
                Err(error) if !error.is_silence() => {}
                answer => return answer.map(Some),
            }
        }
        Ok(None)
    }

    pub async fn owner(self, subaccount: &Subaccount) -> Result<Owner> {
        match self.is_sns {
            true => sns::owner(self.asker, subaccount).await,
            false => nns::owner(self.asker, subaccount).await,
        }
    }

    /// Those that the signer has any right to.
    pub async fn neurons(self) -> Result<Vec<Neuron>> {
        let mut all = match self.is_sns {
            true => sns::neurons(self.asker).await?,
            false => nns::neurons(self.asker).await?,
        };
        all.truncate(MAX_NEURONS as usize);
        Ok(all)
    }

    /// The id, the stake and the delay of the neuron at `subaccount`, certified.
    pub async fn staked(self, subaccount: &Subaccount) -> Result<Option<(String, u64, Dissolve)>> {
        match self.is_sns {
            true => sns::staked(self.asker, subaccount).await,
            false => nns::staked(self.asker, subaccount).await,
        }
    }

    pub async fn stake_rules(self) -> Result<StakeRules> {
        match self.is_sns {
            true => sns::stake_rules(self.asker).await,
            false => nns::stake_rules(self.asker).await,
        }
    }

    pub async fn proposal(self, id: u64) -> Result<Option<Proposal>> {
        match self.is_sns {
            true => sns::proposal(self.asker, id).await,
            false => nns::proposal(self.asker, id).await,
        }
    }

    /// Newest first.
    pub async fn open_proposals(self) -> Result<Vec<Proposal>> {
        let mut all = Vec::<Proposal>::new();
        for _ in 0..MAX_PROPOSALS / PAGE as usize {
            let request = ListProposals {
                limit: PAGE,
                before_proposal: all.last().map(|it| Id { id: it.id }),
                include_reward_status: vec![ACCEPTS_VOTES],
                include_status: Vec::new(),
                exclude_topic: Vec::new(),
                exclude_type: Vec::new(),
                omit_large_fields: Some(true),
            };
            let page = match self.is_sns {
                true => sns::proposals(self.asker, request).await?,
                false => nns::proposals(self.asker, request).await?,
            };
            let is_last = page.len() < PAGE as usize;
            all.extend(page);
            if is_last {
                break;
            }
        }
        Ok(all)
    }

    /// The arguments of `manage_neuron` for the neuron with this id.
    pub fn command(self, neuron: &str, tag: &str, value: Json) -> Json {
        let command = json!({"tag": tag, "value": value});
        match self.is_sns {
            true => json!({"subaccount": neuron, "command": command}),
            false => json!({"id": {"id": neuron}, "command": command}),
        }
    }

    /// The same, for a neuron that may have no id yet.
    pub fn command_at(self, subaccount: &Subaccount, tag: &str, value: Json) -> Json {
        let subaccount = hex::encode(subaccount);
        match self.is_sns {
            true => self.command(&subaccount, tag, value),
            false => {
                json!({"neuron_id_or_subaccount": {"tag": "Subaccount", "value": subaccount}, "command": {"tag": tag, "value": value}})
            }
        }
    }
}
