//! Updates of the NNS's and an SNS's governance: what they do in words, and what they count against its token's limits.

mod asker;
mod command;
mod lookup;
mod neuron;
mod nns;
mod reader;
mod sns;
mod wording;

use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Json, JsonObject, Result};
use chaingate_guard::{Spend, View, WrittenLimits};
use chaingate_target::Method;

use crate::binding::Binding;
use crate::deployment::Deployment;
use crate::labels::Labels;
use crate::ledger::Reader;
use lookup::Lookup;
use wording::{Cost, Wording};

pub use asker::MAX_NEURONS;
pub use neuron::{Dissolve, Neuron, Owner, Proposal, in_years, stake_subaccount};
pub use reader::{Governance, MANAGE, MAX_PROPOSALS};

/// Its other updates that move nothing start with one of these.
const HARMLESS: [&str; 4] = ["get_", "list_", "simulate_", "claim_or_refresh_"];
/// Governance counts in e8s, whatever its token.
const DECIMALS: u8 = 8;

pub struct Command {
    pub spends: Vec<Spend>,
    pub view: View,
    pub is_vote: bool,
}

/// `None` for any other canister, and for an update that is not understood and that no limit binds.
pub async fn read(
    binding: &Binding,
    method: &Method,
    arguments: &JsonObject,
) -> Result<Option<Command>> {
    let governs = Governance::of(binding).is_some();
    let (deployment, (signer, listing)) = (&*binding.deployment, binding.writer()?);
    let arguments = &Json::from(arguments.clone());
    let tag = arguments["command"]["tag"].as_str().unwrap_or_default();
    if method.name == MANAGE && !listing.methods.admits_command(tag) {
        return Err(listing.methods.refusal(&format!("{MANAGE}.{tag}")));
    }
    if !(governs || deployment.token.is_some())
        || HARMLESS.iter().any(|it| method.name.starts_with(it))
    {
        return Ok(None);
    }
    let rules = match &deployment.token {
        Some(token) => token.rules().await?,
        None => Vec::new(),
    };
    let written = Vec::from_iter(rules.iter().map(|it| &it.limits).filter(|it| it.is_set()));
    let act = command::read(
        &arguments["command"],
        signer.principal(),
        deployment.replica.now(),
    );
    let Some(act) = act.filter(|_| method.name == MANAGE) else {
        return refuse_if_bound(deployment, &written).await.map(|()| None);
    };
    let wording = Wording {
        lookup: Lookup { binding, arguments },
        labels: Labels::new(signer.principal(), &deployment.names, &rules),
        unit: unit_of(deployment).await?,
    };
    let (view, cost) = wording.of(act).await?;
    let is_vote = matches!(cost, Cost::Vote);
    let spend = match (cost, &deployment.token) {
        (Cost::Nothing | Cost::Vote, _) => None,
        (Cost::Known(kind, amount, recipient), Some(token)) => {
            let limits = WrittenLimits::strictest(&written, &wording.unit)?;
            let spend = Spend::new(token.asset_id().await?, wording.unit, amount, limits);
            Some(Spend {
                kind,
                recipient,
                ..spend
            })
        }
        _ => refuse_if_bound(deployment, &written).await.map(|()| None)?,
    };
    Ok(Some(Command {
        spends: Vec::from_iter(spend),
        view,
        is_vote,
    }))
}

/// Only its symbol is one node's word.
pub async fn unit_of(deployment: &Deployment) -> Result<Unit> {
    let Some(token) = &deployment.token else {
        return Ok(Unit::new("tokens", DECIMALS));
    };
    let reader = Reader {
        replica: &token.replica,
        ledger: token.id,
        querier: token.signer.as_ref(),
    };
    Ok(Unit::new(
        reader
            .unit()
            .await
            .map_err(|it| {
                it.about(format_args!(
                    "its `token`, {token}, did not answer as a ledger"
                ))
            })?
            .symbol(),
        DECIMALS,
    ))
}

async fn refuse_if_bound(deployment: &Deployment, written: &[&WrittenLimits]) -> Result<()> {
    let (cause, cure) = match deployment.token {
        Some(_) if written.is_empty() => return Ok(()),
        Some(_) => (
            "its token has limits, and what this call would move or hand over cannot be counted.",
            "The operator can do that from another wallet.",
        ),
        None if !deployment.is_on_a_limited_network().await? => return Ok(()),
        None => (
            "this may move or hand over tokens, there are limits on this network, and its token is not known.",
            "The operator can name its ledger with `token` in the config file, and restart the server.",
        ),
    };
    Err(Error::unsent(Code::SpendUnknown, cause, cure))
}
