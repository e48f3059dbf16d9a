//! The commands of `manage_neuron`, the NNS's and an SNS's alike, and what each does to the neuron's worth.

use candid::Principal;
use chaingate_core::time::Timestamp;
use chaingate_core::{Json, untrusted};
use icrc_ledger_types::icrc1::account::Account;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::neuron::{HOT_KEY_RIGHTS, Permissions, in_years};
use crate::account::{AccountId, Payee, account};

/// The NNS topic whose followees can give a neuron its commands.
pub const NEURON_MANAGEMENT: i32 = 1;

pub enum Act {
    Vote {
        is_yes: bool,
        proposal: u64,
    },
    /// It moves nothing out of the signer's neurons. In words, before the neuron's name.
    Keep(&'static str, Option<(&'static str, String)>),
    Split(u64),
    /// With no payee, to the signer.
    Pay(Amount, Option<Payee>),
    Propose(String),
    Permit {
        to: Payee,
        rights: String,
        takes_tokens: bool,
    },
    /// Its control goes to people that no list can name.
    HandOver(&'static str),
}

#[derive(Clone, Copy)]
pub enum Amount {
    E8s(u64),
    Stake,
    /// In hundredths.
    Maturity(u32),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct Nat64(u64);

impl TryFrom<String> for Nat64 {
    type Error = std::num::ParseIntError;

    fn try_from(digits: String) -> Result<Self, Self::Error> {
        digits.parse().map(Self)
    }
}

/// One that moves anything is understood only if each of its fields is.
#[derive(Deserialize)]
#[serde(tag = "tag", content = "value", deny_unknown_fields)]
#[expect(
    dead_code,
    reason = "a field that moves nothing is named so that it is not unknown"
)]
enum Command {
    RegisterVote {
        vote: i32,
        proposal: Id,
    },
    Configure {
        operation: Operation,
    },
    Follow {
        topic: Option<i32>,
        function_id: Option<IgnoredAny>,
        followees: Vec<Json>,
    },
    SetFollowing {
        #[serde(default)]
        topic_following: Vec<Json>,
    },
    Split {
        amount_e8s: Nat64,
        memo: Option<IgnoredAny>,
    },
    Disburse {
        amount: Option<E8s>,
        to_account: Option<Destination>,
    },
    DisburseMaturity {
        percentage_to_disburse: u32,
        to_account: Option<Destination>,
        to_account_identifier: Option<Destination>,
    },
    DisburseToNeuron {
        amount_e8s: Nat64,
        new_controller: Principal,
        dissolve_delay_seconds: IgnoredAny,
        kyc_verified: IgnoredAny,
        nonce: IgnoredAny,
    },
    Spawn {
        percentage_to_spawn: Option<u32>,
        new_controller: Option<Principal>,
        nonce: Option<IgnoredAny>,
    },
    MakeProposal(Proposal),
    AddNeuronPermissions {
        principal_id: Principal,
        permissions_to_add: Permissions,
    },
    RemoveNeuronPermissions {
        principal_id: Principal,
        permissions_to_remove: Permissions,
    },
    StakeMaturity(IgnoredAny),
    MergeMaturity(IgnoredAny),
    Merge(IgnoredAny),
    ClaimOrRefresh(IgnoredAny),
    RefreshVotingPower(IgnoredAny),
}

#[derive(Deserialize)]
#[serde(tag = "tag", content = "value")]
enum Operation {
    IncreaseDissolveDelay {
        additional_dissolve_delay_seconds: u32,
    },
    SetDissolveTimestamp {
        dissolve_timestamp_seconds: Nat64,
    },
    AddHotKey {
        new_hot_key: Principal,
    },
    RemoveHotKey(IgnoredAny),
    StartDissolving(IgnoredAny),
    StopDissolving(IgnoredAny),
    ChangeAutoStakeMaturity(IgnoredAny),
    SetVisibility(IgnoredAny),
    JoinCommunityFund(IgnoredAny),
    LeaveCommunityFund(IgnoredAny),
}

#[derive(Deserialize)]
struct Id {
    id: Nat64,
}

#[derive(Deserialize)]
struct E8s {
    e8s: Nat64,
}

