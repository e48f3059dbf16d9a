//! Measures JSON before it is parsed. A parsed value takes some fifty times the two bytes that can
//! spell it, so a limit on bytes alone is no limit on memory. Also finds JSON that two parsers
//! would read differently.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use crate::{Json, untrusted};

pub const MAX_BYTES: usize = 16 * 1024 * 1024;
pub const MAX_VALUES: usize = 500_000;
/// The parser's own limit.
const MAX_DEPTH: usize = 127;
const VALUE_BYTES: usize = 64;
/// Room for the keys of a JSON-RPC message, its id and its method.
const OUTLINE_BYTES: usize = 1024;
/// serde_json takes an object with such a key for the JSON in its string, which nothing has checked.
const RESERVED_PREFIX: &str = "$serde_json::private::";

/// Completes a sentence whose subject is the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Excess {
    #[error("is over {} MiB", MAX_BYTES >> 20)]
    Bytes,
    #[error("holds over {MAX_VALUES} values")]
    Values,
    #[error("nests over {MAX_DEPTH} levels deep")]
    Depth,
}

/// A running measure, in constant memory. What is not JSON is left for the parser to refuse.
#[derive(Debug, Default)]
pub struct Measure {
    bytes: usize,
    /// The items and members of every array and object.
    inner_values: usize,
    depth: usize,
    deepest: usize,
    place: Place,
    /// The outermost value, with those inside it emptied.
    outline: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Place {
    #[default]
    Outside,
    JustOpened,
    InString,
    AfterBackslash,
}

impl Measure {
    pub fn of(text: &[u8]) -> Self {
        let mut measure = Self::default();
        measure.add(text);
        measure
    }

    pub fn add(&mut self, text: &[u8]) {
        self.bytes = self.bytes.saturating_add(text.len());
        for &byte in text {
            let outer = self.depth;
            self.place = match (self.place, byte) {
                (Place::InString, b'"') => Place::Outside,
                (Place::InString, b'\\') => Place::AfterBackslash,
                (Place::InString | Place::AfterBackslash, _) => Place::InString,
                (_, b' ' | b'\t' | b'\r' | b'\n') => continue,
                _ => self.punctuate(byte),
            };
            if (outer <= 1 || self.depth <= 1) && self.outline.len() < OUTLINE_BYTES {
                self.outline.push(byte);
            }
        }
    }

    /// About how much memory it takes once it is parsed.
    pub fn weight(&self) -> usize {
        self.bytes + self.values() * VALUE_BYTES
    }

    pub fn excess(&self) -> Option<Excess> {
        if self.bytes > MAX_BYTES {
            Some(Excess::Bytes)
        } else if self.values() > MAX_VALUES {
            Some(Excess::Values)
        } else {
            (self.deepest > MAX_DEPTH).then_some(Excess::Depth)
        }
    }

    pub fn values(&self) -> usize {
        self.inner_values + 1
    }

    /// Enough of a message that is too large to parse to tell whom to answer. Null if there is none.
    pub fn outline(&self) -> Json {
        serde_json::from_slice(&self.outline).unwrap_or_default()
    }

    /// Every value that the outline gives for `key`, where `outline` keeps only the last.
    pub fn outer_values(&self, key: &str) -> Vec<Json> {
        let mut parser = serde_json::Deserializer::from_slice(&self.outline);
        de::Deserializer::deserialize_map(&mut parser, ValuesOf(key)).unwrap_or_default()
    }

    fn punctuate(&mut self, byte: u8) -> Place {
        let closes = matches!(byte, b']' | b'}');
        if byte == b',' || (self.place == Place::JustOpened && !closes) {
            self.inner_values += 1;
        }
        match byte {
            b'"' => Place::InString,
            b'[' | b'{' => {
                self.depth += 1;
                self.deepest = self.deepest.max(self.depth);
                Place::JustOpened
            }
            _ => {
                self.depth = self.depth.saturating_sub(closes.into());
                Place::Outside
            }
        }
    }
}

struct ValuesOf<'a>(&'a str);

impl<'de> Visitor<'de> for ValuesOf<'_> {
    type Value = Vec<Json>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Vec<Json>, A::Error> {
        let mut values = Vec::new();
        while let Some((Key(key), value)) = members.next_entry()? {
            values.extend((key == self.0).then_some(value));
        }
        Ok(values)
    }
}

/// Why a client could show one value while we take another. Completes a sentence whose subject is
/// the text, and gives the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Ambiguity {
    #[error("has the key {} twice in one object. Give each key once.", untrusted::name(.0))]
    RepeatedKey(String),
    #[error("has the key {}, which the parser reserves. Leave it out.", untrusted::name(.0))]
    ReservedKey(String),
}

