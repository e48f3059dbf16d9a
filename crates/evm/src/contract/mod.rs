//! A listed contract or coin as a target: its reads, its writes and its events.

pub mod binding;
pub mod events;
pub mod native;
pub mod target;
