//! Types and values that know no chain: JSON in, JSON out, and both kinds of schema. No I/O.
//!
//! Every interface and every fixed tool becomes [`Shapes`], so there is one validator, one schema
//! writer and one style of error. Shapes may be recursive, and a hostile interface may make them
//! very deep, so each walk over them is iterative or bounded.

mod described;
mod inhabited;
mod keys;
mod listed;
mod mismatch;
mod number;
mod params;
mod path;
mod read;
#[cfg(any(test, feature = "testing"))]
mod sample;
mod write;

use std::ops::Index;
use std::sync::Arc;

use num_bigint::BigInt;

use crate::{Cause, Json, JsonObject};

pub use number::{FloatWidth, IntRange, MAX_DIGITS};
pub use params::Params;
pub use path::{pointer_segments, push_segment};
#[cfg(any(test, feature = "testing"))]
pub use sample::Sampler;

/// How deep a value may nest, in arguments and in replies.
pub const MAX_DEPTH: usize = 256;
/// The stack that a value so deep needs, in an unoptimised build too.
pub const STACK_BYTES: usize = 16 * 1024 * 1024;

/// An arena of types that refer to each other by [`ShapeId`].
#[derive(Debug)]
pub struct Shapes {
    nodes: Vec<Node>,
    inhabited: Vec<bool>,
}

impl Shapes {
    /// Every id in `nodes` must be an index into it.
    pub fn new(nodes: Vec<Node>) -> Self {
        let inhabited = inhabited::find(nodes.iter().map(|Node { shape, .. }| {
            let children = Vec::from_iter(shape.children().into_iter().map(|id| id.0));
            let needed = match shape {
                Shape::Tuple(_) | Shape::Record(_) => children.len(),
                Shape::Variant(_) | Shape::Never => 1,
                _ => 0,
            };
            (children, needed)
        }));
        Self { nodes, inhabited }
    }

    fn name(&self, id: ShapeId) -> Option<&str> {
        self.nodes[id.0].name.as_deref()
    }

    /// Whether any finite value has this shape.
    pub fn is_inhabited(&self, id: ShapeId) -> bool {
        self.inhabited[id.0]
    }

    /// Whether `null` is a value of this shape, so that a field of it may be left out.
    pub fn admits_null(&self, id: ShapeId) -> bool {
        matches!(self[id], Shape::Null | Shape::Ignored | Shape::Opt(_))
    }

    fn is_required(&self, field: &Field) -> bool {
        !self.admits_null(field.shape) && !field.has_default()
    }
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.nodes[id.0].shape
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ShapeId(pub usize);

#[derive(Clone, Debug)]
pub struct Node {
    /// The identifier that the interface gave this type. Every cycle passes through a named node.
    pub name: Option<String>,
    pub shape: Shape,
}

impl From<Shape> for Node {
    fn from(shape: Shape) -> Self {
        Self { name: None, shape }
    }
}

#[derive(Clone, Debug)]
pub enum Shape {
    Null,
    /// Whatever is there is not looked at, and shows as `null`.
    Ignored,
    /// No value at all.
    Never,
    Bool,
    Text,
    Bytes(BytesForm),
    Int(IntRange),
    Float(FloatWidth),
    /// Text in a backend's own notation, such as a principal.
    Notated(&'static Notation),
    /// Any JSON object, checked later against another shape.
    Object,
    Opt(ShapeId),
    /// With its length, if that is fixed.
    List(ShapeId, Option<usize>),
    Tuple(Vec<ShapeId>),
    Record(Vec<Field>),
    Variant(Vec<Field>),
}

impl Shape {
    fn children(&self) -> Vec<ShapeId> {
        match self {
            Self::Opt(inner) | Self::List(inner, _) => vec![*inner],
            Self::Tuple(members) => members.clone(),
            Self::Record(fields) | Self::Variant(fields) => {
                fields.iter().map(|field| field.shape).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BytesForm {
    /// What is written before the hex digits. Bytes are read with or without "0x".
    pub prefix: &'static str,
    pub length: Option<usize>,
}

/// A record's field, or a variant's case.
#[derive(Clone, Debug)]
pub struct Field {
    pub key: String,
    pub shape: ShapeId,
    /// Our own words for a schema. Never an interface's comment, which is untrusted text.
    pub help: Option<&'static str>,
    pub spelling: Option<Arc<Spelling>>,
}

impl Field {
    /// Has `respell` rewrite this field whenever it is given.
    pub fn spell(
        &mut self,
        help: &'static str,
        has_default: bool,
        respell: impl Fn(&mut Json) -> Result<(), Cause> + Send + Sync + 'static,
    ) {
        let respell = move |object: &mut JsonObject, key: &str| {
            object
                .get_mut(key)
                .filter(|json| !json.is_null())
                .map_or(Ok(()), &respell)
        };
        self.help = Some(help);
        self.spelling = Some(Arc::new(Spelling {
            has_default,
            respell: Box::new(respell),
        }));
    }

    fn has_default(&self) -> bool {
        self.spelling
            .as_ref()
            .is_some_and(|spelling| spelling.has_default)
    }

    pub fn new(key: impl Into<String>, shape: ShapeId) -> Self {
        Self {
            key: key.into(),
            shape,
            help: None,
            spelling: None,
        }
    }
}

/// A backend's own way of writing a field as a string, such as "1.5 ICP" for an amount.
pub struct Spelling {
    /// Whether the backend fills the field in, so that it may be left out and read as `Null`.
    pub has_default: bool,
    /// Rewrites the field with this key, in the object that holds it, into its canonical form.
    pub respell: Box<Respell>,
}

pub type Respell = dyn Fn(&mut JsonObject, &str) -> Result<(), Cause> + Send + Sync;

impl std::fmt::Debug for Spelling {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Spelling")
    }
}

#[derive(Debug)]
pub struct Notation {
    /// A word or two for schemas and errors.
    pub name: &'static str,
    /// A regular expression that the canonical text matches.
    pub pattern: &'static str,
    /// The canonical text, or what is wrong with this one.
    pub canonical: fn(&str) -> Result<String, Cause>,
}

/// A value of some shape. Two calls with equal values are the same call, however they were spelled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// `null`, an ignored value, or an absent option.
    Null,
    Bool(bool),
    Int(BigInt),
    /// The bits of an `f64`, so that a NaN equals itself and the two zeros differ.
    Float(u64),
    Text(String),
    Bytes(Vec<u8>),
    Object(Box<Json>),
    /// A present option.
    Some(Box<Value>),
    /// A list's items, or the members of a tuple or record in the shape's order.
    List(Vec<Value>),
    /// A variant: the index of its case, and the payload.
    Case(usize, Box<Value>),
}

impl Value {
    pub fn float(number: f64) -> Self {
        Self::Float(if number.is_nan() { f64::NAN } else { number }.to_bits())
    }

    /// The value inside any options, or `Null` if one is absent.
    pub fn present(&self) -> &Self {
        match self {
            Self::Some(inner) => inner.present(),
            other => other,
        }
    }

    pub fn as_text(&self) -> Option<&str> {
        match self.present() {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}
