//! A canister together with one version of its interface: what reads it, and what may write to it.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use candid::Principal;
use ic_agent::AgentError;
use serde_json::json;

use super::backend::writes_disabled;
use super::candid::{Compiled, Mode, Service};
use super::canister::Address;
use super::settle::{CALL_LIFE, Departure, Fate, Flight, is_refusal};
use super::signer::{Call, Signer};
use super::{management, reject, update};
use crate::base::{Code, Error, Json, Reply, Result, Trust, file};
use crate::guard::Plan;
use crate::shape::{ShapeId, Value};
use crate::target::{Interface, Method};

/// Where an interface came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// Certified together with this module hash.
    Metadata(Vec<u8>),
    /// One node's word for what the module with this hash said of itself.
    Fallback(Vec<u8>),
    File(PathBuf),
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub(super) address: Arc<Address>,
    origin: Origin,
    compiled: Arc<Compiled>,
}

impl Binding {
    pub fn new(address: Arc<Address>, origin: Origin, compiled: Compiled) -> Self {
        let compiled = Arc::new(compiled);
        Self {
            address,
            origin,
            compiled,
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

    /// The signer of updates, once everything that an update needs is there.
    pub fn writer(&self) -> Result<&Signer> {
        let address = &self.address;
        let signer = address.signer.as_ref().ok_or_else(writes_disabled)?;
        if address.name.is_none() {
            let message = format!(
                "{address} is not listed, so it takes no updates. The operator can list it with --canister NAME={}.",
                address.id
            );
            return Err(Error::new(Code::TargetNotListed, message));
        }
        self.require_trusted("updates")?;
        Ok(signer)
    }

    /// What a method's reply means to a caller.
    pub fn interpret(&self, method: &Method, reply: &[u8], trust: Trust) -> Result<Reply> {
        let (value, warnings) = self.service().decode_reply(method, reply)?;
        match method.answer(&value) {
            Ok(result) => Ok(Reply {
                result,
                trust: Some(trust),
                warnings,
            }),
            Err(mut error) => {
                error
                    .message
                    .extend(warnings.iter().flat_map(|warning| [" ", warning]));
                Err(error)
            }
        }
    }

    fn require_trusted(&self, what: &str) -> Result<()> {
        let Origin::Fallback(_) = self.origin else {
            return Ok(());
        };
        let message = format!(
            "{} has no certified interface: only one node vouches for it, which is not enough for \
             {what}. The operator can give the interface with --did.",
            self.address
        );
        Err(Error::new(Code::InterfaceUncertified, message))
    }

    /// Always anonymous: a method that is declared a query may be exported as an update, and commit.
    async fn certified_read(&self, route: Principal, call: Call) -> Result<Vec<u8>> {
        let replica = &self.address.replica;
        let time = match self.origin {
            Origin::File(_) => replica
                .certified_time(route)
                .await
                .map_err(|error| replica.explain(&error))?,
            _ => replica.now(),
        };
        let call = Signer::anonymous_call(call, time + CALL_LIFE)?;
        // Unlike for an update, nothing is at stake in taking a node's word that it refused.
        match replica.submit(route, &call).await {
            Ok(Some(reply)) => return Ok(reply),
            Ok(None) => {}
            Err(AgentError::TransportError(_)) => {}
            Err(error) if !is_refusal(&error) && matches!(error, AgentError::HttpError(_)) => {}
            Err(error) => return Err(replica.explain(&error)),
        }
        let sender = &Signer::anonymous();
        let flight = Flight {
            replica,
            sender,
            route,
            call: &call,
            departure: &Departure { time, subnet: None },
        };
        match flight.settle(drop).await {
            Fate::Replied(reply) => Ok(reply),
            Fate::Rejected(rejection) => Err(reject::explain(&rejection)),
            Fate::NeverRan(_) | Fate::Forgotten => Err(Error::new(
                Code::Unreachable,
                "The network lost the certified read. Try again.",
            )),
        }
    }
}

#[async_trait]
impl Interface for Binding {
    fn methods(&self) -> &[Method] {
        self.service().methods()
    }

    fn origin(&self) -> Json {
        match &self.origin {
            Origin::Metadata(hash) => {
                json!({"source": "metadata", "module_hash": hex::encode(hash)})
            }
            Origin::Fallback(hash) => {
                json!({"source": "tmp-hack", "module_hash": hex::encode(hash)})
            }
            Origin::File(path) => json!({"source": "file", "path": file::shown(path)}),
        }
    }

    fn trust(&self) -> Option<Trust> {
        match self.origin {
            Origin::Metadata(_) => Some(Trust::Certified),
            Origin::Fallback(_) => Some(Trust::NodeSigned),
            Origin::File(_) => None,
        }
    }

    fn source(&self, method: &Method, part: Option<ShapeId>) -> (&'static str, String) {
        ("candid", self.service().source(method, part))
    }

    fn writable(&self) -> Result<()> {
        self.writer().map(drop)
    }

    async fn read(&self, method: &Method, arguments: &[Value], certified: bool) -> Result<Reply> {
        let Address {
            id,
            replica,
            signer,
            ..
        } = &*self.address;
        let route = management::route(*id, method, arguments)?;
        let call = Call {
            canister: *id,
            method: method.name.clone(),
            arg: self.service().encode_arguments(method, arguments)?,
        };
        if !certified {
            let signer = signer.clone().unwrap_or_else(Signer::anonymous);
            let reply = replica.query(&signer, route, &call).await;
            return self.interpret(
                method,
                &reply.map_err(|error| replica.explain(&error))?,
                Trust::NodeSigned,
            );
        }

        self.require_trusted("a certified read")?;
        if self.service().mode(method)? == Mode::CompositeQuery {
            let message = "A composite query cannot run as a replicated call, so it cannot be certified. Leave `certified` out.";
            return Err(Error::new(Code::InvalidArgument, message));
        }
        let mut reply = self.interpret(
            method,
            &self.certified_read(route, call).await?,
            Trust::Certified,
        )?;
        if signer.is_some() {
            reply.warnings.push(
                "A certified read is made as the anonymous principal, not as the signer."
                    .to_owned(),
            );
        }
        Ok(reply)
    }

    async fn prepare(&self, method: &Method, arguments: &[Value]) -> Result<Plan> {
        update::plan(self, method, arguments).await
    }
}
