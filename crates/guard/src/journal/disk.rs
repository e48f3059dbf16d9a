//! The journal's files: the database, the lock on it, and each live write's claim.

use std::fmt;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use chaingate_core::file::{self, create_private_folder, open_private};
use chaingate_core::time::Timestamp;
use chaingate_core::untrusted;
use rusqlite::Connection;

use super::Fault;
use super::fault::Result;
use super::format::{FORMAT, format, migrate};
use super::mark::{Mark, Marks};
use super::soundness::Soundness;

const LOCK_WAIT: Duration = Duration::from_secs(15);
const LOCK_PAUSE: Duration = Duration::from_millis(3);

#[derive(Debug)]
pub struct Disk {
    folder: PathBuf,
    database: PathBuf,
    marks: Marks,
    pub soundness: Soundness,
}

/// The database, for as long as no other process can use it.
pub struct Open {
    pub db: Connection,
    _lock: File,
}

/// An operating-system lock, which ends with its process. It shows that a write is alive, or whose turn it is.
#[derive(Debug, Default)]
pub struct Claim {
    _lock: Option<File>,
    /// Removed with the lock, where no other process will ever take it.
    single_use: Option<PathBuf>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        // A file that is left behind is unlocked, which means the same.
        let _ = self.single_use.as_ref().map(fs::remove_file);
    }
}

impl Disk {
    pub fn new(folder: &Path, marks: Marks) -> Self {
        let database = folder.join("journal.sqlite");
        Self {
            folder: folder.to_owned(),
            soundness: Soundness::of(&database),
            database,
            marks,
        }
    }

    /// Opens the journal, or makes the first one.
    pub fn open(&self) -> Result<Open> {
        let open = self.connect()?;
        self.bring_up_to_date(&open.db)?;
        Ok(open)
    }

    pub fn open_existing(&self) -> Result<Option<Open>> {
        // The mark is made after the journal, so looking at it first sees no half-made pair.
        if !self.marks.exist() && !self.database.exists() {
            return Ok(None);
        }
        let open = self.connect()?;
        if format(&open.db)? == 0 {
            return Ok(None);
        }
        self.bring_up_to_date(&open.db)?;
        Ok(Some(open))
    }

    /// Called after each commit. A crash in between leaves the mark low, which is no fault.
    pub fn raise_mark(&self, db: &Connection) -> Result<(), Fault> {
        self.marks.raise(Mark::of(db, &self.database)?)
    }

    pub fn claim(&self, id: &str) -> Result<Claim, Fault> {
        let path = self.claim_path(id);
        path.parent().map(create_private_folder).transpose()?;
        let file = open_private(&path)?;
        file.try_lock().map_err(std::io::Error::from)?;
        Ok(Claim {
            _lock: Some(file),
            single_use: Some(path),
        })
    }

    pub fn answers(&self) -> PathBuf {
        self.folder.join("answers")
    }

    pub fn try_turn(&self, queue: &str) -> Result<Option<Claim>, Fault> {
        let folder = self.folder.join("turns");
        create_private_folder(&folder)?;
        let file = open_private(&folder.join(hex::encode(queue)))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Claim {
                _lock: Some(file),
                single_use: None,
            })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// In doubt, yes: a live write must never be taken for a dead one.
    pub fn is_claimed(&self, id: &str) -> bool {
        match File::open(self.claim_path(id)) {
            Ok(file) => file.try_lock().is_err(),
            Err(error) => error.kind() != ErrorKind::NotFound,
        }
    }

    pub fn export(&self) -> Result<Option<Vec<u8>>, Fault> {
        let held = self.open_existing()?;
        Ok(held
            .as_ref()
            .map(|_| fs::read(&self.database))
            .transpose()?)
    }

