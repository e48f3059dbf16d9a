//! JSON to values. This is the only validator: a schema is a hint that clients may drop.

use std::borrow::Cow;
use std::collections::HashSet;

use super::mismatch::Mismatch;
use super::{Field, MOST_DEPTH, Shape, ShapeId, Shapes, Value, keys};
use crate::base::{Json, JsonObject};

type Read<T = Value> = Result<T, Mismatch>;

impl Shapes {
    pub(super) fn read(&self, id: ShapeId, json: &Json, depth: usize) -> Read {
        if depth > MOST_DEPTH {
            return Err(Mismatch::too_deep());
        }
        let deeper = depth + 1;
        match &self[id] {
            _ if !self.is_inhabited(id) => {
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
            Shape::Bytes(form) => match (read_bytes(json)?, form.length) {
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
                Ok(Value::Text((notation.canonical)(text)?))
            }
            Shape::Object => {
                let object = object(json).ok_or("expected an object.")?;
                Ok(Value::Object(Box::new(object.into_owned().into())))
            }
            Shape::Opt(inner) => self.read_option(*inner, json, deeper),
            Shape::List(item, length) => {
                let items = array(json).ok_or("expected an array.")?;
                if let Some(length) = length.filter(|length| *length != items.len()) {
                    return Err(format!("expected an array of exactly {length}.").into());
                }
                self.read_items(std::iter::repeat(*item), &items, deeper)
            }
            Shape::Tuple(members) => {
                let items = array(json).filter(|items| items.len() == members.len());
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
                let object = object(json).ok_or_else(expected)?;
                self.read_fields(fields, &object, deeper).map(Value::List)
            }
            Shape::Variant(cases) => self.read_variant(cases, json, deeper),
        }
    }

    pub(super) fn read_fields(
        &self,
        fields: &[Field],
        object: &JsonObject,
        depth: usize,
    ) -> Read<Vec<Value>> {
        refuse_other_keys(object, &keys(fields))?;
        let mut object = Cow::Borrowed(object);
        for field in fields {
            if let Some(spelling) = &field.spelling {
                let respelled = (spelling.respell)(object.to_mut(), &field.key);
                respelled.map_err(|problem| Mismatch::from(problem).under(&field.key))?;
            }
        }
        let read = |field: &Field| match object.get(&field.key) {
            None | Some(Json::Null) if field.has_default() => Ok(Value::Null),
            _ => self.read_member(field.shape, &object, &field.key, depth),
        };
        fields.iter().map(read).collect()
    }

    fn read_member(&self, id: ShapeId, object: &JsonObject, key: &str, depth: usize) -> Read {
        match object.get(key) {
            Some(json) => self.read(id, json, depth),
            None if self.admits_null(id) || !self.is_inhabited(id) => {
                self.read(id, &Json::Null, depth)
            }
            None => Err(format!("this is required ({}).", self.summary(id)).into()),
        }
        .map_err(|mismatch| mismatch.under(key))
    }

    fn read_items(&self, ids: impl Iterator<Item = ShapeId>, items: &[Json], depth: usize) -> Read {
        let values = ids.zip(items).enumerate().map(|(index, (id, json))| {
            self.read(id, json, depth)
                .map_err(|mismatch| mismatch.under(index))
        });
        values.collect::<Read<_>>().map(Value::List)
    }

    fn read_option(&self, inner: ShapeId, json: &Json, depth: usize) -> Read {
        if json.is_null() {
            return Ok(Value::Null);
        }
        let value = if self.admits_null(inner) {
            let wrapper = object(json).filter(|object| object.contains_key("some"));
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

    fn read_variant(&self, cases: &[Field], json: &Json, depth: usize) -> Read {
        let position = |tag: &str| cases.iter().position(|case| case.key == tag);
        let expected = || {
            let tags = keys::choices("tags", &keys(cases));
            format!(r#"expected {{"tag": "Name", "value": payload}}. {tags}"#)
        };
        let object = match (json, object(json)) {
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
        Some((key, value)) => Err(keys::unknown_key(key, value, known)),
        None => Ok(()),
    }
}

/// Some clients send a nested object as a string of JSON, so that is parsed, once.
pub(super) fn object(json: &Json) -> Option<Cow<'_, JsonObject>> {
    match json {
        Json::Object(object) => Some(Cow::Borrowed(object)),
        Json::String(text) => serde_json::from_str(text).ok().map(Cow::Owned),
        _ => None,
    }
}

fn array(json: &Json) -> Option<Cow<'_, [Json]>> {
    match json {
        Json::Array(items) => Some(Cow::Borrowed(items)),
        Json::String(text) => serde_json::from_str(text).ok().map(Cow::Owned),
        _ => None,
    }
}

fn read_bytes(json: &Json) -> Read<Vec<u8>> {
    let from_hex = |text: &str| {
        let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
        hex::decode(digits.unwrap_or(text)).ok()
    };
    let from_text = || {
        let wrapper = object(json).filter(|wrapper| wrapper.len() == 1)?;
        Some(wrapper.get("utf8")?.as_str()?.as_bytes().to_vec())
    };
    let bytes = json.as_str().and_then(from_hex).or_else(from_text);
    bytes.ok_or_else(|| r#"expected bytes: hex with two digits each, or {"utf8": "text"}."#.into())
}
