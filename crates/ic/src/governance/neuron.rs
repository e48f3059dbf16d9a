//! Neurons and proposals, in the terms that the NNS and an SNS share.

use std::collections::BTreeSet;

use candid::{CandidType, Deserialize, Principal};
use chaingate_core::amount::Unit;
use chaingate_core::time::Timestamp;
use icrc_ledger_types::icrc1::account::Subaccount;
use sha2::{Digest, Sha256};

/// By their numbers, each with whether it lets its holder take the neuron's tokens.
const PERMISSIONS: [(&str, bool); 11] = [
    ("nothing", false),
    ("set its delay", false),
    ("give anyone any permission", true),
    ("propose", false),
    ("vote", false),
    ("take its stake", true),
    ("split it", false),
    ("merge its maturity", false),
    ("take its maturity", true),
    ("stake its maturity", false),
    ("say who votes", false),
];
pub const HOT_KEY_RIGHTS: &str = "vote, follow, propose and join the Neurons' Fund";
const YEAR_SECONDS: u64 = 31_557_600;

/// Amounts are in e8s.
pub struct Neuron {
    /// A number on the NNS, and its subaccount's hex on an SNS.
    pub id: String,
    pub stake: u64,
    pub maturity: u64,
    pub staked_maturity: u64,
    pub dissolve: Dissolve,
    /// What the signer may do with it, in words.
    pub rights: String,
    /// Whether the signer can take its tokens.
    pub is_own: bool,
    pub may_vote: bool,
    /// The ids of the neurons that it follows on any topic.
    pub followees: BTreeSet<String>,
}

#[derive(Clone, Copy, CandidType, Deserialize)]
pub enum Dissolve {
    #[serde(rename = "DissolveDelaySeconds")]
    Locked(u64),
    #[serde(rename = "WhenDissolvedTimestampSeconds")]
    EndsAt(u64),
}

/// Whose neuron a subaccount is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Signer,
    Another,
    Nobody,
}

pub struct Proposal {
    pub id: u64,
    /// Untrusted text.
    pub title: String,
    pub deadline: Option<Timestamp>,
    /// The ids of the neurons whose ballots are still blank, among others than the signer's too.
    pub unvoted: BTreeSet<String>,
}

#[derive(CandidType, Deserialize)]
pub struct Ballot {
    /// 0 while it is blank.
    pub vote: i32,
}

#[derive(CandidType, Deserialize)]
pub struct Id<T> {
    pub id: T,
}

#[derive(Deserialize)]
pub struct Permissions {
    pub permissions: Vec<usize>,
}

impl Dissolve {
    pub fn in_words(self, now: Timestamp) -> String {
        match self {
            Self::Locked(delay @ 1..) => {
                format!("locked for {}, and not dissolving", in_years(delay))
            }
            Self::EndsAt(end) if end > now.seconds() => {
                format!("dissolving until {}", Timestamp::from_seconds(end))
            }
            _ => "dissolved".to_owned(),
        }
    }
}

/// Where `controller` stakes a neuron under `memo`.
pub fn stake_subaccount(controller: Principal, memo: u64) -> Subaccount {
    Sha256::digest(
        [
            b"\x0cneuron-stake",
            controller.as_slice(),
            &memo.to_be_bytes(),
        ]
        .concat(),
    )
    .into()
}

impl Permissions {
    /// Also whether any lets its holder take tokens, as one that we do not know might.
    pub fn in_words(&self) -> (String, bool) {
        let each = BTreeSet::from_iter(&self.permissions).into_iter();
        let mut each = Vec::from_iter(each.map(|it| {
            PERMISSIONS
                .get(*it)
                .unwrap_or(&("do something unknown", true))
        }));
        each.sort_by_key(|it| !it.1);
        each.dedup();
        (
            Vec::from_iter(each.iter().map(|it| it.0)).join(", "),
            each.iter().any(|it| it.1),
        )
    }
}

pub fn in_years(seconds: u64) -> String {
    let hundredths =
        (u128::from(seconds) * 100 + u128::from(YEAR_SECONDS / 2)) / u128::from(YEAR_SECONDS);
    let years =
        Unit::new(if hundredths == 100 { "year" } else { "years" }, 2).format(&hundredths.into());
    format!("{years} ({} days)", seconds / 86_400)
}
