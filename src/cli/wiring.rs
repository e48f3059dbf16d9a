//! From options to a gateway.

use std::sync::{Arc, Mutex};

use chaingate_core::{Code, Error, Failure, Live, lock};
use chaingate_evm::Evm;
use chaingate_guard::{Guard, Journal, Marks, Recover};
use chaingate_ic::{Ic, Network, Signer};

use super::{exposure, pause};
use crate::config::{Config, Folders, Options, Reloader};
use crate::gateway::{Current, Gateway, Parts, Setup};

/// A gateway, and the embedded sandbox if that is its network.
pub struct Wired {
    pub current: Arc<Current>,
    pub keeps_a_journal: bool,
    _sandbox: Option<Embedded>,
}

/// What lasts from one version of the settings to the next.
struct Lasting {
    guard: Guard,
    /// The embedded sandbox's address, and the key that it funded.
    sandbox: Option<(Network, Signer)>,
    /// The service's users, if this is the service.
    admitted: Option<Vec<String>>,
}

/// Settings that follow the operator's files.
struct Files {
    reloader: Mutex<Reloader>,
    lasting: Lasting,
    /// Why the files cannot be used, while they cannot.
    fault: Arc<Mutex<Option<String>>>,
}

pub async fn wire(options: &Options) -> Result<Wired, Failure> {
    follow(Reloader::start(options)?, None).await
}

/// A gateway that is replaced when the files change.
pub async fn follow(reloader: Reloader, admitted: Option<Vec<String>>) -> Result<Wired, Failure> {
    let config = reloader.config().clone();
    connect(config, Some(reloader), admitted).await
}

/// A gateway that stays as it is.
pub async fn assemble(config: Config) -> Result<Wired, Failure> {
    connect(config, None, None).await
}

/// A gateway with no targets, which answers every call with `reason`.
pub fn stopped(reason: String) -> Arc<Current> {
    let guard = Guard::new(Journal::in_memory(), Vec::new());
    let running = Live::new(move || Err(Error::new(Code::WritesDisabled, &reason)));
    Current::new(Gateway::new(Parts::default(), guard, running), None)
}

async fn connect(
    config: Config,
    reloader: Option<Reloader>,
    admitted: Option<Vec<String>>,
) -> Result<Wired, Failure> {
    let (sandbox, embedded) = match config.network {
        Some(_) => None,
        None => {
            let (network, signer, embedded) = embed(config.ic.signer.clone()).await?;
            Some(((network, signer), embedded))
        }
    }
    .unzip();
    let keeps_a_journal = config.evm.writer().is_ok()
        || config.venues.may_write()
        || (sandbox.is_none() && config.ic.signer.is_some() && !config.ic.read_only);
    let journal = if keeps_a_journal {
        own_journal()?
    } else {
        Journal::in_memory()
    };
    let lasting = Lasting {
        guard: Guard::new(journal, Vec::new()),
        sandbox,
        admitted,
    };

    let fault = Arc::<Mutex<Option<String>>>::default();
    let seen = Arc::clone(&fault);
    let running = Live::new(move || match &*lock(&seen) {
        Some(fault) => Err(Error::new(Code::WritesDisabled, fault)),
        None => pause::check(),
    });
    let gateway = Gateway::new(lasting.parts(config), lasting.guard.clone(), running);
    let files = reloader.map(|reloader| {
        Arc::new(Files {
            reloader: Mutex::new(reloader),
            lasting,
            fault,
        }) as _
    });
    Ok(Wired {
        current: Current::new(gateway, files),
        keeps_a_journal,
        _sandbox: embedded,
    })
}

