//! What every layer shares: errors, replies, foreign text, files and HTTP.

pub mod amount;
mod error;
pub mod file;
pub mod foreign;
pub mod http;
mod reply;
pub mod time;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::{Code, Error, Result, Sent};
pub use reply::{Reply, Trust};

pub type Json = serde_json::Value;
pub type JsonObject = serde_json::Map<String, Json>;

/// Locks `mutex` even if a holder panicked: one failed call must not end all later ones.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Bytes from the operating system's generator, fit for keys and tickets.
pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes)
        .map_err(|cause| Error::internal(format!("no randomness is available ({cause})")))?;
    Ok(bytes)
}
