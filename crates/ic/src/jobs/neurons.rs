//! `neuron_list`, `neuron_proposals` and `neuron_vote`.

use std::sync::Arc;
use std::time::Duration;

use chaingate_core::{Code, Error, Json, Reply, Result, untrusted};
use chaingate_guard::{CallId, Fact};
use chaingate_target::{BatchCall, CONFIRM_AFTER, Calls, Prepared, Target};
use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::json;

use super::context::{Jobs, invalid, node_signed, object};
use super::tools::VOTE;
use crate::binding::Binding;
use crate::canister::Canister;
use crate::governance::{
    Governance, MANAGE, MAX_NEURONS, MAX_PROPOSALS, Neuron, Proposal, unit_of,
};

const TITLE_CHARS: usize = 120;

#[derive(Deserialize)]
pub struct OfDao {
    target: Option<String>,
}

#[derive(Deserialize)]
pub struct VoteArgs {
    target: Option<String>,
    proposal: String,
    vote: String,
    neuron: Option<String>,
}

pub struct Vote {
    pub job: CallId,
    dao: Arc<Binding>,
    proposal: u64,
    is_yes: bool,
    neuron: Option<String>,
}

pub fn governance(dao: &Binding) -> Result<Governance<'_>> {
    Governance::of(dao).ok_or_else(|| {
        invalid(
            "target",
            format_args!(
                "{} is no governance canister. whoami lists the names.",
                dao.deployment.name()
            ),
        )
    })
}

impl Jobs {
    /// The one that is named, or else the only one.
    pub(super) async fn dao(&self, target: Option<&str>) -> Result<&Arc<Canister>> {
        if self.connection.settings.signer.is_none() {
            self.writes_enabled()
                .map_err(|it| it.about("Neurons belong to a key"))?;
        }
        if let Some(target) = target {
            return self.canister(target);
        }
        let bindings = join_all(self.listed.iter().map(|it| it.binding(CONFIRM_AFTER))).await;
        let each = || self.listed.iter().zip(&bindings);
        // One that does not answer may be a second.
        let may_govern = |binding: &Result<Arc<Binding>>| {
            binding
                .as_ref()
                .map_or_else(Error::is_silence, |it| Governance::of(it).is_some())
        };
        match Vec::from_iter(each().filter(|it| may_govern(it.1)).map(|it| it.0))[..] {
            [only] => Ok(only),
            [] => Err(Error::new(
                Code::TargetNotListed,
                "No governance canister is listed. The operator can run `chaingate add` with nns-governance and icp, or with an SNS's root canister.",
            )),
            ref several => Err(invalid(
                "target",
                format_args!(
                    "give one of {}.",
                    Vec::from_iter(several.iter().map(|it| it.name())).join(", ")
                ),
            )),
        }
    }

    pub(super) async fn list(&self, given: OfDao) -> Result<Reply> {
        let dao = self
            .dao(given.target.as_deref())
            .await?
            .binding(CONFIRM_AFTER)
            .await?;
        let (neurons, unit) =
            tokio::try_join!(governance(&dao)?.neurons(), unit_of(&dao.deployment))?;
        let row = |it: &Neuron| {
            json!({
                "id": it.id,
                "stake": unit.format(&it.stake.into()),
                "maturity": unit.format(&it.maturity.into()),
                "staked_maturity": unit.format(&it.staked_maturity.into()),
                "delay": it.dissolve.in_words(dao.deployment.replica.now()),
                "you_may": it.rights,
            })
        };
        Ok(
            node_signed(json!({"neurons": Json::from_iter(neurons.iter().map(row))}))
                .warning(too_many(&neurons)),
        )
    }

    pub(super) async fn proposals(&self, given: OfDao) -> Result<Reply> {
        let dao = self
            .dao(given.target.as_deref())
            .await?
            .binding(CONFIRM_AFTER)
            .await?;
        let governance = governance(&dao)?;
        let (neurons, open) = tokio::try_join!(governance.neurons(), governance.open_proposals())?;
        let row = |proposal: &Proposal| {
            let waiting = neurons.iter().filter(|it| may_vote(it, proposal)).count();
            let (title, deadline) = (
                untrusted::visible(&untrusted::clip(&proposal.title, TITLE_CHARS)),
                proposal.deadline.map(|it| it.to_string()),
            );
            (waiting > 0).then(|| json!({"id": proposal.id.to_string(), "title": title, "deadline": deadline, "neurons_to_vote": waiting}))
        };
        Ok(
            node_signed(json!({"proposals": Json::from_iter(open.iter().filter_map(row))}))
                .warning(too_many(&neurons))
                .warning(
                    (open.len() >= MAX_PROPOSALS)
                        .then(|| format!("Only the newest {MAX_PROPOSALS} proposals were read.")),
                ),
        )
    }

