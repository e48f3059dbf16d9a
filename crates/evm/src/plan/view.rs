//! A transaction as a person reads it: first what leaves and enters the wallet, and what it grants.

use alloy_primitives::{Address, address, keccak256};
use chaingate_core::Result;
use chaingate_guard::{Fact, View};
use num_bigint::{BigInt, BigUint};

use crate::asset::Asset;
use crate::quote::fees::{gwei, max_for_gas};
use crate::quote::spends::Assets;
use crate::quote::{Call, Quote, surcharge};
use crate::rpc::chain::Chain;
use crate::settings::{ChainSettings, ContractSettings};
use crate::simulation::intent::Intent;
use crate::transaction::Transaction;
use crate::words::natural;

const BURN_ADDRESSES: [Address; 2] = [
    Address::ZERO,
    address!("000000000000000000000000000000000000dEaD"),
];

pub async fn of(assets: Assets<'_>, wallet: Address, call: &Call, quote: &Quote) -> Result<View> {
    let mut view = opening(assets, call, quote).await?;
    view.warnings = warnings(assets.chain, call, quote).await?;
    view.facts.extend(movements(assets, quote).await?);
    view.facts.extend(grants(assets, quote).await?);
    view.arguments.clone_from(&call.arguments);
    let contract = call.contract.as_ref().map(|it| &it.listing.settings);
    if let Some(ContractSettings { name, address, .. }) = contract {
        let contract = Fact::new("Contract", format!("{address} ({name})"));
        view.facts
            .extend([contract, Fact::new("Function", &call.method)]);
    }
    let (transaction, surcharge) = (&quote.transaction, &quote.max_surcharge);
    close(&mut view, assets.chain, wallet, transaction, surcharge);
    if let Some(ContractSettings { abi, .. }) = contract {
        let (bytes, hash) = (call.data.len(), keccak256(&call.data));
        view.evidence.extend([
            Fact::new("Calldata", format!("{bytes} bytes, keccak-256 {hash}")),
            Fact::new("ABI", format!("{abi}, as pinned")),
        ]);
    }
    Ok(view)
}

/// Adds what every transaction shows: where it goes, who signs, and what it costs.
pub fn close(
    view: &mut View,
    chain: &Chain,
    wallet: Address,
    transaction: &Transaction,
    max_surcharge: &BigUint,
) {
    let (coin, ChainSettings { name, endpoint, .. }) = (chain.coin(), &chain.settings);
    let Transaction { chain_id, gas, .. } = transaction;
    let network = format!("{name} (chain id {chain_id}, through {endpoint})");
    view.facts
        .extend([Fact::new("Network", network), Fact::new("Signer", wallet)]);
    let mut fee = coin.format(&(max_for_gas(transaction) + max_surcharge));
    if *max_surcharge != BigUint::ZERO {
        let most = coin.number(max_surcharge);
        fee +=
            &format!(", with an L1 fee of up to {most} (twice today's; the chain does not cap it)");
    }
    if surcharge::may_be_more(chain, *chain_id) {
        fee += "; if this chain is a rollup, its data fee may not be included";
    }
    let price = gwei(transaction.max_fee);
    view.evidence.extend([
        Fact::new("Value", coin.format(&natural(transaction.value))),
        Fact::new("Fee", format!("at most {fee}")),
        Fact::new("Gas", format!("at most {gas}, at up to {price}")),
    ]);
}

async fn opening(assets: Assets<'_>, call: &Call, quote: &Quote) -> Result<View> {
    let mut view = View::default();
    view.headline.clone_from(&call.headline);
    match &quote.intent {
        Intent::Transfer {
            asset,
            from,
            to,
            amount,
        } => {
            view.headline = format!("Send {}", assets.unit(*asset).await?.format(amount));
            view.facts.push(Fact::new("To", to));
            view.facts.extend(from.map(|from| Fact::new("From", from)));
        }
        Intent::Allow {
            token,
            spender,
            amount,
            ..
        } => {
            let unit = assets.unit(Asset::Token(*token)).await?;
            view.headline = match quote.grants.get(&(*token, *spender)) {
                Some(granted) => format!("Allow spending of {}", unit.format(granted)),
                None => format!("Lower an allowance to {}", unit.format(amount)),
            };
            view.facts = vec![Fact::new("Spender", spender), Fact::new("Expires", "never")];
        }
        Intent::Operator { operator, .. } => view.facts.push(Fact::new("Operator", operator)),
        Intent::Other => {}
    }
    Ok(view)
}

