//! From options to a gateway.

use std::sync::Arc;

use super::failure::Failure;
use crate::config::Options;
use crate::gateway::Gateway;
use crate::ic::{self, Ic, Network, Signer};

/// A gateway, and the embedded sandbox if that is its network.
pub struct Wired {
    pub gateway: Arc<Gateway>,
    _sandbox: Option<Embedded>,
}

pub async fn wire(options: &Options) -> Result<Wired, Failure> {
    let config = options.check().map_err(Failure::Usage)?;
    let (network, signer, sandbox) = match config.network {
        Some(network) => (network, config.signer, None),
        None => {
            let (network, signer, sandbox) = embed(config.signer).await?;
            (network, Some(signer), Some(sandbox))
        }
    };
    let ic = Ic::new(ic::Settings {
        network,
        signer,
        canisters: config.canisters,
        dids: config.dids,
    });
    Ok(Wired {
        gateway: Arc::new(Gateway::new(Arc::new(ic))),
        _sandbox: sandbox,
    })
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
        None => ic::throwaway_pem().map_err(Failure::Failed)?.0,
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
