//! Asking the network what code a canister runs and what its interface is.

use std::io::Read;

use candid::Principal;
use chaingate_core::{Code, Error, Result};
use ic_agent::AgentError;
use ic_agent::hash_tree::{Label, LookupResult};
use serde_json::json;

use crate::candid::MAX_DID_BYTES;
use crate::replica::{Replica, State};
use crate::settle::SignedUpdate;
use crate::signer::{Call, Signer};
use crate::{certified, fault};

const MODULE_HASH: &[&str] = &["module_hash"];
const CONTROLLERS: &[&str] = &["controllers"];
const METADATA: &[&str] = &["metadata", "candid:service"];
const FALLBACK_METHOD: &str = "__get_candid_interface_tmp_hack";
const NO_ARGUMENTS: &[u8] = b"DIDL\0\0";

/// What one certificate says of a canister's code.
#[derive(Clone, Debug)]
pub struct Module {
    pub hash: Vec<u8>,
    pub controllers: Vec<Principal>,
    pub signed: SignedUpdate,
}

#[derive(Debug)]
pub struct Published {
    pub module: Module,
    pub text: String,
    /// Whether the text was in the same certificate as the hash.
    pub certified: bool,
}

/// Why a canister has no interface to read.
#[derive(Clone, Copy, Debug)]
enum Missing {
    Canister,
    Code,
    PublicMetadata,
    Metadata,
}

pub async fn module(replica: &Replica, canister: Principal) -> Result<Module> {
    let state = read(replica, canister, &[MODULE_HASH, CONTROLLERS]).await;
    module_in(&state.map_err(|error| explain(replica, &error))?, canister)
}

/// For a call that is routed to `canister`, which need have no code, nor even exist.
pub async fn signed(replica: &Replica, canister: Principal) -> Result<SignedUpdate> {
    let state = read(replica, canister, &[CONTROLLERS])
        .await
        .map_err(|error| explain(replica, &error))?;
    let subnet = lookup(&state, canister, CONTROLLERS)?.map(|_| state.subnet());
    Ok(SignedUpdate::new(canister, state.time, subnet))
}

/// Private metadata is asked for again as `reader`, in case that is a controller.
pub async fn interface(
    replica: &Replica,
    canister: Principal,
    reader: Option<&Signer>,
) -> Result<Published> {
    // In one certificate, or an upgrade could fall between the hash and the text.
    let leaves = [MODULE_HASH, CONTROLLERS, METADATA];
    let mut state = read(replica, canister, &leaves).await;
    if let Some(reader) = reader.filter(|_| {
        state
            .as_ref()
            .is_err_and(|error| fault::http_status(error) == Some(403))
    }) {
        state = replica
            .read_state_as(
                reader,
                canister,
                leaves.map(|leaf| path(canister, leaf)).into(),
            )
            .await;
    }
    let (module, missing) = match state {
        Ok(state) => {
            let module = module_in(&state, canister)?;
            if let Some(section) = lookup(&state, canister, METADATA)? {
                let text = section_text(section)?;
                return Ok(Published {
                    module,
                    text,
                    certified: true,
                });
            }
            (module, Missing::Metadata)
        }
        Err(error) if fault::http_status(&error) == Some(403) => {
            (module(replica, canister).await?, Missing::PublicMetadata)
        }
        Err(error) => return Err(explain(replica, &error)),
    };

    let call = Call {
        canister,
        method: FALLBACK_METHOD.to_owned(),
        arg: NO_ARGUMENTS.to_vec(),
    };
    let text = match replica.query(&Signer::anonymous(), canister, &call).await {
        Ok(reply) => certified::decode(&reply).ok_or_else(|| missing.error())?,
        Err(AgentError::UncertifiedReject { .. }) => return Err(missing.error()),
        Err(error) => return Err(replica.explain(&error)),
    };
    Ok(Published {
        module,
        text,
        certified: false,
    })
}

