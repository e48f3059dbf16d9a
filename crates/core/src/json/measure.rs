//! Measures JSON before it is parsed. A parsed value takes some fifty times the two bytes that can
//! spell it, so a limit on bytes alone is no limit on memory.

use std::fmt;

use serde::de::{self, MapAccess, Visitor};

use super::Key;
use crate::Json;

pub const MAX_BYTES: usize = 16 * 1024 * 1024;
pub const MAX_VALUES: usize = 500_000;
/// The parser's own limit.
const MAX_DEPTH: usize = 127;
const VALUE_BYTES: usize = 64;
/// Room for the keys of a JSON-RPC message, its id and its method.
const OUTLINE_BYTES: usize = 1024;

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
    fn the_outline_has_the_outer_id_alone() {
        let text = br#"{"params": {"id": 1, "a": ["}"]}, "id": "x y"}"#;
        assert_eq!(
            Measure::of(text).outline(),
            json!({"params": {}, "id": "x y"})
        );
    }
}
