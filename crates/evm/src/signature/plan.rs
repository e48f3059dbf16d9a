//! From typed data to a plan.

use std::sync::{Arc, LazyLock};

use alloy_primitives::Address;
use alloy_sol_types::{SolCall, sol};
use chaingate_core::shape::{Field, Params, Shape};
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Names, Result};
use chaingate_guard::{
    CallId, Fact, Order, Plan, Proposal, Role, Spend, Step, Template, Terms, View,
};
use chaingate_target::{Effect, Method, SIGN_TYPED_DATA};
use serde_json::json;

use super::driver::{Conditions, Delivery, SignatureDriver, ToTheCaller};
use super::meaning::{Meaning, address};
use super::{safe, wording};
use crate::abi::{Arena, TypedMessage};
use crate::calls::{Decoded, plain_members, show_arguments};
use crate::listing::Listing;
use crate::plan::labels::{Labels, until};
use crate::plan::view::parties;
use crate::quote::Pinned;
use crate::quote::assets::Assets;
use crate::rpc::chain::{Chain, network};

/// Its name in a contract's `methods`.
const TOOL: &str = "sign_typed_data";

sol! {
    function DOMAIN_SEPARATOR() returns (bytes32);
}

pub static TYPED_DATA: LazyLock<Method> = LazyLock::new(|| {
    let mut arena = Arena::default();
    let object = arena.push(Shape::Object);
    Method {
        name: SIGN_TYPED_DATA.to_owned(),
        effect: Effect::Write,
        signature: "(typed_data)".to_owned(),
        doc: None,
        note: None,
        shapes: Arc::new(arena.finish()),
        params: Arc::new(Params::fixed(vec![Field::new("typed_data", object)])),
        returns: object,
        names: Names::default(),
    }
});

pub async fn call_id(chain: &Chain, message: &TypedMessage) -> Result<CallId> {
    chain.call_id("", TOOL, &message.digest.to_string()).await
}

/// The signature goes to the caller.
pub async fn plan(contract: Pinned, message: TypedMessage) -> Result<Proposal> {
    let Listing { settings, chain } = &*contract.listing;
    if !settings.methods.admits(TOOL) {
        return Err(settings.methods.refusal(TOOL).about(&contract.listing));
    }
    plan_for(
        ToTheCaller,
        call_id(chain, &message).await?,
        contract,
        message,
    )
    .await
}

pub async fn plan_for(
    delivery: impl Delivery,
    call: CallId,
    contract: Pinned,
    message: TypedMessage,
) -> Result<Proposal> {
    let Listing { settings, chain } = &*contract.listing;
    let (account, chain_id, block) =
        tokio::try_join!(chain.account(), chain.confirm_id(), chain.latest_block())?;
    let (wallet, assets, domain) = (
        account.address,
        Assets { chain, chain_id },
        &message.json["domain"],
    );
    if address(&domain["verifyingContract"]) != settings.address || domain["chainId"] != chain_id {
        let cause = format!(
            "Its domain must have the verifyingContract {} and the chainId {chain_id}, or the signature could be used elsewhere.",
            settings.address
        );
        return Err(Error::new(Code::InvalidArgument, cause));
    }
    let meaning = Meaning::of(
        &message,
        wallet,
        settings.address,
        assets.known_unit(settings.address).is_some(),
    )?;
    if let Some(deadline) = meaning.deadline() {
        refuse_if_useless(&contract.listing, &message, deadline, block.time()).await?;
    }

    let (spends, mut view) = read(assets, wallet, &contract, (&message, &meaning)).await?;
    let labels = Labels::new(assets, wallet);
    if view.arguments.is_empty() {
        let whole = Decoded {
            arguments: plain_members(&message.params, &message.values),
            ..Decoded::default()
        };
        view.arguments = show_arguments(&whole, &chain.coin(), &|it| labels.address(it));
    }
    view.facts.extend(meaning.deadline().map(|it| {
        Fact::new(
            "Valid",
            format!("{}, for anyone who has the signature", until(it)),
        )
    }));
    view.facts.extend([
        Fact::new("Contract", labels.address(settings.address)),
        Fact::new("Type", message.name()),
    ]);
    view.facts.extend(parties(chain, chain_id, wallet));
    view.evidence.push(Fact::new("Digest", message.digest));
    view.wallet = account.on_the_page(chain_id);

    let conditions = Conditions {
        contract: settings.name.clone(),
        pin: contract.pin.clone(),
        deadline: meaning.deadline(),
    };
    let step = Step {
        target: settings.address.to_string(),
        method: format!("sign {}", message.name()),
        role: Role::Main,
        bytes: Template::Exact(message.json.to_string().into()),
        conditions: json!(conditions),
    };
    let terms = Terms {
        signer: wallet.to_string(),
        network: network(chain_id),
        code: contract.code(),
        caps: String::new(),
        order: Order::Any,
        spends,
        steps: vec![step],
    };
    let mut plan = Plan::new(call, terms, view, block.time());
    plan.waived = chain.waives_approval(chain_id);
    Ok(Proposal::new(
        plan,
        SignatureDriver {
            chain: Arc::clone(chain),
            chain_id,
            account,
            delivery,
        },
    ))
}

async fn read(
    assets: Assets<'_>,
    wallet: Address,
    contract: &Pinned,
    (message, meaning): (&TypedMessage, &Meaning),
) -> Result<(Vec<Spend>, View)> {
    match meaning {
        Meaning::Grants(all, _) => wording::of_grants(assets, wallet, contract, all).await,
        Meaning::Payment(authorization) => wording::of_payment(assets, authorization).await,
        Meaning::SafeTransaction => safe::read(contract, wallet, &message.json["message"]).await,
        Meaning::Unknown if assets.is_any_limited() => {
            let cause = format!("There are limits on this chain, and what a signature of {} would let anyone take cannot be worked out.", message.name());
            Err(Error::unsent(Code::SpendUnknown, cause, "The operator can sign it with another wallet."))
        }
        Meaning::Unknown => Ok((Vec::new(), View {
            headline: format!("Sign {} for {}", message.name(), contract.listing.settings.name),
            warnings: vec!["This type of message is not known. Its signature could give away anything that this contract can move.".to_owned()],
            facts: vec![Fact::new("Pays", "unknown")],
            ..View::default()
        })),
    }
}

/// Such a signature would count against the limits, and no contract would take it.
async fn refuse_if_useless(
    listing: &Listing,
    message: &TypedMessage,
    deadline: u64,
    now: Timestamp,
) -> Result<()> {
    let own = listing
        .chain
        .probe(
            listing.settings.address,
            DOMAIN_SEPARATORCall {}.abi_encode(),
        )
        .await?;
    let cause = match own.filter(|it| it.len() == 32) {
        _ if deadline <= now.seconds() => format!("Its deadline, {}, is in the past. It is in seconds since 1970.", Timestamp::from_seconds(deadline)),
        Some(own) if own[..] != message.separator[..] => "Its domain's name and version are not the contract's own, so the contract would refuse the signature.".to_owned(),
        _ => return Ok(()),
    };
    Err(Error::new(Code::InvalidArgument, cause))
}