    pub(super) async fn read_vote(&self, given: VoteArgs) -> Result<Vote> {
        let is_yes = match &*given.vote.trim().to_lowercase() {
            "yes" => true,
            "no" => false,
            _ => return Err(invalid("vote", "expected \"yes\" or \"no\".")),
        };
        let (dao, neuron) = (
            self.dao(given.target.as_deref()).await?,
            given.neuron.map(|it| it.trim().to_lowercase()),
        );
        Ok(Vote {
            job: self
                .call_id(VOTE, dao, json!([given.proposal, is_yes, neuron]))
                .await?,
            dao: dao.binding(Duration::ZERO).await?,
            proposal: given.proposal.parse().map_err(Error::internal)?,
            is_yes,
            neuron,
        })
    }
}

impl Vote {
    pub async fn prepare(self) -> Result<Prepared> {
        let (governance, id) = (governance(&self.dao)?, self.proposal);
        let (mut neurons, proposal) =
            tokio::try_join!(governance.neurons(), governance.proposal(id))?;
        let proposal = proposal.ok_or_else(|| {
            invalid(
                "proposal",
                format_args!(
                    "there is none with the id {id}. neuron_proposals lists the open ones."
                ),
            )
        })?;
        if let Some(end) = proposal
            .deadline
            .filter(|it| *it <= self.dao.deployment.replica.now())
        {
            return Err(invalid(
                "proposal",
                format_args!("its voting ended at {end}. neuron_proposals lists the open ones."),
            ));
        }
        let unread = too_many(&neurons);
        neurons.retain(|it| it.may_vote && self.neuron.as_ref().is_none_or(|only| *only == it.id));
        if neurons.is_empty() {
            return Err(invalid(
                "neuron",
                "the signer may vote with no such neuron. neuron_list gives their ids and its rights.",
            ));
        }
        neurons.retain(|it| may_vote(it, &proposal));
        if neurons.is_empty() {
            let why = "No vote was cast now. Each of these neurons has voted, or had no ballot when the proposal was made.";
            return Ok(Prepared::Answered(
                node_signed(json!({"calls": []}))
                    .warning([why.to_owned()])
                    .warning(unread),
            ));
        }
        let (word, vote) = if self.is_yes { ("Yes", 1) } else { ("No", 2) };
        let call = |(number, neuron): (usize, Neuron)| BatchCall {
            number,
            target: self.dao.deployment.name(),
            method: MANAGE.to_owned(),
            arguments: object(governance.command(
                &neuron.id,
                "RegisterVote",
                json!({"vote": vote, "proposal": {"id": id.to_string()}}),
            )),
        };
        let voters = match neurons.len() {
            1 => "1 neuron".to_owned(),
            count => format!("{count} neurons"),
        };
        let facts = [Fact::new("Proposal", untrusted::sentence(&proposal.title))];
        Ok(Prepared::Calls(Calls {
            job: self.job,
            moot_warning: None,
            headline: format!("Vote {word} on proposal {id} with {voters}"),
            facts: facts
                .into_iter()
                .chain(unread.map(|it| Fact::new("Neurons", it)))
                .collect(),
            calls: (1..).zip(followers_first(neurons)).map(call).collect(),
        }))
    }
}

fn may_vote(neuron: &Neuron, proposal: &Proposal) -> bool {
    neuron.may_vote && proposal.unvoted.contains(&neuron.id)
}

fn too_many(neurons: &[Neuron]) -> Option<String> {
    (neurons.len() >= MAX_NEURONS as usize)
        .then(|| format!("Only the signer's first {MAX_NEURONS} neurons were read."))
}

/// A vote is also cast for a neuron's followers, whose own would then be refused and stop the batch.
fn followers_first(mut neurons: Vec<Neuron>) -> Vec<Neuron> {
    let mut ordered = Vec::new();
    while !neurons.is_empty() {
        let is_unfollowed = |it: &Neuron| {
            neurons
                .iter()
                .all(|other| other.id == it.id || !other.followees.contains(&it.id))
        };
        ordered.push(neurons.remove(neurons.iter().position(is_unfollowed).unwrap_or(0)));
    }
    ordered
}
