//! The tools: which there are, and what a call of one leads to. Knows no chain and no protocol.

mod answer;
mod asked;
mod assets;
mod batch;
mod catalog;
mod current;
mod cut;
mod definitions;
mod diagnose;
mod events;
mod fields;
mod fixed;
mod footprint;
mod given;
mod inspect;
mod invoke;
mod jobs;
mod names;
mod nested;
mod part;
mod request;
mod search;
mod size;
mod status;
mod tool;
mod writes;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use chaingate_core::{Code, Error, JsonObject, Live, Result, Sent, budget, untrusted};
use chaingate_guard::{Guard, Proposal, Submission};
use chaingate_target::{Backend, READ_WAIT, Report, Target};
use futures_util::future::join_all;
use tokio::sync::{OnceCell, watch};
use tokio::time::timeout;

use crate::approval::Approve;
use catalog::Catalog;
use fixed::Fixed;

pub use answer::{Answer, Role};
pub use asked::Asked;
pub use current::{Current, Setup};
pub use footprint::Listed;
pub use tool::Tool;

const CATCH_UP_WAIT: Duration = Duration::from_millis(500);

/// The tools under one version of the operator's settings.
pub struct Gateway {
    backends: Vec<Arc<dyn Backend>>,
    approve: Approve,
    listed: Listed,
    key_exposure: Option<String>,
    catalog: Arc<Catalog>,
    guard: Guard,
    /// Fails while every write is stopped, whatever the settings allow.
    running: Live<(), Error>,
    /// Whether earlier settings took writes, which can then still be asked about.
    had_writes: bool,
    caught_up: OnceCell<()>,
}

/// What the operator's settings come to.
#[derive(Default)]
pub struct Parts {
    /// The first is the one that an operator who set up none is told about.
    pub backends: Vec<Arc<dyn Backend>>,
    pub approve: Approve,
    pub listed: Listed,
    /// Whether the agent can reach a key, in words. `None` if there is no key.
    pub key_exposure: Option<String>,
}

/// Says how this caller would be asked about a write.
pub type Approval<'a> = &'a (dyn Fn() -> String + Sync);

/// What a call leads to.
pub enum Dispatch {
    Answered(Answer),
    /// A write that passed every check, and now needs a person.
    Proposed(Box<Proposal>, Asked),
    /// A write whose key names an earlier one.
    Replayed(Submission),
    /// There is no such tool. Says so, and what to try.
    UnknownTool(String),
}

impl Gateway {
    pub fn new(parts: Parts, guard: Guard, running: Live<(), Error>) -> Self {
        Self {
            catalog: Arc::new(Catalog::new(&parts.backends, watch::Sender::new(()))),
            backends: parts.backends,
            approve: parts.approve,
            listed: parts.listed,
            key_exposure: parts.key_exposure,
            guard,
            running,
            had_writes: false,
            caught_up: OnceCell::new(),
        }
    }

    /// The gateway that takes this one's place. Whoever listens for changes goes on hearing them.
    fn succeeded_by(&self, parts: Parts) -> Self {
        Self {
            catalog: Arc::new(Catalog::new(
                &parts.backends,
                self.catalog.changes().clone(),
            )),
            backends: parts.backends,
            approve: parts.approve,
            listed: parts.listed,
            key_exposure: parts.key_exposure,
            guard: self.guard.clone(),
            running: self.running.clone(),
            had_writes: self.had_writes || self.writes_enabled().is_ok(),
            caught_up: OnceCell::new(),
        }
    }

    pub fn approve(&self) -> Approve {
        self.approve
    }

    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    /// The fixed tools, then each listed target's. It is the same for every client.
    pub async fn tools(&self) -> Vec<Arc<Tool>> {
        self.list(self.listed).await.0
    }

    /// With those that are folded.
    pub async fn all_tools(&self) -> Vec<Arc<Tool>> {
        self.list(Listed::All).await.0
    }

    /// Says which targets' tools are left out of the list, if any are.
    pub async fn folded(&self) -> Option<String> {
        let (_, names) = self.list(self.listed).await;
        (!names.is_empty()).then(|| format!("The tools of {} are folded: find_methods, query and call reach them, and --tools all lists them.", footprint::in_short(&names)))
    }

    async fn list(&self, listed: Listed) -> (Vec<Arc<Tool>>, Vec<String>) {
        let groups = self.catalog.groups().await;
        let has_kind = |kind| self.catalog.targets().any(|target| target.kind() == kind);
        let writes_to = |kind| {
            self.catalog
                .targets()
                .any(|it| it.kind() == kind && it.writes_enabled().is_ok())
        };
        let fixed = Fixed::ALL.into_iter().filter(|fixed| match fixed {
            Fixed::Call | Fixed::WriteStatus => self.writes_enabled().is_ok(),
            Fixed::Batch => ["canister", "contract", "chain"].into_iter().any(writes_to),
            Fixed::SignTypedData => writes_to("contract"),
            Fixed::Payments => self.catalog.has_an_asset(|kind| kind == "canister"),
            Fixed::FindMethods => self.catalog.targets().next().is_some(),
            Fixed::Events => has_kind("contract"),
            Fixed::Holdings | Fixed::Transaction => self.catalog.has_an_asset(|_| true),
            _ => true,
        });
        let fixed = fixed.map(|fixed| Arc::new(fixed.tool())).collect();
        // A chain is listed for the sake of its contracts.
        let is_alone = self
            .catalog
            .targets()
            .filter(|it| it.kind() != "chain")
            .count()
            <= 1;
        listed.choose(fixed, self.job_tools(&groups).await, groups, is_alone)
    }

