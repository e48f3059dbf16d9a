//! The one HTTP client. It follows no redirect, bounds each reply, names only the host, and keeps to
//! the pace that a server allows.

mod endpoint;
mod pace;
mod reply;
mod retry;
mod server;

pub use endpoint::{Endpoint, UrlError};
pub use reply::{Answer, HttpError, Reply, retry_after};
pub use retry::{Fault, Tried, pauses, retry};
pub use server::{Server, Waits};
