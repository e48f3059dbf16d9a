//! The gateway for the operator's settings as they are now, which is replaced when those change.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use async_trait::async_trait;
use chaingate_core::{Code, Error, JsonObject, Result, lock};
use chaingate_guard::{CallId, Guard, Revision, Rules};
use chaingate_target::{Prepared, Report};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::request::{PREPARE_WAIT, Request};
use super::{Approval, Dispatch, Gateway, Parts};

/// Only for telling a client of new tools. A call looks for itself.
const LOOK_EVERY: Duration = Duration::from_secs(1);

/// Where the settings come from.
pub trait Setup: Send + Sync {
    /// Quick enough to ask before every call.
    fn has_changed(&self) -> bool;

    /// `None` if they are as they were, or cannot be used, which stops writes until they can. It may block.
    fn reload(&self) -> Option<Parts>;
}

pub struct Current {
    gateway: Mutex<Arc<Gateway>>,
    guard: Guard,
    setup: Option<Arc<dyn Setup>>,
    reloading: tokio::sync::Mutex<()>,
}

/// Plans one call again under whatever gateway has replaced the one that planned it.
struct Replanning {
    current: Arc<Current>,
    request: Request,
    call: CallId,
    /// The latest gateway that has planned it, and its plan unless it was the first.
    latest: Mutex<(Weak<Gateway>, Option<Revision>)>,
}

impl Current {
    /// With no `setup`, it never changes.
    pub fn new(gateway: Gateway, setup: Option<Arc<dyn Setup>>) -> Arc<Self> {
        Arc::new(Self {
            guard: gateway.guard.clone(),
            gateway: Mutex::new(Arc::new(gateway)),
            setup,
            reloading: tokio::sync::Mutex::default(),
        })
    }

    pub fn guard(&self) -> &Guard {
        &self.guard
    }

    pub async fn gateway(self: &Arc<Self>) -> Arc<Gateway> {
        if let Some(setup) = &self.setup {
            // Nobody may get the old gateway while the new one is being made.
            let is_reloading = || self.reloading.try_lock().is_err();
            if setup.has_changed() || is_reloading() {
                // In a task of its own, so that a cancelled call cannot lose the new settings.
                let _ = tokio::spawn(Arc::clone(self).reload(Arc::clone(setup))).await;
            }
        }
        Arc::clone(&lock(&self.gateway))
    }

    /// Marked each time that a tool list which was given out stops being true.
    pub fn changes(&self) -> watch::Receiver<()> {
        lock(&self.gateway).catalog.changes().subscribe()
    }

    /// Notices changes while no call is made.
    pub async fn watch(self: Arc<Self>) {
        loop {
            sleep(LOOK_EVERY).await;
            self.gateway().await;
        }
    }

    /// `gateway` is the one that was current when the call came.
    pub async fn call(
        self: &Arc<Self>,
        gateway: &Arc<Gateway>,
        (tool, arguments): (&str, &JsonObject),
        approval: Approval<'_>,
        report: &Report,
    ) -> Dispatch {
        let mut dispatch = gateway.call(tool, arguments, approval, report).await;
        if let Dispatch::Proposed(proposal, asked) = &mut dispatch {
            for (proposal, request) in proposal.each_call().into_iter().zip(&asked.requests) {
                proposal.rules = Some(Arc::new(Replanning {
                    current: Arc::clone(self),
                    request: request.clone(),
                    call: proposal.plan.call,
                    latest: Mutex::new((Arc::downgrade(gateway), None)),
                }));
            }
        }
        dispatch
    }

    async fn reload(self: Arc<Self>, setup: Arc<dyn Setup>) {
        let _turn = self.reloading.lock().await;
        let reload = move || setup.reload();
        let Ok(Some(parts)) = tokio::task::spawn_blocking(reload).await else {
            return;
        };
        let old = Arc::clone(&lock(&self.gateway));
        let new = Arc::new(old.succeeded_by(parts));
        *lock(&self.gateway) = Arc::clone(&new);
        if old.catalog.was_asked() {
            tokio::spawn(async move {
                let (before, now) = tokio::join!(old.tools(), new.tools());
                if before != now {
                    new.catalog.changes().send_replace(());
                }
            });
        }
    }
}

#[async_trait]
impl Rules for Replanning {
    async fn revise(&self) -> Result<Option<Revision>> {
        loop {
            let gateway = self.current.gateway().await;
            gateway.is_running()?;
            let (planner, revision) = lock(&self.latest).clone();
            if planner.ptr_eq(&Arc::downgrade(&gateway)) {
                return Ok(revision);
            }
            let revision = self.replan(&gateway).await?;
            *lock(&self.latest) = (Arc::downgrade(&gateway), Some(revision));
        }
    }
}

impl Replanning {
    async fn replan(&self, gateway: &Gateway) -> Result<Revision> {
        let changed = |error: Error| error.about("The settings changed while this write waited");
        let [name, _] = &self.request.target;
        let target = gateway.find(name).map_err(changed)?;
        let due = Instant::now() + PREPARE_WAIT;
        match gateway
            .propose(&self.request, &*target, due)
            .await
            .map_err(changed)?
        {
            (Prepared::Planned(new), ..) if new.plan.call == self.call => Ok(Revision {
                routine: new.plan.routine && new.plan.doubt.is_none(),
                terms: new.plan.terms,
            }),
            _ => Err(changed(Error::unsent(
                Code::TermsChanged,
                "it would now be another call.",
                "Call again.",
            ))),
        }
    }
}
