//! An SNS's answers, as far as they are read.

use candid::{CandidType, Deserialize, Principal, Reserved};
use chaingate_core::Result;
use chaingate_core::time::Timestamp;
use futures_util::{StreamExt, TryStreamExt, stream};
use icrc_ledger_types::icrc1::account::Subaccount;

use super::asker::{Asker, ListProposals, MAX_NEURONS, StakeRules};
use super::neuron::{Ballot, Dissolve, Id, Neuron, Owner, Permissions, Proposal};

const VOTE: usize = 4;
const PROPOSALS_AT_ONCE: usize = 8;

#[derive(CandidType, Deserialize)]
struct FullNeuron {
    id: Option<Id<Vec<u8>>>,
    permissions: Vec<Holder>,
    cached_neuron_stake_e8s: u64,
    neuron_fees_e8s: u64,
    maturity_e8s_equivalent: u64,
    staked_maturity_e8s_equivalent: Option<u64>,
    dissolve_state: Option<Dissolve>,
    followees: Vec<(u64, Followees<Id<Vec<u8>>>)>,
    topic_followees: Option<ByTopic>,
}

#[derive(CandidType, Deserialize)]
struct Holder {
    principal: Option<Principal>,
    permission_type: Vec<i32>,
}

#[derive(CandidType, Deserialize)]
struct Followees<T> {
    followees: Vec<T>,
}

#[derive(CandidType, Deserialize)]
struct ByTopic {
    topic_id_to_followees: Vec<(i32, Followees<OfNeuron>)>,
}

#[derive(CandidType, Deserialize)]
struct OfNeuron {
    neuron_id: Option<Id<Vec<u8>>>,
}

#[derive(CandidType, Deserialize)]
struct ProposalData {
    id: Option<Id<u64>>,
    proposal: Option<Titled>,
    wait_for_quiet_state: Option<Deadline>,
    ballots: Vec<(String, Ballot)>,
}

#[derive(CandidType, Deserialize)]
struct Titled {
    title: String,
}

#[derive(CandidType, Deserialize)]
struct Deadline {
    current_deadline_timestamp_seconds: u64,
}

#[derive(CandidType, Deserialize)]
struct Answer {
    result: Option<Found>,
}

#[derive(CandidType, Deserialize)]
enum Found {
    Error(Reserved),
    Neuron(FullNeuron),
    Proposal(ProposalData),
}

pub async fn neurons(sns: Asker<'_>) -> Result<Vec<Neuron>> {
    #[derive(CandidType)]
    struct Request {
        of_principal: Option<Principal>,
        limit: u32,
    }
    #[derive(CandidType, Deserialize)]
    struct Response {
        neurons: Vec<FullNeuron>,
    }
    let request = Request {
        of_principal: Some(sns.signer()),
        limit: MAX_NEURONS,
    };
    let response: Response = sns.query("list_neurons", (request,)).await?;
    Ok(response
        .neurons
        .into_iter()
        .filter_map(|it| it.read(sns.signer()))
        .collect())
}

pub async fn owner(sns: Asker<'_>, subaccount: &Subaccount) -> Result<Owner> {
    let answer: Answer = sns.query("get_neuron", at(subaccount)).await?;
    Ok(match answer.neuron(sns.signer()) {
        Some(neuron) if neuron.is_own => Owner::Signer,
        Some(_) => Owner::Another,
        None => Owner::Nobody,
    })
}

pub async fn staked(
    sns: Asker<'_>,
    subaccount: &Subaccount,
) -> Result<Option<(String, u64, Dissolve)>> {
    let answer: Answer = sns.certify("get_neuron", at(subaccount)).await?;
    Ok(answer
        .neuron(sns.signer())
        .map(|it| (it.id, it.stake, it.dissolve)))
}

