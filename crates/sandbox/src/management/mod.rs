//! The management canister, `aaaaa-aa`: the methods that create and run a canister.

mod status;
mod wire;

use std::collections::BTreeSet;

use candid::{CandidType, DecoderConfig, Principal};
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};

use self::status::CanisterStatus;
use self::wire::{
    CanisterId, CreateArgs, InstallChunkedArgs, InstallCodeArgs, Logs, Mode, Persistence,
    SettingsArgs, SnapshotArgs, TakeSnapshotArgs, TopUpArgs, UploadArgs,
};
use crate::canister::{Canister, Canisters, NO_VALUES, Origin};
use crate::chunks::Chunks;
use crate::reject::{Cause, Outcome, Reject};
use crate::settings::Settings;
use crate::wasm::{MainMemory, Upgrade};

const MAX_CONTROLLERS: usize = 10;

/// A decoded call.
pub enum Command {
    Create(Box<CreateArgs>),
    Manage(Principal, Action),
    TopUp(Principal, u128),
    FetchLogs(Principal),
}

/// What a controller can do to a canister.
pub enum Action {
    InstallCode(InstallCodeArgs),
    InstallChunked(InstallChunkedArgs),
    UploadChunk(UploadArgs),
    ListChunks,
    ClearChunks,
    TakeSnapshot(TakeSnapshotArgs),
    ListSnapshots,
    LoadSnapshot(SnapshotArgs),
    DeleteSnapshot(SnapshotArgs),
    UninstallCode,
    Start,
    Stop,
    Delete,
    UpdateSettings(Box<Settings>),
    Status,
}

/// A command whose caller may give it.
pub struct Authorized(Command);

impl Command {
    pub fn parse(method: &str, arg: &[u8]) -> Result<Self, Reject> {
        let action = match method {
            "provisional_create_canister_with_cycles" => return Ok(Self::Create(decode(arg)?)),
            "provisional_top_up_canister" => {
                let TopUpArgs {
                    canister_id,
                    amount,
                } = decode(arg)?;
                return Ok(Self::TopUp(canister_id, amount));
            }
            "fetch_canister_logs" => {
                return Ok(Self::FetchLogs(decode::<CanisterId>(arg)?.canister_id));
            }
            "install_code" => Action::InstallCode(decode(arg)?),
            "install_chunked_code" => {
                let args: InstallChunkedArgs = decode(arg)?;
                return Ok(Self::Manage(
                    args.target_canister,
                    Action::InstallChunked(args),
                ));
            }
            "upload_chunk" => Action::UploadChunk(decode(arg)?),
            "stored_chunks" => Action::ListChunks,
            "clear_chunk_store" => Action::ClearChunks,
            "take_canister_snapshot" => Action::TakeSnapshot(decode(arg)?),
            "list_canister_snapshots" => Action::ListSnapshots,
            "load_canister_snapshot" => Action::LoadSnapshot(decode(arg)?),
            "delete_canister_snapshot" => Action::DeleteSnapshot(decode(arg)?),
            "uninstall_code" => Action::UninstallCode,
            "start_canister" => Action::Start,
            "stop_canister" => Action::Stop,
            "delete_canister" => Action::Delete,
            "update_settings" => Action::UpdateSettings(decode::<SettingsArgs>(arg)?.settings),
            "canister_status" => Action::Status,
            _ => {
                let message = format!("The sandbox's management canister has no '{method}'");
                return Err(Cause::MethodNotFound.because(message));
            }
        };
        Ok(Self::Manage(decode::<CanisterId>(arg)?.canister_id, action))
    }

    /// The effective canister id that the request must have. Creation takes any.
    pub fn subject(&self) -> Option<Principal> {
        match self {
            Self::Create(_) => None,
            Self::Manage(id, _) | Self::TopUp(id, _) | Self::FetchLogs(id) => Some(*id),
        }
    }

    pub fn authorize(self, canisters: &Canisters, caller: Principal) -> Result<Authorized, Reject> {
        if let Self::Manage(id, _) = self {
            controlled(canisters, id, caller)?;
        }
        Ok(Authorized(self))
    }

    pub fn query(self, canisters: &Canisters, caller: Principal) -> Outcome {
        match self {
            Self::Manage(id, Action::Status) => Ok(encode(&CanisterStatus::of(controlled(
                canisters, id, caller,
            )?))),
            Self::FetchLogs(id) => {
                let canister = canisters.get(id)?;
                if !canister.settings.shows_logs_to(caller) {
                    controlled(canisters, id, caller)?;
                }
                Ok(encode(&Logs {
                    canister_log_records: canister.log.records(),
                }))
            }
            _ => Err(Cause::MethodNotFound
                .because("Only canister_status and fetch_canister_logs are queries")),
        }
    }
}

