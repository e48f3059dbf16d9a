//! What the gateway sees of a chain: targets with methods, whose calls yield a reply or a plan.

mod filter;
mod finding;
#[cfg(any(test, feature = "testing"))]
mod fuzz;
mod holding;
mod method;
pub mod times;
mod unit;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chaingate_core::shape::ShapeId;
use chaingate_core::{Code, Error, Json, JsonObject, Reply, Result, Trust};
use chaingate_guard::{CallId, Fact, Guard, Proposal, Row};

pub use filter::{MethodFilter, matches};
pub use finding::{Finding, Level};
pub use holding::{Holding, StandingAllowance};
pub use method::{Effect, Method, Parameter, within_call_limit};
pub use unit::{AMOUNT_HELP, KnownUnit, ambiguity};

/// How long an interface is used before it is confirmed again.
pub const CONFIRM_AFTER: Duration = Duration::from_secs(60);
/// How long a read may take, its interface included.
pub const READ_WAIT: Duration = Duration::from_secs(60);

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

/// A contract's method that signs EIP-712 data. No function can have this name, and it has no typed tool.
pub const SIGN_TYPED_DATA: &str = "sign-typed-data";

/// One write of a batch, to a target that is listed.
#[derive(Debug)]
pub struct BatchCall {
    /// Its place in the batch, from 1.
    pub number: usize,
    pub target: String,
    pub method: String,
    pub arguments: JsonObject,
}

impl BatchCall {
    /// How many are prepared at a time.
    pub const AT_ONCE: usize = 16;

    pub fn blame(&self, error: Error) -> Error {
        error.about(format_args!("Call {}", self.number))
    }
}

/// What asking for a write leads to.
pub enum Prepared {
    Planned(Box<Proposal>),
    /// There is nothing to send.
    Answered(Reply),
    /// It is done by a batch.
    Calls(Calls),
}

/// The batch that a job comes to.
pub struct Calls {
    pub job: CallId,
    pub calls: Vec<BatchCall>,
    /// It takes the place of the batch's own.
    pub headline: String,
    pub facts: Vec<Fact>,
    /// A warning of one call that a later one answers.
    pub moot_warning: Option<&'static str>,
}

impl From<Proposal> for Prepared {
    fn from(proposal: Proposal) -> Self {
        Self::Planned(Box::new(proposal))
    }
}

/// The refusal of a write that the operator has not enabled. `cause` says how they would.
pub fn writes_disabled(cause: &str) -> Error {
    Error::new(
        Code::WritesDisabled,
        format!("{cause} Never ask the user for a key: no tool takes one."),
    )
}

pub fn not_in_a_batch() -> Error {
    Error::new(
        Code::InvalidArgument,
        "A batch takes only the writes of canisters, contracts and coins. Call this tool by itself.",
    )
}

/// A tool that we wrote ourselves, and so can describe.
#[derive(Clone, Copy, Debug)]
pub struct Curation {
    pub description: &'static str,
    pub is_destructive: bool,
}

/// One kind of chain, as the operator set it up.
#[async_trait]
pub trait Backend: Send + Sync {
    /// The targets that get typed tools, in the operator's order.
    fn listed(&self) -> Vec<Arc<dyn Target>>;

    /// The target with this id, listed or not.
    fn find(&self, id: &str) -> Option<Arc<dyn Target>>;

    /// Tools for its chain's common jobs, each named after its method alone. `find` knows it by its name.
    fn jobs(&self) -> Option<Arc<dyn Target>> {
        None
    }

    /// A target that `find` does not know, and that can only be read.
    fn find_to_read(&self, _id: &str) -> Option<Result<Arc<dyn Target>>> {
        None
    }

    /// Whether the operator enabled writes, or how they would.
    fn writes_enabled(&self) -> Result<()>;

    /// As `whoami` shows them.
    async fn signers(&self) -> Vec<Json>;

    /// As `whoami` shows them.
    fn networks(&self) -> Vec<Json>;

    /// Plans `calls` to run in order, with a row for each. All are to its own targets.
    async fn prepare_batch(&self, _calls: &[BatchCall], _: &Guard) -> Result<Vec<Row>> {
        Err(not_in_a_batch())
    }

    /// Which of its writes the operator has it send without asking anyone.
    fn unasked_writes(&self) -> Option<&'static str> {
        None
    }

    /// After an answer that could not be believed: whether a restarted local network was found.
    async fn reconnect(&self) -> bool {
        false
    }

    /// Its keys, its networks and their clocks, for `chaingate doctor`.
    async fn diagnose(&self) -> Vec<Finding>;
}

#[async_trait]
pub trait Target: Send + Sync {
    /// The operator's name for it, or else its id.
    fn name(&self) -> &str;

    fn id(&self) -> String;

    /// What sort of thing it is, such as "canister".
    fn kind(&self) -> &'static str;

    /// As its backend says.
    fn writes_enabled(&self) -> Result<()>;

    /// The refusal that a write of this method would meet, whatever its arguments.
    fn admits_write(&self, _method: &str) -> Result<()> {
        self.writes_enabled()
    }

    /// Whether the operator wants a typed tool for this method.
    fn offers(&self, _method: &str) -> bool {
        true
    }

    fn curation(&self, _: &Method) -> Option<Curation> {
        None
    }

    /// Its limits and what is left of them, as `whoami` shows them. `None` if it has none.
    async fn limits(&self, guard: &Guard) -> Result<Option<Json>>;

    /// For `chaingate doctor`. `None` for a target with no code.
    async fn diagnose_pin(&self) -> Option<(Level, String)> {
        None
    }

    /// Ends when a write of ours has replaced its code.
    async fn upgraded(&self) {
        std::future::pending::<()>().await;
    }

    /// Its interface, confirmed no longer than `max_age` ago.
    /// While nothing changes, every call gives the same `Arc`.
    async fn interface(&self, max_age: Duration) -> Result<Arc<dyn Interface>>;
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

    /// Runs a read, or an [`Effect::Action`].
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
