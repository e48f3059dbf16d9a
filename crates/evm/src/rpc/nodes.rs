//! JSON-RPC to a chain's nodes. One is used until it fails, and then the next.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use alloy_json_rpc::{Id, Request};
use alloy_primitives::U64;
use chaingate_core::{Code, Error, Json, json::MAX_BYTES};
use chaingate_http::{Endpoint, Fault, Server, Tried, Waits, retry};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;

use super::answer::{self, Answer};
use super::refusal::{Kind, RpcError};
use crate::settings::ChainSettings;

const REQUEST_WAIT: Duration = Duration::from_secs(15);

#[derive(Debug)]
pub struct Nodes {
    chain: ChainSettings,
    /// Each with the chain id that it has confirmed.
    all: Vec<(Server, OnceCell<()>)>,
    current: AtomicUsize,
}

impl Nodes {
    pub fn new(chain: ChainSettings) -> Self {
        let open = |node| (Server::new(node, MAX_BYTES), OnceCell::new());
        Self {
            all: chain.endpoint.each().map(open).collect(),
            chain,
            current: AtomicUsize::new(0),
        }
    }

    /// The one in use.
    pub fn endpoint(&self) -> &Endpoint {
        self.all[self.current.load(Relaxed)].0.endpoint()
    }

    pub fn is_loopback(&self) -> bool {
        self.chain.endpoint.is_loopback()
    }

    pub async fn ask(&self, method: &str, params: &Json) -> Answer {
        let first = self.ask_each(method, params).await;
        // These would be final, were it not that one backend of many can give them once.
        let is_odd = match &first {
            (Ok(result), _) => result.is_null() && params[0] == "latest",
            (Err(RpcError::Failed(_)), fault) => *fault == Some(Fault::Denied),
            (Err(error), _) => error.is(Kind::Other) && method != "eth_sendRawTransaction",
        };
        match is_odd {
            true => Box::pin(self.ask_each(method, params)).await.0,
            false => first.0,
        }
    }

    async fn ask_each(&self, method: &str, params: &Json) -> Tried<Answer> {
        let (count, mut next) = (self.all.len(), self.current.load(Relaxed));
        let attempt = || {
            let at = next;
            next = (at + 1) % count;
            async move {
                let tried = self.ask_node(at, method, params).await;
                if tried.1.is_none() {
                    self.current.store(at, Relaxed);
                }
                tried
            }
        };
        retry(count, attempt).await
    }

    /// `UNVERIFIED` unless `said` is the chain's id.
    pub fn require_id(&self, node: &Endpoint, said: u64, known: Option<u64>) -> Result<(), Error> {
        let Some(expected) = self.chain.chain_id.or(known).filter(|id| *id != said) else {
            return Ok(());
        };
        let name = &self.chain.name;
        let message = format!(
            "{node} is a node of chain {said}, and {name} is chain {expected}. Correct its rpc_url or its chain_id."
        );
        Err(Error::new(Code::Unverified, message))
    }

    /// An only node's id is asked beside the first question, which saves a round trip.
    async fn ask_node(&self, at: usize, method: &str, params: &Json) -> Tried<Answer> {
        let (server, is_ours) = &self.all[at];
        let confirm = || async {
            let said = match post(server, "eth_chainId", &json!([])).await {
                (Ok(said), _) => U64::deserialize(said)
                    .map_err(|_| {
                        let error =
                            answer::unusable(server.endpoint(), &answer::malformed("eth_chainId"));
                        (RpcError::Failed(error), Fault::Denied)
                    })?
                    .to(),
                (Err(error), fault) => return Err((error, fault.unwrap_or(Fault::Denied))),
            };
            let held = self.require_id(server.endpoint(), said, None);
            held.map_err(|error| (RpcError::Failed(error), Fault::Denied))
        };
        if self.all.len() > 1
            && let Err((error, fault)) = is_ours.get_or_try_init(|| Box::pin(confirm())).await
        {
            return (Err(error), Some(fault));
        }
        post(server, method, params).await
    }
}

async fn post(server: &Server, method: &str, params: &Json) -> Tried<Answer> {
    let node = server.endpoint();
    tracing::debug!("{method} to {node}");
    let body = serde_json::to_vec(&Request::new(method.to_owned(), Id::Number(1), params));
    let mut request = http::Request::post(node.url().as_str());
    if let Some(credentials) = node.basic_credentials() {
        request = request.header("authorization", format!("Basic {credentials}"));
    }
    let request = request.header("content-type", "application/json");
    let Some(request) = body.ok().and_then(|it| request.body(it.into()).ok()) else {
        let error = answer::unusable(node, "its URL cannot be sent");
        return (Err(RpcError::Failed(error)), Some(Fault::Denied));
    };
    let is_slow = matches!(
        method,
        "eth_getLogs" | "eth_estimateGas" | "eth_sendRawTransaction"
    );
    let waits = Waits {
        for_a_copy: Duration::from_millis(if is_slow { 4_000 } else { 1_500 }),
        in_all: REQUEST_WAIT,
    };
    let read = |reply| answer::read(node, method, reply);
    server.attempt(&request, waits, read).await
}
