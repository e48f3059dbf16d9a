//! From the bytes of an envelope to a request whose sender is proved.

use candid::Principal;
use ic_transport_types::{Envelope, EnvelopeContent, RequestId};
use k256::ecdsa::signature::Verifier;
use k256::pkcs8::DecodePublicKey;

use crate::clock::SECOND;

/// Five minutes, and thirty seconds for clocks that disagree.
const LONGEST_EXPIRY: u64 = 330 * SECOND;
const LONGEST_NONCE: usize = 32;

/// Why a request was turned away before it reached a canister. Nothing certifies this.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
}

impl Refusal {
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }
}

/// A request that is anonymous, or was signed by its sender.
#[derive(Clone)]
pub struct Request {
    id: RequestId,
    content: EnvelopeContent,
}

impl Request {
    pub fn authenticate(body: &[u8]) -> Result<Self, Refusal> {
        let envelope: Envelope<'_> = serde_cbor::from_slice(body)
            .map_err(|error| Refusal::invalid(format!("The body is not an envelope: {error}")))?;
        let content = envelope.content.into_owned();
        let id = content.to_request_id();

        if envelope.sender_delegation.is_some_and(|d| !d.is_empty()) {
            return Err(Refusal::invalid("The sandbox takes no sender_delegation"));
        }
        if let EnvelopeContent::Call {
            nonce, sender_info, ..
        }
        | EnvelopeContent::Query {
            nonce, sender_info, ..
        } = &content
        {
            if sender_info.is_some() {
                return Err(Refusal::invalid("The sandbox takes no sender_info"));
            }
            if nonce.as_ref().is_some_and(|n| n.len() > LONGEST_NONCE) {
                return Err(Refusal::invalid("The nonce is over 32 bytes long"));
            }
        }

        let sender = *content.sender();
        match (envelope.sender_pubkey, envelope.sender_sig) {
            (None, None) if sender == Principal::anonymous() => {}
            (Some(key), Some(signature)) if sender == Principal::self_authenticating(&key) => {
                verify(&key, &id.signable(), &signature)?;
            }
            (Some(_), Some(_)) => {
                let message = format!("The sender {sender} does not match sender_pubkey");
                return Err(Refusal::Invalid(message));
            }
            _ => return Err(Refusal::invalid("Missing sender_pubkey or sender_sig")),
        }
        Ok(Self { id, content })
    }

    pub fn content(&self) -> &EnvelopeContent {
        &self.content
    }

    pub fn id(&self) -> RequestId {
        self.id
    }

    /// The content, if the request may be served at this time.
    pub fn content_at(&self, now: u64) -> Result<&EnvelopeContent, Refusal> {
        let is_anonymous_read = *self.content.sender() == Principal::anonymous()
            && !matches!(self.content, EnvelopeContent::Call { .. });
        let expiry = self.content.ingress_expiry();
        let latest = now.saturating_add(LONGEST_EXPIRY);
        if is_anonymous_read || (now..=latest).contains(&expiry) {
            return Ok(&self.content);
        }
        // Agents recognise a clock that is off by these first words.
        Err(Refusal::Invalid(format!(
            "Invalid request expiry: ingress_expiry is {expiry}, and must be from {now} to {latest}"
        )))
    }
}

fn verify(key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), Refusal> {
    let is_valid = if let Ok(key) = ic_ed25519::PublicKey::deserialize_rfc8410_der(key) {
        key.verify_signature(message, signature).is_ok()
    } else if let Ok(key) = k256::ecdsa::VerifyingKey::from_public_key_der(key) {
        k256::ecdsa::Signature::from_slice(signature)
            .is_ok_and(|signature| key.verify(message, &signature).is_ok())
    } else if let Ok(key) = p256::ecdsa::VerifyingKey::from_public_key_der(key) {
        p256::ecdsa::Signature::from_slice(signature)
            .is_ok_and(|signature| key.verify(message, &signature).is_ok())
    } else {
        let message = "sender_pubkey is not an Ed25519, secp256k1 or P-256 key";
        return Err(Refusal::invalid(message));
    };
    is_valid
        .then_some(())
        .ok_or_else(|| Refusal::invalid("Invalid signature"))
}
