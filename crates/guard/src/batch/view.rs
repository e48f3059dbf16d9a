//! A batch as a person reads it: the totals, everyone who gains, and then each call whole.

use std::collections::{BTreeMap, BTreeSet};

use num_bigint::BigUint;

use super::admission::Verdicts;
use crate::limits::SpendKind;
use crate::plan::{Explorer, Fact, Paid, Precision, View};
use crate::proposal::Row;

/// The same for every call, and so said once.
const SHARED: [&str; 2] = ["Network", "Signer"];
/// The most totals that a headline names.
const MAX_IN_HEADLINE: usize = 2;
/// How a `Pays` begins that has nothing to add to the totals.
const NOTHING: [&str; 2] = ["only the fee", "nothing"];

/// The calls that are still to be sent, with their numbers.
type Rows<'a> = [(usize, &'a Row)];

/// `count` is how many calls it has in all.
pub fn of(rows: &Rows<'_>, count: usize) -> View {
    let views = || {
        rows.iter()
            .map(|(number, row)| (*number, &row.proposal.plan.view))
    };
    let totals = totals(views().flat_map(|it| &it.1.paid));
    let mut facts = Vec::from_iter(views().flat_map(|(number, view)| opening(number, view)));
    let count_of = |label| facts.iter().filter(|it| it.label == label).count();
    let (payments, grants) = (totals.len() + count_of("Pays"), count_of("Grants"));
    let scope = if payments == totals.len() {
        "in all"
    } else {
        "besides what follows"
    };
    facts.splice(
        ..0,
        totals
            .iter()
            .map(|it| Fact::new("Pays", format!("{} {scope}{}", shown(it), it.suffix))),
    );
    let is_free = views()
        .flat_map(|it| &it.1.facts)
        .all(|it| it.label != "Fee" && (it.label != "Pays" || it.value == "nothing"));
    facts.extend((payments == 0).then(|| {
        Fact::new(
            "Pays",
            if is_free {
                "nothing"
            } else {
                "only the fees, for now"
            },
        )
    }));
    facts.sort_by_key(Fact::rank);
    facts.extend(costs(rows));
    facts.extend((rows.len() < count).then(|| {
        Fact::new(
            "Skipped",
            format!(
                "{} of its {count} calls, which were sent under its key before",
                count - rows.len()
            ),
        )
    }));
    let first = views().next().map(|it| it.1.clone()).unwrap_or_default();
    facts.extend(
        first
            .facts
            .into_iter()
            .filter(|it| SHARED.contains(&&*it.label)),
    );

    let calls = counted(rows.len(), "call");
    let granting = (grants > 0).then(|| format!(", with {}", counted(grants, "grant")));
    let leading = Vec::from_iter(totals.iter().take(MAX_IN_HEADLINE).map(shown));
    let quotes = views()
        .filter_map(|(number, view)| Some(format!("Of call {number}:\n{}", view.quote.as_ref()?)));
    View {
        headline: match leading.len() {
            0 => format!("Make {calls} in one batch"),
            all if all == payments => format!("Pay {} in {calls}", leading.join(" and ")),
            _ => format!("Pay {} and more, in {calls}", leading.join(", ")),
        } + &granting.unwrap_or_default(),
        warnings: numbered(
            views().flat_map(|(number, view)| view.warnings.iter().map(move |it| (number, it))),
        ),
        facts,
        arguments: Vec::from_iter(views().map(|(number, view)| rest(number, view))).join("\n"),
        quote: quotes.reduce(|all, next| all + "\n" + &next),
        explorer: first.explorer.filter(|it| matches!(it, Explorer::Page(_))),
        wallet: first.wallet,
        ..View::default()
    }
}

/// `view` with what the journal knows of its calls.
pub fn warned(view: &View, verdicts: &Verdicts) -> View {
    let mut view = view.clone();
    let rows = || verdicts.rows.iter();
    view.warnings.extend(numbered(
        rows().flat_map(|(number, row)| row.warnings.iter().map(|it| (*number, it))),
    ));
    for (number, row) in rows() {
        view.evidence.extend(
            row.evidence
                .iter()
                .map(|it| Fact::new(&it.label, format!("{} (call {number})", it.value))),
        );
    }
    view
}

