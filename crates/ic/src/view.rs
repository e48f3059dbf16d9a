//! An update as a person reads it: one whose effects we do not know, and what every update shows.

use candid::Principal;
use chaingate_core::shape::Value;
use chaingate_core::{Json, JsonObject, file, untrusted};
use chaingate_guard::{Fact, View};
use chaingate_target::Method;
use icrc_ledger_types::icrc1::account::Account;
use sha2::{Digest, Sha256};

use crate::account::Payee;
use crate::binding::{Binding, Origin};
use crate::labels::Labels;
use crate::management;

pub const UNKNOWN: &str = "unknown: the effects of this call cannot be simulated";
/// Each is compared with every known one.
const MAX_COMPARED: usize = 50;

/// `arguments` are `values` in canonical form.
pub fn of_unknown(
    binding: &Binding,
    name: &str,
    method: &Method,
    (arguments, values): (&JsonObject, &[Value]),
    labels: &Labels<'_>,
) -> View {
    let mut view = View {
        headline: format!("Call {} on {name}", untrusted::literal(&method.name)),
        facts: vec![Fact::new("Pays", UNKNOWN)],
        ..View::default()
    };
    let mut named = principals(values).take(MAX_COMPARED);
    view.warnings
        .extend(named.find_map(|it| labels.imitation(&payee(it))));
    if management::is_management(binding.deployment.id) && method.name == "update_settings" {
        show_controllers(&mut view, &arguments.clone().into(), labels);
    }
    view
}

fn payee(owner: Principal) -> Payee {
    Account::from(owner).into()
}

fn principals(values: &[Value]) -> impl Iterator<Item = Principal> {
    let mut open = Vec::from_iter(values);
    let texts = std::iter::from_fn(move || {
        let value = open.pop()?;
        match value {
            Value::List(inner) => open.extend(inner),
            Value::Some(inner) | Value::Case(_, inner) => open.push(inner),
            _ => {}
        }
        Some(value)
    });
    texts.filter_map(|it| match it {
        Value::Text(text) if text.len() <= Principal::MAX_LENGTH_IN_BYTES * 3 => text.parse().ok(),
        _ => None,
    })
}

fn show_controllers(view: &mut View, arguments: &Json, labels: &Labels<'_>) {
    let principal = |json: &Json| Some(payee(json.as_str()?.parse().ok()?));
    let Some((canister, listed)) =
        principal(&arguments["canister_id"]).zip(arguments["settings"]["controllers"].as_array())
    else {
        return;
    };
    let (own, others): (Vec<_>, Vec<_>) = listed
        .iter()
        .filter_map(principal)
        .partition(|it| it.belongs_to(labels.signer));
    view.headline = format!("Set the controllers of {}", labels.account(&canister));
    for other in &others {
        view.facts.push(Fact::new("To", labels.account(other)));
        view.warnings.extend(
            labels
                .warnings(other)
                .filter(|it| !view.warnings.contains(it))
                .collect::<Vec<_>>(),
        );
    }
    if !others.is_empty() {
        let right = "full control of it, and of all that it holds";
        view.facts.push(Fact::new("Grants", right));
    }
    view.warnings.extend(
        own.is_empty()
            .then(|| "You would no longer control this canister.".to_owned()),
    );
}

pub fn evidence(binding: &Binding, bytes: &[u8], module_hash: Option<&[u8]>) -> Vec<Fact> {
    let interface = match binding.source_of_interface() {
        Origin::File(path) => format!("the file {}", untrusted::literal(&file::shown(path))),
        _ => "the canister's certified metadata".to_owned(),
    };
    let mut evidence = vec![
        Fact::new("Size", format!("{} bytes of arguments", bytes.len())),
        Fact::new("SHA-256", hex::encode(Sha256::digest(bytes))),
        Fact::new("Interface", interface),
    ];
    evidence.extend(module_hash.map(|hash| Fact::new("Module", hex::encode(hash))));
    evidence
}