/// Whether `error` is of a canister that has code, and shows no interface.
pub fn is_unpublished(error: &Error) -> bool {
    [Missing::Metadata, Missing::PublicMetadata]
        .iter()
        .any(|it| it.error().detail == error.detail)
}

async fn read(
    replica: &Replica,
    canister: Principal,
    leaves: &[&[&str]],
) -> Result<State, AgentError> {
    replica
        .read_state(
            canister,
            leaves.iter().map(|leaf| path(canister, leaf)).collect(),
        )
        .await
}

fn path(canister: Principal, leaf: &[&str]) -> Vec<Label<Vec<u8>>> {
    let root = ["canister".into(), canister.as_slice().into()];
    root.into_iter()
        .chain(leaf.iter().map(|label| (*label).into()))
        .collect()
}

fn module_in(state: &State, canister: Principal) -> Result<Module> {
    match lookup(state, canister, MODULE_HASH)? {
        Some(hash) => Ok(Module {
            hash: hash.to_vec(),
            // Only a list of tools depends on them.
            controllers: lookup(state, canister, CONTROLLERS)
                .ok()
                .flatten()
                .and_then(|it| serde_cbor::from_slice(it).ok())
                .unwrap_or_default(),
            signed: SignedUpdate::new(canister, state.time, Some(state.subnet())),
        }),
        None if lookup(state, canister, CONTROLLERS)?.is_some() => Err(Missing::Code.error()),
        None => Err(Missing::Canister.error()),
    }
}

/// `None` only where the certificate proves absence. A node can prune anything away.
fn lookup<'a>(state: &'a State, canister: Principal, leaf: &[&str]) -> Result<Option<&'a [u8]>> {
    match state.certificate.tree.lookup_path(path(canister, leaf)) {
        LookupResult::Found(value) => Ok(Some(value)),
        LookupResult::Absent => Ok(None),
        LookupResult::Unknown | LookupResult::Error => {
            let message = format!(
                "the certificate leaves out its {}, so it proves nothing. Try again.",
                leaf.join("/")
            );
            Err(Error::new(Code::Unverified, message))
        }
    }
}

fn section_text(section: &[u8]) -> Result<String> {
    let mut bytes = Vec::new();
    let readable = match section {
        // One byte past the limit is enough for the compiler to refuse it.
        [0x1f, 0x8b, ..] => flate2::read::GzDecoder::new(section)
            .take(MAX_DID_BYTES as u64 + 1)
            .read_to_end(&mut bytes),
        mut plain => plain.read_to_end(&mut bytes),
    };
    let text = match bytes.len() > MAX_DID_BYTES {
        true => Some(String::from_utf8_lossy(&bytes).into_owned()),
        false => readable.ok().and_then(|_| String::from_utf8(bytes).ok()),
    };
    text.ok_or_else(|| {
        let message = "its candid:service metadata is not text. The operator can give the interface with --did.";
        Error::new(Code::InterfaceUnavailable, message)
    })
}

/// No subnet can certify that an id outside all their ranges is unused, so a node's word must do.
fn explain(replica: &Replica, error: &AgentError) -> Error {
    match error {
        AgentError::HttpError(payload)
            if matches!(payload.status, 400 | 404)
                && String::from_utf8_lossy(&payload.content).contains("canister_not_found") =>
        {
            Missing::Canister.error()
        }
        other => replica.explain(other),
    }
}

impl Missing {
    fn error(self) -> Error {
        let (reason, message) = match self {
            Self::Canister => (
                "no_such_canister",
                "there is no such canister on this network. Check the id and --network.",
            ),
            Self::Code => (
                "no_code",
                "it exists but has no code installed. Deploy it, then call again.",
            ),
            Self::PublicMetadata => (
                "private_metadata",
                "its candid:service metadata is private. Its controllers can make that public, or the \
                 operator can give a controller's key with --identity, or the interface with --did.",
            ),
            Self::Metadata => (
                "no_metadata",
                "it publishes no candid:service metadata. The operator can give the interface with --did.",
            ),
        };
        Error::new(Code::InterfaceUnavailable, message).with_detail(json!({"reason": reason}))
    }
}
