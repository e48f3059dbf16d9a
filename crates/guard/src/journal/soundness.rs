//! Knowing that the journal's file is sound without reading all of it for each write. It is, if it was
//! checked today and only chaingate has changed it since.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use chaingate_core::file::open_private;
use chaingate_core::time::Timestamp;

/// Used only under the journal's lock.
#[derive(Debug)]
pub struct Soundness {
    database: PathBuf,
    /// Holds the stamp that the file had when it was last known to be sound.
    note: PathBuf,
    holds: AtomicBool,
}

impl Soundness {
    pub fn of(database: &Path) -> Self {
        Self {
            database: database.to_owned(),
            note: database.with_extension("checked"),
            holds: AtomicBool::new(false),
        }
    }

    pub fn before_change(&self) {
        let noted = fs::read_to_string(&self.note).ok();
        self.holds
            .store(noted.is_some() && noted == self.stamp(), SeqCst);
    }

    pub fn holds(&self) -> bool {
        self.holds.load(SeqCst)
    }

    pub fn was_checked(&self) {
        self.holds.store(true, SeqCst);
    }

    /// A note that is lost costs only a check.
    pub fn after_change(&self) -> Option<()> {
        let stamp = self.stamp().filter(|_| self.holds())?;
        let mut note = open_private(&self.note).ok()?;
        note.write_all(stamp.as_bytes()).ok()?;
        note.set_len(stamp.len() as u64).ok()
    }

    fn stamp(&self) -> Option<String> {
        // SQLite counts its own changes in the header, and the time shows anyone else's.
        let (mut file, mut header) = (File::open(&self.database).ok()?, [0; 32]);
        file.read_exact(&mut header).ok()?;
        let (modified, today) = (
            file.metadata().ok()?.modified().ok()?,
            Timestamp::now().to_string(),
        );
        Some(format!("{today:.10} {modified:?} {}", hex::encode(header)))
    }
}
