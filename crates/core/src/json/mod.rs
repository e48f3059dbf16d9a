//! What serde_json leaves to its caller.

mod ambiguity;
mod measure;
pub mod pairs;

use std::borrow::Cow;

use serde::Deserialize;

pub use ambiguity::Ambiguity;
pub use measure::{Excess, MAX_BYTES, MAX_VALUES, Measure};

/// Unescaped, and copied only if that changed it.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
