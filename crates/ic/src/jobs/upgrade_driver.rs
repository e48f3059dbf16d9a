//! An upgrade's steps: upload, stop, snapshot, install, start and clear.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use candid::{CandidType, Deserialize, Principal};
use chaingate_core::{Code, Error, Json, Reply, Result, lock};
use chaingate_guard::{
    Authorized, Driver, EarlierSteps, Payload, Progress, Recorded, Role, Signed, Step, StepOutcome,
    Template,
};
use chaingate_target::within_call_limit;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::module_file::ModuleFile;
use crate::canister::Canister;
use crate::management::{CanisterId, MAY_BE_STOPPED};
use crate::update::{Conditions, UpdateDriver};

const CHUNK_BYTES: usize = 1 << 20;
const UPLOAD: &str = "upload_chunk";
const STOP: &str = "stop_canister";
const SNAPSHOT: &str = "take_canister_snapshot";
const START: &str = "start_canister";
const CLEAR: &str = "clear_chunk_store";

pub struct Steps<'a> {
    pub canister: Principal,
    pub old_hash: &'a [u8],
    pub interface_digest: [u8; 32],
}

#[derive(CandidType)]
struct Upload<'a> {
    canister_id: Principal,
    chunk: &'a [u8],
}

#[derive(CandidType)]
struct Snapshot {
    canister_id: Principal,
    replace_snapshot: Option<Vec<u8>>,
}

#[derive(CandidType)]
struct Install<'a> {
    canister_id: Principal,
    mode: Mode,
    wasm_module: &'a [u8],
    arg: Vec<u8>,
}

#[derive(CandidType)]
struct InstallChunked {
    target_canister: Principal,
    mode: Mode,
    chunk_hashes_list: Vec<Chunk>,
    wasm_module_hash: Vec<u8>,
    arg: Vec<u8>,
}

#[derive(CandidType)]
struct Chunk {
    hash: Vec<u8>,
}

#[derive(CandidType, Deserialize)]
enum Mode {
    #[serde(rename = "upgrade")]
    Upgrade(Option<Options>),
}

#[derive(CandidType, Deserialize)]
struct Options {
    wasm_memory_persistence: Option<Persistence>,
}

#[derive(CandidType, Deserialize)]
enum Persistence {
    #[serde(rename = "keep")]
    Keep,
}

impl Steps<'_> {
    pub fn of_upgrade(
        &self,
        module: &ModuleFile,
        arg: Vec<u8>,
        replace_snapshot: Option<Vec<u8>>,
    ) -> Result<Vec<Step>> {
        let canister_id = self.canister;
        // Without it the network refuses to drop a heap that the old module keeps its data in.
        let keeps_heap = module
            .metadata
            .contains_key("enhanced-orthogonal-persistence");
        let mode = Mode::Upgrade(keeps_heap.then_some(Options {
            wasm_memory_persistence: Some(Persistence::Keep),
        }));
        let is_chunked = module.bytes.len() + arg.len() > CHUNK_BYTES;
        let chunks = || module.bytes.chunks(CHUNK_BYTES).filter(|_| is_chunked);
        let mut steps = Vec::from_iter(
            chunks()
                .map(|chunk| self.step(Role::Preparation, UPLOAD, Upload { canister_id, chunk })),
        );
        steps.extend([
            self.step(Role::Preparation, STOP, CanisterId { canister_id }),
            self.step(
                Role::Preparation,
                SNAPSHOT,
                Snapshot {
                    canister_id,
                    replace_snapshot,
                },
            ),
            if is_chunked {
                let chunk_hashes_list = chunks()
                    .map(|it| Chunk {
                        hash: Sha256::digest(it).to_vec(),
                    })
                    .collect();
                let install = InstallChunked {
                    target_canister: canister_id,
                    mode,
                    chunk_hashes_list,
                    wasm_module_hash: module.hash.to_vec(),
                    arg,
                };
                self.step(Role::Main, "install_chunked_code", install)
            } else {
                self.step(
                    Role::Main,
                    "install_code",
                    Install {
                        canister_id,
                        mode,
                        wasm_module: &module.bytes,
                        arg,
                    },
                )
            },
            self.step(Role::CleanUp, START, CanisterId { canister_id }),
        ]);
        steps.extend(
            is_chunked.then(|| self.step(Role::CleanUp, CLEAR, CanisterId { canister_id })),
        );
        steps.into_iter().collect()
    }

    fn step(&self, role: Role, method: &str, argument: impl CandidType) -> Result<Step> {
        let conditions = Conditions {
            route: self.canister,
            module_hash: (role != Role::CleanUp).then(|| self.old_hash.to_vec()),
            interface_digest: self.interface_digest,
            lowers: false,
        };
        Ok(Step {
            target: Principal::management_canister().to_text(),
            method: method.to_owned(),
            role,
            bytes: Template::Exact(within_call_limit(
                candid::encode_one(argument).map_err(Error::internal)?,
            )?),
            conditions: json!(conditions),
        })
    }
}