#[derive(Deserialize)]
struct Proposal {
    #[serde(default)]
    title: String,
    action: Json,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Destination {
    Identifier {
        hash: String,
    },
    Account {
        owner: Principal,
        subaccount: Option<Json>,
    },
}

/// `None` for a command that is not understood. It is in canonical form.
pub fn read(command: &Json, signer: Principal, now: Timestamp) -> Option<Act> {
    let payee = |owner: Principal| Payee::from(Account::from(owner));
    let keep = |words| Act::Keep(words, None);
    Some(match Command::deserialize(without_nulls(command)).ok()? {
        Command::RegisterVote {
            vote: vote @ (1 | 2),
            proposal,
        } => Act::Vote {
            is_yes: vote == 1,
            proposal: proposal.id.0,
        },
        Command::RegisterVote { .. } => return None,
        Command::Configure { operation } => configure(operation, now),
        Command::Follow {
            topic, followees, ..
        } => follow([(topic.map(i64::from), followees.len())].into_iter()),
        Command::SetFollowing { topic_following } => {
            let count = |it: &Json| it["followees"].as_array().map_or(0, Vec::len);
            follow(
                topic_following
                    .iter()
                    .map(|it| (it["topic"].as_i64(), count(it))),
            )
        }
        Command::Split { amount_e8s, .. } => Act::Split(amount_e8s.0),
        Command::Disburse { amount, to_account } => Act::Pay(
            amount.map_or(Amount::Stake, |it| Amount::E8s(it.e8s.0)),
            destination(to_account)?,
        ),
        Command::DisburseMaturity {
            to_account: Some(_),
            to_account_identifier: Some(_),
            ..
        } => return None,
        Command::DisburseMaturity {
            percentage_to_disburse,
            to_account,
            to_account_identifier,
        } => Act::Pay(
            Amount::Maturity(percentage_to_disburse),
            destination(to_account.or(to_account_identifier))?,
        ),
        Command::DisburseToNeuron {
            amount_e8s,
            new_controller,
            ..
        } => Act::Pay(Amount::E8s(amount_e8s.0), Some(payee(new_controller))),
        Command::Spawn {
            percentage_to_spawn,
            new_controller,
            ..
        } => Act::Pay(
            Amount::Maturity(percentage_to_spawn.unwrap_or(100)),
            new_controller.map(payee),
        ),
        Command::MakeProposal(Proposal { action, .. }) if action["tag"] == "ManageNeuron" => {
            return None;
        }
        Command::MakeProposal(Proposal { title, .. }) => Act::Propose(untrusted::sentence(&title)),
        Command::AddNeuronPermissions {
            principal_id,
            permissions_to_add,
        } => {
            let (rights, takes_tokens) = permissions_to_add.in_words();
            Act::Permit {
                to: payee(principal_id),
                rights,
                takes_tokens,
            }
        }
        Command::RemoveNeuronPermissions {
            principal_id,
            permissions_to_remove,
        } => match permissions_to_remove.in_words() {
            (_, true) if principal_id == signer => {
                Act::HandOver("your own hold on its tokens, to whoever else has one")
            }
            (rights, _) => Act::Keep(
                "Take back permissions on",
                Some(("Ends", format!("leave to {rights}, for {principal_id}"))),
            ),
        },
        Command::StakeMaturity(_) | Command::MergeMaturity(_) => keep("Stake the maturity of"),
        Command::Merge(_) => keep("Merge another of your neurons into"),
        Command::ClaimOrRefresh(_) => keep("Claim or refresh the stake of"),
        Command::RefreshVotingPower(_) => keep("Refresh the voting power of"),
    })
}

fn configure(operation: Operation, now: Timestamp) -> Act {
    let keep = |words| Act::Keep(words, None);
    let lock = |span| Act::Keep("Lock for longer the stake of", Some(("Delay", span)));
    match operation {
        Operation::IncreaseDissolveDelay {
            additional_dissolve_delay_seconds: more,
        } => lock(format!(
            "{} more, which cannot be undone",
            in_years(more.into())
        )),
        Operation::SetDissolveTimestamp {
            dissolve_timestamp_seconds: Nat64(end),
        } => lock(format!(
            "{} in all, which cannot be undone",
            in_years(end.saturating_sub(now.seconds()))
        )),
        Operation::AddHotKey { new_hot_key } => Act::Permit {
            to: Account::from(new_hot_key).into(),
            rights: HOT_KEY_RIGHTS.to_owned(),
            takes_tokens: false,
        },
        Operation::JoinCommunityFund(_) => {
            Act::HandOver("its maturity, to the Neurons' Fund to invest")
        }
        Operation::RemoveHotKey(_) => keep("Remove a hot key of"),
        Operation::StartDissolving(_) => keep("Start dissolving"),
        Operation::StopDissolving(_) => keep("Stop dissolving"),
        Operation::ChangeAutoStakeMaturity(_) => keep("Set whether maturity is staked by"),
        Operation::SetVisibility(_) => keep("Set who can see"),
        Operation::LeaveCommunityFund(_) => keep("Take out of the Neurons' Fund"),
    }
}

/// Each is an NNS topic, if it is one, and how many neurons are followed on it.
fn follow(topics: impl Iterator<Item = (Option<i64>, usize)>) -> Act {
    let followed = Vec::from_iter(topics.filter(|it| it.1 > 0).map(|it| it.0));
    match followed[..] {
        [] => Act::Keep("End the following of", None),
        _ if followed.contains(&Some(NEURON_MANAGEMENT.into())) => {
            Act::HandOver("its management, to the neurons that it follows")
        }
        _ => Act::Keep(
            "Set who is followed by",
            Some((
                "Grants",
                "its votes, to the neurons in the arguments".to_owned(),
            )),
        ),
    }
}

/// The outer `None` is for one that is malformed.
fn destination(given: Option<Destination>) -> Option<Option<Payee>> {
    Some(match given {
        None => None,
        Some(Destination::Identifier { hash }) => Some(Payee {
            id: AccountId::from_bytes(&hex::decode(hash).ok()?).ok()?,
            account: None,
        }),
        Some(Destination::Account { owner, subaccount }) => {
            // An SNS wraps it in a record.
            let bytes = match subaccount {
                Some(it) => Some(hex::decode(it.get("subaccount").unwrap_or(&it).as_str()?).ok()?),
                None => None,
            };
            Some(account(owner, bytes.as_deref()).ok()?.into())
        }
    })
}

fn without_nulls(json: &Json) -> Json {
    match json {
        Json::Object(fields) => fields
            .iter()
            .filter(|it| !it.1.is_null())
            .map(|(key, value)| (key, without_nulls(value)))
            .collect(),
        other => other.clone(),
    }
}
