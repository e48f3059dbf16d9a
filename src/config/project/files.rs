//! Reading a project's files. They may come from anyone, so a bad one costs only itself.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use chaingate_core::{Json, file, untrusted};

use super::yaml;

const MAX_FILE_BYTES: usize = 4 * 1024 * 1024;
/// A record of a deployment holds the code, and often its source.
const MAX_RECORD_BYTES: usize = 64 * 1024 * 1024;
/// Of a project's canisters, and of its contracts. Each is looked up when tools are listed.
const MAX_TARGETS: usize = 500;
/// Each entry can have a fault.
const MAX_WARNINGS: usize = 20;
/// For a file that grows while it is read.
const SPARE_BYTES: usize = 4 * 1024;

/// One reading of a project: what was looked at, and what had to be left out.
#[derive(Debug, Default)]
pub struct Files {
    stamps: RefCell<BTreeMap<PathBuf, Stamp>>,
    parsed: RefCell<BTreeMap<PathBuf, Rc<Json>>>,
    warnings: RefCell<BTreeSet<String>>,
}

/// The files and folders that a reading looked at, those that were missing too.
#[derive(Debug, Default)]
pub struct Watch(BTreeMap<PathBuf, Stamp>);

/// A size and a time, which take one system call however large the file is.
type Stamp = Option<(u64, SystemTime)>;

impl Files {
    pub fn exists(&self, path: &Path) -> bool {
        self.look_at(path).is_some()
    }

    /// In milliseconds since 1970.
    pub fn modified(&self, path: &Path) -> u128 {
        let age = |(_, time): (u64, SystemTime)| time.duration_since(SystemTime::UNIX_EPOCH).ok();
        let age = self.look_at(path).and_then(age);
        age.unwrap_or_default().as_millis()
    }

    /// The names in a folder, in order, with their paths.
    pub fn list(&self, folder: &Path) -> Vec<(String, PathBuf)> {
        self.look_at(folder);
        entries(folder)
    }

    pub fn text(&self, path: &Path) -> Option<String> {
        self.read(path, MAX_FILE_BYTES)
    }

    pub fn long_text(&self, path: &Path) -> Option<String> {
        self.read(path, MAX_RECORD_BYTES)
    }

    /// Null if it is missing or unusable, as for `yaml` and `record`.
    pub fn json(&self, path: &Path) -> Rc<Json> {
        self.once(path, || {
            self.parse(path, self.text(path), "JSON", untrusted::parse_json)
        })
    }

    pub fn yaml(&self, path: &Path) -> Rc<Json> {
        self.once(path, || {
            self.parse(path, self.text(path), "YAML", yaml::parse)
        })
    }

    /// JSON that may be large, and so is not kept.
    pub fn record(&self, path: &Path) -> Json {
        self.parse(path, self.long_text(path), "JSON", untrusted::parse_json)
    }

    pub fn warn(&self, warning: String) {
        self.warnings.borrow_mut().insert(warning);
    }

    /// Says why the entry `name` of a file is left out.
    pub fn skip(&self, path: &Path, name: &str, why: impl Display) {
        let (path, name) = (file::shown(path), untrusted::name(name));
        self.warn(format!("{name} in {path} is skipped: {why}"));
    }

    /// Drops those past the limit.
    pub fn bound<T>(&self, targets: &mut Vec<T>, kind: &str) {
        if targets.len() > MAX_TARGETS {
            self.warn(format!(
                "Only the first {MAX_TARGETS} of the project's {kind} are listed. Name any other yourself."
            ));
        }
        targets.truncate(MAX_TARGETS);
    }

    pub fn warnings(&self) -> String {
        let warnings = self.warnings.borrow();
        Vec::from_iter(warnings.iter().take(MAX_WARNINGS).map(String::as_str)).join(" ")
    }

    /// Logs those that are not among the last reading's, which are in `said`.
    pub fn log_warnings(&self, said: &mut BTreeSet<String>) {
        let warnings = self.warnings.take();
        let mut new = warnings.difference(said);
        for warning in new.by_ref().take(MAX_WARNINGS) {
            tracing::warn!("{warning}");
        }
        if let more @ 1.. = new.count() {
            tracing::warn!("{more} more of the project's entries are skipped.");
        }
        *said = warnings;
    }

    pub fn watch(&self) -> Watch {
        Watch(self.stamps.borrow().clone())
    }

    /// The first look counts, so that a change during the reading is not missed.
    fn look_at(&self, path: &Path) -> Stamp {
        let mut stamps = self.stamps.borrow_mut();
        *stamps.entry(path.to_owned()).or_insert_with(|| stamp(path))
    }

    fn read(&self, path: &Path, max_bytes: usize) -> Option<String> {
        let (size, _) = self.look_at(path)?;
        // The reader takes and wipes as much memory as it is allowed.
        let size = usize::try_from(size).unwrap_or(max_bytes);
        let text = file::read_text(path, max_bytes.min(size.saturating_add(SPARE_BYTES)));
        text.inspect_err(|cause| self.warn(format!("{cause} It is skipped.")))
            .ok()
    }

    fn parse<E: Display>(
        &self,
        path: &Path,
        text: Option<String>,
        format: &str,
        parse: impl FnOnce(&str) -> Result<Json, E>,
    ) -> Json {
        let parsed = text.map_or(Ok(Json::Null), |text| parse(&text));
        parsed.unwrap_or_else(|cause| {
            let path = file::shown(path);
            self.warn(format!(
                "{path} is skipped, as it is not {format}: {cause} Correct it, or deploy again."
            ));
            Json::Null
        })
    }

    fn once(&self, path: &Path, read: impl FnOnce() -> Json) -> Rc<Json> {
        let mut parsed = self.parsed.borrow_mut();
        let json = parsed.entry(path.to_owned());
        Rc::clone(json.or_insert_with(|| Rc::new(read())))
    }
}

impl Watch {
    pub fn has_changed(&self) -> bool {
        self.0.iter().any(|(path, seen)| stamp(path) != *seen)
    }

    /// Takes the files as they are now for seen.
    pub fn catch_up(&mut self) {
        for (path, seen) in &mut self.0 {
            *seen = stamp(path);
        }
    }
}

/// As `Files::list`, for a folder that is not worth watching.
pub fn entries(folder: &Path) -> Vec<(String, PathBuf)> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    let named = all.filter_map(|it| Some((it.file_name().into_string().ok()?, it.path())));
    let mut named = Vec::from_iter(named);
    named.sort();
    named
}

/// Whether a name that a file gave can be part of a path without leading out of its folder.
pub fn is_file_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\\', ':', '\0'])
}

/// The members of an object, and none of anything else.
pub fn members(json: &Json) -> impl Iterator<Item = (&String, &Json)> {
    json.as_object().into_iter().flatten()
}

/// The items of an array, and none of anything else.
pub fn items(json: &Json) -> impl Iterator<Item = &Json> {
    json.as_array().into_iter().flatten()
}

fn stamp(path: &Path) -> Stamp {
    let found = path.metadata().ok()?;
    let modified = found.modified().unwrap_or(SystemTime::UNIX_EPOCH);
    Some((found.len(), modified))
}
