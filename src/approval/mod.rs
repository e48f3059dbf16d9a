//! A plan as a person sees it: in a client's form, or at the terminal.

mod form;
mod rows;
pub mod terminal;

pub use form::{Form, Layout};