impl Authorized {
    pub fn execute(self, canisters: &mut Canisters, origin: Origin) -> Outcome {
        let (id, action) = match self.0 {
            Command::Create(args) => return create(canisters, *args, origin.caller),
            Command::Manage(id, action) => (id, action),
            Command::TopUp(id, cycles) => return top_up(canisters, id, cycles),
            Command::FetchLogs(_) => {
                return Err(
                    Cause::RejectedByCanister.because("fetch_canister_logs is only a query")
                );
            }
        };
        let canister = canisters.get_mut(id)?;
        match action {
            Action::InstallCode(args) => install_code(canister, args, origin)?,
            Action::InstallChunked(args) => {
                let store =
                    controlled(canisters, args.store_canister.unwrap_or(id), origin.caller)?;
                let wasm_module = store
                    .chunks
                    .assemble(&args.chunk_hashes_list, &args.wasm_module_hash)?
                    .into();
                let args = InstallCodeArgs {
                    mode: args.mode,
                    wasm_module,
                    arg: args.arg,
                };
                install_code(canisters.get_mut(id)?, args, origin)?;
            }
            Action::UploadChunk(args) => return Ok(encode(&canister.chunks.upload(args.chunk)?)),
            Action::ListChunks => return Ok(encode(&canister.chunks.hashes())),
            Action::ClearChunks => canister.chunks = Chunks::default(),
            Action::TakeSnapshot(args) => {
                let code = canister.code().cloned();
                return Ok(encode(&canister.snapshots.take(
                    (id, code),
                    args.replace_snapshot,
                    origin.time,
                )?));
            }
            Action::ListSnapshots => return Ok(encode(&canister.snapshots.labels())),
            Action::LoadSnapshot(args) => {
                canister.reset(Some(canister.snapshots.code(&args.snapshot_id)?))
            }
            Action::DeleteSnapshot(args) => canister.snapshots.delete(&args.snapshot_id)?,
            Action::UninstallCode => {
                canister.reset(None);
                canister.chunks = Chunks::default();
            }
            Action::Start => canister.is_running = true,
            Action::Stop => canister.is_running = false,
            Action::Delete => canisters.delete(id)?,
            Action::UpdateSettings(mut settings) => {
                if let Some(controllers) = take_controllers(&mut settings)? {
                    canister.controllers = controllers;
                }
                canister.settings = settings.or(canister.settings.clone());
                canister.version += 1;
            }
            Action::Status => return Ok(encode(&CanisterStatus::of(canister))),
        }
        Ok(NO_VALUES.to_vec())
    }
}

/// Takes from `cycles` what it keeps of those that came with the call.
pub fn for_a_canister(
    canisters: &mut Canisters,
    (method, arg): (&str, &[u8]),
    origin: Origin,
    cycles: &mut u128,
) -> Outcome {
    let reply = match method {
        "create_canister" => create(
            canisters,
            CreateArgs {
                amount: Some(*cycles),
                specified_id: None,
                ..decode(arg)?
            },
            origin.caller,
        )?,
        "deposit_cycles" => top_up(canisters, decode::<CanisterId>(arg)?.canister_id, *cycles)?,
        "raw_rand" => {
            let seed = [
                origin.caller.as_slice(),
                &canisters.get(origin.caller)?.version.to_be_bytes(),
            ]
            .concat();
            canisters.get_mut(origin.caller)?.version += 1;
            return Ok(encode(&ByteBuf::from(Sha256::digest(seed).to_vec())));
        }
        _ => {
            return Command::parse(method, arg)?
                .authorize(canisters, origin.caller)?
                .execute(canisters, origin);
        }
    };
    *cycles = 0;
    Ok(reply)
}

fn top_up(canisters: &mut Canisters, id: Principal, cycles: u128) -> Outcome {
    let canister = canisters.get_mut(id)?;
    canister.cycles = canister.cycles.saturating_add(cycles);
    Ok(NO_VALUES.to_vec())
}

fn controlled(
    canisters: &Canisters,
    id: Principal,
    caller: Principal,
) -> Result<&Canister, Reject> {
    let canister = canisters.get(id)?;
    if !canister.controllers.contains(&caller) {
        let message = format!("Only the controllers of canister {id} can manage it, not {caller}");
        return Err(Cause::NotController.because(message));
    }
    Ok(canister)
}

fn create(canisters: &mut Canisters, args: CreateArgs, caller: Principal) -> Outcome {
    let mut settings = args.settings.unwrap_or_default();
    let controllers = take_controllers(&mut settings)?.unwrap_or_else(|| [caller].into());
    let canister = canisters.create(args.specified_id, controllers)?;
    canister.settings = settings;
    canister.cycles = args.amount.unwrap_or(canister.cycles);
    let canister_id = canister.id();
    Ok(encode(&CanisterId { canister_id }))
}

fn install_code(
    canister: &mut Canister,
    args: InstallCodeArgs,
    origin: Origin,
) -> Result<(), Reject> {
    match args.mode {
        Mode::Install if canister.code().is_some() => Err(Cause::NotEmpty.because(format!(
            "Canister {} is not empty. Use the mode reinstall or upgrade",
            canister.id()
        ))),
        Mode::Install | Mode::Reinstall => canister.install(&args.wasm_module, &args.arg, origin),
        Mode::Upgrade(options) => {
            let options = options.unwrap_or_default();
            let upgrade = Upgrade {
                skip_pre_upgrade: options.skip_pre_upgrade.unwrap_or(false),
                main_memory: options.wasm_memory_persistence.map(|choice| match choice {
                    Persistence::Keep => MainMemory::Keep,
                    Persistence::Replace => MainMemory::Replace,
                }),
            };
            canister.upgrade(&args.wasm_module, &args.arg, upgrade, origin)
        }
    }
}

fn take_controllers(settings: &mut Settings) -> Result<Option<BTreeSet<Principal>>, Reject> {
    match settings.controllers.take() {
        Some(controllers) if controllers.len() > MAX_CONTROLLERS => {
            Err(Cause::InvalidManagementPayload.because("A canister has at most 10 controllers"))
        }
        controllers => Ok(controllers),
    }
}

fn decode<T: CandidType + DeserializeOwned>(arg: &[u8]) -> Result<T, Reject> {
    // Room to skip over a whole module, and none for a few bytes that expand without end.
    let mut config = DecoderConfig::new();
    config
        .set_skipping_quota(arg.len() + 10_000)
        .set_full_error_message(false);
    candid::decode_one_with_config(arg, &config).map_err(|error| {
        Cause::InvalidManagementPayload.because(format!("Error decoding Candid: {error}"))
    })
}

fn encode(reply: &impl CandidType) -> Vec<u8> {
    candid::encode_one(reply).expect("a derived Candid type always encodes")
}
