//! What a permit or an authorization spends, and how it reads.

use alloy_primitives::Address;
use chaingate_core::Result;
use chaingate_guard::{Fact, Spend, SpendKind, View};
use num_bigint::BigUint;

use super::meaning::Allowed;
use super::recovery::Authorization;
use crate::asset::Asset;
use crate::plan::labels::{Labels, until};
use crate::quote::assets::Assets;
use crate::quote::{Pinned, grants, spends};

pub async fn of_grants(
    assets: Assets<'_>,
    wallet: Address,
    contract: &Pinned,
    all: &[Allowed],
) -> Result<(Vec<Spend>, View)> {
    let mut labels = Labels::new(assets, wallet);
    labels
        .learn(all.iter().map(|it| Asset::Token(it.right.token)).collect())
        .await?;
    let mut view = View {
        headline: "Sign a permit of nothing".to_owned(),
        facts: vec![Fact::new("Pays", "nothing, for now")],
        ..View::default()
    };
    let (mut counted, mut amounts) = (Vec::new(), Vec::new());
    for Allowed {
        right,
        amount,
        expiry,
    } in all.iter().filter(|it| it.amount != BigUint::ZERO)
    {
        let (token, unit) = (
            Asset::Token(right.token),
            labels.unit(Asset::Token(right.token)),
        );
        let mut shown = unit.format(amount);
        if grants::is_unlimited(assets.chain, right.token, amount).await? {
            if !contract.allows_unlimited() {
                return Err(grants::unlimited());
            }
            shown = format!("unlimited {}", unit.symbol());
            view.warnings = vec!["This grant is unlimited.".to_owned()];
        }
        let via = right.via.map_or("", |_| ", through Permit2");
        let grant = format!(
            "{shown} to {}, {}{via}{}",
            labels.address(right.spender),
            until(*expiry),
            labels.origin(&token.into())
        );
        view.facts.push(Fact::new("Grants", grant));
        counted.extend(spends::of_grant(assets, wallet, right, amount).await?);
        amounts.push((shown, right.spender));
    }
    if let [(first, spender), more @ ..] = &amounts[..] {
        view.headline = format!(
            "Sign a permit to spend {first}{}",
            if more.is_empty() { "" } else { ", and more" }
        );
        view.warnings.extend(
            assets
                .chain
                .code(*spender)
                .await?
                .is_empty()
                .then(|| format!("{spender} is not a contract.")),
        );
        view.warnings.extend(
            labels
                .imitation([*spender].into_iter())
                .into_iter()
                .chain(labels.borrowed_symbols()),
        );
    }
    Ok((counted, view))
}

pub async fn of_payment(
    assets: Assets<'_>,
    Authorization {
        token,
        from,
        to,
        value,
        ..
    }: &Authorization,
) -> Result<(Vec<Spend>, View)> {
    let (mut labels, asset) = (Labels::new(assets, *from), Asset::Token(*token));
    labels.learn([asset].into()).await?;
    // The coin's own token has fewer decimals than the coin.
    let amount = assets
        .known_unit(*token)
        .unwrap_or(labels.unit(asset))
        .format(value);
    let loss = Labels::loss(*to, &asset.into()).map(str::to_owned);
    let view = View {
        headline: format!("Sign a payment of {amount}"),
        warnings: loss
            .into_iter()
            .chain(labels.imitation([*to].into_iter()))
            .collect(),
        facts: vec![
            Fact::new("Pays", amount + &labels.origin(&asset.into())),
            Fact::new("To", labels.address(*to)),
        ],
        ..View::default()
    };
    Ok((
        spends::of_token(assets, SpendKind::Payment, *token, value, *to).await?,
        view,
    ))
}