pub async fn stake_rules(sns: Asker<'_>) -> Result<StakeRules> {
    #[derive(CandidType, Deserialize)]
    struct Parameters {
        neuron_minimum_stake_e8s: Option<u64>,
        max_dissolve_delay_seconds: Option<u64>,
    }
    let parameters: Parameters = sns.certify("get_nervous_system_parameters", ((),)).await?;
    Ok(StakeRules {
        least_stake: parameters.neuron_minimum_stake_e8s.unwrap_or(0),
        first_delay: 0,
        longest_delay: parameters.max_dissolve_delay_seconds.unwrap_or(u64::MAX),
    })
}

pub async fn proposal(sns: Asker<'_>, id: u64) -> Result<Option<Proposal>> {
    #[derive(CandidType)]
    struct Request {
        proposal_id: Option<Id<u64>>,
    }
    let answer: Answer = sns
        .query(
            "get_proposal",
            (Request {
                proposal_id: Some(Id { id }),
            },),
        )
        .await?;
    Ok(match answer.result {
        Some(Found::Proposal(data)) => brief(data),
        _ => None,
    })
}

pub async fn proposals(sns: Asker<'_>, request: ListProposals) -> Result<Vec<Proposal>> {
    #[derive(CandidType, Deserialize)]
    struct Response {
        proposals: Vec<ProposalData>,
        include_ballots_by_caller: Option<bool>,
    }
    let response: Response = sns.query("list_proposals", (request,)).await?;
    let page = Vec::from_iter(response.proposals.into_iter().filter_map(brief));
    if response.include_ballots_by_caller == Some(true) {
        return Ok(page);
    }
    // An older SNS leaves the ballots out of a list.
    let each = Vec::from_iter(page.iter().map(|it| proposal(sns, it.id)));
    let whole: Vec<_> = stream::iter(each)
        .buffered(PROPOSALS_AT_ONCE)
        .try_collect()
        .await?;
    Ok(whole.into_iter().flatten().collect())
}

fn at(subaccount: &Subaccount) -> (OfNeuron,) {
    (OfNeuron {
        neuron_id: Some(Id {
            id: subaccount.to_vec(),
        }),
    },)
}

fn brief(data: ProposalData) -> Option<Proposal> {
    Some(Proposal {
        id: data.id?.id,
        title: data.proposal.map(|it| it.title).unwrap_or_default(),
        deadline: data
            .wait_for_quiet_state
            .map(|it| Timestamp::from_seconds(it.current_deadline_timestamp_seconds)),
        unvoted: data
            .ballots
            .into_iter()
            .filter(|it| it.1.vote == 0)
            .map(|it| it.0)
            .collect(),
    })
}

impl Answer {
    fn neuron(self, signer: Principal) -> Option<Neuron> {
        match self.result? {
            Found::Neuron(neuron) => neuron.read(signer),
            _ => None,
        }
    }
}

impl FullNeuron {
    fn read(self, signer: Principal) -> Option<Neuron> {
        let held = self
            .permissions
            .iter()
            .filter(|it| it.principal == Some(signer))
            .flat_map(|it| &it.permission_type);
        let permissions = Vec::from_iter(
            held.filter_map(|it| usize::try_from(*it).ok())
                .filter(|it| *it > 0),
        );
        let may_vote = permissions.contains(&VOTE);
        let (rights, is_own) = Permissions { permissions }.in_words();
        let by_function = self.followees.into_iter().flat_map(|it| it.1.followees);
        let by_topic = self
            .topic_followees
            .into_iter()
            .flat_map(|it| it.topic_id_to_followees)
            .flat_map(|it| it.1.followees);
        Some(Neuron {
            id: hex::encode(self.id?.id),
            stake: self
                .cached_neuron_stake_e8s
                .saturating_sub(self.neuron_fees_e8s),
            maturity: self.maturity_e8s_equivalent,
            staked_maturity: self.staked_maturity_e8s_equivalent.unwrap_or(0),
            dissolve: self.dissolve_state.unwrap_or(Dissolve::Locked(0)),
            rights,
            is_own,
            may_vote,
            followees: by_function
                .chain(by_topic.filter_map(|it| it.neuron_id))
                .map(|it| hex::encode(it.id))
                .collect(),
        })
    }
}
