//! The typed tools of the listed targets, kept true as those come up, go away and are upgraded.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use chaingate_core::{Error, Result, lock};
use chaingate_target::{Backend, CONFIRM_AFTER, Effect, Interface, Target};
use tokio::sync::watch;
use tokio::time::{Instant, timeout, timeout_at};

use super::footprint::Group;
use super::{Tool, names};

/// How long the first list waits for targets. Later lists do not wait again.
const LIST_WAIT: Duration = Duration::from_millis(4_500);
/// How long one background check of a target may take.
const CHECK_WAIT: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// Typed tools stop here. `query` and `call` still reach the rest.
const MAX_LIST_CHARS: usize = 1_000_000;
/// Left free for the fixed tools.
const FIXED_CHARS: usize = 20_000;

pub struct Catalog {
    entries: Vec<Entry>,
    /// Set by the first list, which starts the watching: how long that list may wait.
    first_list_due: OnceLock<Instant>,
    was_listed: AtomicBool,
    changes: watch::Sender<()>,
}

struct Entry {
    target: Arc<dyn Target>,
    table: Mutex<Option<Arc<Table>>>,
    /// `None` until the first attempt ends.
    last_attempt: watch::Sender<Option<Result<()>>>,
}

/// One interface's tools.
pub struct Table {
    pub interface: Arc<dyn Interface>,
    /// One for each method, in the same order.
    names: Vec<Option<String>>,
    listed: Vec<(Arc<Tool>, usize)>,
}

impl Catalog {
    pub fn new(backends: &[Arc<dyn Backend>], changes: watch::Sender<()>) -> Self {
        let targets = backends.iter().flat_map(|backend| backend.listed());
        let entry = |target| Entry {
            target,
            table: Mutex::new(None),
            last_attempt: watch::Sender::new(None),
        };
        Self {
            entries: targets.map(entry).collect(),
            first_list_due: OnceLock::new(),
            was_listed: AtomicBool::new(false),
            changes,
        }
    }

    /// The targets that have answered. The first call waits a while for them.
    pub async fn loaded(self: &Arc<Self>) -> Vec<(Arc<dyn Target>, Arc<Table>)> {
        let due = *self.first_list_due.get_or_init(|| {
            for at in 0..self.entries.len() {
                tokio::spawn(keep_true(Arc::downgrade(self), at));
            }
            Instant::now() + LIST_WAIT
        });
        for entry in &self.entries {
            // A target that is late is announced as a change once it answers.
            let _ = timeout_at(
                due,
                entry.last_attempt.subscribe().wait_for(Option::is_some),
            )
            .await;
        }
        self.was_listed.store(true, Ordering::SeqCst);
        let loaded = |entry: &Entry| Some((Arc::clone(&entry.target), lock(&entry.table).clone()?));
        self.entries.iter().filter_map(loaded).collect()
    }

    pub async fn groups(self: &Arc<Self>) -> Vec<Group> {
        let (mut room, mut seen, mut groups) =
            (MAX_LIST_CHARS - FIXED_CHARS, HashSet::new(), Vec::new());
        for (target, table) in self.loaded().await {
            let fits = |(tool, size): &&(Arc<Tool>, usize)| {
                let fits = *size <= room && seen.insert(tool.name.clone());
                room -= if fits { *size } else { 0 };
                fits
            };
            let tools = table
                .listed
                .iter()
                .filter(fits)
                .map(|it| Arc::clone(&it.0))
                .collect();
            groups.push(Group {
                target: target.name().to_owned(),
                tools,
            });
        }
        groups
    }

    pub fn targets(&self) -> impl Iterator<Item = &Arc<dyn Target>> {
        self.entries.iter().map(|entry| &entry.target)
    }

    /// Among the targets that have answered.
    pub fn has_an_asset(&self, is_of_kind: impl Fn(&str) -> bool) -> bool {
        self.entries.iter().any(|entry| {
            is_of_kind(entry.target.kind())
                && lock(&entry.table)
                    .as_ref()
                    .is_some_and(|it| it.interface.is_asset())
        })
    }

    pub fn problems(&self) -> Vec<String> {
        let problem = |entry: &Entry| match &*entry.last_attempt.borrow() {
            None => Some(format!("{} has not answered yet.", entry.target.name())),
            Some(attempt) => attempt.as_ref().err().map(Error::to_string),
        };
        self.entries.iter().filter_map(problem).collect()
    }

    /// Marked each time that a list which was given out stops being true.
    pub fn changes(&self) -> &watch::Sender<()> {
        &self.changes
    }

    pub fn was_asked(&self) -> bool {
        self.first_list_due.get().is_some()
    }

