//! An SNS's root canister stands for its DAO.

use chaingate_core::Failure;
use serde_json::json;

use super::gateway::answer;
use crate::cli::wiring::wire;
use crate::config::{Addition, Draft};

const LIST: &str = "list_sns_canisters";

/// Adds the canisters that each root names. Gives whether there was a root.
pub async fn expand(addition: &mut Addition<'_>, draft: &Draft) -> Result<bool, Failure> {
    let (names, mut has_root) = (addition.canister_names(), false);
    if names.is_empty() {
        return Ok(false);
    }
    let wired = wire(&draft.options()).await?;
    for name in names {
        let listing = answer(&wired, "list_methods", json!({"target": name})).await?;
        if listing["methods"]
            .as_array()
            .into_iter()
            .flatten()
            .all(|it| it["name"] != LIST)
        {
            continue;
        }
        // These ids are saved and paid, so one node's word is not enough.
        let all = answer(
            &wired,
            "query",
            json!({"target": name, "method": LIST, "certified": true}),
        )
        .await?;
        let id = |part: &str| all[part].as_str()?.parse().ok();
        if let Some(parts) = id("governance").zip(id("ledger")) {
            addition
                .add_sns(&name, parts.into(), id("index"))
                .map_err(Failure::failed)?;
            has_root = true;
        }
    }
    Ok(has_root)
}
