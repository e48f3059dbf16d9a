//! The high-water mark: how far the user's journal has come. It is kept apart from the journal, so
//! that removing or restoring that leaves it, and apart from the config, which people sync.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use chaingate_core::file::{create_private_folder, open_private};
use chaingate_core::untrusted;
use rusqlite::Connection;
use sha2::{Digest, Sha256};

use super::Fault;

pub struct Mark {
    pub id: String,
    pub changes: i64,
    /// The journal's path, for a person.
    pub place: String,
}

/// Where the mark is. A config folder has one on each machine, so a second journal cannot double its limits.
#[derive(Clone, Debug)]
pub struct Marks {
    own: PathBuf,
    /// Where format 1 kept it. It is removed once it has been taken over.
    in_config: PathBuf,
}

impl Mark {
    pub fn of(db: &Connection, database: &Path) -> Result<Self, Fault> {
        let place = place_of(database);
        Ok(db.query_row("SELECT id, changes FROM journal", [], |row| {
            Ok(Self {
                id: row.get(0)?,
                changes: row.get(1)?,
                place,
            })
        })?)
    }

    pub fn follows(&self, database: &Path) -> bool {
        self.place == place_of(database)
    }

    fn read(path: &Path) -> Result<Option<Self>, Fault> {
        let text = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => String::from_utf8(read?).map_err(|_| Fault::BadMark)?,
        };
        let [id, changes, place] = text.trim().splitn(3, ' ').collect::<Vec<_>>()[..] else {
            return Err(Fault::BadMark);
        };
        Ok(Some(Self {
            id: id.to_owned(),
            changes: changes.parse().map_err(|_| Fault::BadMark)?,
            place: place.to_owned(),
        }))
    }
}

/// Stored marks are compared with this, so it must not change with how messages show a path.
fn place_of(database: &Path) -> String {
    untrusted::visible(&database.to_string_lossy())
}

impl Marks {
    pub fn new(folder: &Path, config: &Path) -> Self {
        let plain: PathBuf = config.components().collect();
        let name = Sha256::digest(plain.as_os_str().as_encoded_bytes());
        Self {
            own: folder.join(format!("journal-{}.mark", hex::encode(&name[..8]))),
            in_config: config.join("journal.mark"),
        }
    }

    #[cfg(test)]
    pub fn path(&self) -> &Path {
        &self.own
    }

    pub(super) fn exist(&self) -> bool {
        self.own.exists() || self.in_config.exists()
    }

    /// One in the config folder may have been synced from another machine, whose journal is not here.
    pub(super) fn read(&self, database: &Path) -> Result<Option<Mark>, Fault> {
        if let Some(own) = Mark::read(&self.own)? {
            return Ok(Some(own));
        }
        let is_local = |mark: &Mark| {
            mark.follows(database) || Path::new(&mark.place).parent().is_some_and(Path::exists)
        };
        Ok(Mark::read(&self.in_config)?.filter(is_local))
    }

    pub(super) fn raise(&self, Mark { id, changes, place }: Mark) -> Result<(), Fault> {
        let draft = self.own.with_extension("new");
        self.own.parent().map(create_private_folder).transpose()?;
        let mut file = open_private(&draft)?;
        file.set_len(0)?;
        writeln!(file, "{id} {changes} {place}")?;
        file.sync_all()?;
        fs::rename(draft, &self.own)?;
        if matches!(Mark::read(&self.in_config), Ok(Some(old)) if old.id == id) {
            // Where it cannot be removed, it is still never read again.
            let _ = fs::remove_file(&self.in_config);
        }
        Ok(())
    }

    /// Each mark's path, and its path once archived under `name`.
    pub(super) fn archived(&self, name: &str) -> [(PathBuf, PathBuf); 2] {
        [&self.in_config, &self.own].map(|path| {
            (
                path.clone(),
                path.with_file_name(format!("{name}.old-mark")),
            )
        })
    }
}
