//! A project's folder for one test.

use tempfile::TempDir;

pub fn folder_of(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

/// With nothing in it that differs from run to run.
pub fn without(folder: &TempDir, text: &str) -> String {
    let canonical = folder.path().canonicalize().unwrap();
    let text = text.replace(canonical.to_str().unwrap(), "DIR");
    text.replace(folder.path().to_str().unwrap(), "DIR")
}
