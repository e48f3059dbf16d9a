//! What a server says of itself on standard error as it starts. Nothing is contacted for it.

use std::collections::BTreeSet;

use chaingate_guard::WrittenLimits;
use chaingate_ic::Unasked;

use crate::config::Config;

pub fn show(config: &Config) {
    let (ic, evm, on_sandbox) = (&config.ic, &config.evm, config.network.is_none());
    let writes = !ic.read_only
        && (ic.signer.is_some()
            || on_sandbox
            || (evm.allow_writes && evm.signer.is_some())
            || config.venues.may_write());
    let mode = if writes { "read-write" } else { "read-only" };
    tracing::info!("chaingate {}: {mode}.", env!("CARGO_PKG_VERSION"));

    let network = config.network.as_ref().map_or(
        "the embedded sandbox, with play money".to_owned(),
        |network| network.endpoint().to_string(),
    );
    match ic.signer.as_ref().map(|signer| signer.principal()) {
        Some(signer) => tracing::info!("Internet Computer: {network}, signing as {signer}."),
        None if on_sandbox || !ic.canisters.is_empty() => {
            tracing::info!("Internet Computer: {network}.")
        }
        None => {}
    }
    if let Some(signer) = &evm.signer {
        tracing::info!("EVM: signing as {signer}.");
    }
    if !writes {
        return;
    }
    let has_key = ic.signer.is_some() || on_sandbox;
    if ic.skips_approval && has_key {
        tracing::warn!("Updates to canisters are sent without asking (--skip-local-approval).");
    }
    for chain in evm.unasked_chains().filter(|_| evm.writer().is_ok()) {
        let (name, node) = (&chain.name, &chain.endpoint);
        let unsure = chain
            .chain_id
            .map_or(", if its chain id is 31337 or 1337", |_| "");
        tracing::warn!(
            "Transactions on {name} at {node} are sent without asking{unsure} (--skip-local-approval)."
        );
    }

    for listing in ic.canisters.iter().filter(|_| has_key) {
        let standing = ic.standing.iter().filter(|it| it.id == listing.id);
        let rules = standing.map(|it| &it.rules).chain([&listing.rules]);
        show_limits(
            &listing.name,
            rules.map(|it| &it.limits),
            listing.unasked == Some(Unasked::Payments),
        );
        if listing.unasked == Some(Unasked::Votes) {
            tracing::info!("{}: votes go unattended.", listing.name);
        }
    }
    for chain in evm.chains.iter().filter(|_| evm.allow_writes) {
        let is_here = |id| chain.chain_id == Some(id);
        let rules = evm.chain_rules.iter().filter(|it| is_here(it.chain_id));
        show_limits(&chain.name, rules.map(|it| &it.limits), chain.within_limits);
        for token in evm.contracts.iter().filter(|it| it.chain == chain.name) {
            let rules = evm.contract_rules.iter().filter(|it| is_here(it.chain_id));
            let rules = rules.filter(|it| it.address == token.address);
            show_limits(&token.name, rules.map(|it| &it.limits), token.within_limits);
        }
    }
}

fn show_limits<'a>(name: &str, all: impl Iterator<Item = &'a WrittenLimits>, within_limits: bool) {
    let in_words = |limits: &WrittenLimits| {
        let listed = limits.recipients.as_ref().map(Vec::len);
        let mut parts = Vec::from_iter(limits.per_call.iter().map(|it| format!("{it} a call")));
        parts.extend(limits.per_day.iter().map(|it| format!("{it} a day")));
        parts.extend(limits.per_month.iter().map(|it| format!("{it} a month")));
        parts.extend(listed.map(|count| format!("{count} listed recipients")));
        parts.extend(
            limits
                .spenders
                .iter()
                .map(|it| format!("{} listed spenders", it.len())),
        );
        parts.extend(limits.until.map(|it| format!("unattended until {it}")));
        parts.join(", ")
    };
    let sets = BTreeSet::from_iter(all.filter(|it| it.is_set()).map(in_words));
    let limits = match sets.is_empty() {
        true => "no limits".to_owned(),
        false => format!("at most {}", Vec::from_iter(sets).join("; and ")),
    };
    let unattended = if within_limits { ", unattended" } else { "" };
    tracing::info!("{name}: {limits}{unattended}.");
}
