//! A batch as a person reads it.

use std::fmt::Write as _;

use super::batches::{batch, granting, resumed};
use super::*;

/// `facts` are `label: value`, parted by bars.
fn row(headline: &str, facts: &str, paid: &[(&str, u8, Precision)]) -> Row {
    let fact = |it: &str| {
        it.split_once(": ")
            .map(|(label, value)| Fact::new(label, value))
    };
    let paid = paid.iter().map(|&(asset, amount, precision)| Paid {
        asset: asset.to_owned(),
        unit: Unit::new(asset, 0),
        amount: amount.into(),
        precision,
        suffix: ", with the fee".to_owned(),
    });
    let view = View {
        headline: headline.to_owned(),
        facts: facts.split('|').filter_map(fact).collect(),
        paid: paid.collect(),
        ..View::default()
    };
    Transfer::of(1).plan().but(|it| it.plan.view = view).into()
}

fn send(amount: u8, asset: &str, precision: Precision) -> Row {
    let facts = format!(
        "Pays: {amount} {asset}|To: 0x1 (alice)|Value: 0 ETH|Fee: 10 T|Network: test|Signer: me"
    );
    let mut row = row(
        &format!("Send {amount} {asset}"),
        &facts,
        &[(asset, amount, precision)],
    );
    row.proposal.plan.terms = Transfer::of(amount).with_fee().terms;
    row
}

fn with(mut row: Row, alter: impl FnOnce(&mut View)) -> Row {
    alter(&mut row.proposal.plan.view);
    row
}

#[test]
fn it_leads_with_the_totals_and_shows_each_call_whole() {
    use Precision::{AtMost, Estimate, Exact};
    let warned = |row, warnings: &[&str]| {
        with(row, |it| {
            it.warnings = warnings.iter().map(|it| (*it).to_owned()).collect();
            (it.arguments, it.quote) = ("a: 1\nb: 2".to_owned(), Some("Its words".to_owned()));
            (it.explorer, it.wallet) = (
                Some(Explorer::Page("page".to_owned())),
                Some(json!("wallet")),
            );
        })
    };
    let by_request = |it: &mut View| {
        it.explorer = Some(Explorer::ByRequest(String::new()));
        it.facts.push(Fact::new("Fee", "1 T, and a data fee"));
    };
    let grant = || row("Allow", "Pays: only the fee|Grants: 5 A", &[]);
    let batches = [
        batch(vec![
            warned(send(2, "A", Exact), &["Z."]),
            warned(send(3, "A", Exact), &["Z.", "A."]),
        ]),
        batch(vec![
            with(send(1, "A", AtMost), by_request),
            send(2, "B", Estimate),
            send(3, "A", Exact),
        ]),
        batch(vec![
            send(1, "A", Exact),
            send(2, "B", Exact),
            send(3, "C", Exact),
        ]),
        batch(vec![
            send(1, "A", Exact),
            row(
                "Swap",
                "Gets: 1 B|Pays: an NFT|To: 0x2 (a pool)|Value: 1 ETH|Note: 0 of it, or so",
                &[],
            ),
        ]),
        batch(vec![
            row("Send 1 A", "To: 0x1 (alice)|To: 0x2 (bob)", &[]),
            row("Send 2 A", "To: 0x3|Gets: 1 (B)", &[]),
        ]),
        batch(vec![row(
            "Send 1 A",
            "Pays: an NFT|To: 0x1 (alice)|Gets: 1 (B)",
            &[],
        )]),
        batch(vec![grant(), grant()]),
        batch(vec![Row {
            clean_ups: granting(SUCCEEDED, SUCCEEDED).0.clean_ups,
            ..grant()
        }]),
        batch(vec![row("Vote", "Pays: nothing|Fee: 1 T", &[])]),
        batch(vec![row("Vote", "Pays: nothing|Network: test", &[])]),
        resumed(
            String::new(),
            State::Succeeded,
            [(); 3].map(|()| row("Vote", "", &[])),
        ),
    ];
    let mut shown = String::new();
    for View {
        headline,
        warnings,
        facts,
        arguments,
        quote,
        explorer,
        wallet,
        ..
    } in batches.map(|it| it.plan.view)
    {
        let facts = String::from_iter(
            facts
                .iter()
                .map(|it| format!("{}: {}\n", it.label, it.value)),
        );
        writeln!(
            shown,
            "== {headline}\n{facts}{arguments}\n{warnings:?} {quote:?} {explorer:?} {}",
            wallet.is_some()
        )
        .unwrap();
    }
    assert!(shown == include_str!("batch_views.txt"), "\n{shown}");
}

#[test]
fn a_plain_payment_in_brief_lacks_only_what_its_headline_says() {
    let mut view = row("Send", "Pays: 1|To: a|Value: 0|Method: m|Signer: me", &[])
        .proposal
        .plan
        .view;
    view.brief.push(Fact::new("Memo", "rent"));
    view.abridge();
    assert_eq!(
        Vec::from_iter(view.brief.iter().map(|it| &it.label)),
        ["To", "Signer", "Memo"]
    );
}