async fn warnings(chain: &Chain, call: &Call, quote: &Quote) -> Result<Vec<String>> {
    let mut spenders = Vec::from_iter(quote.grants.keys().map(|(_, spender)| *spender));
    spenders.extend(operators(quote).map(|(_, operator, _)| *operator));
    let mut recipient = None;
    match quote.intent {
        Intent::Transfer { to, .. } => recipient = Some(to),
        Intent::Operator { operator, .. } => spenders.push(operator),
        Intent::Allow { .. } | Intent::Other => {}
    }
    let mut has_codeless_spender = false;
    for spender in spenders {
        has_codeless_spender |= chain.code(spender).await?.is_empty();
    }
    let warnings = [
        (
            quote.bounds.is_none(),
            "Its effects are unknown: the node has no eth_simulateV1.",
        ),
        (
            is_partial(quote)
                && !matches!(quote.intent, Intent::Transfer { .. } | Intent::Allow { .. }),
            "With no eth_simulateV1, only listed tokens were checked.",
        ),
        (
            quote.is_unmeasured(),
            "The balance could not be read, so more than this may leave.",
        ),
        (
            recipient.is_some_and(|to| BURN_ADDRESSES.contains(&to)),
            "This is a burn: nobody holds the recipient's key.",
        ),
        (
            call.contract.is_some() && recipient == Some(call.to),
            "The recipient is the token itself. The tokens would be lost.",
        ),
        (quote.is_unlimited, "This grant is unlimited."),
        (
            has_codeless_spender,
            "The spender has no code: it is someone's own account.",
        ),
    ];
    let applying = warnings
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, warning)| warning);
    Ok(applying
        .chain(call.contract.as_ref().and_then(|pinned| pinned.caveat))
        .map(str::to_owned)
        .collect())
}

fn is_partial(quote: &Quote) -> bool {
    quote.effects().is_some_and(|effects| effects.is_partial)
}

/// What leaves, then what enters.
async fn movements(assets: Assets<'_>, quote: &Quote) -> Result<Vec<Fact>> {
    let Some(bounds) = &quote.bounds else {
        return Ok(Vec::new());
    };
    let sides = |change: &BigInt| match *change < BigInt::ZERO {
        true => ("Leaves", "at most"),
        false => ("Enters", "at least"),
    };
    let mut facts = Vec::new();
    for ((asset, change), floor) in bounds.expected.changes.iter().zip(bounds.floors.values()) {
        let unit = assets.unit(*asset).await?;
        let (label, bound) = sides(change);
        let (expected, floor) = (
            unit.format(change.magnitude()),
            unit.number(floor.magnitude()),
        );
        let mut amounts = format!("{expected} ({bound} {floor})");
        if let Asset::Token(token) = asset {
            amounts += &format!(", token {token}");
        }
        facts.push(Fact::new(label, amounts));
    }
    for ((collection, id), change) in &bounds.expected.collectibles {
        let which = format!(
            "{} of NFT #{id}, collection {collection}",
            change.magnitude()
        );
        facts.push(Fact::new(sides(change).0, which));
    }
    facts.sort_by_key(|fact| fact.label != "Leaves");
    if bounds.expected.count() == 0 && quote.intent == Intent::Other && !is_partial(quote) {
        let nothing = "nothing leaves or enters the wallet, but the fee";
        facts.push(Fact::new("Effects", nothing));
    }
    Ok(facts)
}

async fn grants(assets: Assets<'_>, quote: &Quote) -> Result<Vec<Fact>> {
    let mut grants = Vec::new();
    for ((token, spender), allowance) in &quote.grants {
        let amount = assets.unit(Asset::Token(*token)).await?.format(allowance);
        grants.push(format!("{amount} to {spender}, token {token}"));
    }
    grants.extend(operators(quote).map(|(collection, operator, id)| match id {
        Some(id) => format!("NFT #{id} to {operator}, collection {collection}"),
        None => format!("every NFT to {operator}, collection {collection}"),
    }));
    Ok(grants.iter().map(|it| Fact::new("Grants", it)).collect())
}

fn operators(quote: &Quote) -> impl Iterator<Item = &(Address, Address, Option<BigUint>)> {
    quote.effects().into_iter().flat_map(|it| &it.operators)
}
