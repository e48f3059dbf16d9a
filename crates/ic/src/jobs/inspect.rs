//! `canister_status` and `canister_logs`.

use chaingate_core::time::Timestamp;
use chaingate_core::{Json, Reply, Result, untrusted};
use serde::Deserialize;
use serde_json::json;

use super::context::{Jobs, node_signed};
use crate::cmc::cycles;
use crate::labels::Labels;
use crate::management;

const DAY_SECONDS: u128 = 86_400;

#[derive(Deserialize)]
pub struct OfCanister {
    target: String,
}

impl Jobs {
    pub(super) async fn status(&self, given: OfCanister) -> Result<Reply> {
        let canister = self.canister(&given.target)?.deployment();
        let status = management::status(&canister, canister.id)
            .await
            .map_err(|it| it.about(&canister))?;
        let labels = Labels::new(canister.querier().principal(), &canister.names, &[]);
        let days = status.cycles.checked_div(status.idle_cycles_burned_per_day);
        let reserve = status.settings.freezing_threshold.div_ceil(DAY_SECONDS);
        let number = |days: u128| u32::try_from(days).unwrap_or(u32::MAX);
        Ok(node_signed(json!({
            "id": canister.id.to_text(),
            "status": status.status,
            "module_hash": status.module_hash.map(hex::encode),
            "controllers": Json::from_iter(status.settings.controllers.iter().map(|it| labels.account(&(*it).into()))),
            "memory_bytes": status.memory_size.to_string(),
            "cycles": cycles(status.cycles),
            "idle_burn_per_day": cycles(status.idle_cycles_burned_per_day),
            "idle_days_until_frozen": days.map(|it| number(it.saturating_sub(reserve))),
            "idle_days_until_empty": days.map(number),
        })))
    }

    pub(super) async fn logs(&self, given: OfCanister) -> Result<Reply> {
        let canister = self.canister(&given.target)?.deployment();
        let records = management::logs(&canister)
            .await
            .map_err(|it| it.about(&canister))?;
        let rows = records.iter().rev().map(|it| {
            let text = untrusted::visible(&String::from_utf8_lossy(&it.content));
            json!({"index": it.idx.to_string(), "time": Timestamp(it.timestamp_nanos).to_string(), "text": text})
        });
        Ok(node_signed(json!({"logs": Json::from_iter(rows)})))
    }
}
