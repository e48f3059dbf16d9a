//! The agent's errors as ours: was there no answer, or one that cannot be believed?

use chaingate_core::{Code, Error, untrusted};
use chaingate_http::Endpoint;
use ic_agent::AgentError;
use ic_agent::agent_error::TransportError;

use crate::reject;

pub fn explain(error: &AgentError, endpoint: &Endpoint) -> Error {
    let quoted = |text: &str| untrusted::sentence(&endpoint.redact(text));
    let unreachable = |cause: String| {
        let message = format!(
            "{endpoint} gave no usable answer ({cause}). Check --network and the connection, then try again."
        );
        Error::new(Code::Unreachable, message)
    };
    let unverified = |cause: &str| {
        let message = format!("The answer from {endpoint} was discarded: {cause}");
        Error::new(Code::Unverified, message)
    };
    match error {
        AgentError::CertifiedReject { reject, .. }
        | AgentError::UncertifiedReject { reject, .. } => reject::explain(reject),
        AgentError::TransportError(TransportError::Generic(cause)) => {
            unreachable(quoted(cause)).transient(true)
        }
        AgentError::HttpError(payload) => {
            let said = quoted(&String::from_utf8_lossy(&payload.content));
            let is_transient = matches!(payload.status, 408 | 429 | 500..);
            unreachable(format!("HTTP {}: {said}", payload.status)).transient(is_transient)
        }
        AgentError::InvalidHttpResponse(_)
        | AgentError::InvalidReplicaStatus
        | AgentError::NoRootKeyInStatus(_) => {
            unreachable("it does not answer as a replica does".to_owned())
        }
        AgentError::ResponseSizeExceededLimit() => {
            let message = format!("{endpoint} sent more than any replica may. Check --network.");
            Error::oversized(message)
        }
        AgentError::CertificateVerificationFailed() => unverified(
            "its certificate is not signed by this network's root key. Check --network and --root-key. \
             A restarted local replica has a new one. Otherwise something is altering the replies.",
        ),
        AgentError::CertificateNotAuthorized() => unverified(
            "it is signed by a subnet or node that has no authority over this canister. Try again. \
             If it goes on, something is altering the replies.",
        ),
        AgentError::CertificateOutdated(_) => {
            unverified("it is over three minutes old. Check this machine's clock, then try again.")
                .transient(true)
        }
        AgentError::QuerySignatureVerificationFailed
        | AgentError::MissingSignature
        | AgentError::MalformedSignature => unverified(
            "the node's signature on it is missing or wrong. Try again. If it goes on, something is altering the replies.",
        ),
        other => unverified(&format!(
            "it is malformed ({}). Check --network and --root-key.",
            quoted(&other.to_string())
        )),
    }
}

/// The HTTP status, if that is what went wrong. It is one node's unsigned word.
pub fn http_status(error: &AgentError) -> Option<u16> {
    match error {
        AgentError::HttpError(payload) => Some(payload.status),
        _ => None,
    }
}
