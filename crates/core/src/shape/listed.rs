//! The schemas of `tools/list`: inlined, in the subset that every client passes on, and small.

use serde_json::json;

use super::{BytesForm, Field, Params, Shape, ShapeId, Shapes};
use crate::{Json, JsonObject, untrusted};

/// Codex strips a schema of its descriptions and deeper parts somewhat past this size.
const LISTED_SCHEMA_BYTES: usize = 4_500;

/// The most levels that are ever spelled out.
const MAX_LEVELS: usize = 12;
/// The least that a node takes.
const NODE_BYTES: usize = 15;
/// A writer gives up here. It is past the limit, since payloads that look alike are merged later.
const MAX_WRITTEN_BYTES: usize = 2 * LISTED_SCHEMA_BYTES;

impl Shapes {
    /// The fullest schema that fits. The deepest parts collapse first.
    pub fn listed_schema(&self, params: &Params) -> JsonObject {
        let mut fullest = JsonObject::from_iter([
            ("type".to_owned(), "object".into()),
            ("properties".to_owned(), json!({})),
            (
                "description".to_owned(),
                "Too many to list: see describe_method".into(),
            ),
        ]);
        for levels in 0..=MAX_LEVELS {
            let mut writer = Writer {
                shapes: self,
                open: Vec::new(),
                written: 0,
                collapsed: false,
            };
            let Some(mut schema) = writer.object(params.fields(self), levels) else {
                break;
            };
            schema.insert("additionalProperties".to_owned(), false.into());
            // A deeper schema can be the smaller, as a collapsed part has a description.
            if serde_json::to_vec(&schema).is_ok_and(|text| text.len() <= LISTED_SCHEMA_BYTES) {
                fullest = schema;
            }
            if !writer.collapsed {
                break;
            }
        }
        fullest
    }

    /// A few words for what a value of `id` looks like.
    pub(super) fn summary(&self, id: ShapeId) -> String {
        match &self[id] {
            Shape::Null | Shape::Ignored => "null",
            Shape::Never => "nothing",
            Shape::Bool => "boolean",
            Shape::Text => "text",
            Shape::Bytes(BytesForm {
                length: Some(length),
                ..
            }) => return format!("hex, {length} bytes"),
            Shape::Bytes(_) => "hex",
            Shape::Int(range) if range.is_narrow() => "integer",
            Shape::Int(_) => "decimal string",
            Shape::Float(_) => "number",
            Shape::Notated(notation) => notation.name,
            Shape::Opt(_) => "value or null",
            Shape::List(..) | Shape::Tuple(_) => "array",
            Shape::Object | Shape::Record(_) => "object",
            Shape::Variant(_) => "{tag, value}",
        }
        .to_owned()
    }

    /// Bytes that are usually text.
    fn is_memo(&self, field: &Field) -> bool {
        let bare = match self[field.shape] {
            Shape::Opt(inner) => inner,
            _ => field.shape,
        };
        field.key == "memo" && matches!(self[bare], Shape::Bytes(BytesForm { length: None, .. }))
    }

    /// The cases of a variant that a value can have.
    pub(super) fn possible<'a>(&'a self, cases: &'a [Field]) -> impl Iterator<Item = &'a Field> {
        cases.iter().filter(|case| self.is_inhabited(case.shape))
    }
}

struct Writer<'a> {
    shapes: &'a Shapes,
    /// The shapes being written, outermost first.
    open: Vec<ShapeId>,
    written: usize,
    /// Whether more levels would show more.
    collapsed: bool,
}

