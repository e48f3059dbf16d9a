//! JSON to values. This is the only validator: a schema is a hint that clients may drop.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::de::DeserializeOwned;

use super::mismatch::Mismatch;
use super::{Field, MAX_DEPTH, Shape, ShapeId, Shapes, Value, keys};
use crate::json::{Ambiguity, Excess, MAX_BYTES, MAX_VALUES, Measure};
use crate::{Json, JsonObject, Names};

/// A tag is looked for among all the cases, here and by the encoder, so this many cost a value.
const CASES_PER_VALUE: usize = 100;
/// A field's name is hashed even when it is left out, so this much of one costs a value.
const NAME_BYTES_PER_VALUE: usize = 100;

type Read<T = Value> = Result<T, Mismatch>;

impl Shapes {
    pub(super) fn read_fields(
        &self,
        fields: &[Field],
        object: &JsonObject,
        depth: usize,
        names: &Names,
    ) -> Read<Vec<Value>> {
        Reader::new(self, names).read_fields(fields, object, depth)
    }
}

/// One call's arguments. Short JSON can stand for a great deal, since each `{}` is a whole record
/// of absent options, so what is made of it is counted.
struct Reader<'a> {
    shapes: &'a Shapes,
    names: &'a Names,
    values: usize,
    strings: Strings,
}

impl<'a> Reader<'a> {
    fn new(shapes: &'a Shapes, names: &'a Names) -> Self {
        Self {
            shapes,
            names,
            values: 0,
            strings: Strings::default(),
        }
    }

    fn count(&mut self, values: usize) -> Read<()> {
        self.values += values;
        if self.values > MAX_VALUES {
            return Err(Mismatch::limit(format!(
                "a call may hold {MAX_VALUES} values at most, and a field that is left out counts too. Send less at a time."
            )));
        }
        Ok(())
    }

    fn read(&mut self, id: ShapeId, json: &Json, depth: usize) -> Read {
        if depth > MAX_DEPTH {
            return Err(Mismatch::too_deep());
        }
        self.count(1)?;
        let (shapes, deeper) = (self.shapes, depth + 1);
        match &shapes[id] {
            _ if !self.shapes.is_inhabited(id) => {
                Err("no value has this type, so none can be given.".into())
            }
            Shape::Null | Shape::Ignored | Shape::Never => match json {
                Json::Null => Ok(Value::Null),
                _ => Err("expected null.".into()),
            },
            Shape::Bool => Ok(Value::Bool(
                json.as_bool().ok_or("expected true or false.")?,
            )),
            Shape::Text => Ok(Value::Text(
                json.as_str().ok_or("expected a string.")?.to_owned(),
            )),
            Shape::Bytes(form) => match (self.read_bytes(json)?, form.length) {
                (bytes, Some(length)) if bytes.len() != length => Err(format!(
                    "expected exactly {length} bytes, and this is {}.",
                    bytes.len()
                )
                .into()),
                (bytes, _) => Ok(Value::Bytes(bytes)),
            },
            Shape::Int(range) => Ok(Value::Int(range.read(json)?)),
            Shape::Float(width) => Ok(Value::float(width.read(json)?)),
            Shape::Notated(notation) => {
                let expected = || format!("expected a {}, as a string.", notation.name);
                let text = json.as_str().ok_or_else(expected)?;
                let canonical = notation.canonical;
                let read = canonical(text).or_else(|_| canonical(self.names.resolve(text)));
                let refusal = |cause| format!("{cause}{}", self.names.hint(text));
                Ok(Value::Text(read.map_err(refusal)?))
            }
            Shape::Object => {
                let object = self.strings.object(json)?.ok_or("expected an object.")?;
                Ok(Value::Object(Box::new(object.into_owned().into())))
            }
            Shape::Opt(inner) => self.read_option(*inner, json, deeper),
            Shape::List(item, length) => {
                let items = self.strings.array(json)?.ok_or("expected an array.")?;
                if let Some(length) = length.filter(|length| *length != items.len()) {
                    return Err(format!("expected an array of exactly {length}.").into());
                }
                self.read_items(std::iter::repeat(*item), &items, deeper)
            }
            Shape::Tuple(members) => {
                let items = self
                    .strings
                    .array(json)?
                    .filter(|items| items.len() == members.len());
                let expected = || format!("expected an array of exactly {}.", members.len());
                self.read_items(
                    members.iter().copied(),
                    &items.ok_or_else(expected)?,
                    deeper,
                )
            }
            Shape::Record(fields) => {
                let expected = || {
                    format!(
                        "expected an object. {}",
                        keys::choices("keys", &keys(fields))
                    )
                };
                let object = self.strings.object(json)?.ok_or_else(expected)?;
                self.read_fields(fields, &object, deeper).map(Value::List)
            }
            Shape::Variant(cases) => self.read_variant(cases, json, deeper),
        }
    }

