//! ICRC-21: a canister's own words for a call.

use std::time::Duration;

use candid::{CandidType, Deserialize, Principal};
use chaingate_core::untrusted;
use chaingate_target::Method;
use tokio::time::timeout;

use crate::certified::ask;
use crate::replica::Replica;

const METHOD: &str = "icrc21_canister_call_consent_message";
/// Several times what an update takes on a slow subnet.
const CONSENT_WAIT: Duration = Duration::from_secs(15);
const LATE: &str = "The canister's own account of this call did not arrive.";
const MAX_CHARS: usize = 2_000;
const MAX_LINES: usize = 40;

#[derive(CandidType)]
struct Request<'a> {
    method: &'a str,
    arg: &'a [u8],
    user_preferences: Preferences,
}

#[derive(CandidType)]
struct Preferences {
    metadata: Metadata,
    device_spec: Option<Device>,
}

#[derive(CandidType)]
struct Metadata {
    language: &'static str,
    utc_offset_minutes: Option<i16>,
}

/// The one kind that every generation of ledgers knows.
#[derive(CandidType)]
enum Device {
    GenericDisplay,
}

#[derive(CandidType, Deserialize)]
enum Response {
    Ok { consent_message: Message },
}

#[derive(CandidType, Deserialize)]
enum Message {
    GenericDisplayMessage(String),
}

/// The message as quoted lines, if the canister gives one. An error is a warning for the person.
///
/// Asking is an update that nobody has approved, so it is always anonymous.
pub async fn consent_message(
    replica: &Replica,
    canister: Principal,
    methods: &[Method],
    method: &str,
    arg: &[u8],
) -> Result<Option<String>, &'static str> {
    if method == METHOD || methods.iter().all(|offered| offered.name != METHOD) {
        return Ok(None);
    }
    let metadata = Metadata {
        language: "en",
        utc_offset_minutes: None,
    };
    let user_preferences = Preferences {
        metadata,
        device_spec: Some(Device::GenericDisplay),
    };
    let request = Request {
        method,
        arg,
        user_preferences,
    };
    let asked = ask(replica, None, (canister, METHOD), (request,));
    let text = match timeout(CONSENT_WAIT, asked).await.map_err(|_| LATE)? {
        Ok(Response::Ok {
            consent_message: Message::GenericDisplayMessage(text),
        }) => text,
        Err(error) if error.is_silence() => return Err(LATE),
        Err(_) => return Ok(None),
    };

    // It is Markdown, and shown as plain text, where these marks are only noise.
    let text = untrusted::clip(&text, MAX_CHARS)
        .replace("**", "")
        .replace('`', "");
    let mut lines: Vec<_> = text
        .lines()
        .map(|line| line.trim_start_matches('#').trim())
        .filter(|line| !line.is_empty())
        .map(untrusted::literal)
        .collect();
    if lines.len() > MAX_LINES {
        lines.splice(MAX_LINES.., ["…".to_owned()]);
    }
    Ok((!lines.is_empty()).then(|| lines.join("\n")))
}