pub struct UpgradeDriver {
    updates: UpdateDriver,
    canister: Arc<Canister>,
    new_hash: String,
    was_running: bool,
    /// The methods of the steps that were signed.
    signed: Mutex<HashSet<String>>,
    snapshot: Json,
    is_started: bool,
}

impl UpgradeDriver {
    pub fn new(
        updates: UpdateDriver,
        canister: Arc<Canister>,
        new_hash: String,
        was_running: bool,
    ) -> Self {
        Self {
            updates,
            canister,
            new_hash,
            was_running,
            signed: Mutex::default(),
            snapshot: Json::Null,
            is_started: false,
        }
    }

    fn has_signed(&self, method: &str) -> bool {
        lock(&self.signed).contains(method)
    }

    fn must_start(&self, has_failed: bool) -> bool {
        !has_failed || (self.was_running && self.has_signed(STOP))
    }
}

#[async_trait]
impl Driver for UpgradeDriver {
    type Checked = <UpdateDriver as Driver>::Checked;
    type Request = <UpdateDriver as Driver>::Request;
    type Output = Reply;

    fn parties(&self) -> (String, String) {
        self.updates.parties()
    }

    async fn fill(
        &mut self,
        step: &Step,
        failure: Option<&Error>,
        progress: &Progress,
    ) -> Result<Option<Vec<u8>>> {
        match &*step.method {
            START if !self.must_start(failure.is_some()) => Ok(None),
            CLEAR if !self.has_signed(UPLOAD) => Ok(None),
            _ => self.updates.fill(step, failure, progress).await,
        }
    }

    async fn recheck(
        &self,
        step: &Step,
        payload: &Payload,
        earlier: EarlierSteps,
    ) -> Result<Self::Checked> {
        self.updates.recheck(step, payload, earlier).await
    }

    async fn sign(
        &self,
        authorized: Authorized,
        checked: Self::Checked,
    ) -> Result<Signed<Self::Request>> {
        self.updates.sign(authorized, checked).await
    }

    async fn send(
        &self,
        recorded: Recorded<Self::Request>,
        progress: &Progress,
    ) -> StepOutcome<Reply> {
        let request @ (_, (_, Payload { method, .. })) = &recorded.into_request();
        lock(&self.signed).insert(method.clone());
        self.updates.deliver(request, progress).await
    }

    async fn read(&mut self, step: &Step, reply: Reply) -> Result<Reply> {
        match &*step.method {
            SNAPSHOT => self.snapshot = reply.result["id"].clone(),
            START => self.is_started = true,
            _ => {}
        }
        Ok(reply)
    }

    async fn conclude(&mut self, outcome: Result<Reply>, _: Option<Error>) -> Result<Reply> {
        let is_left_stopped = self.must_start(outcome.is_err()) && !self.is_started;
        let stopped = is_left_stopped.then(|| MAY_BE_STOPPED.to_owned());
        match outcome {
            Ok(reply) => {
                self.canister.note_upgrade().await;
                let result = json!({"module_hash": self.new_hash, "snapshot": self.snapshot});
                Ok(Reply { result, ..reply }.warning(stopped))
            }
            Err(mut error) => {
                match self.snapshot.as_str() {
                    Some(id) if [Code::OutcomeUnknown, Code::InterfaceUnavailable].contains(&error.code) => error.note(format!("Keep the snapshot {id}, and see the module's hash in canister_status.")),
                    Some(id) => error.note(format!("The snapshot {id} was taken, which a retry can give as replace_snapshot if canister_status shows the old hash.")),
                    None if self.has_signed(SNAPSHOT) => error.note("Nothing was installed. A canister keeps ten snapshots: past that, give replace_snapshot."),
                    None => {}
                }
                stopped.iter().for_each(|it| error.note(it));
                Err(error)
            }
        }
    }
}
