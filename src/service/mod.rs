//! The gateway as an OS user of its own, out of the reach of an agent that has a shell.

pub mod control;
mod layout;
pub mod relay;
mod socket;
mod users;

pub use layout::{Layout, Step};
pub use socket::{listen, serve};
pub use users::{find_user, group_that_is_root, require_out_of_reach};
