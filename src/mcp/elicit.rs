//! The approval form as an elicitation, and the verdict in its answer.

use std::time::{Duration, Instant};

use chaingate_core::{Error, JsonObject, Result};
use chaingate_guard::{Verdict, View};
use rmcp::model::{ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction};
use serde_json::json;

use super::habits::Habits;
use super::route::TRY_THE_PAGE;
use crate::approval::{Form, Layout};

const TOO_QUICK_FOR_A_PERSON: Duration = Duration::from_secs(2);
/// Too quick to have seen the form at all.
const AT_ONCE: Duration = Duration::from_secs(1);

pub fn request(view: &View, layout: Layout) -> Result<ElicitRequest> {
    let form = Form::new(view, layout);
    // Without the default, one client starts on "true".
    let confirm = json!({"type": "boolean", "title": "Approve", "description": form.confirmation, "default": false});
    let mut properties = JsonObject::from_iter([("confirm".to_owned(), confirm)]);
    let prefix = if form.fits { "row" } else { "call" };
    for (at, (title, text)) in form.continuation.into_iter().enumerate() {
        properties.insert(
            format!("{prefix}_{at:05}"),
            json!({"type": "string", "title": title, "description": text}),
        );
    }
    // Some clients order fields by key, and some as they come.
    properties.sort_keys();
    let schema = json!({"type": "object", "properties": properties, "required": ["confirm"]});
    Ok(ElicitRequest::new(
        ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: form.message,
            requested_schema: serde_json::from_value(schema).map_err(Error::internal)?,
        },
    ))
}

/// Offers the page. To accept it approves nothing.
pub fn link(view: &View, url: String, write: String) -> ElicitRequest {
    let message = format!(
        "{}\nThis is too long for a form. Open the page to read and decide it.",
        view.headline
    );
    ElicitRequest::new(ElicitRequestParams::UrlElicitationParams {
        meta: None,
        message,
        url,
        elicitation_id: write,
    })
}

/// Only an accepted form whose `confirm` is the boolean `true` approves. It went out at `shown`.
pub fn verdict(answer: Option<&ElicitResult>, shown: Instant, client: Habits) -> Verdict {
    if client.declines_unseen
        && shown.elapsed() < AT_ONCE
        && answer.is_some_and(|it| it.action == ElicitationAction::Decline)
    {
        return Verdict::NotApproved(
            "The client declined the form without showing it, as Codex does when its approvals are off. Nobody said no, and nothing was sent. \
             The user can turn approvals on, or the operator can start the server with --approve page.".to_owned(),
        );
    }
    let why = match answer {
        Some(answer) if answer.action == ElicitationAction::Accept => {
            if answer
                .content
                .as_ref()
                .is_some_and(|content| content["confirm"] == true)
            {
                return Verdict::Approved;
            }
            "The form came back without `confirm` set"
        }
        Some(answer) if answer.action == ElicitationAction::Decline => "The user declined",
        Some(_) => "The form was dismissed",
        None => "The client failed to show the form or to return its answer",
    };
    let mut message =
        format!("{why}. Nothing was sent. Do not call again unless the user asks you to.");
    let is_unseen = answer.is_none() || shown.elapsed() < TOO_QUICK_FOR_A_PERSON;
    if is_unseen {
        message.extend([" ", TRY_THE_PAGE]);
    }
    // A client with nobody at it dismisses every form at once, which must not stop a job for good.
    match answer.map(|answer| &answer.action) {
        None | Some(ElicitationAction::Cancel) if is_unseen => Verdict::NotApproved(message),
        _ => Verdict::Declined(message),
    }
}