    /// Why a listed target has no tools, for each that has none.
    pub fn missing_tools(&self) -> Vec<String> {
        self.catalog.problems()
    }

    async fn call(
        &self,
        tool: &str,
        arguments: &JsonObject,
        approval: Approval<'_>,
        report: &Report,
    ) -> Dispatch {
        tracing::debug!("Calling {}", untrusted::name(tool));
        let attempt = || self.dispatch(tool, arguments, approval, report);
        // Nothing is signed before a dispatch ends, so one can be made again.
        let attempts = pin!(async {
            let catch_up = || Box::pin(self.catch_up());
            self.caught_up.get_or_init(catch_up).await;

            let first = attempt().await;
            let failure = match &first {
                Ok(Dispatch::Answered(answer)) => answer.refusal(),
                Ok(_) => None,
                Err(error) => Some(error),
            };
            if failure.is_some_and(|it| it.is_silence() && it.sent == Sent::No)
                && self.reconnect().await
            {
                return Box::pin(attempt()).await;
            }
            first
        });
        let dispatch = timeout(READ_WAIT, budget::as_one_call(attempts)).await;
        let dispatch = dispatch.unwrap_or_else(|_| {
            let message =
                "No answer came in 60 s. Check the network and the connection, then try again.";
            Err(Error::new(Code::Unreachable, message))
        });
        dispatch.unwrap_or_else(|error| Dispatch::Answered(error.into()))
    }

    async fn reconnect(&self) -> bool {
        join_all(self.backends.iter().map(|backend| backend.reconnect()))
            .await
            .contains(&true)
    }

    /// The backends that the operator set up.
    fn in_use(&self) -> Vec<&dyn Backend> {
        let all = || self.backends.iter().map(|backend| &**backend);
        let used: Vec<_> = all()
            .filter(|backend| !backend.listed().is_empty() || backend.writes_enabled().is_ok())
            .collect();
        if used.is_empty() {
            all().take(1).collect()
        } else {
            used
        }
    }

    /// Whether any backend takes writes, or how the operator would enable them.
    fn writes_enabled(&self) -> Result<()> {
        self.in_use()
            .into_iter()
            .map(Backend::writes_enabled)
            .reduce(|one, other| one.or_else(|why| other.map_err(|_| why)))
            .unwrap_or_else(|| self.is_running())
    }

    fn is_running(&self) -> Result<()> {
        self.running.current()
    }

    fn find(&self, name_or_id: &str) -> Result<Arc<dyn Target>> {
        let wanted = name_or_id.trim();
        let named = self
            .catalog
            .targets()
            .find(|target| target.name() == wanted)
            .cloned();
        named.or_else(|| self.backends.iter().find_map(|backend| backend.find(wanted))).ok_or_else(|| {
            let suggestion = untrusted::did_you_mean(wanted, self.catalog.targets().map(|target| target.name()));
            let message = format!(
                "{} is not a listed name, a known name on mainnet, one listed contract's address, or a canister id with a right checksum.{suggestion} whoami lists the names.",
                untrusted::name(wanted)
            );
            Error::new(Code::UnknownTarget, message)
        })
    }

    fn find_to_read(&self, name_or_id: &str) -> Result<Arc<dyn Target>> {
        let unlisted = || {
            self.backends
                .iter()
                .find_map(|it| it.find_to_read(name_or_id.trim()))
        };
        self.find(name_or_id)
            .or_else(|unknown| unlisted().unwrap_or(Err(unknown)))
    }

    /// Another process may have just written. A journal that cannot be read stops no read, and refuses a write later.
    async fn catch_up(&self) {
        let _ = timeout(CATCH_UP_WAIT, self.guard.catch_up()).await;
    }

    async fn dispatch(
        &self,
        tool: &str,
        arguments: &JsonObject,
        approval: Approval<'_>,
        report: &Report,
    ) -> Result<Dispatch> {
        if self.backends.is_empty() && Fixed::named(tool) != Some(Fixed::Whoami) {
            self.is_running()?;
        }
        let mut dispatch = match Fixed::named(tool) {
            None => self.call_typed(tool, arguments).await,
            // Boxed, or every read would carry and copy the state of what it never does.
            Some(fixed) => Box::pin(self.call_fixed(fixed, arguments, approval, report)).await,
        };
        if let Ok(Dispatch::Proposed(_, asked)) = &mut dispatch {
            asked.verbatim = Some((tool.to_owned(), arguments.clone()));
        }
        dispatch
    }

    async fn call_fixed(
        &self,
        fixed: Fixed,
        arguments: &JsonObject,
        approval: Approval<'_>,
        report: &Report,
    ) -> Result<Dispatch> {
        let given = fixed.read(arguments)?;
        Ok(Dispatch::Answered(match fixed {
            Fixed::Whoami => self.whoami(&approval()).await,
            Fixed::WriteStatus => self.write_status(&given, report).await?,
            Fixed::FindMethods => self.find_methods(&given).await?,
            Fixed::ListMethods => self.list_methods(&given).await?,
            Fixed::DescribeMethod => self.describe_method(&given).await?,
            Fixed::Events => self.events(&given, report).await?,
            Fixed::Holdings => self.holdings(&given).await?,
            Fixed::Transaction => self.transaction(&given).await?,
            Fixed::Payments => self.payments(&given).await?,
            Fixed::Batch => return self.batch(&given).await,
            Fixed::SignTypedData => return self.sign_typed_data(&given).await,
            Fixed::Query => self.query(&given).await?,
            Fixed::Call => return self.call_named(&given).await,
        }))
    }
}
