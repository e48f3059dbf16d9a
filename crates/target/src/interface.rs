//! A target's methods, and what can be asked of them.

use async_trait::async_trait;
use chaingate_core::shape::ShapeId;
use chaingate_core::{Code, Error, Json, JsonObject, Reply, Result, Trust};
use chaingate_guard::{CallId, Guard};

use crate::{Holding, Method, Prepared};

/// Where a long read says what it is doing.
pub type Report = tokio::sync::watch::Sender<String>;

/// What `events` was asked for.
#[derive(Debug)]
pub struct EventQuery {
    pub event: String,
    pub filter: JsonObject,
    pub from_block: Option<u64>,
    pub to_block: Option<u64>,
    pub limit: usize,
}

/// When and as whom a contract is read. By default that is now, and as the signer.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct CallContext {
    pub block: Option<u64>,
    pub from: Option<String>,
}

/// A target at one version of its code.
#[async_trait]
pub trait Interface: Send + Sync {
    /// Sorted by name.
    fn methods(&self) -> &[Method];

    /// Where the interface came from.
    fn origin(&self) -> Json {
        serde_json::json!({"source": "built-in"})
    }

    /// Each entry that cannot be supported, and why.
    fn skipped(&self) -> &[String] {
        &[]
    }

    /// Whose word the interface is. `None` for the operator's own file.
    fn trust(&self) -> Option<Trust> {
        None
    }

    /// The declaration of `method`, or of one `part` of it, with every type that it uses.
    /// Gives the name of the language, then the text.
    fn source(&self, method: &Method, part: Option<ShapeId>) -> (&'static str, String);

    /// Whether a write may be asked for, or what is missing.
    async fn writable(&self) -> Result<()>;

    /// Whether `read` takes a write, and tries it without sending it.
    fn simulates_writes(&self) -> bool {
        false
    }

    /// Runs a read, or an [`crate::Effect::Action`].
    async fn read(&self, method: &Method, arguments: &JsonObject, certified: bool)
    -> Result<Reply>;

    async fn read_in(&self, _: &Method, _: &JsonObject, _: &CallContext) -> Result<Reply> {
        Err(Error::new(
            Code::InvalidArgument,
            "`block` and `from` are only for a contract. Leave them out.",
        ))
    }

    /// Whether it is a token or a coin.
    fn is_asset(&self) -> bool {
        false
    }

    /// The signer's, unless `owner` is given. `None` where there is no such owner on its chain.
    async fn holding(&self, _owner: Option<&str>) -> Result<Option<Holding>> {
        Ok(None)
    }

    /// A transaction by its hash, or a ledger's block by its index.
    async fn transaction(&self, _id: &str) -> Result<Reply> {
        Err(Error::new(
            Code::InvalidArgument,
            "Only a chain, a contract or a ledger has transactions. whoami lists the targets and their kinds.",
        ))
    }

    async fn events(&self, _: &EventQuery, _: &Report) -> Result<Reply> {
        Err(Error::new(
            Code::InvalidArgument,
            "Only a contract has events. whoami lists the targets and their kinds.",
        ))
    }

    /// Arguments written as Candid text, in the form that `read` and `prepare` take.
    async fn parse_candid(&self, _: &Method, _: &str) -> Result<JsonObject> {
        Err(Error::new(
            Code::InvalidArgument,
            "`candid` is only for a canister. Give `args`.",
        ))
    }

    /// A call as bytes, to be carried in another call's arguments.
    async fn encode(&self, _: &Method, _: &JsonObject) -> Result<Vec<u8>> {
        Err(Error::new(
            Code::InvalidArgument,
            "Only a contract's or a canister's call can be written as bytes.",
        ))
    }

    /// The latest payments of `owner`, or of the signer, in the blocks before `before`.
    async fn payments(&self, _owner: Option<&str>, _before: Option<u64>) -> Result<Reply> {
        Err(Error::new(
            Code::InvalidArgument,
            "Only a ledger has payments. For a contract, search its `events`.",
        ))
    }

    /// Whether a write is a payment, whose tool lists `idempotency_key`.
    fn pays(&self, _: &Method) -> bool {
        false
    }

    /// Whether a write does only what the chain shows to be undone, so that its key can be used to finish it.
    fn resumes(&self, _: &Method) -> bool {
        false
    }

    /// What a plan of this write would be known by, whether or not one could be made now.
    async fn identify(&self, method: &Method, arguments: &JsonObject) -> Result<CallId>;

    /// Reads a write's arguments, checks it and plans it. Signs nothing with the user's key.
    async fn prepare(
        &self,
        method: &Method,
        arguments: &JsonObject,
        guard: &Guard,
    ) -> Result<Prepared>;

    fn method(&self, name: &str) -> Option<&Method> {
        let methods = self.methods();
        let at = methods.binary_search_by(|method| method.name.as_str().cmp(name));
        methods.get(at.ok()?)
    }
}
