//! An ABI's functions as methods, and its types as shapes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use alloy_primitives::Address;
use chaingate_core::shape::{
    BytesForm, Field, IntRange, Node, Notation, Params, Shape, ShapeId, Shapes, Value,
};
use chaingate_core::{Json, Names, Result, untrusted};
use chaingate_target::{Effect, Method};

use super::Abi;
use super::error::AddressError;
use super::types::{Entry, Kind, Mutability, Param, Type};

const SIGNATURE_CHARS: usize = 400;

pub static ADDRESS: Notation = Notation {
    name: "address",
    pattern: "^0x[0-9a-fA-F]{40}$",
    canonical: |text| Ok(read_address(text)?.to_string()),
};

/// An address in one case alone has no checksum to get wrong. A mixed one must have the right one.
pub fn read_address(text: &str) -> Result<Address, AddressError> {
    let text = text.trim();
    let digits = text
        .strip_prefix("0x")
        .or_else(|| text.strip_prefix("0X"))
        .filter(|digits| digits.len() == 40);
    let (digits, address) = digits
        .and_then(|digits| Some((digits, digits.parse::<Address>().ok()?)))
        .ok_or(AddressError::Malformed)?;
    let has_checksum = digits.contains(char::is_lowercase) && digits.contains(char::is_uppercase);
    if has_checksum && address.to_string()[2..] != *digits {
        return Err(AddressError::Checksum);
    }
    Ok(address)
}

/// Shapes in the making.
#[derive(Default)]
pub struct Arena(Vec<Node>);

impl Arena {
    pub fn push(&mut self, shape: Shape) -> ShapeId {
        self.0.push(shape.into());
        ShapeId(self.0.len() - 1)
    }

    pub fn of(&mut self, ty: &Type) -> ShapeId {
        let bytes = |length| {
            Shape::Bytes(BytesForm {
                prefix: "0x",
                length,
            })
        };
        let shape = match ty {
            Type::Address => Shape::Notated(&ADDRESS),
            Type::Bool => Shape::Bool,
            Type::Int { signed, bits } => Shape::Int(IntRange {
                signed: *signed,
                bits: Some(*bits),
            }),
            Type::FixedBytes(length) => bytes(Some(*length)),
            Type::Function => bytes(Some(24)),
            Type::Bytes => bytes(None),
            Type::String => Shape::Text,
            Type::Array(item, length) => Shape::List(self.of(item), *length),
            Type::Tuple(members) => return self.of_members(members),
        };
        self.push(shape)
    }

    /// An object if every member has a name of its own, else an array.
    pub fn of_members(&mut self, members: &[Param]) -> ShapeId {
        let mut names = HashSet::from([""]);
        let shape = match members.iter().all(|member| names.insert(&member.name)) {
            true => {
                let field = |it: &Param| Field::new(&it.name, self.of(&it.ty));
                Shape::Record(members.iter().map(field).collect())
            }
            false => Shape::Tuple(members.iter().map(|member| self.of(&member.ty)).collect()),
        };
        self.push(shape)
    }

    pub fn finish(self) -> Shapes {
        Shapes::new(self.0)
    }
}

/// Decoded members as JSON.
pub fn members_to_json(members: &[Param], values: Vec<Value>) -> Result<Json> {
    let mut arena = Arena::default();
    let id = arena.of_members(members);
    arena.finish().write(id, &Value::List(values))
}

impl Abi {
    /// Each function with its method, sorted by the method's name. An overload is named by its signature.
    pub fn methods(&self) -> Vec<(Method, Entry)> {
        let mut uses = HashMap::new();
        for function in self.functions() {
            *uses.entry(&function.name).or_insert(0) += 1;
        }
        let named = |function: &Entry| match uses[&function.name] {
            1 => (method(function.name.clone(), function), function.clone()),
            _ => (method(function.signature(), function), function.clone()),
        };
        let mut methods = Vec::from_iter(self.functions().map(named));
        methods.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        methods
    }
}

fn method(name: String, function: &Entry) -> Method {
    let mut arena = Arena::default();
    let inputs = function.inputs.iter();
    let inputs = Vec::from_iter(inputs.map(|it| (Some(it.name.as_str()), arena.of(&it.ty))));
    let returns = match function.outputs.as_slice() {
        [] => arena.push(Shape::Null),
        [only] => arena.of(&only.ty),
        several => arena.of_members(several),
    };
    let value = (function.kind == Kind::Function(Mutability::Payable)).then(|| {
        let wei = arena.of(&Type::UINT256);
        Field::new("value", arena.push(Shape::Opt(wei)))
    });
    Method {
        name,
        effect: match function.kind {
            Kind::Function(Mutability::View) => Effect::Read,
            _ => Effect::Write,
        },
        signature: untrusted::clip(&function.to_string(), SIGNATURE_CHARS),
        doc: None,
        note: None,
        shapes: Arc::new(arena.finish()),
        params: Arc::new(Params::positional(&inputs, value)),
        returns,
        names: Names::default(),
    }
}
