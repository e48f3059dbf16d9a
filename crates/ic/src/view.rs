//! An update as a person reads it: one whose effects we do not know, and what every update shows.

use candid::Principal;
use chaingate_core::shape::Value;
use chaingate_core::{Result, file, untrusted};
use chaingate_guard::{Explorer, Fact, View};
use chaingate_target::Method;
use sha2::{Digest, Sha256};

use crate::binding::{Binding, Origin};
use crate::deployment::Deployment;
use crate::labels::Labels;

pub const UNKNOWN: &str = "unknown: the effects of this call cannot be simulated";
/// Each is compared with every known one.
const MAX_COMPARED: usize = 50;

pub fn of_unknown(name: &str, method: &Method, values: &[Value], labels: &Labels<'_>) -> View {
    let mut view = View {
        headline: format!("Call {} on {name}", untrusted::literal(&method.name)),
        facts: vec![Fact::new("Pays", UNKNOWN)],
        ..View::default()
    };
    let mut named = principals(values).take(MAX_COMPARED);
    view.warnings
        .extend(named.find_map(|it| labels.imitation(&it.into())));

    view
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

/// Adds where it would run and who would sign.
pub async fn place(view: &mut View, canister: &Deployment, signer: Principal) -> Result<()> {
    let (_, network) = canister.replica.identity().await?;
    view.facts
        .extend([Fact::new("Network", network), Fact::new("Signer", signer)]);
    let page = format!(
        "https://dashboard.internetcomputer.org/canister/{}",
        canister.id
    );
    view.explorer = canister
        .replica
        .known_identity()
        .is_some_and(|it| it.is_mainnet)
        .then_some(Explorer::Page(page));
    Ok(())
}

pub fn evidence(binding: &Binding, bytes: &[u8], module_hash: Option<&[u8]>) -> Vec<Fact> {
    let interface = match binding.source_of_interface() {
        Origin::File(path) => format!("the file {}", untrusted::literal(&file::shown(path))),
        Origin::Standard => "built in".to_owned(),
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
