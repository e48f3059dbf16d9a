//! What a contract's bytecode says of the other code that it may run as its own.

use std::collections::HashSet;

const DELEGATECALL: u8 = 0xf4;
const JUMPDEST: u8 = 0x5b;
/// Several times what the largest contracts take.
const MAX_STEPS: usize = 2_000_000;
const MAX_STACK: usize = 256;

/// As much of a value on the stack as is needed to follow jumps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Word {
    Unknown,
    OwnAddress,
    Destination(u16),
}

/// Whether the code has a `DELEGATECALL` before the compiler's closing data.
pub fn delegates_calls(code: &[u8]) -> bool {
    let metadata = code
        .last_chunk::<2>()
        .map_or(0, |length| usize::from(u16::from_be_bytes(*length)) + 2);
    let end = code
        .len()
        .checked_sub(metadata)
        .filter(|start| matches!(code.get(*start), Some(0xa1..=0xa3)));
    let mut opcodes = code[..end.unwrap_or(code.len())].iter();
    while let Some(&opcode) = opcodes.next() {
        match opcode {
            DELEGATECALL => return true,
            // PUSH1 to PUSH32, whose bytes are no opcodes.
            0x60..=0x7f => drop(opcodes.nth(usize::from(opcode - 0x60))),
            _ => {}
        }
    }
    false
}

/// Whether it may delegate to anything but itself. A `multicall` delegates to itself alone.
pub fn delegates_elsewhere(code: &[u8]) -> bool {
    delegates_calls(code) && walk(code).is_none()
}

/// Follows every path. `None` at a delegate call of another address, and where a path cannot be followed.
fn walk(code: &[u8]) -> Option<()> {
    let (mut open, mut seen, mut steps) = (vec![(0, Vec::new())], HashSet::new(), 0);
    while let Some((mut at, mut stack)) = open.pop() {
        while let Some(&opcode) = code.get(at) {
            steps += 1;
            if steps > MAX_STEPS || stack.len() > MAX_STACK {
                return None;
            }
            at += 1;
            match opcode {
                JUMPDEST if !seen.insert((at, stack.clone())) => break,
                // ADDRESS
                0x30 => stack.push(Word::OwnAddress),
                // AND, with which a compiler masks both.
                0x16 => {
                    let both = [stack.pop()?, stack.pop()?];
                    stack.push(
                        both.into_iter()
                            .find(|it| *it != Word::Unknown)
                            .unwrap_or(Word::Unknown),
                    );
                }
                // JUMP and JUMPI
                0x56 | 0x57 => {
                    let Word::Destination(to) = stack.pop()? else {
                        return None;
                    };
                    if opcode == 0x57 {
                        stack.pop()?;
                        open.push((at, stack.clone()));
                    }
                    at = to.into();
                }
                // PUSH0 to PUSH32
                0x5f..=0x7f => {
                    let end = at + usize::from(opcode - 0x5f);
                    stack.push(pushed(code, code.get(at..end).unwrap_or_default()));
                    at = end;
                }
                // DUP and SWAP
                0x80..=0x8f => {
                    stack.push(stack[stack.len().checked_sub(usize::from(opcode - 0x7f))?])
                }
                0x90..=0x9f => {
                    let top = stack.len().checked_sub(1)?;
                    stack.swap(top, top.checked_sub(usize::from(opcode - 0x8f))?);
                }
                DELEGATECALL if stack.iter().nth_back(1) != Some(&Word::OwnAddress) => return None,
                _ => {
                    let Some((taken, given)) = arity(opcode) else {
                        break;
                    };
                    stack.truncate(stack.len().checked_sub(taken)?);
                    stack.extend(std::iter::repeat_n(Word::Unknown, given));
                }
            }
        }
    }
    Some(())
}

fn pushed(code: &[u8], bytes: &[u8]) -> Word {
    let number = bytes.iter().try_fold(0_u16, |number, byte| {
        number.checked_mul(256).map(|it| it | u16::from(*byte))
    });
    let destination = number.filter(|it| code.get(usize::from(*it)) == Some(&JUMPDEST));
    destination.map_or(Word::Unknown, Word::Destination)
}

/// How many words it takes from the stack, and gives. `None` if it ends the call.
fn arity(opcode: u8) -> Option<(usize, usize)> {
    Some(match opcode {
        JUMPDEST => (0, 0),
        0x32..=0x34 | 0x36 | 0x38 | 0x3a | 0x3d | 0x41..=0x48 | 0x4a | 0x58..=0x5a => (0, 1),
        0x50 => (1, 0),
        0x15 | 0x19 | 0x1e | 0x31 | 0x35 | 0x3b | 0x3f | 0x40 | 0x49 | 0x51 | 0x54 | 0x5c => (1, 1),
        0x52 | 0x53 | 0x55 | 0x5d => (2, 0),
        0x01..=0x07 | 0x0a | 0x0b | 0x10..=0x14 | 0x17 | 0x18 | 0x1a..=0x1d | 0x20 => (2, 1),
        0x37 | 0x39 | 0x3e | 0x5e => (3, 0),
        0x08 | 0x09 | 0xf0 => (3, 1),
        0x3c => (4, 0),
        0xf5 => (4, 1),
        0xa0..=0xa4 => (usize::from(opcode - 0xa0) + 2, 0),
        DELEGATECALL | 0xfa => (6, 1),
        0xf1 | 0xf2 => (7, 1),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use alloy_primitives::hex;

    use super::*;

    #[test]
    fn only_a_delegate_call_that_is_sure_to_be_of_itself_passes() {
        // Both branches reach one delegate call at 0x0f, whose target the first leaves on the stack.
        let with = |first: &str| {
            hex::decode(
                format!("5f5f5f5f 36 600d 57 {first} 600f 56 5b 30 5b 5a f4 00").replace(' ', ""),
            )
            .unwrap()
        };
        assert!(!delegates_elsewhere(&with("5b30")));
        // An address from storage, and from the caller.
        assert!(delegates_elsewhere(&with("5f54")));
        assert!(delegates_elsewhere(&with("5f35")));
        // A jump that the caller chooses could lead anywhere.
        assert!(delegates_elsewhere(&hex!("5f35 56 5b 5f5f5f5f 30 5a f4")));
    }
}
