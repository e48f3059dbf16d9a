//! An allowance that lasts only as long as the transaction that it is for.

use chaingate_core::{Code, Error, Json, Reply, Result};
use chaingate_evm::curated::{Allowance, Around};
use chaingate_guard::Role;
use serde_json::json;

use crate::codes::APPROVAL_NOT_REVOKED;

/// Adds what became of the allowance to a failure. A success comes back with `APPROVAL_NOT_REVOKED` if
/// that applies, which does not undo it. `main` names the main step.
pub fn report(
    mut outcome: Result<Reply>,
    around: &Around,
    allowance: Allowance,
    main: &str,
) -> Result<(Reply, Option<Error>)> {
    let (approval, Allowance { token, spender }) = (around.approval, allowance);
    if let (Err(error), Some(role)) = (&mut outcome, around.failed_in) {
        let step = if role == Role::Main { main } else { "approval" };
        error.detail.get_or_insert_default()["step"] = step.into();
    }
    let standing = |first: &Error| {
        let message = format!(
            "An allowance of token {token} to {spender} could not be revoked, and may still stand. Tell the user to set it to 0 by hand."
        );
        let detail = json!({"step": "revoke", "token": token.to_string(), "spender": spender.to_string(), "firstFailure": first.code, "approveHash": approval});
        Error::new(APPROVAL_NOT_REVOKED, message).with_detail(detail)
    };
    let mut error = match outcome {
        Ok(reply) => return Ok((reply, around.revocation.as_ref().err().map(standing))),
        Err(error) => error,
    };
    match around.revocation {
        Ok(revocation) if approval.or(revocation).is_some() => {
            let detail: &mut Json = error.detail.get_or_insert_default();
            (detail["approveHash"], detail["revokeHash"]) = (json!(approval), json!(revocation));
            error.note(match approval {
                Some(_) => "Its allowance was granted and is now zero, which cost gas.",
                None => "Its allowance has since been set to zero, which cost gas.",
            });
        }
        Ok(_) => {}
        // What is not known matters more, and the revocation may be waiting behind it.
        Err(_) if error.code == Code::OutcomeUnknown => error.note(standing(&error)),
        Err(_) => {
            let mut standing = standing(&error);
            standing.note(format!("Before that: {}", error.cause));
            standing.cure = error.cure;
            return Err(standing);
        }
    }
    Err(error)
}
