//! The reply to `canister_status`. What the sandbox does not measure is zero.

use candid::{CandidType, Nat};
use serde::Deserialize;

use crate::canister::Canister;
use crate::settings::DefiniteSettings;

/// For a GiB a second, as on a subnet of 13 nodes. It is reported, and never charged.
const STORAGE_PRICE: u128 = 127_000;

#[derive(CandidType)]
pub struct CanisterStatus {
    status: Status,
    ready_for_migration: bool,
    version: u64,
    settings: DefiniteSettings,
    module_hash: Option<Vec<u8>>,
    memory_size: Nat,
    memory_metrics: MemoryMetrics,
    cycles: Nat,
    reserved_cycles: Nat,
    idle_cycles_burned_per_day: Nat,
    query_stats: QueryStats,
}

#[derive(CandidType, Deserialize)]
enum Status {
    #[serde(rename = "running")]
    Running,
    #[serde(rename = "stopped")]
    Stopped,
}

#[derive(Default, CandidType)]
struct MemoryMetrics {
    wasm_memory_size: Nat,
    stable_memory_size: Nat,
    global_memory_size: Nat,
    wasm_binary_size: Nat,
    custom_sections_size: Nat,
    canister_history_size: Nat,
    wasm_chunk_store_size: Nat,
    snapshots_size: Nat,
    log_memory_store_size: Nat,
}

#[derive(Default, CandidType)]
struct QueryStats {
    num_calls_total: Nat,
    num_instructions_total: Nat,
    request_payload_bytes_total: Nat,
    response_payload_bytes_total: Nat,
}

impl CanisterStatus {
    pub fn of(canister: &Canister) -> Self {
        let code = canister.code();
        let main = code.map_or(0, |code| code.main_memory_size());
        let stable = code.map_or(0, |code| code.stable_memory_size());
        let settings = canister.settings.clone();
        Self {
            status: if canister.is_running {
                Status::Running
            } else {
                Status::Stopped
            },
            ready_for_migration: false,
            version: canister.version,
            settings: settings.definite(canister.controllers.clone()),
            module_hash: code.map(|code| code.module().hash().to_vec()),
            memory_size: (main + stable).into(),
            memory_metrics: MemoryMetrics {
                wasm_memory_size: main.into(),
                stable_memory_size: stable.into(),
                ..MemoryMetrics::default()
            },
            cycles: canister.cycles.into(),
            reserved_cycles: Nat::default(),
            idle_cycles_burned_per_day: ((u128::from(main + stable) * STORAGE_PRICE * 86_400)
                >> 30)
                .into(),
            query_stats: QueryStats::default(),
        }
    }
}
