//! Curated tools for one site's contracts. A venue has ABIs pinned in the binary, and builds its
//! plans on `evm`: it has no signer, node, journal or approval of its own.

pub mod arcnow;
mod argument;
pub mod mineswap;
mod tool;
mod venue;

pub use venue::Venue;
