//! A listed contract or coin as a target: its reads, its writes and its events.

pub mod binding;
pub mod events;
mod holdings;
mod lookup;
pub mod native;
pub mod target;
pub mod unlisted;
