//! All that knows the Model Context Protocol.
//!
//! A client of a revision up to 2025-11-25 is *legacy*: it is sent a form while its call stays open.
//! A *modern* one gets the form as a result, and calls again with the answer.

mod client;
mod delivery;
mod elicit;
mod follow;
mod habits;
mod http;
mod legacy;
mod load;
mod modern;
mod outbox;
mod paged;
mod prompts;
mod relayed;
mod route;
mod screen;
mod server;
mod session;
mod stdio;
#[cfg(test)]
mod tests;
mod wire;

pub use client::Client;
pub use http::{HttpSettings, serve_http};
#[cfg(unix)]
pub use relayed::OPEN_PAGE;
pub use session::Sessions;
pub use wire::tool_list;
