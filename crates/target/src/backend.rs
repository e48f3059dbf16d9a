//! A kind of chain, and the targets on it.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chaingate_core::{Json, Result};
use chaingate_guard::{Guard, Row};

use crate::{BatchCall, Finding, Interface, Level, Method, not_in_a_batch};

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
