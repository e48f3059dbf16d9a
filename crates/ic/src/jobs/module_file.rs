//! A Wasm module from the project's folder, read once.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use chaingate_core::{Error, Result, file, untrusted};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};
use wasmparser::{Parser, Payload};

use super::context::invalid;

const MAX_FILE_BYTES: u64 = 32 << 20;
/// The network's own limit, once a module is unzipped.
const MAX_MODULE_BYTES: u64 = 100 << 20;

pub struct ModuleFile {
    /// From the project's folder.
    pub path: PathBuf,
    /// As in the file, which is how the network hashes them.
    pub bytes: Vec<u8>,
    pub hash: [u8; 32],
    /// Public or private, by name.
    pub metadata: HashMap<String, String>,
}

impl ModuleFile {
    pub async fn read(project: PathBuf, given: String) -> Result<Self> {
        let read = move || {
            let refusal = |why| {
                invalid(
                    "wasm",
                    format_args!("{} {why}", untrusted::sentence(&given)),
                )
            };
            let (path, bytes) = read_inside(&project, Path::new(given.trim())).map_err(refusal)?;
            let metadata = metadata(&bytes).ok_or_else(|| {
                refusal(
                    "is no Wasm module, plain or gzipped, of up to 100 MiB. Build it again."
                        .to_owned(),
                )
            })?;
            Ok(Self {
                path,
                hash: Sha256::digest(&bytes).into(),
                bytes,
                metadata,
            })
        };
        tokio::task::spawn_blocking(read)
            .await
            .map_err(Error::internal)?
    }
}

/// The folder is opened first, so no link and no `..` leads out of it, whatever changes meanwhile.
fn read_inside(project: &Path, given: &Path) -> Result<(PathBuf, Vec<u8>), String> {
    let spellings = [std::path::absolute(project), project.canonicalize()];
    let path = spellings
        .iter()
        .flatten()
        .find_map(|it| given.strip_prefix(it).ok())
        .unwrap_or(given);
    let unreadable = |cause| {
        format!(
            "cannot be read inside {}: {cause}. Name a file there, by no link that leaves it.",
            file::shown(project)
        )
    };
    let folder = Dir::open_ambient_dir(project, ambient_authority()).map_err(unreadable)?;
    // Asked before opening, because opening a pipe waits for its writer.
    let found = folder.metadata(path).map_err(unreadable)?;
    if !found.is_file() || found.len() > MAX_FILE_BYTES {
        return Err(
            "is no regular file of up to 32 MiB. Name the module itself, and gzip a large one."
                .to_owned(),
        );
    }
    let mut bytes = Vec::new();
    folder
        .open(path)
        .and_then(|it| it.take(MAX_FILE_BYTES).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    Ok((path.to_owned(), bytes))
}

/// `None` if it is no module.
pub fn metadata(file: &[u8]) -> Option<HashMap<String, String>> {
    let mut unzipped = Vec::new();
    let wasm = match file {
        [0x1f, 0x8b, ..] => {
            let length = GzDecoder::new(file)
                .take(MAX_MODULE_BYTES + 1)
                .read_to_end(&mut unzipped)
                .ok()?;
            (length as u64 <= MAX_MODULE_BYTES).then_some(&*unzipped)?
        }
        plain => plain,
    };
    let mut sections = HashMap::new();
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CustomSection(section) = payload.ok()?
            && let Some(("icp:public" | "icp:private", name)) = section.name().split_once(' ')
            && [
                "candid:service",
                "candid:args",
                "enhanced-orthogonal-persistence",
            ]
            .contains(&name)
        {
            sections.insert(
                name.to_owned(),
                String::from_utf8_lossy(section.data()).into_owned(),
            );
        }
    }
    Some(sections)
}
