//! A canister's status and logs, on one node's word.

use candid::{CandidType, Deserialize, Principal};
use chaingate_core::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::certified::ask_by_way_of;
use crate::deployment::Deployment;

#[derive(CandidType)]
pub struct CanisterId {
    pub canister_id: Principal,
}

#[derive(CandidType, Deserialize)]
pub struct Status {
    pub status: Running,
    pub settings: Settings,
    pub module_hash: Option<Vec<u8>>,
    pub memory_size: u128,
    pub cycles: u128,
    pub idle_cycles_burned_per_day: u128,
}

#[derive(Clone, Copy, PartialEq, Eq, CandidType, Deserialize, Serialize)]
pub enum Running {
    #[serde(rename = "running")]
    Yes,
    #[serde(rename = "stopping")]
    Stopping,
    #[serde(rename = "stopped")]
    Stopped,
}

#[derive(CandidType, Deserialize)]
pub struct Settings {
    pub controllers: Vec<Principal>,
    /// In seconds. It is frozen once its cycles would last no longer.
    pub freezing_threshold: u128,
}

#[derive(CandidType, Deserialize)]
pub struct LogRecord {
    pub idx: u64,
    pub timestamp_nanos: u64,
    pub content: Vec<u8>,
}

/// `via` is any canister on the same network.
pub async fn status(via: &Deployment, canister: Principal) -> Result<Status> {
    query(via, "canister_status", canister).await
}

/// Oldest first.
pub async fn logs(canister: &Deployment) -> Result<Vec<LogRecord>> {
    #[derive(CandidType, Deserialize)]
    struct Logs {
        canister_log_records: Vec<LogRecord>,
    }
    let logs: Logs = query(canister, "fetch_canister_logs", canister.id).await?;
    Ok(logs.canister_log_records)
}

async fn query<T: CandidType + DeserializeOwned>(
    via: &Deployment,
    method: &str,
    canister_id: Principal,
) -> Result<T> {
    let (target, arguments) = (
        (Principal::management_canister(), method),
        (CanisterId { canister_id },),
    );
    ask_by_way_of(
        canister_id,
        &via.replica,
        Some(&via.querier()),
        target,
        arguments,
    )
    .await
}
