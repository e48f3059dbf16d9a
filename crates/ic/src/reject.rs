//! What a reject says, and whether the method ran before it.

use chaingate_core::{Code, Error, untrusted};
use ic_transport_types::{RejectCode, RejectResponse};
use serde_json::json;

const DETAIL_CHARS: usize = 4_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ran {
    No,
    Yes,
    Maybe,
}

/// For a read, where nothing can have changed.
pub fn explain(reject: &RejectResponse) -> Error {
    let message = format!(
        "The call was rejected, in these words: {}.",
        untrusted::sentence(&reject.reject_message)
    );
    Error::new(Code::Rejected, message).with_detail(json!({
        "reject_code": reject.reject_code as u8,
        "error_code": reject.error_code.as_deref().map(|code| untrusted::clip(code, 20)),
        "reject_message": untrusted::clip(&reject.reject_message, DETAIL_CHARS),
    }))
}

/// For an update whose reject is certified.
pub fn explain_update(reject: &RejectResponse) -> Error {
    let (ran, meaning) = match ran(reject) {
        Ran::No => ("no", "The method did not run."),
        Ran::Yes => (
            "yes",
            "The method ran, and what it changed is kept. Read the canister's state before calling again.",
        ),
        Ran::Maybe => (
            "maybe",
            "Part of the method may have run and been kept. Read the canister's state before calling again.",
        ),
    };
    explain_as(reject, ran, meaning)
}

/// For a ledger's own method.
pub fn explain_trap(reject: &RejectResponse) -> Error {
    explain_as(reject, "no", "The ledger trapped, so nothing moved.")
}

pub fn is_trap(reject: &RejectResponse) -> bool {
    reject.reject_code == RejectCode::CanisterError
        && matches!(reject.error_code.as_deref(), Some("IC0502" | "IC0503"))
}

fn explain_as(reject: &RejectResponse, ran: &str, meaning: &str) -> Error {
    let mut error = explain(reject);
    error.note(meaning);
    if let Some(detail) = &mut error.detail {
        detail["ran"] = ran.into();
    }
    error
}

pub fn may_have_run(reject: &RejectResponse) -> bool {
    ran(reject) != Ran::No
}

/// By the codes alone: a canister picks the text.
fn ran(reject: &RejectResponse) -> Ran {
    match (reject.reject_code, reject.error_code.as_deref()) {
        (RejectCode::SysFatal | RejectCode::DestinationInvalid, _)
        | (RejectCode::SysTransient, Some("IC0201" | "IC0202" | "IC0207"))
        | (RejectCode::CanisterError, Some("IC0508" | "IC0509" | "IC0527" | "IC0536" | "IC0537")) => {
            Ran::No
        }
        (RejectCode::CanisterReject, _) | (RejectCode::CanisterError, Some("IC0506")) => Ran::Yes,
        (RejectCode::SysTransient | RejectCode::CanisterError, _) => Ran::Maybe,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_codes_say_whether_a_method_ran() {
        for (reject_code, error_code, expected) in [
            (RejectCode::DestinationInvalid, Some("IC0301"), Ran::No),
            (RejectCode::SysTransient, Some("IC0207"), Ran::No),
            (RejectCode::SysTransient, Some("IC0299"), Ran::Maybe),
            (RejectCode::CanisterReject, Some("IC0406"), Ran::Yes),
            (RejectCode::CanisterError, Some("IC0508"), Ran::No),
            (RejectCode::CanisterError, Some("IC0503"), Ran::Maybe),
            (RejectCode::CanisterError, Some("IC0506"), Ran::Yes),
            (RejectCode::CanisterError, None, Ran::Maybe),
        ] {
            let reject = RejectResponse {
                reject_code,
                error_code: error_code.map(str::to_owned),
                reject_message: "IC0536: the method did not run".to_owned(),
            };
            assert_eq!(ran(&reject), expected, "{error_code:?}");
        }
    }
}
