//! The only holder of the user's key. It signs reads freely, and an update only once it is authorized.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use candid::Principal;
use chaingate_core::time::Timestamp;
use chaingate_core::{Error, Result, random};
use chaingate_guard::Authorized;
use ic_agent::hash_tree::Label;
use ic_agent::identity::{AnonymousIdentity, DelegatedIdentity};
use ic_agent::{Identity, RequestId};
use ic_transport_types::{Envelope, EnvelopeContent};

use crate::delegation::{Chain, ChainError, Scope};

/// How long a query may take to reach its node.
const QUERY_TRAVEL: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Signer {
    identity: Arc<dyn Identity>,
    principal: Principal,
    /// Of a delegation.
    scope: Option<Arc<Scope>>,
}

/// A method of a canister, with encoded arguments.
#[derive(Clone, Debug)]
pub struct Call {
    pub canister: Principal,
    pub method: String,
    pub arg: Vec<u8>,
}

/// A replicated call, signed once. However often it is sent, it runs at most once.
#[derive(Debug)]
pub struct SignedCall {
    pub request_id: RequestId,
    pub envelope: Vec<u8>,
}

impl Signer {
    pub(crate) fn new(identity: Arc<dyn Identity>) -> Result<Self> {
        let principal = identity.sender().map_err(Error::internal)?;
        Ok(Self {
            identity,
            principal,
            scope: None,
        })
    }

    /// This key, signing for the one that delegates to it. `chain` is JSON.
    pub fn delegated(self, chain: &str) -> Result<Self, ChainError> {
        let chain = Chain::read(chain, &self.identity.public_key().unwrap_or_default())?;
        let (principal, scope) = (Principal::self_authenticating(&chain.root), chain.scope());
        let identity =
            DelegatedIdentity::new_unchecked(chain.root, Box::new(self.identity), chain.links);
        Ok(Self {
            identity: Arc::new(identity),
            principal,
            scope: Some(Arc::new(scope)),
        })
    }

    pub(crate) fn scope(&self) -> Option<&Scope> {
        self.scope.as_deref()
    }

    pub(crate) fn check_update(&self, canister: Principal, now: Timestamp) -> Result<()> {
        self.scope()
            .map_or(Ok(()), |it| it.check_update(Some(canister), now))
    }

    /// Why a query of `canister` is made anonymously, if it is.
    pub(crate) fn gap(&self, canister: Principal) -> Option<String> {
        self.scope()?
            .gap(Some(canister), Timestamp::now() + QUERY_TRAVEL)
    }

    pub fn anonymous() -> Self {
        Self {
            identity: Arc::new(AnonymousIdentity),
            principal: Principal::anonymous(),
            scope: None,
        }
    }

    pub fn principal(&self) -> Principal {
        self.principal
    }

    pub(crate) fn sign_query(&self, call: &Call, expiry: Timestamp) -> Result<Vec<u8>> {
        if self.gap(call.canister).is_some() {
            return Self::anonymous().sign_query(call, expiry);
        }
        self.seal(&EnvelopeContent::Query {
            ingress_expiry: expiry.0,
            sender: self.principal,
            canister_id: call.canister,
            method_name: call.method.clone(),
            arg: call.arg.clone(),
            nonce: None,
            sender_info: None,
        })
    }

    pub(crate) fn sign_status_read(
        &self,
        request_id: &RequestId,
        expiry: Timestamp,
    ) -> Result<Vec<u8>> {
        self.sign_state_read(
            vec![vec!["request_status".into(), request_id.to_vec().into()]],
            expiry,
        )
    }

    pub(crate) fn sign_state_read(
        &self,
        paths: Vec<Vec<Label<Vec<u8>>>>,
        expiry: Timestamp,
    ) -> Result<Vec<u8>> {
        self.seal(&EnvelopeContent::ReadState {
            ingress_expiry: expiry.0,
            sender: self.principal,
            paths,
        })
    }

    /// Signs the call in the authorization, so that it can be no other than the one approved.
    pub(crate) fn sign_update(
        &self,
        authorized: Authorized,
        expiry: Timestamp,
    ) -> Result<SignedCall> {
        let payload = authorized.into_payload();
        let call = Call {
            canister: Principal::from_text(&payload.target).map_err(Error::internal)?,
            method: payload.method,
            arg: payload.bytes,
        };
        self.sign_call(call, expiry)
    }

    /// A replicated call that needs no approval, because nobody's key is on it.
    pub(crate) fn anonymous_call(call: Call, expiry: Timestamp) -> Result<SignedCall> {
        Self::anonymous().sign_call(call, expiry)
    }

    fn sign_call(&self, call: Call, expiry: Timestamp) -> Result<SignedCall> {
        let content = EnvelopeContent::Call {
            nonce: Some(random::<16>()?.to_vec()),
            ingress_expiry: expiry.0,
            sender: self.principal,
            canister_id: call.canister,
            method_name: call.method,
            arg: call.arg,
            sender_info: None,
        };
        Ok(SignedCall {
            request_id: content.to_request_id(),
            envelope: self.seal(&content)?,
        })
    }

    fn seal(&self, content: &EnvelopeContent) -> Result<Vec<u8>> {
        let signature = self.identity.sign(content).map_err(Error::internal)?;
        let envelope = Envelope {
            content: Cow::Borrowed(content),
            sender_pubkey: signature.public_key,
            sender_sig: signature.signature,
            sender_delegation: signature.delegations,
        };
        Ok(envelope.encode_bytes())
    }
}

impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Signer({})", self.principal)
    }
}
