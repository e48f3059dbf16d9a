//! Finding a contract's artifact. A run gives only its name, which need not be its source file's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::config::project::files::{Files, entries};

/// Source files of one name are told apart by the folders above them.
const MAX_DEPTH: usize = 8;
/// `out` can be set to any folder.
const MAX_FOLDERS: usize = 20_000;

pub struct Artifacts(HashMap<String, Vec<PathBuf>>);

impl Artifacts {
    pub fn under(files: &Files, out: &Path) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        let (mut unread, mut folders) = (vec![(files.list(out), 0)], 0);
        while let Some((listed, depth)) = unread.pop() {
            for (name, path) in listed {
                // A compiler's version or a profile can follow the name.
                if let Some((contract, _)) =
                    name.split_once('.').filter(|_| name.ends_with(".json"))
                {
                    by_name.entry(contract.to_owned()).or_default().push(path);
                } else if depth < MAX_DEPTH && folders < MAX_FOLDERS {
                    folders += 1;
                    unread.push((entries(&path), depth + 1));
                }
            }
        }
        Self(by_name)
    }

    /// Of several with the name, the one whose code is most like the `creation` code that was sent.
    pub fn find(&self, files: &Files, name: &str, creation: &str) -> Option<PathBuf> {
        let all = self.0.get(name)?;
        let likeness = |path: &&PathBuf| {
            let artifact = files.record(path);
            let code = artifact["bytecode"]["object"].as_str().unwrap_or_default();
            let pairs = code.bytes().zip(creation.bytes());
            pairs.take_while(|(one, other)| one == other).count()
        };
        let found = match &all[..] {
            [only] => only,
            _ => all.iter().max_by_key(likeness)?,
        };
        files.exists(found).then(|| found.clone())
    }
}
