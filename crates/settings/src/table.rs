//! Reading TOML through serde, with each error on its line. None repeats a value, which could be a secret.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow};
use chaingate_core::{file, untrusted};
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::file::{line_of, read_text, resolve};

/// Serde's words for what it expected, and ours.
const EXPECTED: [(&str, &str); 3] = [
    ("a boolean", "true or false, without quotes"),
    ("a string", "a string, in quotes"),
    ("a sequence", r#"a list, as in ["one", "two"]"#),
];

/// A list of strings, each of which knows its line.
pub type Items = Vec<Spanned<String>>;

#[derive(Debug, Default)]
pub struct Source {
    /// The file that messages name, and that its paths are relative to.
    pub path: PathBuf,
    /// The same, unless this is a draft of that file.
    pub stored_in: PathBuf,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_as(path, path)
    }

    pub fn read_as(path: &Path, stored_in: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            stored_in: stored_in.to_owned(),
            text: read_text(stored_in)?,
        })
    }

    pub fn root(&self) -> Result<Table<'_>> {
        let mut entries = DeTable::parse(&self.text).map_err(|error| {
            let cause = untrusted::one_line(error.message());
            let error_at = self.place(error.span().map_or(0, |span| span.start));
            anyhow!("this is not TOML ({cause}). Check its quotes and brackets.").context(error_at)
        })?;
        entries
            .get_mut()
            .iter_mut()
            .for_each(|(_, it)| trim(it.get_mut()));
        Ok(Table {
            source: self,
            entries: entries.into_inner(),
            start: 0,
        })
    }

    fn place(&self, offset: usize) -> String {
        let line = line_of(&self.text, offset);
        format!("{}, line {line}", file::shown(&self.path))
    }
}

#[derive(Clone)]
pub struct Table<'a> {
    pub source: &'a Source,
    entries: DeTable<'a>,
    /// Where its own key is.
    start: usize,
}

impl<'a> Table<'a> {
    /// `T` denies unknown fields. The keys in `elsewhere` are left to their own readers.
    pub fn parse<T: DeserializeOwned>(&self, elsewhere: &[&str]) -> Result<T> {
        self.deserialize(|key| !elsewhere.contains(&key), elsewhere)
    }

    /// Reads these keys alone.
    pub fn part<T: DeserializeOwned>(&self, keys: &[&str]) -> Result<T> {
        self.deserialize(|key| keys.contains(&key), &[])
    }

    /// Reads this key alone, as text.
    pub fn text(&self, key: &str) -> Result<Option<String>> {
        Ok(self.part::<BTreeMap<String, String>>(&[key])?.remove(key))
    }

    /// Refuses any key but these.
    pub fn only(&self, known: &[&str]) -> Result<()> {
        let Some(key) = self.keys().find(|key| !known.contains(key)) else {
            return Ok(());
        };
        let near = untrusted::did_you_mean(key, known.iter().copied());
        let (name, known) = (untrusted::name(key), known.join(", "));
        let error = anyhow!("unknown key {name}.{near} The keys here are {known}.");
        Err(error.context(self.source.place(self.start_of(key))))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(|key| &**key.get_ref())
    }