fn shown(paid: &Paid) -> String {
    let amount = paid.unit.format(&paid.amount);
    match paid.precision {
        Precision::Exact => amount,
        Precision::AtMost => format!("at most {amount}"),
        Precision::Estimate => format!("an estimated {amount}"),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// As on a rollup, where nothing caps a part of it.
fn is_qualified_fee(fact: &Fact) -> bool {
    fact.label == "Fee" && fact.value.contains([',', ';'])
}

/// In the order in which each asset is first paid.
fn totals<'a>(all: impl Iterator<Item = &'a Paid>) -> Vec<Paid> {
    let mut totals = Vec::<Paid>::new();
    for paid in all {
        match totals.iter_mut().find(|it| it.asset == paid.asset) {
            Some(total) => {
                total.amount += &paid.amount;
                total.precision = total.precision.max(paid.precision);
            }
            None => totals.push(paid.clone()),
        }
    }
    totals
}

/// A call's opening lines, but for what the totals say.
fn opening(number: usize, view: &View) -> impl Iterator<Item = Fact> {
    let count = |label| view.facts.iter().filter(|it| it.label == label).count();
    let (is_summed, has_one_payee) = (count("Pays") == view.paid.len(), count("To") == 1);
    let own = view
        .facts
        .iter()
        .filter(|it| Fact::OPENING.contains(&&*it.label));
    own.filter_map(move |Fact { label, value }| {
        let line = match &**label {
            "Pays" if is_summed || NOTHING.iter().any(|it| value.starts_with(it)) => return None,
            "To" if has_one_payee
                && value.ends_with(')')
                && let Some(amount) = view.headline.strip_prefix("Send ") =>
            {
                format!("{value}, {amount}")
            }
            _ => value.clone(),
        };
        Some(Fact::new(label, format!("{line} (call {number})")))
    })
}

fn costs(rows: &Rows<'_>) -> Vec<Fact> {
    let spends = rows.iter().flat_map(|it| &it.1.proposal.plan.terms.spends);
    let fees = Vec::from_iter(spends.filter(|it| it.kind == SpendKind::UnattendedFee));
    let mut facts = Vec::from_iter(fees.first().map(|first| {
        let most = fees.iter().map(|it| &it.amount).sum::<BigUint>();
        let is_qualified = rows
            .iter()
            .any(|it| it.1.proposal.plan.view.facts.iter().any(is_qualified_fee));
        let caveat = if is_qualified {
            ", with the caveat that each call's Fee gives"
        } else {
            ""
        };
        Fact::new(
            "Fee",
            format!("at most {} in all{caveat}", first.unit.format(&most)),
        )
    }));
    for (number, row) in rows {
        facts.extend(row.clean_ups.iter().map(|it| {
            Fact::new("Clean-up", format!("unless call {} succeeds, the allowance of call {number} is revoked, for a further fee", it.user))
        }));
    }
    facts
}

/// Each warning once, with the calls that raise it.
fn numbered<'a>(warnings: impl Iterator<Item = (usize, &'a String)>) -> Vec<String> {
    let mut raisers = BTreeMap::<_, BTreeSet<_>>::new();
    for (number, warning) in warnings {
        raisers.entry(warning).or_default().insert(number);
    }
    let mut all = Vec::from_iter(raisers);
    all.sort_by_key(|it| it.1.first().copied());
    let line = |(warning, numbers): (_, BTreeSet<usize>)| {
        let calls = if numbers.len() == 1 { "Call" } else { "Calls" };
        format!(
            "{calls} {}: {warning}",
            Vec::from_iter(numbers.iter().map(usize::to_string)).join(", ")
        )
    };
    all.into_iter().map(line).collect()
}

/// All of a call that the totals and the opening do not show.
fn rest(number: usize, view: &View) -> String {
    let is_told = |Fact { label, value }: &&Fact| {
        Fact::OPENING
            .iter()
            .chain(&SHARED)
            .chain(&["Fee"])
            .any(|it| it == label)
            || (label == "Value" && value.starts_with("0 "))
    };
    let facts = view
        .facts
        .iter()
        .filter(|it| !is_told(it) || is_qualified_fee(it))
        .map(|it| format!("{}: {}", it.label, it.value));
    let lines = facts.chain(view.arguments.lines().map(str::to_owned));
    lines.fold(format!("Call {number}: {}", view.headline), |all, line| {
        all + "\n  " + &line
    })
}