/// Each method gives `None` once the schema is sure to be too large.
impl Writer<'_> {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.written += bytes;
        (self.written <= MAX_WRITTEN_BYTES).then_some(())
    }

    fn object(&mut self, fields: &[Field], levels: usize) -> Option<JsonObject> {
        let mut properties = JsonObject::new();
        let mut required = Vec::new();
        for field in fields {
            self.spend(field.key.len())?;
            let mut schema = self.present(field.shape, levels)?;
            if field.spelling.is_some() && schema["type"] != "string" {
                schema = json!({"anyOf": [{"type": "string"}, schema]});
            }
            if self.shapes.is_memo(field) {
                let text = json!({"type": "object", "properties": {"utf8": {"type": "string"}}, "required": ["utf8"]});
                schema = json!({"anyOf": [text, schema]});
            }
            if let Some(help) = field.help {
                schema["description"] = help.into();
            }
            properties.insert(field.key.clone(), schema);
            if self.shapes.is_required(field) {
                required.push(field.key.as_str());
            }
        }
        let mut schema = JsonObject::from_iter([
            ("type".to_owned(), "object".into()),
            ("properties".to_owned(), properties.into()),
        ]);
        if !required.is_empty() {
            schema.insert("required".to_owned(), required.into());
        }
        Some(schema)
    }

    /// The schema where none is said by leaving the key out.
    fn present(&mut self, id: ShapeId, levels: usize) -> Option<Json> {
        match self.shapes[id] {
            Shape::Opt(inner) if !self.shapes.admits_null(inner) => self.any(inner, levels),
            Shape::Opt(inner) => self.nested(id, levels, |writer, levels| {
                let some = writer.any(inner, levels)?;
                Some(json!({"type": "object", "properties": {"some": some}, "required": ["some"]}))
            }),
            _ => self.any(id, levels),
        }
    }

    fn any(&mut self, id: ShapeId, levels: usize) -> Option<Json> {
        self.spend(NODE_BYTES)?;
        let shapes = self.shapes;
        let string = || json!({"type": "string", "description": shapes.summary(id)});
        Some(match &shapes[id] {
            _ if !shapes.is_inhabited(id) => json!({"type": "null", "description": "has no value"}),
            Shape::Null | Shape::Ignored | Shape::Never => json!({"type": "null"}),
            Shape::Bool => json!({"type": "boolean"}),
            Shape::Text => json!({"type": "string"}),
            Shape::Float(_) => json!({"type": "number"}),
            Shape::Object => json!({"type": "object"}),
            Shape::Int(range) if range.is_narrow() => json!({"type": "integer"}),
            Shape::Int(_) | Shape::Bytes(_) | Shape::Notated(_) => string(),
            Shape::Opt(_) => json!({"anyOf": [self.present(id, levels)?, {"type": "null"}]}),
            Shape::List(item, length) => self.nested(id, levels, |writer, levels| {
                let mut schema = json!({"type": "array", "items": writer.any(*item, levels)?});
                if let Some(length) = length {
                    schema["description"] = format!("exactly {length}").into();
                }
                Some(schema)
            })?,
            Shape::Tuple(members) => {
                self.nested(id, levels, |writer, levels| writer.tuple(members, levels))?
            }
            Shape::Record(fields) => self.nested(id, levels, |writer, levels| {
                writer.object(fields, levels).map(Json::from)
            })?,
            Shape::Variant(cases) => {
                self.nested(id, levels, |writer, levels| writer.variant(cases, levels))?
            }
        })
    }

    /// Writes `id` one level down, or a bare node where it repeats or no level is left.
    fn nested(
        &mut self,
        id: ShapeId,
        levels: usize,
        write: impl FnOnce(&mut Self, usize) -> Option<Json>,
    ) -> Option<Json> {
        let name = self.shapes.name(id).map(|name| untrusted::clip(name, 40));
        let description = if self.open.contains(&id) {
            format!(
                "{} again, as above",
                name.as_deref().unwrap_or("the enclosing type")
            )
        } else if levels == 0 {
            self.collapsed = true;
            name.map_or("see describe_method".to_owned(), |name| {
                format!("{name}: see describe_method")
            })
        } else {
            self.open.push(id);
            let schema = write(self, levels - 1);
            self.open.pop();
            return schema;
        };
        Some(match self.shapes[id] {
            Shape::List(..) | Shape::Tuple(_) => {
                json!({"type": "array", "items": {}, "description": description})
            }
            _ => json!({"type": "object", "description": description}),
        })
    }

    fn tuple(&mut self, members: &[ShapeId], levels: usize) -> Option<Json> {
        let mut choices = Vec::new();
        for member in members {
            let schema = self.any(*member, levels)?;
            if !choices.contains(&schema) {
                choices.push(schema);
            }
        }
        let order: Vec<_> = members
            .iter()
            .map(|member| self.shapes.summary(*member))
            .collect();
        let description = format!("exactly [{}]", order.join(", "));
        Some(json!({"type": "array", "items": any_of(choices), "description": description}))
    }

    fn variant(&mut self, cases: &[Field], levels: usize) -> Option<Json> {
        let mut tags = Vec::new();
        // Cases whose payloads look alike share one entry.
        let mut payloads: Vec<(Json, Vec<String>)> = Vec::new();
        for case in self.shapes.possible(cases) {
            self.spend(case.key.len())?;
            tags.push(case.key.as_str());
            if matches!(self.shapes[case.shape], Shape::Null) {
                continue;
            }
            let schema = self.any(case.shape, levels)?;
            let tag = untrusted::one_line(&case.key);
            match payloads.iter_mut().find(|(known, _)| *known == schema) {
                Some((_, sharers)) => sharers.push(tag),
                None => payloads.push((schema, vec![tag])),
            }
        }

        let mut properties = json!({"tag": {"type": "string", "enum": tags}});
        if !payloads.is_empty() {
            let describe = |(mut schema, tags): (Json, Vec<String>)| {
                let own = schema["description"]
                    .as_str()
                    .map(|words| format!(": {words}"));
                schema["description"] =
                    format!("for {}{}", tags.join(", "), own.unwrap_or_default()).into();
                schema
            };
            properties["value"] = any_of(payloads.into_iter().map(describe).collect());
        }
        Some(json!({"type": "object", "properties": properties, "required": ["tag"]}))
    }
}

fn any_of(choices: Vec<Json>) -> Json {
    match <[Json; 1]>::try_from(choices) {
        Ok([only]) => only,
        Err(choices) => json!({"anyOf": choices}),
    }
}