    pub fn table(&self, key: &str) -> Result<Option<Self>> {
        let open = |value: &Spanned<DeValue<'a>>| {
            let entries = value.get_ref().as_table().cloned();
            let entries = entries.ok_or_else(|| self.fault(key, "expected a table of keys."))?;
            Ok(Self {
                source: self.source,
                entries,
                start: self.start_of(key),
            })
        };
        self.entries.get(key).map(open).transpose()
    }

    /// The table at the end of `keys`.
    pub fn under(&self, keys: &[&str]) -> Result<Option<Self>> {
        match keys {
            [first, rest @ ..] => self.table(first)?.map_or(Ok(None), |it| it.under(rest)),
            [] => Ok(Some(self.clone())),
        }
    }

    /// The tables under `key`, each with its name.
    pub fn tables(&self, key: &str, check: fn(&str) -> Result<()>) -> Result<Vec<(String, Self)>> {
        let (group, mut tables) = (self.table(key)?, Vec::new());
        for (group, name) in group
            .iter()
            .flat_map(|it| it.keys().map(move |name| (it, name)))
        {
            group.check(name, check(name))?;
            tables.extend(group.table(name)?.map(|table| (name.to_owned(), table)));
        }
        Ok(tables)
    }

    /// The file, the line and `key`. A key that is missing is on the table's own line.
    pub fn place(&self, key: &str) -> String {
        self.place_at(self.start_of(key), key)
    }

    pub fn fault(&self, key: &str, problem: impl Display) -> Error {
        anyhow!("{problem}").context(self.place(key))
    }

    pub fn check<T>(&self, key: &str, read: Result<T, impl Into<Error>>) -> Result<T> {
        read.map_err(|error| error.into().context(self.place(key)))
    }

    /// Reads the value of `key`, if it was given.
    pub fn read<V, T, E: Into<Error>>(
        &self,
        key: &str,
        value: Option<V>,
        read: impl FnOnce(V) -> Result<T, E>,
    ) -> Result<Option<T>> {
        self.check(key, value.map(read).transpose())
    }

    pub fn each<T, E: Into<Error>>(
        &self,
        key: &str,
        items: Option<Items>,
        read: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<Vec<T>>> {
        let read = |item: &Spanned<String>| {
            let read = read(item.get_ref()).map_err(Into::<Error>::into);
            read.with_context(|| self.place_at(item.span().start, key))
        };
        items.map(|it| it.iter().map(read).collect()).transpose()
    }

    pub fn path(&self, key: &str, written: Option<String>) -> Result<Option<PathBuf>> {
        self.read(key, written, |path| resolve(&self.source.path, &path))
    }

    fn deserialize<T: DeserializeOwned>(
        &self,
        keep: impl Fn(&str) -> bool,
        elsewhere: &[&str],
    ) -> Result<T> {
        let kept = self.entries.iter().filter(|(key, _)| keep(key.get_ref()));
        let kept = kept.map(|(key, value)| (key.clone(), value.clone()));
        let from = Deserializer::from(Spanned::new(self.start..self.start, kept.collect()));
        let error = match serde_path_to_error::deserialize(from) {
            Ok(read) => return Ok(read),
            Err(error) => error,
        };
        let (words, mut path) = (error.inner().message(), error.path().iter());
        let expected = words.rsplit_once(", expected ").map_or("", |it| it.1);
        let quoted = |text| str::split(text, '`').skip(1).step_by(2);
        let Some(key) = path.next().map(ToString::to_string) else {
            let key = quoted(words).next().unwrap_or_default();
            return Err(self.fault(key, format_args!("it is missing. Add {key} = \"...\".")));
        };
        let problem = match words.split(' ').next() {
            Some("unknown") => {
                self.only(&[&Vec::from_iter(quoted(expected)), elsewhere].concat())?;
                format!("expected {expected}.")
            }
            Some("invalid") if !expected.is_empty() => {
                let ours = EXPECTED.iter().find(|(theirs, _)| *theirs == expected);
                format!("expected {}.", ours.map_or(expected, |it| it.1))
            }
            _ => untrusted::one_line(words),
        };
        let start = error.inner().span().map_or(self.start, |span| span.start);
        Err(anyhow!(problem).context(self.place_at(start, &key)))
    }

    fn place_at(&self, offset: usize, key: &str) -> String {
        format!(
            "{}: {}",
            self.source.place(offset),
            untrusted::one_line(key)
        )
    }

    fn start_of(&self, key: &str) -> usize {
        let found = self.entries.get_key_value(key);
        found.map_or(self.start, |(key, _)| key.span().start)
    }
}

/// The parser bounds the depth.
fn trim(value: &mut DeValue<'_>) {
    match value {
        DeValue::String(text) => *text = text.trim().to_owned().into(),
        DeValue::Array(items) => items.iter_mut().for_each(|it| trim(it.get_mut())),
        DeValue::Table(table) => table.iter_mut().for_each(|(_, it)| trim(it.get_mut())),
        _ => {}
    }
}
