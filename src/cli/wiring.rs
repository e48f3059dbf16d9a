//! From options to a gateway.

use std::sync::Arc;

use super::failure::Failure;
use crate::approval::Approve;
use crate::config::{Config, Folders, Options, Venues};
use crate::evm::Evm;
use crate::gateway::Gateway;
use crate::guard::{Guard, Journal};
use crate::ic::{Ic, Network, Signer};
use crate::target::Backend;
use crate::venues::Venue;
use crate::venues::arcnow::Arcnow;
use crate::venues::mineswap::MineSwap;

/// A gateway, and the embedded sandbox if that is its network.
pub struct Wired {
    pub gateway: Arc<Gateway>,
    pub approve: Approve,
    pub keeps_a_journal: bool,
    _sandbox: Option<Embedded>,
}

pub async fn wire(options: &Options) -> Result<Wired, Failure> {
    assemble(options.check().map_err(Failure::Usage)?).await
}

pub async fn assemble(config: Config) -> Result<Wired, Failure> {
    let Config {
        network,
        ic: mut settings,
        evm,
        venues,
        approve,
        is_shared,
        ..
    } = config;
    let (network, sandbox) = match network {
        Some(network) => (network, None),
        None => {
            let (network, signer, sandbox) = embed(settings.signer.take()).await?;
            settings.signer = Some(signer).filter(|_| !is_shared);
            (network, Some(sandbox))
        }
    };
    let (ic, evm) = (
        Arc::new(Ic::new(network, settings)),
        Arc::new(Evm::new(evm).settling_on(venues.chains())),
    );
    let lasting_writes = evm.writes_enabled().is_ok()
        || venues.may_write()
        || (sandbox.is_none() && ic.writes_enabled().is_ok());
    let journal = if lasting_writes {
        own_journal()?
    } else {
        Journal::in_memory()
    };
    let guard = Guard::new(journal, vec![Arc::clone(&ic) as _, Arc::clone(&evm) as _]);
    let mut backends: Vec<Arc<dyn Backend>> = vec![ic, evm];
    backends.extend(open_venues(venues, &guard));
    Ok(Wired {
        gateway: Arc::new(Gateway::new(backends, guard)),
        approve,
        keeps_a_journal: lasting_writes,
        _sandbox: sandbox,
    })
}

fn open_venues(venues: Venues, guard: &Guard) -> Vec<Arc<dyn Backend>> {
    let arcnow = venues.arcnow.map(|settings| {
        settings.announce();
        Arc::new(Venue::new(Arcnow::new(settings, guard.clone()))) as _
    });
    let mineswap = venues.mineswap.map(|settings| {
        settings.announce();
        Arc::new(Venue::new(MineSwap::new(settings, guard.clone()))) as _
    });
    arcnow.into_iter().chain(mineswap).collect()
}

/// The guard of the user's journal, whether or not the options enable writes.
pub fn journal_guard(options: &Options) -> Result<(Guard, Arc<Evm>), Failure> {
    let Config {
        network,
        ic,
        evm,
        venues,
        ..
    } = options.check().map_err(Failure::Usage)?;
    let evm = Arc::new(Evm::new(evm).settling_on(venues.chains()));
    let ic = network.map(|network| Arc::new(Ic::new(network, ic)) as _);
    Ok((
        Guard::new(
            own_journal()?,
            ic.into_iter().chain([Arc::clone(&evm) as _]).collect(),
        ),
        evm,
    ))
}

pub fn own_journal() -> Result<Journal, Failure> {
    let folders = Folders::find().map_err(Failure::Usage)?;
    Ok(Journal::on_disk(&folders.state, &folders.config))
}

#[cfg(feature = "sandbox")]
type Embedded = crate::sandbox::Sandbox;
#[cfg(not(feature = "sandbox"))]
type Embedded = std::convert::Infallible;

/// Starts the sandbox with `signer` funded, or a throwaway key if there is none.
#[cfg(feature = "sandbox")]
pub async fn embed(signer: Option<Signer>) -> Result<(Network, Signer, Embedded), Failure> {
    let signer = match signer {
        Some(signer) => signer,
        None => crate::ic::throwaway_pem().map_err(Failure::Failed)?.0,
    };
    let setup = crate::sandbox::Setup {
        funded: vec![signer.principal()],
        ..Default::default()
    };
    let sandbox = Embedded::start(setup)
        .await
        .map_err(|cause| Failure::Failed(cause.to_string()))?;
    let network = Network::new(sandbox.url(), Some(&hex::encode(sandbox.root_key())));
    Ok((network.map_err(Failure::Failed)?, signer, sandbox))
}

#[cfg(not(feature = "sandbox"))]
async fn embed(_: Option<Signer>) -> Result<(Network, Signer, Embedded), Failure> {
    let message =
        "this build has no sandbox. Build it with the `sandbox` feature, or name another network.";
    Err(Failure::Usage(message.to_owned()))
}