impl Ambiguity {
    /// The first in `text`, at any depth. It takes one pass and keeps only the keys of open objects,
    /// which a [`Measure`] should have bounded. What is not JSON is left for the parser to refuse.
    pub fn of(text: &[u8]) -> Option<Self> {
        let mut found = None;
        let _ = Search(&mut found).deserialize(&mut serde_json::Deserializer::from_slice(text));
        found
    }
}

/// Unescaped, and copied only if that changed it.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

struct Search<'a>(&'a mut Option<Ambiguity>);

impl<'de> DeserializeSeed<'de> for Search<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Search<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let mut seen = HashSet::new();
        while let Some(Key(key)) = members.next_key()? {
            *self.0 = match key.starts_with(RESERVED_PREFIX) {
                true => Some(Ambiguity::ReservedKey(key.into())),
                false => seen
                    .replace(key)
                    .map(|key| Ambiguity::RepeatedKey(key.into())),
            };
            if self.0.is_some() {
                return Err(de::Error::custom("ambiguous"));
            }
            members.next_value_seed(Search(self.0))?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Search(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_bool<E>(self, _: bool) -> Result<(), E> {
        Ok(())
    }

    fn visit_i64<E>(self, _: i64) -> Result<(), E> {
        Ok(())
    }

    fn visit_u64<E>(self, _: u64) -> Result<(), E> {
        Ok(())
    }

    fn visit_f64<E>(self, _: f64) -> Result<(), E> {
        Ok(())
    }

    fn visit_str<E>(self, _: &str) -> Result<(), E> {
        Ok(())
    }
}

/// For `#[serde(with)]`: a map as a list of pairs, since a JSON object's keys can only be text.
pub mod pairs {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use std::collections::BTreeMap;

    pub fn serialize<S: Serializer>(
        map: &BTreeMap<impl Serialize, impl Serialize>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_seq(map)
    }

    pub fn deserialize<'de, D, K, V>(from: D) -> Result<BTreeMap<K, V>, D::Error>
    where
        D: Deserializer<'de>,
        K: Deserialize<'de> + Ord,
        V: Deserialize<'de>,
    {
        Vec::deserialize(from).map(BTreeMap::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_counted_however_the_text_is_split() {
        for (text, values) in [
            ("0", 1),
            ("[ ]", 1),
            ("[[], {}]", 3),
            (r#"{"a": [1, 2], "b": {"c": null}}"#, 6),
            (r#"["[,\",\\", "{"]"#, 3),
        ] {
            let mut bytewise = Measure::default();
            text.bytes().for_each(|byte| bytewise.add(&[byte]));
            let whole = Measure::of(text.as_bytes());
            assert_eq!([whole.values(), bytewise.values()], [values; 2], "{text}");
        }
    }

    #[test]
    fn the_depth_is_the_parsers() {
        for depth in [MAX_DEPTH, MAX_DEPTH + 1] {
            let text = "[".repeat(depth) + &"]".repeat(depth);
            assert_eq!(
                Measure::of(text.as_bytes()).excess().is_some(),
                serde_json::from_str::<Json>(&text).is_err()
            );
        }
    }

    #[test]
    fn a_key_is_repeated_only_within_one_object() {
        for (text, repeated) in [
            (r#"{"a": 1, "a": 1}"#, Some("a")),
            (r#"{"a": 1, "\u0061": 2}"#, Some("a")),
            (r#"{"😀": 1, "\ud83d\ude00": 2}"#, Some("😀")),
            (r#"{"": {"b": {}}, "": 2}"#, Some("")),
            (
                r#"[null, true, -1, 1, 0.5, "", [{"a": 1, "a": 2}]]"#,
                Some("a"),
            ),
            (r#"{"a": {"a": 1}, "A": [{"a": 1}, {"a": 1}]}"#, None),
            (r#"{"a": "a", "b": "{\"a\": 1, \"a\": 2}"}"#, None),
        ] {
            let expected = repeated.map(|key| Ambiguity::RepeatedKey(key.to_owned()));
            assert_eq!(Ambiguity::of(text.as_bytes()), expected, "{text}");
        }
    }

    #[test]
    fn the_outline_has_the_outer_id_alone() {
        let text = br#"{"params": {"id": 1, "a": ["}"]}, "id": "x y"}"#;
        assert_eq!(
            Measure::of(text).outline(),
            json!({"params": {}, "id": "x y"})
        );
    }
}
