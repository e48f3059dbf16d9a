//! Candid types as an arena. Each type has the same id as the shape that is its JSON form.

use std::collections::HashSet;
use std::ops::Index;

use candid::Principal;
use chaingate_core::shape::{
    BytesForm, Field, FloatWidth, IntRange, Node, Notation, Shape, ShapeId, Shapes,
};

pub type TypeId = ShapeId;

/// Every arena starts with these two, which the JSON form of a `func` is made of.
pub const FIRST_TYPES: [Type; 2] = [Type::Principal, Type::Text];

pub const NAT8: IntRange = IntRange {
    signed: false,
    bits: Some(8),
};

#[derive(Debug, Default)]
pub struct Types(pub Vec<Declared>);

#[derive(Debug)]
pub struct Declared {
    pub name: Option<String>,
    pub ty: Type,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Null,
    Reserved,
    Empty,
    Bool,
    Text,
    Principal,
    Int(IntRange),
    Float(FloatWidth),
    Opt(TypeId),
    Vec(TypeId),
    /// Sorted by id, as on the wire.
    Record(Vec<Member>),
    /// Sorted by id, as on the wire.
    Variant(Vec<Member>),
    Func(Function),
    /// Sorted by name.
    Service(Vec<(String, TypeId)>),
}

/// A record's field or a variant's case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// The label's number, or the hash of its name.
    pub id: u32,
    pub name: Option<String>,
    pub ty: TypeId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub params: Vec<(Option<String>, TypeId)>,
    pub results: Vec<TypeId>,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    Update,
    Oneway,
    Query,
    CompositeQuery,
}

#[derive(Debug, thiserror::Error)]
#[error(r#"expected a principal such as "2vxsx-fae". This one is malformed or its checksum is wrong: copy it again."#)]
struct NotAPrincipal;

static PRINCIPAL: Notation = Notation {
    name: "principal",
    pattern: "^([a-z2-7]{5}-)+[a-z2-7]{1,5}$",
    canonical: |text| {
        let principal = Principal::from_text(text.trim()).map_err(|_| NotAPrincipal)?;
        Ok(principal.to_text())
    },
};

impl Types {
    pub fn name(&self, id: TypeId) -> Option<&str> {
        self.0[id.0].name.as_deref()
    }

    pub fn is_byte(&self, id: TypeId) -> bool {
        self[id] == Type::Int(NAT8)
    }

    /// `roots` and every type that they use, nearest first.
    pub fn reachable(&self, roots: impl IntoIterator<Item = TypeId>) -> Vec<TypeId> {
        let mut seen = HashSet::new();
        let mut found: Vec<_> = roots.into_iter().filter(|id| seen.insert(*id)).collect();
        let mut next = 0;
        while let Some(&id) = found.get(next) {
            found.extend(
                self[id]
                    .children()
                    .into_iter()
                    .filter(|id| seen.insert(*id)),
            );
            next += 1;
        }
        found
    }

    pub fn shapes(&self) -> Shapes {
        let node = |declared: &Declared| Node {
            name: declared.name.clone(),
            shape: self.shape(&declared.ty),
        };
        Shapes::new(self.0.iter().map(node).collect())
    }

    fn shape(&self, ty: &Type) -> Shape {
        match ty {
            Type::Null => Shape::Null,
            Type::Reserved => Shape::Ignored,
            Type::Empty => Shape::Never,
            Type::Bool => Shape::Bool,
            Type::Text => Shape::Text,
            Type::Principal | Type::Service(_) => Shape::Notated(&PRINCIPAL),
            Type::Int(range) => Shape::Int(*range),
            Type::Float(width) => Shape::Float(*width),
            Type::Opt(inner) => Shape::Opt(*inner),
            Type::Vec(item) if self.is_byte(*item) => Shape::Bytes(BytesForm::default()),
            Type::Vec(item) => Shape::List(*item, None),
            Type::Record(members) if is_tuple(members) => {
                Shape::Tuple(members.iter().map(|member| member.ty).collect())
            }
            Type::Record(members) => Shape::Record(fields(members)),
            Type::Variant(members) => Shape::Variant(fields(members)),
            Type::Func(_) => Shape::Record(vec![
                Field::new("principal", ShapeId(0)),
                Field::new("method", ShapeId(1)),
            ]),
        }
    }
}

impl Index<TypeId> for Types {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.0[id.0].ty
    }
}

impl Type {
    fn children(&self) -> Vec<TypeId> {
        match self {
            Self::Opt(inner) | Self::Vec(inner) => vec![*inner],
            Self::Record(members) | Self::Variant(members) => {
                members.iter().map(|member| member.ty).collect()
            }
            Self::Func(function) => function
                .param_types()
                .chain(function.results.clone())
                .collect(),
            Self::Service(methods) => methods.iter().map(|(_, ty)| *ty).collect(),
            _ => Vec::new(),
        }
    }
}

impl Function {
    pub fn param_types(&self) -> impl Iterator<Item = TypeId> {
        self.params.iter().map(|(_, ty)| *ty)
    }
}

impl Member {
    /// Its key in JSON, unless a sibling has the same.
    pub fn key(&self) -> String {
        self.name
            .clone()
            .unwrap_or_else(|| format!("_{}_", self.id))
    }
}

/// Whether the labels are 0, 1, 2 and so on.
pub fn is_tuple(members: &[Member]) -> bool {
    let in_place =
        |(position, member): (u32, &Member)| member.name.is_none() && member.id == position;
    !members.is_empty() && (0..).zip(members).all(in_place)
}

fn fields(members: &[Member]) -> Vec<Field> {
    let mut keys: Vec<_> = members.iter().map(Member::key).collect();
    if keys.iter().collect::<HashSet<_>>().len() < keys.len() {
        // The name "_5_" beside the number 5. Ids are unique, so such names go by theirs.
        for (key, member) in keys.iter_mut().zip(members) {
            if key.starts_with('_') && key.trim_matches('_').parse::<u32>().is_ok() {
                *key = format!("_{}_", member.id);
            }
        }
    }
    let keyed = keys.into_iter().zip(members);
    keyed
        .map(|(key, member)| Field::new(key, member.ty))
        .collect()
}
