//! Where the person behind a client is asked.

use chaingate_core::{Code, Error, Result};
use chaingate_guard::{Asking, Plan};

use super::relayed::approve_command;
use crate::approval::{Approve, Form, Layout, Pages, nobody_is_asked};

/// Some clients declare forms and never show them, or decline them unseen.
pub const TRY_THE_PAGE: &str =
    "If the user saw no form, the operator can start the server with --approve page.";
const TRY_AUTO: &str = "The operator can start the server with --approve auto, to ask on a page.";
const IN_A_FORM: Asking = Asking {
    place: "form",
    if_unanswered: TRY_THE_PAGE,
};

const IN_THE_SERVICE: Asking = Asking {
    place: "service",
    if_unanswered: "",
};

#[derive(Clone, Copy, Debug)]
pub enum Route {
    Form(Layout),
    Page,
    /// Whoever reaches its socket may be the agent, so only its own user and a passkey can say yes.
    Service,
}

impl Route {
    /// `layout` is how the client shows forms, if it does. Without a plan, the route of a short one.
    pub fn choose(
        pages: &Pages,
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
        let needs_wallet = plan.is_some_and(|it| it.view.wallet.is_some());
        let is_too_long = || {
            plan.zip(layout)
                .is_some_and(|(plan, layout)| !Form::would_fit(&plan.view, layout))
        };
        match approve {
            Approve::None => Err(nobody_is_asked()),
            _ if pages.is_of_service() && needs_wallet && !pages.has_passkeys() => {
                let cause = "A browser's wallet is reached from the page, which the service opens only once it has a passkey.";
                let cure = "The operator can run `chaingate passkey add` as the service's user.";
                Err(Error::unsent(Code::NotApproved, cause, cure))
            }
            _ if pages.is_of_service() => Ok((Self::Service, IN_THE_SERVICE)),
            Approve::Auto if needs_wallet => page(),
            Approve::Form if needs_wallet => {
                let cause = "A browser's wallet is reached only from the page.";
                Err(Error::unsent(Code::NotApproved, cause, TRY_AUTO))
            }
            Approve::Auto if is_too_long() && page().is_ok() => page(),
            Approve::Auto => form()
                .or_else(|no_form| page().map_err(|no_page| then(no_form, &no_page.to_string()))),
            Approve::Form => {
                form().map_err(|no_form| then(no_form, &format!("Nothing was sent. {TRY_AUTO}")))
            }
            Approve::Page => page(),
        }
    }

    /// As `whoami` says it.
    pub fn describe(pages: &Pages, approve: Approve, layout: Option<Layout>) -> String {
        match Self::choose(pages, approve, layout, None) {
            Ok((Self::Service, _)) if pages.has_passkeys() => format!(
                "A person approves with a passkey, on a page that opens in their browser, or by running {}.",
                approve_command()
            ),
            Ok((Self::Service, _)) => {
                format!("A person approves by running {}.", approve_command())
            }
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