    pub fn archive(&self) -> Result<Option<PathBuf>, Fault> {
        let _lock = self.lock()?;
        if let Ok(newer) =
            Connection::open_with_flags(&self.database, rusqlite::OpenFlags::SQLITE_OPEN_READ_ONLY)
            && let Err(fault @ Fault::Newer(_)) = format(&newer)
        {
            return Err(fault);
        }
        let name = format!("journal-{}", Timestamp::now().0);
        let archived = self.folder.join(format!("{name}.sqlite"));
        let existed = self.database.exists();
        // The mark goes last: a crash before it leaves a journal that still refuses.
        let databases = [
            (self.database.clone(), archived.clone()),
            (
                self.database.with_extension("sqlite-journal"),
                archived.with_extension("sqlite-journal"),
            ),
        ];
        for (from, to) in databases.into_iter().chain(self.marks.archived(&name)) {
            match fs::rename(from, to) {
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        Ok(existed.then_some(archived))
    }

    fn bring_up_to_date(&self, db: &Connection) -> Result<()> {
        match format(db)? {
            FORMAT => Ok(()),
            0 => migrate(db, 0),
            older => {
                migrate(db, older)?;
                Ok(self.raise_mark(db)?)
            }
        }
    }

    fn claim_path(&self, id: &str) -> PathBuf {
        // An id from the file is not trusted to be a plain name.
        self.folder.join("claims").join(hex::encode(id))
    }

    /// Gives a database that is sound and as new as its mark, or that is empty and has no status.
    fn connect(&self) -> Result<Open, Fault> {
        let lock = self.lock()?;
        let mark = self.marks.read(&self.database)?;
        let lost = |mark: &Mark, fault| match mark.follows(&self.database) {
            true => fault,
            false => Fault::Elsewhere(untrusted::one_line(&mark.place)),
        };
        if let Some(mark) = mark.as_ref().filter(|_| !self.database.exists()) {
            return Err(lost(mark, Fault::Deleted));
        }
        // Made here, because SQLite would make it readable by others.
        drop(open_private(&self.database)?);
        let db = Connection::open(&self.database)?;
        // EXTRA also syncs the folder once the rollback file is gone, which is what commits.
        db.execute_batch(
            "PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;",
        )?;

        match (format(&db)?, mark) {
            (_, None) => {}
            (0, Some(mark)) => return Err(lost(&mark, Fault::Deleted)),
            (_, Some(mark)) => {
                let own = Mark::of(&db, &self.database)?;
                if own.id != mark.id || own.changes < mark.changes {
                    return Err(lost(&mark, Fault::RolledBack));
                }
            }
        }
        Ok(Open { db, _lock: lock })
    }

    fn lock(&self) -> Result<File, Fault> {
        create_private_folder(&self.folder)?;
        let file = open_private(&self.folder.join("journal.lock"))?;
        lock_within(file, LOCK_WAIT)
    }
}

impl fmt::Display for Disk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "The journal {}", file::shown(&self.database))
    }
}

fn lock_within(file: File, patience: Duration) -> Result<File, Fault> {
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if began.elapsed() < patience => {
                std::thread::sleep(LOCK_PAUSE)
            }
            Err(TryLockError::WouldBlock) => return Err(Fault::Busy),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    fn disk_in(folder: &Path) -> Disk {
        Disk::new(folder, Marks::new(folder, folder))
    }

    #[test]
    fn an_open_journal_is_locked_and_is_waited_for_only_so_long() {
        let folder = tempfile::tempdir().unwrap();
        let open = disk_in(folder.path()).open().unwrap();
        let wait = |patience| {
            let file = File::open(folder.path().join("journal.lock")).unwrap();
            let (tell, told) = mpsc::channel();
            std::thread::spawn(move || tell.send(lock_within(file, patience).map(drop)));
            told
        };
        let (hasty, patient) = (wait(LOCK_PAUSE), wait(LOCK_WAIT));
        let soon = LOCK_WAIT / 3;
        assert!(matches!(hasty.recv_timeout(soon), Ok(Err(Fault::Busy))));
        assert!(patient.recv_timeout(LOCK_PAUSE * 5).is_err());
        drop(open);
        assert!(matches!(patient.recv_timeout(soon), Ok(Ok(()))));
    }

    #[test]
    fn a_commit_waits_for_the_disk() {
        let folder = tempfile::tempdir().unwrap();
        let open = disk_in(folder.path()).open().unwrap();
        let pragma = |name| open.db.pragma_query_value(None, name, |row| row.get(0));
        assert_eq!(["synchronous", "fullfsync"].map(pragma), [Ok(3), Ok(1)]);
    }

    #[test]
    fn the_log_names_the_file() {
        let disk = disk_in(Path::new("state"));
        assert!(disk.to_string().ends_with("journal.sqlite"));
    }
}
