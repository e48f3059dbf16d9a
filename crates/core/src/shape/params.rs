//! A method's parameters as the keys of one JSON object.

use std::borrow::Cow;
use std::collections::HashMap;

use super::mismatch::Mismatch;
use super::{Field, Shape, ShapeId, Shapes, Value, path, read};
use crate::{Json, JsonObject, Names, Result, untrusted};

/// Gemini CLI adds this key to every call.
const CLIENT_KEY: &str = "wait_for_previous";
/// Other clients add these. They are ignored unless they are a method's own.
const BOOKKEEPING: [&str; 4] = ["toolCallId", "tool_call_id", "sessionId", "chatInput"];

#[derive(Clone, Debug)]
pub struct Params {
    /// One for each parameter, under its declared name or `argN`, and then any extra one.
    positional: Vec<Field>,
    /// How many of those `argN` can name.
    numbered: usize,
    /// A lone record, where its fields stand in for it.
    spread: Option<ShapeId>,
    /// That record's fields, where a backend gave some of them spellings.
    respelled: Option<Vec<Field>>,
}

impl Params {
    /// The parameters of a fixed tool.
    pub fn fixed(fields: Vec<Field>) -> Self {
        Self {
            numbered: fields.len(),
            positional: fields,
            spread: None,
            respelled: None,
        }
    }

    /// Parameters under their declared names, where those are safe and their own, and then `extra`.
    pub fn positional(declared: &[(Option<&str>, ShapeId)], extra: Option<Field>) -> Self {
        let mut uses = HashMap::new();
        for name in declared
            .iter()
            .map(|(name, _)| *name)
            .chain([extra.as_ref().map(|extra| extra.key.as_str())])
        {
            *uses.entry(name).or_insert(0) += 1;
        }
        let field = |(index, (name, shape)): (usize, &(Option<&str>, ShapeId))| {
            // `argN` must always mean position N.
            let name = name
                .filter(|own| is_safe_key(own) && position_of(own).is_none() && uses[name] == 1);
            Field::new(
                name.map_or_else(|| format!("arg{index}"), str::to_owned),
                *shape,
            )
        };
        let mut params = Self::fixed(declared.iter().enumerate().map(field).collect());
        params.positional.extend(extra);
        params
    }

    /// As [`Self::positional`], but a lone record gives its fields as the arguments.
    pub fn declared(shapes: &Shapes, declared: &[(Option<&str>, ShapeId)]) -> Self {
        let is_safe = |fields: &[Field]| fields.iter().all(|field| is_safe_key(&field.key));
        let spread = match declared {
            [(_, lone)] => {
                matches!(&shapes[*lone], Shape::Record(fields) if is_safe(fields)).then_some(*lone)
            }
            _ => None,
        };
        Self {
            spread,
            ..Self::positional(declared, None)
        }
    }

    /// The fields of a lone record. `None` for any other parameters.
    pub fn record_fields<'a>(&'a self, shapes: &'a Shapes) -> Option<&'a [Field]> {
        self.spread.map(|_| self.fields(shapes))
    }

    /// These parameters, with `adapt` applied to each key that schemas show, and its position.
    #[must_use]
    pub fn respelled(&self, shapes: &Shapes, adapt: impl Fn(usize, &mut Field)) -> Self {
        let mut fields = self.fields(shapes).to_vec();
        fields
            .iter_mut()
            .enumerate()
            .for_each(|(at, field)| adapt(at, field));
        match self.spread {
            Some(_) => Self {
                respelled: Some(fields),
                ..self.clone()
            },
            None => Self {
                positional: fields,
                ..self.clone()
            },
        }
    }

    pub fn first(&self) -> Option<ShapeId> {
        self.positional.first().map(|field| field.shape)
    }

    /// The keys that schemas show.
    pub fn fields<'a>(&'a self, shapes: &'a Shapes) -> &'a [Field] {
        match self.spread.map(|record| &shapes[record]) {
            Some(Shape::Record(fields)) => self.respelled.as_ref().unwrap_or(fields),
            _ => &self.positional,
        }
    }

    pub fn count(&self, shapes: &Shapes) -> usize {
        self.fields(shapes).len()
    }

    pub fn has(&self, shapes: &Shapes, key: &str) -> bool {
        self.fields(shapes).iter().any(|field| field.key == key)
    }

