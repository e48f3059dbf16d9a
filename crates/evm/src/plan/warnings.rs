//! What in a transaction a person might not expect. Each is rare enough to be worth reading.

use alloy_primitives::Address;
use chaingate_core::Result;
use futures_util::future::try_join_all;

use super::labels::Labels;
use super::reading::Reading;
use crate::quote::flows::Role;
use crate::simulation::intent::Intent;

pub async fn of(reading: &Reading<'_>, labels: &Labels<'_>) -> Result<Vec<String>> {
    let Reading {
        call, quote, flows, ..
    } = reading;
    let (named, mut warnings) = match &quote.intent {
        Intent::Transfer { to, asset, .. } => (
            Some(*to),
            Vec::from_iter(Labels::loss(*to, &(*asset).into()).map(str::to_owned)),
        ),
        _ => (None, Vec::new()),
    };
    let payees = || {
        flows
            .with_role(Role::Payee)
            .filter(|it| Some(it.address) != named)
    };
    let mut strangers = payees()
        .map(|it| it.address)
        .filter(|it| labels.name(*it).is_none());
    warnings.extend(strangers.next().map(|first| match strangers.count() {
        0 => format!("{first} gains by this call."),
        more => format!("{first} and {more} more gain."),
    }));
    let loss = payees().find_map(|it| {
        it.gains
            .keys()
            .find_map(|item| Labels::loss(it.address, item))
    });
    // A token may keep a tax on its own transfers.
    warnings.extend(loss.filter(|_| named.is_none()).map(str::to_owned));
    warnings.extend(of_grants(reading, labels).await?);
    let parties = named
        .into_iter()
        .chain(flows.parties.iter().map(|it| it.address));
    warnings.extend(labels.imitation(parties.chain(call.decoded.addresses())));
    warnings.extend(labels.borrowed_symbols());

    let is_partial = quote.effects().is_some_and(|it| it.is_partial);
    let is_burnt = named.is_none()
        && !flows.paid.is_empty()
        && flows.got.is_empty()
        && flows.parties.is_empty();
    let others = [
        (
            quote.bounds.is_none(),
            "Its effects are unknown: the node has no eth_simulateV1.",
        ),
        (
            is_partial && !matches!(quote.intent, Intent::Transfer { .. } | Intent::Allow { .. }),
            "With no eth_simulateV1, only listed tokens were checked.",
        ),
        (
            quote.is_unmeasured(),
            "The balance could not be read, so more than this may leave.",
        ),
        (
            is_burnt && !is_partial,
            "Nobody is seen to get what you pay, and nothing comes back.",
        ),
        (
            !call.decoded.is_understood(),
            "Part of this call could not be decoded. It could do anything.",
        ),
    ];
    let others = others.into_iter().filter(|it| it.0).map(|it| it.1);
    let caveat = call.contract.as_ref().and_then(|pinned| pinned.caveat);
    warnings.extend(
        others
            .chain(reading.enforced.warning)
            .chain(caveat)
            .map(str::to_owned),
    );
    Ok(warnings)
}

async fn of_grants(reading: &Reading<'_>, labels: &Labels<'_>) -> Result<Vec<String>> {
    let (grants, chain) = (&reading.quote.grants, reading.assets.chain);
    let spenders = grants.allowances.keys().map(|it| it.spender);
    let spenders =
        Vec::<Address>::from_iter(spenders.chain(grants.operators.iter().map(|it| it.operator)));
    let codes = try_join_all(spenders.iter().map(|it| chain.code(*it))).await?;
    let codeless = spenders.iter().zip(codes).find(|it| it.1.is_empty());
    let mut heirs = grants.handovers.iter().filter_map(|it| it.to);
    let warnings = [
        heirs
            .find(|it| labels.name(*it).is_none())
            .map(|it| format!("{it} gains control.")),
        codeless.map(|(it, _)| format!("{it} is not a contract.")),
        grants
            .is_unlimited()
            .then(|| "This grant is unlimited.".to_owned()),
    ];
    Ok(warnings.into_iter().flatten().collect())
}
