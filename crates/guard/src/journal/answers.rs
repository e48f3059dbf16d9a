//! Noting that an outcome was written to its caller. A client may kill its server the moment that it
//! has read one, which leaves no time for a transaction. So each answer has a file that is made
//! before it is written and filled straight after, and the next write takes those into the journal.
//! A note that is lost only makes a repeat ask.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chaingate_core::file::{create_private_folder, open_private};
use chaingate_core::{Result, lock, random};

use super::tx::from_word;
use super::{Fault, Journal, JournalTx, Store};
use crate::state::{State, WriteSummary};

/// How long a caller may take to read its answer before that counts as lost.
const READING_TIME: Duration = Duration::from_secs(120);

/// An outcome that is about to be written to a caller. If this is dropped, it was not.
#[derive(Debug)]
pub struct Answering {
    journal: Journal,
    write: WriteSummary,
    note: Option<(File, PathBuf)>,
}

impl Journal {
    pub(crate) fn answering(&self, write: WriteSummary) -> Answering {
        let note = self.0.answers().and_then(|folder| {
            create_private_folder(&folder).ok()?;
            let path = folder.join(hex::encode(random::<8>().ok()?));
            Some((open_private(&path).ok()?, path))
        });
        Answering {
            journal: self.clone(),
            write,
            note,
        }
    }

    /// Takes the notes into the journal. Gives whether an answer is still being written.
    pub(crate) async fn collect_answers(&self) -> Result<bool> {
        let Some(folder) = self.0.answers() else {
            return Ok(false);
        };
        let (mut filled, mut is_open) = (Vec::new(), false);
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(note) = entry.metadata() else { continue };
            let age = note.modified().ok().and_then(|made| made.elapsed().ok());
            match note.len() {
                0 if age.is_some_and(|age| age > READING_TIME) => {
                    drop(fs::remove_file(entry.path()))
                }
                0 => is_open = true,
                _ => filled.push(entry.path()),
            }
        }
        if !filled.is_empty() {
            let paths = filled.clone();
            self.change(move |tx| paths.iter().try_for_each(|path| tx.take_note(path)))
                .await?;
            filled.iter().for_each(|path| drop(fs::remove_file(path)));
        }
        Ok(is_open)
    }
}

impl Answering {
    pub fn written(mut self) {
        let WriteSummary { id, state, .. } = &self.write;
        if let Some((mut file, _)) = self.note.take() {
            let _ = file.write_all(format!("{id} {state}").as_bytes());
        } else if let Store::Memory(memory) = &*self.journal.0
            && let Some(db) = &*lock(memory)
        {
            let _ = JournalTx { db, disk: None }.record_answer(id, *state);
        }
    }
}

impl Drop for Answering {
    fn drop(&mut self) {
        let _ = self.note.take().map(|(_, path)| fs::remove_file(path));
    }
}

impl Store {
    fn answers(&self) -> Option<PathBuf> {
        match self {
            Self::Memory(_) => None,
            Self::Disk(disk) => Some(disk.answers()),
        }
    }
}

impl JournalTx<'_> {
    /// Another process may have taken it first.
    fn take_note(&self, path: &Path) -> Result<(), Fault> {
        let text = fs::read_to_string(path).unwrap_or_default();
        let note = text.split_once(' ');
        match note.and_then(|(id, state)| Some((id, from_word::<State>(state.to_owned()).ok()?))) {
            Some((id, state)) => self.record_answer(id, state),
            None => Ok(()),
        }
    }
}
