//! Verified requests to one network. Nothing is contacted before the first of them.
//!
//! The agent is anonymous and only carries envelopes, so it cannot sign anything by itself.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use candid::Principal;
use chaingate_core::time::Timestamp;
use chaingate_core::{Error, Result, lock};
use ic_agent::agent::{CallResponse, RequestStatusResponse};
use ic_agent::hash_tree::Label;
use ic_agent::{Agent, AgentError, Certificate, RequestId};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use crate::fault;
use crate::network::{Network, RootKey, fingerprint};
use crate::signer::{Call, SignedCall, Signer};
use crate::transport::Transport;
use crate::verifier::Verifier;

/// How long a signed read stays valid.
const READ_LIFE: Duration = Duration::from_secs(180);

#[derive(Debug)]
pub struct Replica {
    network: Network,
    connection: OnceCell<Connection>,
    /// The last certified time, and when it came by a clock that nobody can set.
    clock: Mutex<Option<(Timestamp, Instant)>>,
}

#[derive(Debug)]
struct Connection {
    agent: Agent,
    transport: Arc<Transport>,
    verifier: Arc<Verifier>,
    identity: Identity,
}

/// Which network a replica is of, by its root key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    fingerprint: String,
    pub is_mainnet: bool,
}

/// A verified certificate.
#[derive(Debug)]
pub struct State {
    pub certificate: Certificate,
    pub time: Timestamp,
}

impl State {
    /// The id of the subnet that signed it, in hex. The root subnet's is empty, as it has no delegation.
    pub fn subnet(&self) -> String {
        self.certificate
            .delegation
            .as_ref()
            .map(|delegation| hex::encode(&delegation.subnet_id))
            .unwrap_or_default()
    }
}

