//! A journal on disk. Each guard that is made of it stands for a process.

use std::path::PathBuf;
use std::sync::Arc;

use super::*;

pub struct Machine(tempfile::TempDir);

struct Chain(Settle);

#[async_trait::async_trait]
impl Recover for Chain {
    async fn settle(&self, _: &SignedStep) -> Option<Recovered> {
        Some(recovered(self.0, NOON + DAY))
    }
}

impl Machine {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn database(&self) -> PathBuf {
        self.path("state/journal.sqlite")
    }

    pub fn mark(&self) -> PathBuf {
        self.marks().path().to_owned()
    }

    pub fn marks(&self) -> Marks {
        Marks::new(&self.path("marks"), &self.path("config"))
    }

    pub fn journal(&self) -> Journal {
        Journal::on_disk(&self.path("state"), self.marks())
    }

    /// A process that cannot reach the chain.
    pub fn guard(&self) -> Guard {
        Guard::new(self.journal(), Vec::new())
    }

    /// A process whose chain, a day later, says this of any unsettled step.
    pub fn guard_told(&self, settle: Settle) -> Guard {
        Guard::new(self.journal(), vec![Arc::new(Chain(settle))])
    }

    /// Changes the journal behind the guard's back.
    pub fn edit(&self, sql: &str) {
        let db = rusqlite::Connection::open(self.database()).unwrap();
        db.execute_batch(sql).unwrap();
    }

    /// As it is stored, where a record of a batch has the state that its calls add up to.
    pub fn stored_state(&self, id: &str) -> String {
        let db = rusqlite::Connection::open(self.database()).unwrap();
        let sql = "SELECT state FROM writes WHERE id = ?1";
        db.query_row(sql, [id], |row| row.get(0)).unwrap()
    }

    /// Gives the id of a write whose process died this long after a yes, or else before any answer.
    pub async fn crash(&self, plan: Proposal, after_yes: Option<Duration>) -> String {
        let guard = self.guard();
        let life = async move {
            let (write, ticket) = open(&guard, plan).await;
            if let Some(after) = after_yes {
                guard.decide(&ticket, Verdict::Approved);
                sleep(after).await;
            }
            write.id()
        };
        // Its tasks, and so its locks, end with its runtime.
        let process = || {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            runtime
                .enable_time()
                .start_paused(true)
                .build()
                .unwrap()
                .block_on(life)
        };
        tokio::task::spawn_blocking(process).await.unwrap()
    }
}
