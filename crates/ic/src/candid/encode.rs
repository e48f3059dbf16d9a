//! Values to Candid bytes.

use candid::types::Label;
use candid::types::value::{IDLArgs, IDLField, IDLValue, VariantValue};
use candid::{Int, Nat, Principal};
use chaingate_core::shape::{FloatWidth, IntRange, Value};
use chaingate_core::{Code, Error, Result, untrusted};
use chaingate_target::within_call_limit;
use num_bigint::BigInt;

use super::types::{Member, Type, TypeId, Types};
use super::wire_types::wire_types;

/// `values` must have been read with the shapes of `ids`: the encoder itself drops unknown fields.
pub fn encode(types: &Types, ids: &[TypeId], values: &[Value]) -> Result<Vec<u8>> {
    let args = ids
        .iter()
        .zip(values)
        .map(|(id, value)| convert(types, *id, value));
    let args = args
        .collect::<Option<_>>()
        .ok_or_else(|| Error::internal("a value does not have its type"))?;
    let (env, wire) = wire_types(types, ids);
    let bytes = IDLArgs { args }.to_bytes_with_types(&env, &wire).map_err(|cause| {
        let cause = untrusted::sentence(&cause.to_string());
        let message = format!("The arguments' types are too deep to encode ({cause}). The operator can give simpler ones with --did.");
        Error::new(Code::LimitExceeded, message)
    })?;
    within_call_limit(bytes)
}

fn convert(types: &Types, id: TypeId, value: &Value) -> Option<IDLValue> {
    let field = |member: &Member, value| {
        Some(IDLField {
            id: Label::Id(member.id),
            val: convert(types, member.ty, value)?,
        })
    };
    let principal = |value: &Value| Principal::from_text(value.as_text()?).ok();
    Some(match (&types[id], value) {
        (Type::Null, Value::Null) => IDLValue::Null,
        (Type::Reserved, Value::Null) => IDLValue::Reserved,
        (Type::Bool, Value::Bool(flag)) => IDLValue::Bool(*flag),
        (Type::Text, Value::Text(text)) => IDLValue::Text(text.clone()),
        (Type::Principal, _) => IDLValue::Principal(principal(value)?),
        (Type::Service(_), _) => IDLValue::Service(principal(value)?),
        (Type::Func(_), Value::List(parts)) => IDLValue::Func(
            principal(parts.first()?)?,
            parts.get(1)?.as_text()?.to_owned(),
        ),
        (Type::Int(range), Value::Int(number)) => integer(*range, number)?,
        (Type::Float(FloatWidth::Single), Value::Float(bits)) => {
            IDLValue::Float32(FloatWidth::single(f64::from_bits(*bits)))
        }
        (Type::Float(FloatWidth::Double), Value::Float(bits)) => {
            IDLValue::Float64(f64::from_bits(*bits))
        }
        (Type::Opt(_), Value::Null) => IDLValue::None,
        (Type::Opt(inner), Value::Some(value)) => {
            IDLValue::Opt(Box::new(convert(types, *inner, value)?))
        }
        (Type::Vec(_), Value::Bytes(bytes)) => IDLValue::Blob(bytes.clone()),
        (Type::Vec(item), Value::List(items)) => IDLValue::Vec(
            items
                .iter()
                .map(|value| convert(types, *item, value))
                .collect::<Option<_>>()?,
        ),
        (Type::Record(members), Value::List(values)) if members.len() == values.len() => {
            let fields = members
                .iter()
                .zip(values)
                .map(|(member, value)| field(member, value));
            IDLValue::Record(fields.collect::<Option<_>>()?)
        }
        (Type::Variant(cases), Value::Case(index, payload)) => IDLValue::Variant(VariantValue(
            Box::new(field(cases.get(*index)?, payload)?),
            *index as u64,
        )),
        _ => return None,
    })
}

fn integer(range: IntRange, number: &BigInt) -> Option<IDLValue> {
    Some(match (range.signed, range.bits) {
        (false, Some(8)) => IDLValue::Nat8(number.try_into().ok()?),
        (false, Some(16)) => IDLValue::Nat16(number.try_into().ok()?),
        (false, Some(32)) => IDLValue::Nat32(number.try_into().ok()?),
        (false, Some(64)) => IDLValue::Nat64(number.try_into().ok()?),
        (false, _) => IDLValue::Nat(Nat(number.to_biguint()?)),
        (true, Some(8)) => IDLValue::Int8(number.try_into().ok()?),
        (true, Some(16)) => IDLValue::Int16(number.try_into().ok()?),
        (true, Some(32)) => IDLValue::Int32(number.try_into().ok()?),
        (true, Some(64)) => IDLValue::Int64(number.try_into().ok()?),
        (true, _) => IDLValue::Int(Int(number.clone())),
    })
}
