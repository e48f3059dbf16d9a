//! From the bytes of an envelope to a request whose sender is proved.

use candid::Principal;
use ic_transport_types::{Delegation, Envelope, EnvelopeContent, RequestId};

use crate::clock::SECOND;
use crate::refusal::Refusal;
use crate::signature::{self, verify};

/// Five minutes, and thirty seconds for clocks that disagree.
const LONGEST_EXPIRY: u64 = 330 * SECOND;
const LONGEST_NONCE: usize = 32;

/// A request that is anonymous, or was signed by its sender.
#[derive(Clone)]
pub struct Request {
    id: RequestId,
    content: EnvelopeContent,
    effective_id: Principal,
    delegations: Vec<Delegation>,
}

impl Request {
    pub fn authenticate(
        body: &[u8],
        effective_id: Principal,
        root_key: &[u8],
    ) -> Result<Self, Refusal> {
        let envelope: Envelope<'_> = serde_cbor::from_slice(body)
            .map_err(|error| Refusal::invalid(format!("The body is not an envelope: {error}")))?;
        let content = envelope.content.into_owned();
        let id = content.to_request_id();

        let chain = envelope.sender_delegation.unwrap_or_default();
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
            (None, None) if sender == Principal::anonymous() && chain.is_empty() => {}
            (Some(key), Some(signature)) if sender == Principal::self_authenticating(&key) => {
                let key = signature::last_key(&key, &chain, root_key)?;
                verify(key, &id.signable(), &signature, root_key)?;
            }
            (Some(_), Some(_)) => {
                let message = format!("The sender {sender} does not match sender_pubkey");
                return Err(Refusal::Invalid(message));
            }
            _ => return Err(Refusal::invalid("Missing sender_pubkey or sender_sig")),
        }
        let delegations = chain.into_iter().map(|it| it.delegation).collect();
        Ok(Self {
            id,
            content,
            effective_id,
            delegations,
        })
    }

    pub fn content(&self) -> &EnvelopeContent {
        &self.content
    }

    pub fn id(&self) -> RequestId {
        self.id
    }

    /// The content, if the request may be served at this time.
    pub fn content_at(&self, now: u64) -> Result<&EnvelopeContent, Refusal> {
        for delegation in &self.delegations {
            signature::check_scope(delegation, &self.content, self.effective_id, now)?;
        }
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