    fn read_fields(
        &mut self,
        fields: &[Field],
        object: &JsonObject,
        depth: usize,
    ) -> Read<Vec<Value>> {
        let long_names = fields
            .iter()
            .map(|field| field.key.len() / NAME_BYTES_PER_VALUE);
        self.count(long_names.sum())?;
        refuse_other_keys(object, &keys(fields))?;
        let mut object = Cow::Borrowed(object);
        for field in fields {
            if let Some(spelling) = &field.spelling {
                screen_member(&object, &field.key)?;
                let respelled = (spelling.respell)(object.to_mut(), &field.key);
                respelled.map_err(|problem| Mismatch::from(problem).under(&field.key))?;
            }
        }
        let read = |field: &Field| match object.get(&field.key) {
            None | Some(Json::Null) if field.has_default() => self.count(1).map(|()| Value::Null),
            _ => self.read_member(field.shape, &object, &field.key, depth),
        };
        fields.iter().map(read).collect()
    }

    fn read_member(&mut self, id: ShapeId, object: &JsonObject, key: &str, depth: usize) -> Read {
        match object.get(key) {
            Some(json) => self.read(id, json, depth),
            None if self.shapes.admits_null(id) || !self.shapes.is_inhabited(id) => {
                self.read(id, &Json::Null, depth)
            }
            None => Err(format!("this is required ({}).", self.shapes.summary(id)).into()),
        }
        .map_err(|mismatch| mismatch.under(key))
    }

    fn read_items(
        &mut self,
        ids: impl Iterator<Item = ShapeId>,
        items: &[Json],
        depth: usize,
    ) -> Read {
        let values = ids.zip(items).enumerate().map(|(index, (id, json))| {
            self.read(id, json, depth)
                .map_err(|mismatch| mismatch.under(index))
        });
        values.collect::<Read<_>>().map(Value::List)
    }

