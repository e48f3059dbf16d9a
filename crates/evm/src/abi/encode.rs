//! Values to ABI bytes. The values have been read with their shapes, which checked every range and length.

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::{B256, I256, keccak256};
use chaingate_core::shape::Value;
use chaingate_core::{Code, Error, Result};
use chaingate_target::within_call_limit;

use super::types::{Param, Type};

pub fn encode(params: &[Param], values: &[Value]) -> Result<Vec<u8>> {
    let tuple =
        members(params, values).ok_or_else(|| Error::internal("a value does not have its type"))?;
    within_call_limit(tuple.abi_encode_params())
}

/// What a log's topic holds for an indexed value.
pub fn topic(param: &Param, value: &Value) -> Result<B256> {
    match (&param.ty, value) {
        (Type::String, Value::Text(text)) => Ok(keccak256(text)),
        (Type::Bytes, Value::Bytes(bytes)) => Ok(keccak256(bytes)),
        (ty, _) => convert(ty, value)
            .and_then(|it| it.as_word())
            .ok_or_else(|| {
                let name = &param.name;
                let message = format!("filter: a {ty} cannot be filtered on. Leave {name} out.");
                Error::new(Code::InvalidArgument, message)
            }),
    }
}

fn members(params: &[Param], values: &[Value]) -> Option<DynSolValue> {
    let values = params.iter().zip(values.get(..params.len())?);
    values
        .map(|(param, value)| convert(&param.ty, value))
        .collect::<Option<_>>()
        .map(DynSolValue::Tuple)
}

fn convert(ty: &Type, value: &Value) -> Option<DynSolValue> {
    let left_aligned = |bytes: &[u8]| {
        (bytes.len() <= 32)
            .then(|| DynSolValue::FixedBytes(B256::right_padding_from(bytes), bytes.len()))
    };
    Some(match (ty, value) {
        (Type::Address, Value::Text(text)) => DynSolValue::Address(text.parse().ok()?),
        (Type::Bool, Value::Bool(flag)) => DynSolValue::Bool(*flag),
        (Type::Int { signed, bits }, Value::Int(number)) => match (signed, number.to_string()) {
            (true, digits) => DynSolValue::Int(I256::from_dec_str(&digits).ok()?, (*bits).into()),
            (false, digits) => DynSolValue::Uint(digits.parse().ok()?, (*bits).into()),
        },
        (Type::FixedBytes(_) | Type::Function, Value::Bytes(bytes)) => left_aligned(bytes)?,
        (Type::Bytes, Value::Bytes(bytes)) => DynSolValue::Bytes(bytes.clone()),
        (Type::String, Value::Text(text)) => DynSolValue::String(text.clone()),
        (Type::Array(item, length), Value::List(items)) => {
            let items = items.iter().map(|value| convert(item, value));
            match (length, items.collect::<Option<_>>()?) {
                (Some(_), items) => DynSolValue::FixedArray(items),
                (None, items) => DynSolValue::Array(items),
            }
        }
        (Type::Tuple(params), Value::List(values)) => members(params, values)?,
        _ => return None,
    })
}
