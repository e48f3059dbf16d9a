//! `x402_fetch`: an HTTP resource at a listed origin, paid for by version 2 of x402 with an EIP-3009 authorization.

mod offer;
mod purchase;
mod request;
mod tool;

#[cfg(any(test, feature = "testing"))]
pub use offer::{Terms, choose};
pub use tool::{NAME, X402};