impl Lasting {
    fn parts(&self, mut config: Config) -> Parts {
        let key_exposure = exposure::of(&config, self.admitted.as_deref()).map(|it| it.1);
        if let Some((embedded, signer)) = self.sandbox.clone() {
            config.network = Some(embedded);
            config.ic.signer = Some(signer).filter(|_| !config.is_shared);
        }
        let (ic, evm) = chains(&config);
        self.guard.recover_with(recovering(&ic, &evm));
        let chains = ic.into_iter().map(|ic| ic as _).chain([evm as _]);
        let venues = config.venues.0.iter();
        let venues = venues.map(|(_, venue)| venue.open(self.guard.clone()));
        Parts {
            backends: chains.chain(venues).collect(),
            approve: config.approve,
            listed: config.tools,
            key_exposure,
        }
    }
}

impl Setup for Files {
    fn has_changed(&self) -> bool {
        // It is held only by a reload, which is then waited for in a way that blocks no thread.
        self.reloader.try_lock().map_or(true, |it| it.has_changed())
    }

    fn reload(&self) -> Option<Parts> {
        let mut reloader = lock(&self.reloader);
        if !reloader.has_changed() {
            return None;
        }
        // Set first, so that even a panic leaves writes stopped.
        let stop = |cause: &str| Some(format!("Writes are stopped, because {cause}"));
        *lock(&self.fault) = stop("the config file is being read again. Try again.");
        let reloaded = reloader.reload().cloned();
        *lock(&self.fault) = reloaded.as_ref().err().and_then(|cause| stop(&format!("the operator's settings cannot be read: {cause:#} They are read again when the config file is next saved.")));
        let config = reloaded
            .inspect_err(|cause| tracing::warn!("Writes are stopped: {cause:#}"))
            .ok()?;
        tracing::info!("The settings changed. What they loosen takes a restart.");
        Some(self.lasting.parts(config))
    }
}

/// The guard of the user's journal, whether or not the options enable writes.
pub fn journal_guard(config: &Config) -> Result<(Guard, Arc<Evm>), Failure> {
    let (ic, evm) = chains(config);
    Ok((Guard::new(own_journal()?, recovering(&ic, &evm)), evm))
}

fn chains(config: &Config) -> (Option<Arc<Ic>>, Arc<Evm>) {
    let ic = |network| Arc::new(Ic::new(network, config.ic.clone()));
    let evm = Evm::new(config.evm.clone(), config.venues.chains());
    (config.network.clone().map(ic), Arc::new(evm))
}

fn recovering(ic: &Option<Arc<Ic>>, evm: &Arc<Evm>) -> Vec<Arc<dyn Recover>> {
    let ic = ic.iter().map(|ic| ic.clone() as _);
    ic.chain([evm.clone() as _]).collect()
}

pub fn own_journal() -> Result<Journal, Failure> {
    let folders = Folders::find()?;
    Ok(Journal::on_disk(
        &folders.state,
        Marks::new(&folders.marks, &folders.config),
    ))
}

#[cfg(feature = "sandbox")]
type Embedded = chaingate_sandbox::Sandbox;
#[cfg(not(feature = "sandbox"))]
type Embedded = std::convert::Infallible;

/// Starts the sandbox with `signer` funded, or a throwaway key if there is none.
#[cfg(feature = "sandbox")]
pub async fn embed(signer: Option<Signer>) -> Result<(Network, Signer, Embedded), Failure> {
    let signer = match signer {
        Some(signer) => signer,
        None => chaingate_ic::Pem::generate()?
            .signer()
            .map_err(Failure::failed)?,
    };
    let setup = chaingate_sandbox::Setup {
        funded: vec![signer.principal()],
        ..Default::default()
    };
    let sandbox = Embedded::start(setup).await.map_err(Failure::failed)?;
    let network = Network::new(sandbox.url(), Some(&hex::encode(sandbox.root_key())));
    Ok((network.map_err(Failure::failed)?, signer, sandbox))
}

#[cfg(not(feature = "sandbox"))]
async fn embed(_: Option<Signer>) -> Result<(Network, Signer, Embedded), Failure> {
    let message =
        "this build has no sandbox. Build it with the `sandbox` feature, or name another network.";
    Err(Failure::usage(message))
}
