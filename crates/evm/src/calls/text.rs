//! Decoded arguments for a person: whole, one to a line, with untrusted text escaped.

use alloy_primitives::Address;
use chaingate_core::amount::{self, Unit};
use num_bigint::BigInt;

use super::tree::{Argument, Decoded, Part};
use crate::words::natural;

/// A number of all ones is the usual way to say "no limit". Under this width it is short enough to read.
const MIN_ALL_ONES: u64 = 96;

struct Writer<'a> {
    /// An address with its name or its mark.
    label: &'a dyn Fn(Address) -> String,
    coin: &'a Unit,
    lines: Vec<String>,
}

pub fn show_arguments(call: &Decoded, coin: &Unit, label: &dyn Fn(Address) -> String) -> String {
    let mut writer = Writer {
        label,
        coin,
        lines: Vec::new(),
    };
    writer.write(&call.arguments, call.to, 0);
    match writer.lines.is_empty() {
        true => "none".to_owned(),
        false => writer.lines.join("\n"),
    }
}

impl Writer<'_> {
    fn write(&mut self, arguments: &[Argument], contract: Address, depth: usize) {
        for (name, part) in arguments {
            let text = match part {
                Part::Address(address) => (self.label)(*address),
                Part::Number(value) => number(value),
                Part::Flag(flag) => flag.to_string(),
                Part::Text(text) | Part::Group(text, _) => text.clone(),
                Part::Bytes(bytes) if bytes.is_empty() => "0x".to_owned(),
                Part::Bytes(bytes) => format!("0x{} (not decoded)", hex::encode(bytes)),
                Part::Undecoded(bytes) => format!("could not be decoded: 0x{}", hex::encode(bytes)),
                Part::Call(call) => self.heading(call, contract),
            };
            let line = format!("{}{name}: {text}", "  ".repeat(depth));
            self.lines.push(line.trim_end().to_owned());
            match part {
                Part::Group(_, inner) => self.write(inner, contract, depth + 1),
                Part::Call(call) => self.write(&call.arguments, call.to, depth + 1),
                _ => {}
            }
        }
    }

    fn heading(&self, call: &Decoded, contract: Address) -> String {
        let kind = if call.is_delegated {
            "a delegate call"
        } else {
            "a call"
        };
        let mut heading = match call.name() {
            "" if call.arguments.is_empty() => format!("{kind} with no data"),
            "" => kind.to_owned(),
            name => format!("{kind} of {name}"),
        };
        if !call.value.is_zero() {
            heading += &format!(", sending {},", self.coin.format(&natural(call.value)));
        }
        if call.to != contract {
            heading += &format!(" to {}", (self.label)(call.to));
        }
        heading.trim_end_matches(',').to_owned()
    }
}

fn number(value: &BigInt) -> String {
    let bits = value.bits();
    match bits >= MIN_ALL_ONES && (value + 1_u8).trailing_zeros() == Some(bits) {
        true => format!("2^{bits} - 1"),
        false => amount::grouped(value),
    }
}
