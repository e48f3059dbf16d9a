//! ABI bytes to values. No byte may be read twice, so nothing grows, and a word must fit its type.

use alloy_primitives::{Address, U256};
use chaingate_core::json::MAX_VALUES;
use chaingate_core::shape::Value;
use num_bigint::{BigInt, Sign};

use super::error::DecodeError;
use super::types::{Param, Type};

const WORD: usize = 32;
/// Old Vyper forwarders give this much of their memory as every reply.
const FORWARDER_REPLY_BYTES: usize = 4_096;

type Decoded<T> = Result<T, DecodeError>;

/// Only bytes that are exactly these values.
pub fn decode(params: &[Param], bytes: &[u8]) -> Decoded<Vec<Value>> {
    match Reader::read(params, bytes, false)? {
        (values, []) => Ok(values),
        _ => Err(DecodeError::Long),
    }
}

/// As contracts really answer. Also gives how many bytes followed the values and may have meant something.
pub fn decode_reply(params: &[Param], bytes: &[u8]) -> Decoded<(Vec<Value>, usize)> {
    // The first tokens gave their name and symbol as a `bytes32`.
    if let [only] = params
        && (&only.ty, bytes.len()) == (&Type::String, WORD)
    {
        let text = String::from_utf8_lossy(bytes);
        return Ok((vec![Value::Text(text.trim_end_matches('\0').into())], 0));
    }
    let (values, rest) = Reader::read(params, bytes, true)?;
    let is_padding = is_zero(rest) || bytes.len() == FORWARDER_REPLY_BYTES;
    Ok((values, if is_padding { 0 } else { rest.len() }))
}

struct Reader<'a> {
    bytes: &'a [u8],
    /// How many bytes may still be read.
    unread: usize,
    /// The furthest that has been read.
    end: usize,
    /// Counted, because a word inside nested tuples or fixed arrays is a value for each.
    values: usize,
    /// Old compilers left the padding of text and bytes out, or left rubbish in it.
    is_lenient: bool,
}

impl<'a> Reader<'a> {
    /// Also gives what follows the values.
    fn read(
        params: &[Param],
        bytes: &'a [u8],
        is_lenient: bool,
    ) -> Decoded<(Vec<Value>, &'a [u8])> {
        let mut reader = Self {
            bytes,
            unread: bytes.len(),
            end: 0,
            values: 0,
            is_lenient,
        };
        let values = reader.sequence(params.iter().map(|param| &param.ty), &mut 0)?;
        Ok((values, &bytes[reader.end..]))
    }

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
                let bytes = match self.is_lenient {
                    true => self.loosely_padded(at, length)?.to_vec(),
                    false => self.padded(at, length)?.to_vec(),
                };
                match ty {
                    Type::Bytes => Value::Bytes(bytes),
                    _ if self.is_lenient => Value::Text(String::from_utf8_lossy(&bytes).into()),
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

    fn loosely_padded(&mut self, at: &mut usize, length: usize) -> Decoded<&'a [u8]> {
        let left = self.bytes.len().saturating_sub(*at);
        let taken = length.next_multiple_of(WORD).min(left).max(length);
        Ok(&self.take(at, taken)?[..length])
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
