//! A settings file on disk.

use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use chaingate_core::file;

pub const MAX_CONFIG_BYTES: usize = 1024 * 1024;

pub fn read_text(path: &Path) -> Result<String> {
    file::read_text(path, MAX_CONFIG_BYTES).map_err(|error| anyhow!("the config file {error}"))
}

/// Empty if the file is not there.
pub fn text_or_empty(path: &Path) -> Result<String> {
    match is_there(path) {
        true => read_text(path),
        false => Ok(String::new()),
    }
}

/// A link that leads nowhere counts, so that it stops the start and does not drop the limits.
pub fn is_there(path: &Path) -> bool {
    let is_absent = |error: std::io::Error| matches!(error.kind(), NotFound | NotADirectory);
    !path.symlink_metadata().is_err_and(is_absent)
}

pub fn existing_file(path: PathBuf) -> Result<PathBuf> {
    let shown = file::shown(&path);
    ensure!(path.is_file(), "there is no file {shown}. Check the path.");
    Ok(path)
}

/// A path in a file is relative to that file, and `~` is the home folder.
pub fn resolve(in_file: &Path, written: &str) -> Result<PathBuf> {
    let Ok(rest) = Path::new(written).strip_prefix("~") else {
        return Ok(in_file.with_file_name(written));
    };
    let homeless = "there is no home folder for `~` to mean. Give the whole path.";
    Ok(std::env::home_dir().context(homeless)?.join(rest))
}

pub(crate) fn line_of(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|it| *it == b'\n').count()
}
