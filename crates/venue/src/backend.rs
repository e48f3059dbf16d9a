//! A venue as the gateway sees it: a backend with one target, whose methods are its tools.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use chaingate_core::shape::ShapeId;
use chaingate_core::{Error, Json, JsonObject, Reply, Result};
use chaingate_evm::curated::{Chain, Snapshot, call_id};
use chaingate_evm::refuse_certified;
use chaingate_guard::{CallId, Guard};
use chaingate_target::{Backend, Curation, Finding, Interface, Level, Method, Prepared, Target};

use crate::tool::Tool;

pub trait Curated: Send + Sync + Sized + 'static {
    const NAME: &'static str;

    fn tools() -> Vec<Tool<Self>>;

    fn chain(&self) -> &Chain;

    /// Whether the operator enabled its writes, or how they would.
    fn writes_enabled(&self) -> Result<()> {
        self.chain().writer().map(drop)
    }

    /// Whether the contracts on the chain are those that it was written for.
    fn check_contracts(&self) -> impl Future<Output = Result<()>> + Send;

    /// Its own limits and what is left of them, as `whoami` shows them.
    fn limits(&self) -> impl Future<Output = Result<Json>> + Send;
}

pub struct Venue<V>(Arc<Toolbox<V>>);

struct Toolbox<V> {
    venue: Arc<V>,
    /// Both are sorted by name.
    tools: Vec<Tool<V>>,
    methods: Vec<Method>,
}

impl<V: Curated> Venue<V> {
    pub fn new(venue: V) -> Self {
        let mut tools = V::tools();
        tools.sort_by(|a, b| a.method.name.cmp(&b.method.name));
        tools
            .iter_mut()
            .for_each(|it| it.method.names = venue.chain().names().clone());
        let methods = tools.iter().map(|tool| tool.method.clone()).collect();
        Self(Arc::new(Toolbox {
            venue: Arc::new(venue),
            tools,
            methods,
        }))
    }
}

impl<V: Curated> Toolbox<V> {
    fn tool(&self, method: &Method) -> Result<&Tool<V>> {
        let tool = self.tools.iter().find(|it| it.method.name == method.name);
        tool.ok_or_else(|| Error::internal("a venue's method has no tool"))
    }

    async fn run(&self, method: &Method, arguments: &JsonObject) -> Result<Prepared> {
        let run = self.tool(method)?.run(&self.venue, arguments);
        Snapshot::default().run(run).await
    }
}

#[async_trait]
impl<V: Curated> Backend for Venue<V> {
    fn listed(&self) -> Vec<Arc<dyn Target>> {
        vec![Arc::new(Self(Arc::clone(&self.0)))]
    }

    fn find(&self, _: &str) -> Option<Arc<dyn Target>> {
        None
    }

    fn writes_enabled(&self) -> Result<()> {
        self.0.venue.writes_enabled()
    }

    async fn signers(&self) -> Vec<Json> {
        Vec::from_iter(self.0.venue.chain().describe_signer().await)
    }

    async fn diagnose(&self) -> Vec<Finding> {
        self.0.venue.chain().diagnose().await
    }

    fn networks(&self) -> Vec<Json> {
        vec![self.0.venue.chain().describe()]
    }
}

#[async_trait]
impl<V: Curated> Target for Venue<V> {
    fn name(&self) -> &str {
        V::NAME
    }

    fn id(&self) -> String {
        V::NAME.to_owned()
    }

    fn kind(&self) -> &'static str {
        "venue"
    }

    fn writes_enabled(&self) -> Result<()> {
        self.0.venue.writes_enabled()
    }

    fn curation(&self, method: &Method) -> Option<Curation> {
        Some(Curation {
            description: method.note?,
            is_destructive: self.0.tool(method).ok()?.is_destructive,
        })
    }

    async fn limits(&self, _: &Guard) -> Result<Option<Json>> {
        self.0.venue.limits().await.map(Some)
    }

    async fn diagnose_pin(&self) -> Option<(Level, String)> {
        Some(self.0.venue.check_contracts().await.map_or_else(
            |error| (Level::Failure, error.to_string()),
            |()| (Level::Ok, "holds".to_owned()),
        ))
    }

    async fn interface(&self, _: Duration) -> Result<Arc<dyn Interface>> {
        Ok(Arc::clone(&self.0) as _)
    }
}

#[async_trait]
impl<V: Curated> Interface for Toolbox<V> {
    fn methods(&self) -> &[Method] {
        &self.methods
    }

    fn source(&self, method: &Method, _: Option<ShapeId>) -> (&'static str, String) {
        ("description", method.note.unwrap_or_default().to_owned())
    }

    async fn writable(&self) -> Result<()> {
        self.venue.writes_enabled()
    }

    async fn read(
        &self,
        method: &Method,
        arguments: &JsonObject,
        certified: bool,
    ) -> Result<Reply> {
        refuse_certified(certified)?;
        match self.run(method, arguments).await? {
            Prepared::Answered(reply) => Ok(reply),
            _ => Err(Error::internal("a read made a plan")),
        }
    }

    fn pays(&self, method: &Method) -> bool {
        self.tool(method).is_ok_and(|tool| tool.pays)
    }

    async fn identify(&self, method: &Method, arguments: &JsonObject) -> Result<CallId> {
        call_id(self.venue.chain(), &self.tool(method)?.identity(arguments)?).await
    }

    async fn prepare(
        &self,
        method: &Method,
        arguments: &JsonObject,
        _: &Guard,
    ) -> Result<Prepared> {
        self.run(method, arguments).await
    }
}
