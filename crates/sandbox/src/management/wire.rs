//! The management canister's arguments and replies.

use candid::{CandidType, Principal};
use serde::Deserialize;
use serde_bytes::ByteBuf;

use crate::chunks::ChunkHash;
use crate::log;
use crate::settings::Settings;

#[derive(CandidType, Deserialize)]
pub struct CanisterId {
    pub canister_id: Principal,
}

#[derive(CandidType, Deserialize)]
pub struct CreateArgs {
    pub settings: Option<Settings>,
    pub specified_id: Option<Principal>,
    pub amount: Option<u128>,
}

#[derive(CandidType, Deserialize)]
pub struct TopUpArgs {
    pub canister_id: Principal,
    pub amount: u128,
}

#[derive(CandidType)]
pub struct Logs {
    pub canister_log_records: Vec<log::Record>,
}

#[derive(CandidType, Deserialize)]
pub struct SettingsArgs {
    pub settings: Box<Settings>,
}

#[derive(CandidType, Deserialize)]
pub struct InstallCodeArgs {
    pub mode: Mode,
    pub wasm_module: ByteBuf,
    pub arg: ByteBuf,
}

#[derive(CandidType, Deserialize)]
pub enum Mode {
    #[serde(rename = "install")]
    Install,
    #[serde(rename = "reinstall")]
    Reinstall,
    #[serde(rename = "upgrade")]
    Upgrade(Option<UpgradeOptions>),
}

#[derive(Default, CandidType, Deserialize)]
pub struct UpgradeOptions {
    pub skip_pre_upgrade: Option<bool>,
    pub wasm_memory_persistence: Option<Persistence>,
}

#[derive(CandidType, Deserialize)]
pub enum Persistence {
    #[serde(rename = "keep")]
    Keep,
    #[serde(rename = "replace")]
    Replace,
}

#[derive(CandidType, Deserialize)]
pub struct InstallChunkedArgs {
    pub mode: Mode,
    pub target_canister: Principal,
    pub store_canister: Option<Principal>,
    pub chunk_hashes_list: Vec<ChunkHash>,
    pub wasm_module_hash: ByteBuf,
    pub arg: ByteBuf,
}

#[derive(CandidType, Deserialize)]
pub struct UploadArgs {
    pub chunk: ByteBuf,
}

#[derive(CandidType, Deserialize)]
pub struct TakeSnapshotArgs {
    pub replace_snapshot: Option<ByteBuf>,
}

#[derive(CandidType, Deserialize)]
pub struct SnapshotArgs {
    pub snapshot_id: ByteBuf,
}