impl Replica {
    pub fn new(network: Network) -> Self {
        Self {
            network,
            connection: OnceCell::new(),
            clock: Mutex::new(None),
        }
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The network's identity, which is its root key's, and its name for a person.
    pub async fn identity(&self) -> Result<(String, String)> {
        let Identity {
            fingerprint,
            is_mainnet,
        } = &self
            .connect()
            .await
            .map_err(|error| self.explain(&error))?
            .identity;
        let name = match is_mainnet {
            true => "Internet Computer mainnet".to_owned(),
            false => format!(
                "{} (not mainnet, root key {})",
                self.network.endpoint(),
                &fingerprint[..8]
            ),
        };
        Ok((format!("ic:{fingerprint}"), name))
    }

    /// `None` until it has been reached.
    pub fn known_identity(&self) -> Option<Identity> {
        self.connection
            .get()
            .map(|connection| connection.identity.clone())
    }

    /// The network's time, as near as is known. Expiries count from it, not from the local clock.
    pub fn now(&self) -> Timestamp {
        lock(&self.clock).map_or_else(Timestamp::now, |(certified, seen)| {
            certified + seen.elapsed()
        })
    }

    /// Reads `paths` anonymously, in one certificate.
    pub async fn read_state(
        &self,
        route: Principal,
        paths: Vec<Vec<Label<Vec<u8>>>>,
    ) -> Result<State, AgentError> {
        // No replica checks an anonymous read's expiry, so this works whatever its clock says.
        let envelope = Signer::anonymous().sign_state_read(paths, Timestamp::now() + READ_LIFE);
        self.send_state_read(route, envelope.map_err(signing_error)?)
            .await
    }

    /// As `reader`, who may be a controller and so may read what is private.
    pub async fn read_state_as(
        &self,
        reader: &Signer,
        route: Principal,
        paths: Vec<Vec<Label<Vec<u8>>>>,
    ) -> Result<State, AgentError> {
        let sign = |expiry| reader.sign_state_read(paths.clone(), expiry);
        let send = |envelope| self.send_state_read(route, envelope);
        self.signed_read(route, sign, send).await
    }

    pub async fn certified_time(&self, route: Principal) -> Result<Timestamp, AgentError> {
        Ok(self
            .read_state(route, vec![vec!["time".into()]])
            .await?
            .time)
    }

    /// The reply, under the signature of one node.
    pub async fn query(
        &self,
        signer: &Signer,
        route: Principal,
        call: &Call,
    ) -> Result<Vec<u8>, AgentError> {
        let agent = &self.connect().await?.agent;
        let sign = |expiry| signer.sign_query(call, expiry);
        self.signed_read(route, sign, |envelope| agent.query_signed(route, envelope))
            .await
    }

    /// The reply, if it is certified at once.
    pub async fn submit(
        &self,
        route: Principal,
        call: &SignedCall,
    ) -> Result<Option<Vec<u8>>, AgentError> {
        let agent = &self.connect().await?.agent;
        Ok(
            match agent.update_signed(route, call.envelope.clone()).await? {
                CallResponse::Response(reply) => Some(reply),
                CallResponse::Poll(_) => None,
            },
        )
    }

    /// A request's status, and the certificate that holds it.
    pub async fn status(
        &self,
        sender: &Signer,
        route: Principal,
        request_id: &RequestId,
    ) -> Result<(RequestStatusResponse, State), AgentError> {
        let agent = &self.connect().await?.agent;
        let sign = |expiry| sender.sign_status_read(request_id, expiry);
        let send = |envelope| agent.request_status_signed(request_id, route, envelope);
        let (status, certificate) = self.signed_read(route, sign, send).await?;
        Ok((status, self.observe(certificate)?))
    }

    pub fn explain(&self, error: &AgentError) -> Error {
        fault::explain(error, self.network.endpoint())
    }

    /// A replica answers 400 to an expiry that its clock disagrees with. Then its time is read,
    /// and the request signed once more.
    async fn signed_read<T, Sending: Future<Output = Result<T, AgentError>>>(
        &self,
        route: Principal,
        sign: impl Fn(Timestamp) -> Result<Vec<u8>>,
        send: impl Fn(Vec<u8>) -> Sending,
    ) -> Result<T, AgentError> {
        let sign_now = || sign(self.now() + READ_LIFE).map_err(signing_error);
        match send(sign_now()?).await {
            Err(error) if fault::http_status(&error) == Some(400) => {
                Box::pin(self.certified_time(route)).await?;
                Box::pin(send(sign_now()?)).await
            }
            answer => answer,
        }
    }

    async fn send_state_read(
        &self,
        route: Principal,
        envelope: Vec<u8>,
    ) -> Result<State, AgentError> {
        let Connection {
            transport,
            verifier,
            ..
        } = self.connect().await?;
        let certificate = transport.read_state_unverified(route, envelope).await?;
        // Many canisters start at once, and each takes milliseconds of BLS.
        let verifier = Arc::clone(verifier);
        let verify = move || verifier.verify(&certificate, route).map(|()| certificate);
        let verified = spawn_blocking(verify).await;
        self.observe(verified.map_err(|cause| AgentError::MessageError(cause.to_string()))??)
    }

    fn observe(&self, certificate: Certificate) -> Result<State, AgentError> {
        let mut encoded = ic_agent::lookup_value(&certificate, [b"time".as_slice()])?;
        let time = Timestamp(leb128::read::unsigned(&mut encoded)?);
        *lock(&self.clock) = Some((time, Instant::now()));
        Ok(State { certificate, time })
    }

    async fn connect(&self) -> Result<&Connection, AgentError> {
        let connect = || async {
            let transport = Arc::new(Transport::new(self.network.endpoint()));
            let agent = transport.agent()?;
            let mainnet_key = agent.read_root_key();
            match self.network.root_key() {
                RootKey::Mainnet => {}
                RootKey::Given(key) => agent.set_root_key(key.clone()),
                RootKey::Fetched => agent.fetch_root_key().await?,
            }
            let root_key = agent.read_root_key();
            let identity = Identity {
                fingerprint: fingerprint(&root_key),
                is_mainnet: root_key == mainnet_key,
            };
            Ok(Connection {
                verifier: Arc::new(Verifier::new(agent.clone(), Arc::clone(&transport))),
                agent,
                transport,
                identity,
            })
        };
        self.connection
            .get_or_try_init(|| Box::pin(connect()))
            .await
    }
}

fn signing_error(error: Error) -> AgentError {
    AgentError::SigningError(error.to_string())
}
