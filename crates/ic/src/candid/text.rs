//! Values as Candid text for a person: whole, in narrow lines, with untrusted text escaped.

use chaingate_core::shape::{FloatWidth, Value};
use chaingate_core::{Names, amount, untrusted};
use chaingate_guard::View;
use unicode_width::UnicodeWidthStr;

use super::source::{identifier, label};
use super::types::{Member, Type, TypeId, Types, is_tuple};

/// Past this, deeper values are indented no further, so that there is room left for them.
const MAX_INDENT: usize = 20;

pub fn arguments(types: &Types, params: &[TypeId], values: &[Value], names: &Names) -> String {
    let items = params
        .iter()
        .zip(values)
        .map(|(id, value)| piece(types, names, *id, value));
    let mut lines = Vec::new();
    match items.collect::<Vec<_>>() {
        lone if lone.len() == 1 => lone
            .into_iter()
            .for_each(|lone| lone.after("(").lay_out(0, ")", &mut lines)),
        several => Piece::group("(", several, Joint::Comma).lay_out(0, "", &mut lines),
    }
    lines.join("\n")
}

/// A value's text: a word, or an opening, items and a closing bracket.
struct Piece {
    head: String,
    items: Vec<Piece>,
    joint: Joint,
    /// Its width on one line.
    width: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Joint {
    Comma,
    Fields,
    /// A variant's one item, which may not end in a semicolon.
    Case,
    /// Short items share a line.
    Items,
}

fn piece(types: &Types, names: &Names, id: TypeId, value: &Value) -> Piece {
    let member = |member: &Member, value| {
        piece(types, names, member.ty, value).after(&format!("{} = ", label(member)))
    };
    match (&types[id], value) {
        (Type::Opt(inner), Value::Some(value)) => piece(types, names, *inner, value).after("opt "),
        (Type::Vec(item), Value::List(items)) => {
            let items = items.iter().map(|value| piece(types, names, *item, value));
            Piece::group("vec {", items.collect(), Joint::Items)
        }
        (Type::Record(members), Value::List(values)) => {
            let bare = is_tuple(members);
            let field = |(field, value): (&Member, _)| {
                if bare {
                    piece(types, names, field.ty, value)
                } else {
                    member(field, value)
                }
            };
            Piece::group(
                "record {",
                members.iter().zip(values).map(field).collect(),
                Joint::Fields,
            )
        }
        (Type::Variant(cases), Value::Case(index, payload)) => {
            let case = &cases[*index];
            let case = if types[case.ty] == Type::Null {
                Piece::word(label(case))
            } else {
                member(case, payload)
            };
            Piece::group("variant {", vec![case], Joint::Case)
        }
        (Type::Principal, Value::Text(id)) if let Some(name) = names.of(id) => {
            Piece::word(format!("principal \"{id}\" /* {name} */"))
        }
        (ty, value) => Piece::word(word(ty, value)),
    }
}

fn word(ty: &Type, value: &Value) -> String {
    match (ty, value) {
        (Type::Principal, Value::Text(id)) => format!("principal \"{id}\""),
        (Type::Service(_), Value::Text(id)) => format!("service \"{id}\""),
        (_, Value::Text(text)) => untrusted::literal(text),
        (_, Value::Bool(flag)) => flag.to_string(),
        (_, Value::Int(number)) => amount::grouped(number),
        (Type::Float(FloatWidth::Single), Value::Float(bits)) => {
            format!("{:?}", FloatWidth::single(f64::from_bits(*bits)))
        }
        (_, Value::Float(bits)) => format!("{:?}", f64::from_bits(*bits)),
        (_, Value::Bytes(bytes)) => blob(bytes),
        (_, Value::List(func)) => {
            let part = |at: usize| func.get(at).and_then(Value::as_text).unwrap_or_default();
            format!("func \"{}\".{}", part(0), identifier(part(1)))
        }
        _ => "null".to_owned(),
    }
}

fn blob(bytes: &[u8]) -> String {
    match str::from_utf8(bytes) {
        Ok(text) if text.chars().all(|c| c == ' ' || c.is_ascii_graphic()) => {
            format!("blob {}", untrusted::literal(text))
        }
        _ => format!(
            "blob \"{}\"",
            bytes
                .iter()
                .map(|byte| format!("\\{byte:02x}"))
                .collect::<String>()
        ),
    }
}

impl Piece {
    fn word(head: String) -> Self {
        Self {
            width: head.width(),
            head,
            items: Vec::new(),
            joint: Joint::Fields,
        }
    }

    fn group(opening: &str, items: Vec<Self>, joint: Joint) -> Self {
        if items.is_empty() {
            return Self::word(format!("{opening}{}", joint.closing()));
        }
        Self {
            head: opening.to_owned(),
            width: opening.len() + 1 + items.iter().map(|item| item.width + 2).sum::<usize>(),
            items,
            joint,
        }
    }

    fn after(mut self, prefix: &str) -> Self {
        self.head.insert_str(0, prefix);
        self.width += prefix.width();
        self
    }

    fn on_one_line(&self) -> String {
        if self.items.is_empty() {
            return self.head.clone();
        }
        let items: Vec<_> = self.items.iter().map(Self::on_one_line).collect();
        match self.joint {
            Joint::Comma => format!("{}{})", self.head, items.join(", ")),
            _ => format!("{} {} }}", self.head, items.join("; ")),
        }
    }

    fn lay_out(&self, indent: usize, suffix: &str, lines: &mut Vec<String>) {
        let margin = " ".repeat(indent.min(MAX_INDENT));
        if self.items.is_empty() || margin.len() + self.width + suffix.len() <= View::WIDTH {
            lines.push(format!("{margin}{}{suffix}", self.on_one_line()));
            return;
        }
        lines.push(format!("{margin}{}", self.head));
        let separator = match self.joint {
            Joint::Comma => ",",
            Joint::Case => "",
            Joint::Fields | Joint::Items => ";",
        };
        let mut may_share = false;
        for item in &self.items {
            match lines.last_mut() {
                Some(line) if may_share && line.width() + item.width + 2 <= View::WIDTH => {
                    line.push_str(&format!(" {};", item.on_one_line()));
                }
                _ => item.lay_out(indent + 2, separator, lines),
            }
            may_share = self.joint == Joint::Items && item.items.is_empty();
        }
        lines.push(format!("{margin}{}{suffix}", self.joint.closing()));
    }
}

impl Joint {
    fn closing(self) -> char {
        if self == Self::Comma { ')' } else { '}' }
    }
}