    /// The argument that `pick` chooses, by its position and key, as the caller spelled it.
    pub fn given(
        &self,
        shapes: &Shapes,
        arguments: &JsonObject,
        pick: impl Fn(usize, &str) -> bool,
    ) -> Option<Json> {
        let fields = self.fields(shapes);
        let (at, field) = fields
            .iter()
            .enumerate()
            .find(|(at, it)| pick(*at, &it.key))?;
        let arguments = self.unwrapped(shapes, arguments);
        let by_position = || arguments.get(&format!("arg{at}"));
        arguments.get(&field.key).or_else(by_position).cloned()
    }

    fn without_bookkeeping<'a>(
        &self,
        shapes: &Shapes,
        arguments: &'a JsonObject,
    ) -> Cow<'a, JsonObject> {
        let mut arguments = Cow::Borrowed(arguments);
        for key in BOOKKEEPING.into_iter().chain([CLIENT_KEY]) {
            if arguments.contains_key(key) && self.fields(shapes).iter().all(|it| it.key != key) {
                arguments.to_mut().remove(key);
            }
        }
        arguments
    }

    /// The arguments by their own keys, even if they came inside a lone record.
    pub fn unwrapped(&self, shapes: &Shapes, arguments: &JsonObject) -> JsonObject {
        let arguments = self.without_bookkeeping(shapes, arguments).into_owned();
        let whole = self
            .spread
            .and_then(|_| self.given_whole(self.fields(shapes), &arguments));
        whole.map(Cow::into_owned).unwrap_or(arguments)
    }

    /// One value for each parameter.
    pub fn read(&self, shapes: &Shapes, arguments: &JsonObject) -> Result<Vec<Value>> {
        self.read_with(&Names::default(), shapes, arguments)
    }

    /// As [`Self::read`], where each of `names` stands for its address.
    pub fn read_with(
        &self,
        names: &Names,
        shapes: &Shapes,
        arguments: &JsonObject,
    ) -> Result<Vec<Value>> {
        let mut arguments = self.without_bookkeeping(shapes, arguments);
        let fields = self.fields(shapes);
        if self.spread.is_some() {
            let whole = self.given_whole(fields, &arguments);
            return Ok(vec![Value::List(shapes.read_fields(
                fields,
                whole.as_ref().unwrap_or(&arguments),
                1,
                names,
            )?)]);
        }
        for (index, field) in self.positional.iter().enumerate().take(self.numbered) {
            let by_position = format!("arg{index}");
            if field.key != by_position
                && let Some(value) = arguments.get(&by_position).cloned()
            {
                arguments.to_mut().remove(&by_position);
                if arguments
                    .to_mut()
                    .insert(field.key.clone(), value)
                    .is_some()
                {
                    let name = untrusted::name(&field.key);
                    let twice =
                        format!("{name} and \"{by_position}\" are one argument. Give only one.");
                    return Err(Mismatch::from(twice).into());
                }
            }
        }
        Ok(shapes.read_fields(&self.positional, &arguments, 0, names)?)
    }

    /// The arguments that `read` would make `values` of.
    pub fn write(&self, shapes: &Shapes, values: &[Value]) -> Result<JsonObject> {
        let values = match (&self.spread, values) {
            (Some(_), [Value::List(fields)]) => fields,
            _ => values,
        };
        let write = |(field, value): (&Field, _)| {
            Ok((field.key.clone(), shapes.write(field.shape, value)?))
        };
        self.fields(shapes).iter().zip(values).map(write).collect()
    }

    /// The part of the arguments that a pointer's steps lead to.
    pub fn narrow(&self, shapes: &Shapes, first: &str, rest: &[String]) -> Result<ShapeId> {
        shapes.narrow(path::field(self.fields(shapes), first)?, rest)
    }

    /// The lone record, if it came under its own name or `arg0` and not as its fields.
    fn given_whole<'a>(
        &self,
        fields: &[Field],
        arguments: &'a JsonObject,
    ) -> Option<Cow<'a, JsonObject>> {
        let (key, whole) = arguments.iter().next().filter(|_| arguments.len() == 1)?;
        let names_it = key == "arg0" || self.positional.iter().any(|lone| lone.key == *key);
        read::object(whole).filter(|_| names_it && fields.iter().all(|field| field.key != *key))
    }
}

fn position_of(key: &str) -> Option<usize> {
    key.strip_prefix("arg")?.parse().ok()
}

/// Whether every client and model API passes `key` through at the top level.
fn is_safe_key(key: &str) -> bool {
    let portable = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    (1..=64).contains(&key.len())
        && key.chars().all(portable)
        && !matches!(key, "__proto__" | CLIENT_KEY)
}