    fn read_option(&mut self, inner: ShapeId, json: &Json, depth: usize) -> Read {
        if json.is_null() {
            return Ok(Value::Null);
        }
        let value = if self.shapes.admits_null(inner) {
            let wrapper = self
                .strings
                .object(json)?
                .filter(|object| object.contains_key("some"));
            let wrapper = wrapper.ok_or(r#"expected null, or {"some": value}."#)?;
            refuse_other_keys(&wrapper, &["some"])?;
            self.read_member(inner, &wrapper, "some", depth)
        } else {
            self.read(inner, json, depth)
        };
        match value {
            Ok(value) => Ok(Value::Some(Box::new(value))),
            Err(_) if json == "" => {
                Err("an empty string does not mean none. Leave it out, or give null.".into())
            }
            Err(mismatch) => Err(mismatch),
        }
    }

    fn read_variant(&mut self, cases: &[Field], json: &Json, depth: usize) -> Read {
        self.count(cases.len() / CASES_PER_VALUE)?;
        let position = |tag: &str| cases.iter().position(|case| case.key == tag);
        let expected = || {
            let tags = keys::choices("tags", &keys(cases));
            format!(r#"expected {{"tag": "Name", "value": payload}}. {tags}"#)
        };
        let object = match (json, self.strings.object(json)?) {
            (Json::String(tag), parsed) if parsed.is_none() || position(tag).is_some() => {
                Cow::Owned(JsonObject::from_iter([("tag".to_owned(), json.clone())]))
            }
            (_, parsed) => parsed.ok_or_else(expected)?,
        };
        let tag = object
            .get("tag")
            .and_then(Json::as_str)
            .ok_or_else(expected)?;
        refuse_other_keys(&object, &["tag", "value"])?;
        let index = position(tag).ok_or_else(|| keys::unknown_tag(tag, &keys(cases)))?;
        let payload = self.read_member(cases[index].shape, &object, "value", depth)?;
        Ok(Value::Case(index, Box::new(payload)))
    }

    fn read_bytes(&mut self, json: &Json) -> Read<Vec<u8>> {
        let from_hex = |text: &str| {
            let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
            hex::decode(digits.unwrap_or(text)).ok()
        };
        if let Some(bytes) = json.as_str().and_then(from_hex) {
            return Ok(bytes);
        }
        let wrapper = self
            .strings
            .object(json)?
            .filter(|wrapper| wrapper.len() == 1);
        let text = wrapper
            .as_ref()
            .and_then(|wrapper| wrapper.get("utf8")?.as_str());
        let expected = r#"expected bytes: hex with two digits each, or {"utf8": "text"}."#;
        Ok(text.ok_or(expected)?.as_bytes().to_vec())
    }
}

fn keys(fields: &[Field]) -> Vec<&str> {
    fields.iter().map(|field| field.key.as_str()).collect()
}

fn refuse_other_keys(object: &JsonObject, known: &[&str]) -> Read<()> {
    let lookup: HashSet<&str> = known.iter().copied().collect();
    match object
        .iter()
        .find(|(key, _)| !lookup.contains(key.as_str()))
    {
        Some((key, value)) => {
            // A lone record under its own name looks like an unknown key if its string was refused.
            screen_member(object, key)?;
            Err(keys::unknown_key(key, value, known))
        }
        None => Ok(()),
    }
}

/// Checks a string of an object's JSON that other code parses, such as a field's spelling.
fn screen_member(object: &JsonObject, key: &str) -> Read<()> {
    let text = object.get(key).and_then(|json| text_of(json, '{'));
    text.map_or(Ok(()), |text| Strings::default().admit(text))
        .map_err(|mismatch| mismatch.under(key))
}

fn text_of(json: &Json, opening: char) -> Option<&str> {
    json.as_str()
        .filter(|text| text.trim_start().starts_with(opening))
}

/// `json` as an object, even if it came as a string of one.
pub(super) fn object(json: &Json) -> Option<Cow<'_, JsonObject>> {
    Strings::default().object(json).ok().flatten()
}

/// Some clients send a nested object as a string of JSON, so that is parsed, once. Such strings can
/// hold each other, so together they get the limits of one message.
#[derive(Default)]
struct Strings {
    bytes: usize,
    values: usize,
}

impl Strings {
    fn object<'j>(&mut self, json: &'j Json) -> Read<Option<Cow<'j, JsonObject>>> {
        Ok(match json {
            Json::Object(object) => Some(Cow::Borrowed(object)),
            _ => self.parse(json, '{')?.map(Cow::Owned),
        })
    }

    fn array<'j>(&mut self, json: &'j Json) -> Read<Option<Cow<'j, [Json]>>> {
        Ok(match json {
            Json::Array(items) => Some(Cow::Borrowed(items)),
            _ => self.parse(json, '[')?.map(Cow::Owned),
        })
    }

    fn parse<T: DeserializeOwned>(&mut self, json: &Json, opening: char) -> Read<Option<T>> {
        let Some(text) = text_of(json, opening) else {
            return Ok(None);
        };
        self.admit(text)?;
        Ok(serde_json::from_str(text).ok())
    }

    fn admit(&mut self, text: &str) -> Read<()> {
        let measure = Measure::of(text.as_bytes());
        self.bytes += text.len();
        self.values += measure.values();
        let excess = (self.bytes > MAX_BYTES)
            .then_some(Excess::Bytes)
            .or((self.values > MAX_VALUES).then_some(Excess::Values))
            .or(measure.excess());
        if let Some(excess) = excess {
            return Err(Mismatch::limit(format!(
                "the JSON inside strings {excess}. Send less at a time."
            )));
        }
        match Ambiguity::of(text.as_bytes()) {
            Some(ambiguity) => Err(format!("the JSON inside this string {ambiguity}").into()),
            None => Ok(()),
        }
    }
}
