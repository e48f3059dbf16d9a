//! A small stand-in for an Internet Computer replica, served on loopback.
//!
//! It speaks the real HTTP interface, so an unmodified agent verifies its answers, and it runs
//! real canister modules. It has no persistence.
//!
//! A request enters at [`http`], is authenticated by [`request`] and is answered by [`replica`],
//! whose [`scheduler`] runs each [`canister`] in [`wasm`] and has a [`subnet`] sign the result.

mod canister;
mod chunks;
mod clock;
mod history;
mod http;
mod ledger;
mod log;
mod management;
mod refusal;
mod reject;
mod replica;
mod request;
mod scheduler;
mod settings;
mod signature;
mod snapshots;
mod subnet;
#[cfg(test)]
mod tests;
mod tree;
mod wasm;

use std::collections::BTreeSet;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use candid::Principal;
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::replica::Replica;
use crate::canister::NO_VALUES;

/// What a sandbox holds when it starts.
#[derive(Debug, Default)]
pub struct Setup {
    /// The loopback port. Zero picks a free one.
    pub port: u16,
    /// Each gets 1,000 PLAY and, like the anonymous principal, controls the first canisters.
    pub funded: Vec<Principal>,
    pub installs: Vec<Install>,
}

/// A canister to create on the application subnet.
#[derive(Debug)]
pub struct Install {
    pub name: String,
    /// A module, plain or gzipped.
    pub wasm: Vec<u8>,
    /// Encoded Candid. `None` passes no values.
    pub init_arg: Option<Vec<u8>>,
}

/// Why a sandbox, or a canister in it, could not be started.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(
        "the sandbox cannot listen on 127.0.0.1:{port}: {cause}. Choose another port, or 0 for any free one"
    )]
    Listen { port: u16, cause: io::Error },
    #[error("the sandbox cannot make its keys: {0}. Check the system's source of randomness")]
    Keys(getrandom::Error),
    #[error("two canisters are named `{0}`. Rename one; the play ledger is always `ledger`")]
    DuplicateName(String),
    #[error("the sandbox cannot install `{name}`: {cause}. Check the module and its init argument")]
    Install { name: String, cause: String },
    #[error("the play ledger failed: {0}. Start a new sandbox")]
    Ledger(String),
    #[error("the sandbox stopped unexpectedly: {0}. Start a new one")]
    Interrupted(#[from] tokio::task::JoinError),
}

/// A running sandbox. It serves until it is dropped.
pub struct Sandbox {
    replica: Arc<Replica>,
    url: String,
    canisters: Vec<(String, Principal)>,
    _serving: DropGuard,
}

impl Sandbox {
    /// Makes fresh keys, installs the canisters and starts to serve.
    pub async fn start(setup: Setup) -> Result<Self, StartError> {
        let port = setup.port;
        let cannot_listen = |cause| StartError::Listen { port, cause };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;

        let replica = Arc::new(Replica::new().map_err(StartError::Keys)?);
        let canisters = tokio::task::spawn_blocking({
            let replica = Arc::clone(&replica);
            move || populate(&replica, setup)
        })
        .await??;

        let stop = CancellationToken::new();
        tokio::spawn(http::serve(listener, Arc::clone(&replica), stop.clone()));
        Ok(Self {
            replica,
            url: format!("http://{address}"),
            canisters,
            _serving: stop.drop_guard(),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The DER-encoded key that every certificate leads back to.
    pub fn root_key(&self) -> &[u8] {
        self.replica.root_key()
    }

    pub fn ledger(&self) -> Principal {
        ledger::ID
    }

    /// The names and ids of the canisters made by [`Setup::installs`].
    pub fn installed(&self) -> &[(String, Principal)] {
        &self.canisters
    }

    /// Upgrades the ledger to a module that behaves the same and has a new hash. Balances stay.
    pub async fn upgrade_ledger(&self) -> Result<(), StartError> {
        let replica = Arc::clone(&self.replica);
        tokio::task::spawn_blocking(move || replica.administer(ledger::upgrade))
            .await?
            .map_err(|reject| StartError::Ledger(reject.message))
    }
}

fn populate(replica: &Replica, setup: Setup) -> Result<Vec<(String, Principal)>, StartError> {
    let funded = BTreeSet::from_iter(setup.funded);
    let mut controllers = funded.clone();
    controllers.insert(Principal::anonymous());

    replica
        .administer(|canisters, origin| ledger::install(canisters, origin, &controllers, &funded))
        .map_err(|reject| StartError::Ledger(reject.message))?;

    let mut installed: Vec<(String, Principal)> = Vec::new();
    for install in setup.installs {
        let name = install.name;
        if name == "ledger" || installed.iter().any(|(taken, _)| *taken == name) {
            return Err(StartError::DuplicateName(name));
        }
        let arg = install.init_arg.as_deref().unwrap_or(NO_VALUES);
        let outcome = replica.administer(|canisters, origin| {
            let canister = canisters.create(None, controllers.clone())?;
            canister.install(&install.wasm, arg, origin)?;
            Ok(canister.id())
        });
        match outcome {
            Ok(id) => installed.push((name, id)),
            Err(reject::Reject { message: cause, .. }) => {
                return Err(StartError::Install { name, cause });
            }
        }
    }
    Ok(installed)
}
