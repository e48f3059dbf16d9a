//! The NNS's answers, as far as they are read.

use candid::{CandidType, Deserialize, Principal};
use chaingate_core::Result;
use chaingate_core::time::Timestamp;
use icrc_ledger_types::icrc1::account::Subaccount;

use super::asker::{Asker, ListProposals, MAX_NEURONS, StakeRules};
use super::neuron::{Ballot, Dissolve, HOT_KEY_RIGHTS, Id, Neuron, Owner, Proposal};

const NOT_AUTHORIZED: i32 = 3;
const DISSOLVING: i32 = 2;
const DISSOLVED: i32 = 3;
const PAGE: u64 = 50;
const FIRST_DELAY: u64 = 7 * 86_400;
/// It says nothing of this, and cuts a longer one down to its own.
const LONGEST_DELAY: u64 = 2 * 31_557_600;

#[derive(CandidType, Deserialize)]
struct FullNeuron {
    id: Option<Id<u64>>,
    controller: Option<Principal>,
    cached_neuron_stake_e8s: u64,
    neuron_fees_e8s: u64,
    maturity_e8s_equivalent: u64,
    staked_maturity_e8s_equivalent: Option<u64>,
    dissolve_state: Option<Dissolve>,
    followees: Vec<(i32, Followees)>,
}

#[derive(CandidType, Deserialize)]
struct Followees {
    followees: Vec<Id<u64>>,
}

#[derive(CandidType, Deserialize)]
struct ProposalInfo {
    id: Option<Id<u64>>,
    proposal: Option<Titled>,
    deadline_timestamp_seconds: Option<u64>,
    ballots: Vec<(u64, Ballot)>,
}

#[derive(CandidType, Deserialize)]
struct Titled {
    title: Option<String>,
}

#[derive(CandidType, Deserialize)]
struct Refusal {
    error_type: i32,
}

#[derive(CandidType)]
enum By {
    Subaccount(Vec<u8>),
}

pub async fn neurons(nns: Asker<'_>) -> Result<Vec<Neuron>> {
    #[derive(CandidType)]
    struct Request {
        neuron_ids: Vec<u64>,
        include_neurons_readable_by_caller: bool,
        include_empty_neurons_readable_by_caller: Option<bool>,
        page_size: Option<u64>,
        page_number: Option<u64>,
    }
    #[derive(CandidType, Deserialize)]
    struct Response {
        full_neurons: Vec<FullNeuron>,
        total_pages_available: Option<u64>,
    }
    let request = |page| Request {
        neuron_ids: Vec::new(),
        include_neurons_readable_by_caller: true,
        include_empty_neurons_readable_by_caller: Some(false),
        page_size: Some(PAGE),
        page_number: Some(page),
    };
    let read = |it: FullNeuron| {
        let is_own = it.controller == Some(nns.signer());
        Some(Neuron {
            id: it.id?.id.to_string(),
            stake: it
                .cached_neuron_stake_e8s
                .saturating_sub(it.neuron_fees_e8s),
            maturity: it.maturity_e8s_equivalent,
            staked_maturity: it.staked_maturity_e8s_equivalent.unwrap_or(0),
            dissolve: it.dissolve_state.unwrap_or(Dissolve::Locked(0)),
            rights: if is_own {
                "do anything, as its controller"
            } else {
                HOT_KEY_RIGHTS
            }
            .to_owned(),
            is_own,
            may_vote: true,
            followees: it
                .followees
                .iter()
                .flat_map(|it| &it.1.followees)
                .map(|it| it.id.to_string())
                .collect(),
        })
    };
    let mut all = Vec::new();
    for page in 0..u64::from(MAX_NEURONS) / PAGE {
        let response: Response = nns.query("list_neurons", (request(page),)).await?;
        all.extend(response.full_neurons.into_iter().filter_map(read));
        if response
            .total_pages_available
            .is_none_or(|pages| page + 1 >= pages)
        {
            break;
        }
    }
    Ok(all)
}

pub async fn owner(nns: Asker<'_>, subaccount: &Subaccount) -> Result<Owner> {
    let by = (By::Subaccount(subaccount.to_vec()),);
    Ok(
        match nns
            .query::<Result<FullNeuron, Refusal>>("get_full_neuron_by_id_or_subaccount", by)
            .await?
        {
            Ok(neuron) if neuron.controller == Some(nns.signer()) => Owner::Signer,
            Ok(_)
            | Err(Refusal {
                error_type: NOT_AUTHORIZED,
            }) => Owner::Another,
            Err(_) => Owner::Nobody,
        },
    )
}

pub async fn staked(
    nns: Asker<'_>,
    subaccount: &Subaccount,
) -> Result<Option<(String, u64, Dissolve)>> {
    #[derive(CandidType, Deserialize)]
    struct Info {
        id: Option<Id<u64>>,
        stake_e8s: u64,
        state: i32,
        dissolve_delay_seconds: u64,
        retrieved_at_timestamp_seconds: u64,
    }
    let by = (By::Subaccount(subaccount.to_vec()),);
    let found: Result<Info, Refusal> = nns
        .certify("get_neuron_info_by_id_or_subaccount", by)
        .await?;
    Ok(found.ok().map(|it| {
        let dissolve = match it.state {
            DISSOLVING => Dissolve::EndsAt(
                it.retrieved_at_timestamp_seconds
                    .saturating_add(it.dissolve_delay_seconds),
            ),
            DISSOLVED => Dissolve::EndsAt(0),
            _ => Dissolve::Locked(it.dissolve_delay_seconds),
        };
        (
            it.id
                .map_or(hex::encode(subaccount), |it| it.id.to_string()),
            it.stake_e8s,
            dissolve,
        )
    }))
}

pub async fn stake_rules(nns: Asker<'_>) -> Result<StakeRules> {
    #[derive(CandidType, Deserialize)]
    struct Economics {
        neuron_minimum_stake_e8s: u64,
    }
    let economics: Economics = nns.certify("get_network_economics_parameters", ()).await?;
    Ok(StakeRules {
        least_stake: economics.neuron_minimum_stake_e8s,
        first_delay: FIRST_DELAY,
        longest_delay: LONGEST_DELAY,
    })
}

pub async fn proposal(nns: Asker<'_>, id: u64) -> Result<Option<Proposal>> {
    Ok(nns
        .query::<Option<ProposalInfo>>("get_proposal_info", (id,))
        .await?
        .and_then(brief))
}

pub async fn proposals(nns: Asker<'_>, request: ListProposals) -> Result<Vec<Proposal>> {
    #[derive(CandidType, Deserialize)]
    struct Response {
        proposal_info: Vec<ProposalInfo>,
    }
    let response: Response = nns.query("list_proposals", (request,)).await?;
    Ok(response
        .proposal_info
        .into_iter()
        .filter_map(brief)
        .collect())
}

fn brief(info: ProposalInfo) -> Option<Proposal> {
    Some(Proposal {
        id: info.id?.id,
        title: info.proposal.and_then(|it| it.title).unwrap_or_default(),
        deadline: info.deadline_timestamp_seconds.map(Timestamp::from_seconds),
        unvoted: info
            .ballots
            .iter()
            .filter(|it| it.1.vote == 0)
            .map(|it| it.0.to_string())
            .collect(),
    })
}
