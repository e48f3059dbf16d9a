//! What every layer shares: errors, replies, amounts, untrusted text, files and shapes. No network.

#[cfg(windows)]
mod access_list;
pub mod amount;
pub mod budget;
mod error;
mod failure;
pub mod file;
#[cfg(any(test, feature = "testing"))]
pub mod fuzz;
pub mod json;
pub mod kdf;
mod live;
mod names;
mod reply;
pub mod shape;
pub mod time;
pub mod untrusted;
pub mod worth;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use error::{Code, Error, Result, Sent};
pub use failure::Failure;
pub use live::Live;
pub use names::{NOT_LISTED, Names, resembles};
pub use reply::{Reply, Trust};

pub type Json = serde_json::Value;
pub type JsonObject = serde_json::Map<String, Json>;

/// Why a value was refused, in the error type of whichever crate read it.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The keys of the object `first`, then those of `more`.
pub fn merged(mut first: Json, more: Json) -> Json {
    if let (Json::Object(first), Json::Object(more)) = (&mut first, more) {
        first.extend(more);
    }
    first
}

/// Adds each of `more` that is not the `same` as one that is there.
pub fn extend_with_new<T: Clone>(all: &mut Vec<T>, more: &[T], same: impl Fn(&T, &T) -> bool) {
    for item in more {
        if !all.iter().any(|known| same(known, item)) {
            all.push(item.clone());
        }
    }
}

/// The smaller of two limits, where `None` is none.
pub fn least<T: Ord>(one: Option<T>, other: Option<T>) -> Option<T> {
    one.into_iter().chain(other).min()
}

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
