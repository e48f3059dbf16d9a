//! Finds JSON that two parsers would read differently.

use std::collections::HashSet;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::Key;
use crate::untrusted;

/// serde_json takes an object with such a key for the JSON in its string, which nothing has checked.
const RESERVED_PREFIX: &str = "$serde_json::private::";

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
    /// which a [`super::Measure`] should have bounded. What is not JSON is left for the parser to refuse.
    pub fn of(text: &[u8]) -> Option<Self> {
        let mut found = None;
        let _ = Search(&mut found).deserialize(&mut serde_json::Deserializer::from_slice(text));
        found
    }
}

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

#[cfg(test)]
mod tests {
    use super::*;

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
}
