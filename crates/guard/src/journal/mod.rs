//! The journal: every write with its steps and spends, in SQLite.
//!
//! Each use takes one lock across processes, opens the file afresh and compares it with the
//! high-water mark. So a journal that is deleted or replaced under a running server is seen at once.

mod answers;
mod batches;
mod changes;
mod dates;
mod disk;
mod entry;
mod fault;
mod format;
mod mark;
mod past;
mod record;
mod settling;
mod soundness;
mod spends;
mod transfer;
mod tx;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use chaingate_core::{Error, Result, lock};
use rusqlite::Connection;

use disk::Disk;
use format::migrate;

pub use answers::Answering;
pub use changes::{Ending, NewStep};
pub use disk::Claim;
pub use entry::Entry;
pub use fault::Fault;
pub use mark::Marks;
pub use record::Record;
pub use tx::{Earlier, JournalTx};

#[derive(Clone, Debug)]
pub struct Journal(Arc<Store>);

#[derive(Debug)]
enum Store {
    /// Made at its first change.
    Memory(Mutex<Option<Connection>>),
    Disk(Disk),
}

impl Journal {
    /// A journal that ends with the process.
    pub fn in_memory() -> Self {
        Self(Arc::new(Store::Memory(Mutex::new(None))))
    }

    /// The journal in `state`, with its mark. Neither is touched before it is needed.
    pub fn on_disk(state: &Path, marks: Marks) -> Self {
        Self(Arc::new(Store::Disk(Disk::new(state, marks))))
    }

    /// Moves the journal and its mark aside, and gives where the journal went if there was one.
    pub fn archive(&self) -> Result<Option<PathBuf>> {
        match &*self.0 {
            Store::Memory(_) => Ok(None),
            Store::Disk(disk) => disk.archive().map_err(|fault| self.explain(fault)),
        }
    }

    /// The whole database, checked against its mark. `None` if there is none.
    pub fn export(&self) -> Result<Option<Vec<u8>>> {
        match &*self.0 {
            Store::Memory(_) => Ok(None),
            Store::Disk(disk) => disk.export().map_err(|fault| self.explain(fault)),
        }
    }

    /// Makes a journal in `state` with the rows of what [`Self::export`] gave, which is not trusted.
    pub fn import(state: &Path, exported: &[u8]) -> Result<()> {
        let disk = Disk::new(state, Marks::new(state, state));
        let (source, open) = (state.join("imported.sqlite"), disk.open()?);
        let copy = || {
            std::fs::write(&source, exported)?;
            transfer::copy_rows(&open.db, &source)?;
            Ok(std::fs::remove_file(&source)?)
        };
        copy().map_err(|fault: Fault| Self::on_disk(state, Marks::new(state, state)).explain(fault))
    }

    /// The lock that one signer's plans take in turn, or `None` while another has it.
    pub(crate) fn try_turn(&self, signer: &str, network: &str) -> Result<Option<Claim>> {
        match &*self.0 {
            Store::Memory(_) => Err(Error::internal(
                "writes that take turns need a journal on disk",
            )),
            Store::Disk(disk) => disk
                .try_turn(&format!("{network}/{signer}"))
                .map_err(|fault| self.explain(fault)),
        }
    }

    /// Gives the default, and creates nothing, where there is no journal yet.
    pub(crate) async fn read<T>(
        &self,
        look: impl FnOnce(&JournalTx<'_>) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T>
    where
        T: Default + Send + 'static,
    {
        self.blocking(|store| match store {
            Store::Memory(memory) => lock(memory).as_ref().map_or_else(
                || Ok(T::default()),
                |db| look(&JournalTx { db, disk: None }),
            ),
            Store::Disk(disk) => match disk.open_existing()? {
                Some(open) => look(&JournalTx {
                    db: &open.db,
                    disk: Some(disk),
                }),
                None => Ok(T::default()),
            },
        })
        .await
    }

    /// Runs `edit` in one transaction, which is on disk when this returns. An error undoes it.
    pub(crate) async fn change<T>(
        &self,
        edit: impl FnOnce(&JournalTx<'_>) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T>
    where
        T: Send + 'static,
    {
        self.blocking(|store| match store {
            Store::Memory(memory) => {
                let mut memory = lock(memory);
                let db = match &mut *memory {
                    Some(db) => db,
                    empty => {
                        let db = Connection::open_in_memory()?;
                        migrate(&db, 0)?;
                        empty.insert(db)
                    }
                };
                transact(db, None, edit)
            }
            Store::Disk(disk) => {
                let open = disk.open()?;
                disk.soundness.before_change();
                let output = transact(&open.db, Some(disk), edit)?;
                disk.soundness.after_change();
                disk.raise_mark(&open.db)?;
                Ok(output)
            }
        })
        .await
    }

    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T> {
        let store = Arc::clone(&self.0);
        let worked = tokio::task::spawn_blocking(move || work(&store))
            .await
            .map_err(Error::internal)?;
        worked.map_err(|fault| self.explain(fault))
    }

    /// An error goes to a model, so only the log names the file.
    fn explain(&self, fault: Fault) -> Error {
        let error = Error::from(fault);
        match &*self.0 {
            Store::Disk(disk) if error.code == chaingate_core::Code::JournalUnavailable => {
                tracing::warn!("{disk}: {error}");
                error.about("The journal")
            }
            _ => error,
        }
    }
}

fn transact<T>(
    db: &Connection,
    disk: Option<&Disk>,
    edit: impl FnOnce(&JournalTx<'_>) -> Result<T, Fault>,
) -> Result<T, Fault> {
    let transaction = db.unchecked_transaction()?;
    let output = edit(&JournalTx { db, disk })?;
    if db.execute("UPDATE journal SET changes = changes + 1", [])? != 1 {
        return Err(Fault::Corrupt);
    }
    transaction.commit()?;
    Ok(output)
}
