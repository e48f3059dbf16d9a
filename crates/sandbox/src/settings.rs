//! The canister settings that the sandbox stores and reports, of which only the logs' visibility binds anything.

use std::collections::BTreeSet;

use candid::{CandidType, Nat, Principal};
use serde::Deserialize;

/// The management canister's `canister_settings`: a field that is `None` was never set.
#[derive(Clone, Default, CandidType, Deserialize)]
pub struct Settings {
    /// Only ever passes through: a canister holds its controllers itself.
    pub controllers: Option<BTreeSet<Principal>>,
    compute_allocation: Option<Nat>,
    memory_allocation: Option<Nat>,
    freezing_threshold: Option<Nat>,
    reserved_cycles_limit: Option<Nat>,
    log_visibility: Option<Visibility>,
    snapshot_visibility: Option<Visibility>,
    status_visibility: Option<Visibility>,
    log_memory_limit: Option<Nat>,
    minimum_incoming_canister_call_cycles: Option<Nat>,
    wasm_memory_limit: Option<Nat>,
    wasm_memory_threshold: Option<Nat>,
    environment_variables: Option<Vec<EnvironmentVariable>>,
}

/// The management canister's `definite_canister_settings`.
#[derive(CandidType)]
pub struct DefiniteSettings {
    controllers: BTreeSet<Principal>,
    compute_allocation: Nat,
    memory_allocation: Nat,
    freezing_threshold: Nat,
    reserved_cycles_limit: Nat,
    log_visibility: Visibility,
    snapshot_visibility: Visibility,
    status_visibility: Visibility,
    log_memory_limit: Nat,
    minimum_incoming_canister_call_cycles: Nat,
    wasm_memory_limit: Nat,
    wasm_memory_threshold: Nat,
    environment_variables: Vec<EnvironmentVariable>,
}

#[derive(Clone, Default, CandidType, Deserialize)]
enum Visibility {
    #[default]
    #[serde(rename = "controllers")]
    Controllers,
    #[serde(rename = "public")]
    Public,
    #[serde(rename = "allowed_viewers")]
    AllowedViewers(Vec<Principal>),
}

#[derive(Clone, CandidType, Deserialize)]
struct EnvironmentVariable {
    name: String,
    value: String,
}

impl Settings {
    /// These settings, with `old` filling in whatever they leave out.
    pub fn or(self, old: Self) -> Self {
        Self {
            controllers: None,
            compute_allocation: self.compute_allocation.or(old.compute_allocation),
            memory_allocation: self.memory_allocation.or(old.memory_allocation),
            freezing_threshold: self.freezing_threshold.or(old.freezing_threshold),
            reserved_cycles_limit: self.reserved_cycles_limit.or(old.reserved_cycles_limit),
            log_visibility: self.log_visibility.or(old.log_visibility),
            snapshot_visibility: self.snapshot_visibility.or(old.snapshot_visibility),
            status_visibility: self.status_visibility.or(old.status_visibility),
            log_memory_limit: self.log_memory_limit.or(old.log_memory_limit),
            minimum_incoming_canister_call_cycles: self
                .minimum_incoming_canister_call_cycles
                .or(old.minimum_incoming_canister_call_cycles),
            wasm_memory_limit: self.wasm_memory_limit.or(old.wasm_memory_limit),
            wasm_memory_threshold: self.wasm_memory_threshold.or(old.wasm_memory_threshold),
            environment_variables: self.environment_variables.or(old.environment_variables),
        }
    }

    /// Besides its controllers.
    pub fn shows_logs_to(&self, reader: Principal) -> bool {
        match &self.log_visibility {
            Some(Visibility::Public) => true,
            Some(Visibility::AllowedViewers(all)) => all.contains(&reader),
            Some(Visibility::Controllers) | None => false,
        }
    }

    /// Fills in a default for each setting that was never set.
    pub fn definite(self, controllers: BTreeSet<Principal>) -> DefiniteSettings {
        let or = |value: Option<Nat>, default: u64| value.unwrap_or_else(|| default.into());
        DefiniteSettings {
            controllers,
            compute_allocation: or(self.compute_allocation, 0),
            memory_allocation: or(self.memory_allocation, 0),
            freezing_threshold: or(self.freezing_threshold, 30 * 24 * 60 * 60),
            reserved_cycles_limit: or(self.reserved_cycles_limit, 5_000_000_000_000),
            log_visibility: self.log_visibility.unwrap_or_default(),
            snapshot_visibility: self.snapshot_visibility.unwrap_or_default(),
            status_visibility: self.status_visibility.unwrap_or_default(),
            log_memory_limit: or(self.log_memory_limit, 4096),
            minimum_incoming_canister_call_cycles: or(
                self.minimum_incoming_canister_call_cycles,
                0,
            ),
            wasm_memory_limit: or(self.wasm_memory_limit, 3 << 30),
            wasm_memory_threshold: or(self.wasm_memory_threshold, 0),
            environment_variables: self.environment_variables.unwrap_or_default(),
        }
    }
}
