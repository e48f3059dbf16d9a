//! Projects as files, and what is listed for them.

mod canisters;
mod contracts;
mod folder;
mod yaml;
