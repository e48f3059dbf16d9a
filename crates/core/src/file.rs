//! The operator's files, read within bounds in whatever encoding an editor saved them, and our own.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use zeroize::Zeroizing;

use crate::untrusted;

#[derive(Debug, thiserror::Error)]
#[error("{} {fault}", shown(.path))]
pub struct FileError {
    pub path: PathBuf,
    pub fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot be read: {0}. Check the path.")]
    Unreadable(#[from] io::Error),
    #[error("is not a regular file. Name the file itself.")]
    NotAFile,
    #[error("is larger than {0} bytes. Check that it is the right file.")]
    TooLarge(usize),
    #[error("is not text. Save it as UTF-8.")]
    NotText,
    #[error(
        "looks like a key, not the path of one. Put it in a file and name that. It is now in the process list and perhaps a log, so rotate it."
    )]
    SecretAsPath,
    #[error("can be read or changed by other users. Run: {cure}")]
    OpenToOthers { cure: String },
    #[error("belongs to another user. Run: {cure}")]
    NotOwned { cure: String },
}

/// Reads a text file of at most `max_bytes`.
pub fn read_text(path: &Path, max_bytes: usize) -> Result<String, FileError> {
    read(path, max_bytes, |_| Ok(())).map(|mut text| std::mem::take(&mut *text))
}

/// Reads a text file that holds a secret, and so must be the user's alone.
pub fn read_private(path: &Path, max_bytes: usize) -> Result<Zeroizing<String>, FileError> {
    if looks_like_secret(&path.to_string_lossy()) && !path.exists() {
        let path = PathBuf::from("given");
        return Err(FileError {
            path,
            fault: Fault::SecretAsPath,
        });
    }
    read(path, max_bytes, |file| ensure_private(path, file))
}

/// Tries the password in a file's `text`. An editor leaves blanks behind, and yet a password may end in one.
pub fn try_password<T, E>(
    text: &str,
    open: impl Fn(&str) -> Result<Option<T>, E>,
) -> Result<Option<T>, E> {
    let (exact, trimmed) = (text.trim_end_matches(['\r', '\n']), text.trim_end());
    match open(exact)? {
        None if exact != trimmed => open(trimmed),
        opened => Ok(opened),
    }
}

/// Makes a folder, and any above it, that only the user may enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

/// Opens a file for writing, with its content kept. A new one is the user's alone.
pub fn open_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

/// Writes a secret, in one step, to a new file that is the user's alone.
pub fn create_secret(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_private_folder(folder)?;
    #[cfg(unix)]
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    #[cfg(windows)]
    let mut draft = crate::access_list::private_draft(folder)?;
    writeln!(draft, "{}", text.trim_end())?;
    draft.as_file().sync_all()?;
    let kept = draft.persist_noclobber(path);
    kept.map(drop).map_err(|error| error.error)
}

/// Writes a file in one step, so that no reader sees half of it. An old one keeps its permissions and
/// any link to it, and a new one is the user's alone.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    create_private_folder(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(old) = path.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(path).map(drop).map_err(|error| error.error)
}

/// The path in the variable `name`. A relative one is ignored, so nothing is ever picked up from
/// the working directory.
pub fn in_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute())
}

/// `path` under the user's home folder, if they have one.
pub fn in_home(path: &str) -> Option<PathBuf> {
    Some(
        std::env::home_dir()
            .filter(|home| home.is_absolute())?
            .join(path),
    )
}

/// `path` as a message shows it.
pub fn shown(path: &Path) -> String {
    untrusted::one_line(&path.to_string_lossy())
}

/// `path` as one word of a shell command.
pub fn shell_word(path: &Path) -> String {
    let path = shown(path);
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-".contains(c);
    if path.chars().all(plain) {
        return path;
    }
    // No Windows path holds a double quote, and cmd.exe knows no other kind.
    if cfg!(windows) {
        return format!("\"{path}\"");
    }
    format!("'{}'", path.replace('\'', r"'\''"))
}

fn read(
    path: &Path,
    max_bytes: usize,
    check: impl FnOnce(&File) -> Result<(), Fault>,
) -> Result<Zeroizing<String>, FileError> {
    let attempt = || {
        // Asked before opening, because opening a pipe waits for its writer.
        if !std::fs::metadata(path)?.is_file() {
            return Err(Fault::NotAFile);
        }
        let file = File::open(path)?;
        check(&file)?;
        // Sized once, so that growing leaves no copy of a secret behind.
        let mut bytes = Zeroizing::new(Vec::with_capacity(max_bytes + 1));
        file.take(max_bytes as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > max_bytes {
            return Err(Fault::TooLarge(max_bytes));
        }
        decode(&bytes).map(Zeroizing::new).ok_or(Fault::NotText)
    };
    attempt().map_err(|fault| FileError {
        path: path.to_owned(),
        fault,
    })
}

/// A PEM block, or as many hex or base64 digits in a row as a key has.
fn looks_like_secret(text: &str) -> bool {
    let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric());
    let mut base64 = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c));
    let is_base64 = base64.any(|run| run.len() >= 80 && run.ends_with('='));
    is_base64 || text.contains("-----") || text.contains('\n') || runs.any(|run| run.len() >= 40)
}

/// UTF-8, or UTF-16 behind a byte-order mark.
fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed).then(|| text.into_owned())
}

#[cfg(unix)]
fn ensure_private(path: &Path, file: &File) -> Result<(), Fault> {
    use std::os::unix::fs::MetadataExt;

    let (metadata, path) = (file.metadata()?, shell_word(path));
    if metadata.uid() != rustix::process::geteuid().as_raw() {
        let cure = format!("sudo chown \"$(id -u)\" {path}");
        return Err(Fault::NotOwned { cure });
    }
    if metadata.mode() & 0o077 != 0 {
        let cure = format!("chmod 600 {path}");
        return Err(Fault::OpenToOthers { cure });
    }
    Ok(())
}

#[cfg(windows)]
fn ensure_private(path: &Path, file: &File) -> Result<(), Fault> {
    let (access, path) = (crate::access_list::of(file)?, shell_word(path));
    if !access.is_owned {
        let cure = format!("takeown /f {path}");
        return Err(Fault::NotOwned { cure });
    }
    if !access.others.is_empty() {
        let (user, others) = (access.user, access.others.join(" *"));
        let cure = format!("icacls {path} /inheritance:r /grant:r *{user}:F /remove:g *{others}");
        return Err(Fault::OpenToOthers { cure });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_encoding_gives_the_same_text() {
        for bytes in [
            &b"a\xc3\xa9"[..],
            b"\xef\xbb\xbfa\xc3\xa9",
            b"\xff\xfea\x00\xe9\x00",
            b"\xfe\xff\x00a\x00\xe9",
        ] {
            assert_eq!(decode(bytes).as_deref(), Some("aé"));
        }
        assert_eq!(decode(b"a\xe9"), None);
        assert_eq!(decode(b"\xff\xfea"), None);
    }

    #[cfg(unix)]
    #[test]
    fn a_path_is_quoted_only_where_a_shell_needs_it() {
        assert_eq!(shell_word(Path::new("/keys/a.pem")), "/keys/a.pem");
        assert_eq!(shell_word(Path::new("it's mine")), r"'it'\''s mine'");
    }
}
