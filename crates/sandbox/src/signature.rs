//! Signatures of requests, and of the delegations that lead to their keys.

use std::collections::HashSet;

use candid::Principal;
use ic_transport_types::{Delegation, DelegationPermissions, EnvelopeContent, SignedDelegation};
use k256::ecdsa::signature::Verifier;
use k256::pkcs8::DecodePublicKey;

use crate::refusal::Refusal;

const MAX_DELEGATIONS: usize = 20;
const MAX_TARGETS: usize = 1_000;
/// The key itself ends its DER.
const ROOT_KEY_BYTES: usize = 96;

/// `root_key` is for a signature by a canister.
pub fn verify(
    key: &[u8],
    message: &[u8],
    signature: &[u8],
    root_key: &[u8],
) -> Result<(), Refusal> {
    let is_valid = if let Ok(key) = ic_ed25519::PublicKey::deserialize_rfc8410_der(key) {
        key.verify_signature(message, signature).is_ok()
    } else if let Ok(key) = k256::ecdsa::VerifyingKey::from_public_key_der(key) {
        k256::ecdsa::Signature::from_slice(signature)
            .is_ok_and(|signature| key.verify(message, &signature).is_ok())
    } else if let Ok(key) = p256::ecdsa::VerifyingKey::from_public_key_der(key) {
        p256::ecdsa::Signature::from_slice(signature)
            .is_ok_and(|signature| key.verify(message, &signature).is_ok())
    } else {
        let root_key = &root_key[root_key.len().saturating_sub(ROOT_KEY_BYTES)..];
        let unknown = |cause| {
            Refusal::Invalid(format!(
                "Invalid signature: the key is not an Ed25519, secp256k1 or P-256 key, and as a canister's: {cause}"
            ))
        };
        return ic_signature_verification::verify_canister_sig(message, signature, key, root_key)
            .map_err(unknown);
    };
    is_valid
        .then_some(())
        .ok_or_else(|| Refusal::invalid("Invalid signature"))
}

/// The key in which `chain` ends, if each link is signed by the key before it.
pub fn last_key<'a>(
    first: &'a [u8],
    chain: &'a [SignedDelegation],
    root_key: &[u8],
) -> Result<&'a [u8], Refusal> {
    if chain.len() > MAX_DELEGATIONS {
        return Err(Refusal::Invalid(format!(
            "The chain has over {MAX_DELEGATIONS} delegations"
        )));
    }
    let mut seen = HashSet::from([first]);
    chain.iter().try_fold(
        first,
        |key,
         SignedDelegation {
             delegation,
             signature,
         }| {
            if !seen.insert(&delegation.pubkey) {
                return Err(Refusal::invalid("The chain of delegations has a key twice"));
            }
            if delegation
                .targets
                .as_ref()
                .is_some_and(|it| it.len() > MAX_TARGETS)
            {
                return Err(Refusal::Invalid(format!(
                    "A delegation has over {MAX_TARGETS} targets"
                )));
            }
            verify(key, &delegation.signable(), signature, root_key).map(|()| &*delegation.pubkey)
        },
    )
}

/// `effective_id` stands for the canister of a request whose status is read.
pub fn check_scope(
    delegation: &Delegation,
    content: &EnvelopeContent,
    effective_id: Principal,
    now: u64,
) -> Result<(), Refusal> {
    let canister = match content {
        EnvelopeContent::Call { .. }
            if delegation.permissions == Some(DelegationPermissions::Queries) =>
        {
            return Err(Refusal::invalid("A delegation is only for queries"));
        }
        EnvelopeContent::Call { canister_id, .. } | EnvelopeContent::Query { canister_id, .. } => {
            Some(*canister_id)
        }
        EnvelopeContent::ReadState { paths, .. } => {
            let mut firsts = paths.iter().filter_map(|it| it.first());
            firsts
                .any(|it| it.as_bytes() == b"request_status")
                .then_some(effective_id)
        }
    };
    match delegation.targets.as_ref().zip(canister) {
        _ if delegation.expiration < now => Err(Refusal::invalid(
            "Invalid delegation expiry: a delegation has expired",
        )),
        Some((targets, it)) if !targets.contains(&it) => Err(Refusal::Forbidden(format!(
            "Canister {it} is not one of the delegation targets"
        ))),
        _ => Ok(()),
    }
}
