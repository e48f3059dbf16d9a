//! Where the person behind a client is asked.

use chaingate_core::{Code, Error, Result};
use chaingate_guard::{Asking, Plan};

use crate::approval::{Approve, Form, Layout, Pages, nobody_is_asked};

/// Some clients declare forms and never show them, or decline them unseen.
pub const TRY_THE_PAGE: &str =
    "If the user saw no form, the operator can start the server with --approve page.";
const IN_A_FORM: Asking = Asking {
    place: "form",
    if_unanswered: TRY_THE_PAGE,
};

#[derive(Clone, Copy, Debug)]
pub enum Route {
    Form(Layout),
    Page,
}

impl Route {
    /// `layout` is how the client shows forms, if it does. Without a plan, the route of a short one.
    pub fn choose(
        approve: Approve,
        layout: Option<Layout>,
        plan: Option<&Plan>,
    ) -> Result<(Self, Asking)> {
        let form = || {
            let message = "This client cannot show an approval form (MCP elicitation).";
            let layout = layout.ok_or_else(|| Error::new(Code::NotApproved, message))?;
            plan.map(Form::admit).transpose()?;
            Ok((Self::Form(layout), IN_A_FORM))
        };
        let page = || Pages::asking().map(|asking| (Self::Page, asking));
        let then = |mut first: Error, next: &str| {
            first.note(next);
            first
        };
        match approve {
            Approve::Auto => form().or_else(|no_form| page().map_err(|no_page| then(no_form, &no_page.to_string()))),
            Approve::Form => form().map_err(|no_form| then(no_form, "Nothing was sent. The operator can start the server with --approve auto, to ask on a page.")),
            Approve::Page => page(),
            Approve::None => Err(nobody_is_asked()),
        }
    }

    /// As `whoami` says it.
    pub fn describe(approve: Approve, layout: Option<Layout>) -> String {
        match Self::choose(approve, layout, None) {
            Ok((Self::Form(_), _)) => {
                "A person approves in a form that this client shows.".to_owned()
            }
            Ok((Self::Page, _)) => {
                "A person approves on a page that opens in their browser.".to_owned()
            }
            Err(why) => {
                format!("Nobody can be asked, so a write that needs a yes gets this: {why}")
            }
        }
    }
}