    /// The listed targets that a tool of this name could belong to, the likeliest first.
    pub fn owners(&self, tool: &str) -> Vec<Arc<dyn Target>> {
        let targets = self.targets();
        let mut owners: Vec<_> = targets
            .filter(|target| {
                tool.starts_with(&names::prefix(target.name()))
                    || tool.starts_with(&format!("{}_", target.name()))
            })
            .cloned()
            .collect();
        owners.sort_by_key(|target| Reverse(target.name().len()));
        owners
    }

    /// Any target's interface. Whoever finds that a listed one has changed updates the list.
    pub async fn table(&self, target: &dyn Target, max_age: Duration) -> Result<Arc<Table>> {
        let loaded = target.interface(max_age).await;
        let Some(entry) = self
            .entries
            .iter()
            .find(|entry| entry.target.name() == target.name())
        else {
            return loaded.map(|interface| {
                Arc::new(Table {
                    interface,
                    names: Vec::new(),
                    listed: Vec::new(),
                })
            });
        };

        let mut current = lock(&entry.table);
        let before = current.clone();
        let table = loaded.map(|interface| match &before {
            Some(known) if Arc::ptr_eq(&known.interface, &interface) => Arc::clone(known),
            _ => Arc::new(self.tabulate(target, interface)),
        });
        match &table {
            Ok(table) => *current = Some(Arc::clone(table)),
            // A network that is down for a moment should not take the tools away.
            Err(error) if error.is_silence() => {}
            Err(_) => *current = None,
        }
        let unchanged = match (&before, &*current) {
            (Some(before), Some(now)) => Arc::ptr_eq(before, now) || before.listed == now.listed,
            (before, now) => before.is_none() && now.is_none(),
        };
        if !unchanged && self.was_listed.load(Ordering::SeqCst) {
            self.changes.send_replace(());
        }
        entry
            .last_attempt
            .send_replace(Some(table.as_ref().map(drop).map_err(Error::clone)));
        table
    }

    fn tabulate(&self, target: &dyn Target, interface: Arc<dyn Interface>) -> Table {
        for entry in interface.skipped() {
            tracing::warn!("{} skips {entry}", target.name());
        }
        let rivals: Vec<_> = self
            .entries
            .iter()
            .map(|entry| entry.target.name())
            .collect();
        let methods: Vec<_> = interface
            .methods()
            .iter()
            .map(|method| method.name.as_str())
            .collect();
        let names = names::assign(target.name(), &methods, &rivals)
            .into_iter()
            .zip(&methods);
        let names: Vec<_> = names
            .map(|(name, method)| name.filter(|_| target.offers(method)))
            .collect();
        let mut listed = Vec::new();
        let mut chars = 0;
        for (method, name) in interface.methods().iter().zip(&names) {
            if let Some(name) = name
                && (target.writes_enabled().is_ok() || method.effect == Effect::Read)
                && chars < MAX_LIST_CHARS
            {
                let tool = Tool::typed(name.clone(), target, method, interface.pays(method));
                let size = tool.size();
                chars += size;
                listed.push((Arc::new(tool), size));
            }
        }
        Table {
            interface,
            names,
            listed,
        }
    }
}

impl Table {
    /// Each method's name with its tool's, for those that have a tool.
    pub fn tools(&self) -> impl Iterator<Item = (&str, &str)> {
        let named = self.interface.methods().iter().zip(&self.names);
        named.filter_map(|(method, tool)| Some((method.name.as_str(), tool.as_deref()?)))
    }

    pub fn tool_of(&self, method: &str) -> Option<&str> {
        self.tools()
            .find_map(|(own, tool)| (own == method).then_some(tool))
    }
}

/// Confirms one target every minute, and sooner while it fails.
async fn keep_true(catalog: Weak<Catalog>, at: usize) {
    let mut retry = FIRST_RETRY;
    let mut max_age = CONFIRM_AFTER;
    let mut last_problem = None;
    while let Some(catalog) = catalog.upgrade() {
        let target = &*catalog.entries[at].target;
        let pause = match timeout(CHECK_WAIT, catalog.table(target, max_age)).await {
            Ok(Ok(_)) => {
                (retry, last_problem) = (FIRST_RETRY, None);
                CONFIRM_AFTER
            }
            failed => {
                if let Ok(Err(error)) = failed
                    && last_problem.replace(error.code) != Some(error.code)
                {
                    tracing::warn!("{error}");
                }
                retry = (retry * 2).min(LONGEST_RETRY);
                retry
            }
        };
        let target = Arc::clone(&catalog.entries[at].target);
        drop(catalog);
        max_age = Duration::ZERO;
        let _ = timeout(pause, target.upgraded()).await;
    }
}
