//! Reading and editing the operator's TOML, for whichever crate owns a table of it. Each error gives
//! the line, the cause and the cure.

pub mod edit;
pub mod file;
pub mod limits;
mod table;
mod values;

pub use table::{Items, Source, Table};
pub use values::{Tokens, Within};
