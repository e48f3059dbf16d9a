//! What a call of the management canister would hand over or destroy.

use candid::Principal;
use chaingate_core::Json;
use chaingate_guard::{Fact, View};

use super::status;
use crate::account::Payee;
use crate::cmc::cycles;
use crate::deployment::Deployment;
use crate::labels::Labels;

/// `arguments` are in canonical form, and are about `canister`.
pub async fn reword(
    view: &mut View,
    management: &Deployment,
    (method, canister): (&str, Principal),
    arguments: &Json,
    labels: &Labels<'_>,
) {
    let its_cycles = async || match status(management, canister).await {
        Ok(status) => format!("its {}", cycles(status.cycles)),
        Err(_) => "its cycles".to_owned(),
    };
    let options = &arguments["mode"]["value"];
    let (verb, loss) = match (method, arguments["settings"]["controllers"].as_array()) {
        ("install_code" | "install_chunked_code", _) if arguments["mode"]["tag"] == "reinstall" => {
            (
                "Reinstall",
                Some("All its data would be lost, stable memory too.".to_owned()),
            )
        }
        ("install_code" | "install_chunked_code", _)
            if options["skip_pre_upgrade"] == true
                || options["wasm_memory_persistence"]["tag"] == "replace" =>
        {
            (
                "Upgrade",
                Some("Whatever data is not in its stable memory would be lost.".to_owned()),
            )
        }
        ("uninstall_code", _) => (
            "Uninstall",
            Some("Its code and all its data would be lost.".to_owned()),
        ),
        ("load_canister_snapshot", _) => (
            "Restore a snapshot of",
            Some("Its code and data since that snapshot would be lost.".to_owned()),
        ),
        ("delete_canister", _) => (
            "Delete",
            Some(format!(
                "Its id, all its data and {} would be lost.",
                its_cycles().await
            )),
        ),
        ("update_settings", Some(controllers)) => match show_controllers(view, controllers, labels)
        {
            true => ("Set the controllers of", None),
            false => (
                "Set the controllers of",
                Some(format!(
                    "You would no longer control this canister, its data or {}.",
                    its_cycles().await
                )),
            ),
        },
        _ => return,
    };
    view.headline = format!("{verb} {}", labels.account(&canister.into()));
    view.warnings.extend(loss);
}

/// Gives whether the signer is among them.
fn show_controllers(view: &mut View, controllers: &[Json], labels: &Labels<'_>) -> bool {
    let principal = |json: &Json| json.as_str()?.parse::<Principal>().ok().map(Payee::from);
    let (own, others): (Vec<_>, Vec<_>) = controllers
        .iter()
        .filter_map(principal)
        .partition(|it| it.belongs_to(labels.signer));
    for other in &others {
        view.facts.push(Fact::new("To", labels.account(other)));
        let new = Vec::from_iter(
            labels
                .warnings(other)
                .filter(|it| !view.warnings.contains(it)),
        );
        view.warnings.extend(new);
    }
    if !others.is_empty() {
        view.facts.push(Fact::new(
            "Grants",
            "full control of it, and of all that it holds",
        ));
    }
    !own.is_empty()
}
