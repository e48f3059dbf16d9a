//! A plan as a person sees it: in a client's form, on a page in their browser, or at the terminal.

mod form;
mod page;
mod passkeys;
mod rows;
pub mod terminal;
#[cfg(test)]
mod tests;

use chaingate_core::{Code, Error};

pub use form::{Form, Layout};
pub use page::{Browser, EnrolmentPage, Pages};
pub use passkeys::Passkeys;
#[cfg(unix)]
pub use rows::plain;

/// Where the operator wants a person to be asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Approve {
    /// In the client's form where that can show the whole call, else on a page
    #[default]
    Auto,
    /// Only in the client's form
    Form,
    /// Always on a page in the browser
    Page,
    /// Nowhere: whatever would ask is refused at once
    None,
}

/// The refusal of `--approve none`.
pub fn nobody_is_asked() -> Error {
    let message = "This write needs a person's yes, and this server asks nobody (--approve none). Nothing was sent.";
    Error::new(Code::NotApproved, message)
}
