//! ABI bytes to values. Padding must be clean and no byte may be read twice, so a reply is never
//! taken for something that it is not, and never grows.

use alloy_primitives::{Address, U256};
use chaingate_core::json::MAX_VALUES;
use chaingate_core::shape::Value;
use num_bigint::{BigInt, Sign};

use super::error::DecodeError;
use super::types::{Param, Type};

const WORD: usize = 32;
/// Old Vyper forwarders pad every reply with zeros to this length.
const FORWARDER_REPLY_BYTES: usize = 4_096;

type Decoded<T> = Result<T, DecodeError>;

pub fn decode(params: &[Param], bytes: &[u8]) -> Decoded<Vec<Value>> {
    let mut reader = Reader {
        bytes,
        unread: bytes.len(),
        end: 0,
        values: 0,
    };
    let values = reader.sequence(params.iter().map(|param| &param.ty), &mut 0)?;
    match &bytes[reader.end..] {
        [] => Ok(values),
        rest if bytes.len() == FORWARDER_REPLY_BYTES && is_zero(rest) => Ok(values),
        _ => Err(DecodeError::Long),
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    /// How many bytes may still be read.
    unread: usize,
    /// The furthest that has been read.
    end: usize,
    /// Counted, because a word inside nested tuples or fixed arrays is a value for each.
    values: usize,
}

impl<'a> Reader<'a> {
    fn take(&mut self, at: &mut usize, length: usize) -> Decoded<&'a [u8]> {
        let end = at
            .checked_add(length)
            .filter(|end| *end <= self.bytes.len())
            .ok_or(DecodeError::Short)?;
        self.unread = self
            .unread
            .checked_sub(length)
            .ok_or(DecodeError::Overlap)?;
        self.end = self.end.max(end);
        Ok(&self.bytes[std::mem::replace(at, end)..end])
    }

    /// A length or an offset. Neither can exceed the data, as no type is empty.
    fn size(&mut self, at: &mut usize) -> Decoded<usize> {
        let size = usize::try_from(U256::from_be_slice(self.take(at, WORD)?)).ok();
        size.filter(|size| *size <= self.bytes.len())
            .ok_or(DecodeError::Outside)
    }

    /// Heads in a row from `at`, whose offsets count from there.
    fn sequence<'t>(
        &mut self,
        types: impl Iterator<Item = &'t Type>,
        at: &mut usize,
    ) -> Decoded<Vec<Value>> {
        let start = *at;
        let read = |ty: &Type| match ty.is_dynamic() {
            true => self
                .size(at)
                .and_then(|offset| self.value(ty, &mut (start + offset))),
            false => self.value(ty, at),
        };
        types.map(read).collect()
    }

    fn value(&mut self, ty: &Type, at: &mut usize) -> Decoded<Value> {
        self.values += 1;
        if self.values > MAX_VALUES {
            return Err(DecodeError::TooMany);
        }
        Ok(match ty {
            Type::Tuple(members) => {
                Value::List(self.sequence(members.iter().map(|member| &member.ty), at)?)
            }
            Type::Array(item, length) => {
                let length = length.map_or_else(|| self.size(at), Ok)?;
                Value::List(self.sequence(std::iter::repeat_n(&**item, length), at)?)
            }
            Type::FixedBytes(length) => Value::Bytes(self.padded(at, *length)?.to_vec()),
            Type::Function => Value::Bytes(self.padded(at, 24)?.to_vec()),
            Type::Bytes | Type::String => {
                let length = self.size(at)?;
                let bytes = self.padded(at, length)?.to_vec();
                match ty {
                    Type::Bytes => Value::Bytes(bytes),
                    _ => Value::Text(bytes.try_into().map_err(|_| DecodeError::NotUtf8)?),
                }
            }
            Type::Address => {
                Value::Text(Address::from_slice(self.low_bytes(at, 20, false)?).to_string())
            }
            Type::Bool => match self.low_bytes(at, 1, false) {
                Ok([flag @ (0 | 1)]) => Value::Bool(*flag == 1),
                read => return Err(read.err().unwrap_or(DecodeError::NotBool)),
            },
            Type::Int { signed, bits } => {
                let bytes = self.low_bytes(at, usize::from(*bits / 8), *signed)?;
                match signed {
                    true => Value::Int(BigInt::from_signed_bytes_be(bytes)),
                    false => Value::Int(BigInt::from_bytes_be(Sign::Plus, bytes)),
                }
            }
        })
    }

    /// The last `length` bytes of a word whose others only extend them.
    fn low_bytes(&mut self, at: &mut usize, length: usize, signed: bool) -> Decoded<&'a [u8]> {
        let (high, low) = self.take(at, WORD)?.split_at(WORD - length);
        let extension = if signed && low[0] >= 0x80 { 0xff } else { 0 };
        let is_extended = high.iter().all(|byte| *byte == extension);
        is_extended.then_some(low).ok_or(DecodeError::Range)
    }

    fn padded(&mut self, at: &mut usize, length: usize) -> Decoded<&'a [u8]> {
        let (bytes, padding) = self
            .take(at, length.next_multiple_of(WORD))?
            .split_at(length);
        is_zero(padding)
            .then_some(bytes)
            .ok_or(DecodeError::Padding)
    }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}
