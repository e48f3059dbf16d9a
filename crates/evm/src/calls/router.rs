//! The commands of Uniswap's Universal Router, and the actions of its v4 contracts.

use std::collections::HashMap;
use std::sync::LazyLock;

use chaingate_core::shape::Value;

use super::tree::{Part, list, plain_members};
use crate::abi::{Abi, Entry, decode};

const MAY_FAIL: u8 = 0x80;
const V4_SWAP: u8 = 0x10;
const SUB_PLAN: u8 = 0x21;
const MAX_SUB_PLANS: usize = 4;

type Table = HashMap<u8, Entry>;

static COMMANDS: LazyLock<Table> = LazyLock::new(|| table(include_str!("commands.abi")));
static ACTIONS: LazyLock<Table> = LazyLock::new(|| table(include_str!("actions.abi")));

/// Each line is a number in hex, and a declaration.
fn table(text: &str) -> Table {
    let entry = |line: &str| {
        let (number, declaration) = line.split_once(' ')?;
        let entry = Abi::parse(declaration).ok()?.functions().next()?.clone();
        Some((u8::from_str_radix(number, 16).ok()?, entry))
    };
    text.lines().filter_map(entry).collect()
}

pub fn commands(commands: &[u8], inputs: &[Value], depth: usize) -> Part {
    each(commands, inputs, |command, input| {
        let (number, may_fail) = (command & !MAY_FAIL, command & MAY_FAIL != 0);
        let part = match number {
            V4_SWAP => Part::Group(
                "V4_SWAP".to_owned(),
                vec![("actions".to_owned(), actions(input))],
            ),
            SUB_PLAN if depth < MAX_SUB_PLANS => {
                let inner = packed(input, |inner, inputs| {
                    self::commands(inner, inputs, depth + 1)
                })?;
                Part::Group(
                    "EXECUTE_SUB_PLAN".to_owned(),
                    vec![("commands".to_owned(), inner)],
                )
            }
            _ => known(&COMMANDS, number, input)?,
        };
        Some(match part {
            Part::Group(name, parts) if may_fail => {
                Part::Group(format!("{name}, which may fail"), parts)
            }
            part => part,
        })
    })
}

pub fn actions(bytes: &[u8]) -> Part {
    let decoded = packed(bytes, |actions, inputs| {
        each(actions, inputs, |action, input| {
            known(&ACTIONS, action, input)
        })
    });
    decoded.unwrap_or_else(|| Part::Undecoded(bytes.to_vec()))
}

/// `bytes` holds a `bytes` of numbers, and a `bytes[]` of their inputs.
fn packed(bytes: &[u8], read: impl Fn(&[u8], &[Value]) -> Part) -> Option<Part> {
    match &decode(&COMMANDS.get(&SUB_PLAN)?.inputs, bytes).ok()?[..] {
        [Value::Bytes(numbers), Value::List(inputs)] if numbers.len() == inputs.len() => {
            Some(read(numbers, inputs))
        }
        _ => None,
    }
}

fn each(numbers: &[u8], inputs: &[Value], read: impl Fn(u8, &[u8]) -> Option<Part>) -> Part {
    list(inputs.iter().enumerate().map(|(at, input)| {
        let input = if let Value::Bytes(input) = input {
            &input[..]
        } else {
            &[]
        };
        let (number, undecoded) = (
            numbers.get(at),
            ("input".to_owned(), Part::Undecoded(input.to_vec())),
        );
        let unknown = || {
            Part::Group(
                number.map_or(String::new(), |it| format!("number 0x{it:02x}")),
                vec![undecoded],
            )
        };
        number
            .and_then(|number| read(*number, input))
            .unwrap_or_else(unknown)
    }))
}

fn known(table: &Table, number: u8, input: &[u8]) -> Option<Part> {
    let Entry { name, inputs, .. } = table.get(&number).filter(|_| number != SUB_PLAN)?;
    Some(Part::Group(
        name.clone(),
        plain_members(inputs, &decode(inputs, input).ok()?),
    ))
}
