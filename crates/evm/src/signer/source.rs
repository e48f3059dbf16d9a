//! Where a signer comes from, and how a new kind of signer is made known.

use std::sync::Arc;

use anyhow::Result;
use chaingate_settings::Table;

use super::account::Signer;

/// A kind of signer that the operator chooses by a table of its own under `[evm]`.
#[derive(Clone, Copy)]
pub struct SignerKind {
    pub table: &'static str,
    /// The variables that hold its secrets. No program that we start is given them.
    pub secrets: &'static [&'static str],
    pub read: fn(&Table<'_>) -> Result<KeySource>,
}

/// A signer that has not been loaded, so that reading the config touches no secret.
#[derive(Clone)]
pub struct KeySource {
    /// How the operator gave it.
    pub name: &'static str,
    load: Arc<dyn Fn() -> Result<Arc<dyn Signer>> + Send + Sync>,
}

impl KeySource {
    pub fn new<S: Signer + 'static>(
        name: &'static str,
        load: impl Fn() -> Result<S> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name,
            load: Arc::new(move || Ok(Arc::new(load()?))),
        }
    }

    pub fn load(&self) -> Result<Arc<dyn Signer>> {
        (self.load)()
    }
}
