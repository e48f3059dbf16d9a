//! A canister together with one version of its interface: what reads it, and what may write to it.

use std::path::PathBuf;
use std::sync::Arc;

use chaingate_core::shape::Value;
use chaingate_core::{Code, Error, Reply, Result, Trust};
use chaingate_target::Method;

use crate::candid::{Compiled, Mode, Service};
use crate::deployment::Deployment;
use crate::ledger::Ledger;
use crate::signer::{Call, Signer};
use crate::{Listing, certified, management};

/// Where an interface came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Certified together with this module hash.
    Metadata(Vec<u8>),
    /// One node's word for what the module with this hash said of itself.
    Fallback(Vec<u8>),
    /// Ours, for the management canister, or a token or a collection that publishes none.
    Standard,
    File(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub(crate) deployment: Arc<Deployment>,
    origin: Origin,
    compiled: Arc<Compiled>,
    /// The service's, with a ledger's spellings if it is one.
    pub(crate) methods: Arc<[Method]>,
    ledger: Option<Arc<Ledger>>,
}

impl Binding {
    pub fn new(deployment: Arc<Deployment>, origin: Origin, compiled: Compiled) -> Self {
        let mut methods = compiled.service.methods().to_vec();
        methods
            .iter_mut()
            .for_each(|it| it.names = deployment.names.clone());
        let understood = deployment.listing.is_none() || !matches!(origin, Origin::Fallback(_));
        let querier = deployment.querier();
        let ledger = understood
            .then(|| Ledger::recognise(deployment.id, &deployment.replica, querier, &mut methods))
            .flatten();
        Self {
            deployment,
            origin,
            compiled: Arc::new(compiled),
            methods: methods.into(),
            ledger: ledger.map(Arc::new),
        }
    }

    pub fn ledger(&self) -> Option<&Ledger> {
        self.ledger.as_deref()
    }

    pub fn is_trusted(&self) -> bool {
        match self.origin {
            Origin::Metadata(_) | Origin::File(_) => true,
            Origin::Standard => {
                self.deployment.listing.is_some() || management::is_management(self.deployment.id)
            }
            Origin::Fallback(_) => false,
        }
    }

    pub fn source_of_interface(&self) -> &Origin {
        &self.origin
    }

    pub fn digest(&self) -> [u8; 32] {
        self.compiled.digest
    }

    pub fn service(&self) -> &Service {
        &self.compiled.service
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.origin == other.origin && self.digest() == other.digest()
    }

    /// The signer and the listing, once everything that an update needs is there.
    pub fn writer(&self) -> Result<(&Signer, &Listing)> {
        let deployment = &self.deployment;
        deployment.writes.clone()?;
        let Some(writer) = deployment.signer.as_ref().zip(deployment.listing.as_ref()) else {
            return Err(deployment.not_listed());
        };
        self.require_trusted("updates")?;
        writer
            .0
            .check_update(deployment.id, deployment.replica.now())?;
        Ok(writer)
    }

    /// What a method's reply means to a caller.
    pub fn interpret(&self, method: &Method, reply: &[u8], trust: Trust) -> Result<Reply> {
        let (value, warnings) = self.service().decode_reply(method, reply)?;
        match method.answer(&value) {
            Ok(result) => Ok(Reply {
                trust: Some(trust),
                warnings,
                ..Reply::local(result)
            }),
            Err(mut error) => {
                warnings.iter().for_each(|warning| error.note(warning));
                Err(error)
            }
        }
    }

    fn require_trusted(&self, what: &str) -> Result<()> {
        if self.is_trusted() {
            return Ok(());
        }
        let message = format!(
            "{} has no certified interface: only one node vouches for it, which is not enough for \
             {what}. The operator can give the interface with --did.",
            self.deployment
        );
        Err(Error::new(Code::InterfaceUncertified, message))
    }

    pub async fn fetch(
        &self,
        method: &Method,
        arguments: &[Value],
        certified: bool,
    ) -> Result<Reply> {
        let Deployment { id, replica, .. } = &*self.deployment;
        let signer = &self.deployment.signer;
        let route = management::route(*id, method, arguments)?;
        let call = Call {
            canister: *id,
            method: method.name.clone(),
            arg: self.service().encode_arguments(method, arguments)?,
        };
        if !certified {
            let signer = self.deployment.querier();
            let reply = replica.query(&signer, route, &call).await;
            let reply = reply.map_err(|error| replica.explain(&error))?;
            let gap = signer
                .gap(*id)
                .map(|it| format!("{it} So this was read anonymously."));
            return Ok(self
                .interpret(method, &reply, Trust::NodeSigned)?
                .warning(gap));
        }

        self.require_trusted("a certified read")?;
        if self.service().mode(method)? == Mode::CompositeQuery {
            let message = "A composite query cannot run as a replicated call, so it cannot be certified. Leave `certified` out.";
            return Err(Error::new(Code::InvalidArgument, message));
        }
        let reply = Box::pin(certified::read(replica, route, call)).await?;
        let anonymous = "A certified read is made as the anonymous principal, not as the signer.";
        let warning = signer.as_ref().map(|_| anonymous.to_owned());
        Ok(self
            .interpret(method, &reply, Trust::Certified)?
            .warning(warning))
    }
}
