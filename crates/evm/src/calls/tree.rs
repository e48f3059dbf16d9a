//! The parts of a decoded call, and the walks over them.

use std::collections::BTreeSet;

use alloy_primitives::{Address, U256};
use chaingate_core::shape::Value;
use chaingate_core::untrusted;
use num_bigint::{BigInt, BigUint};

use crate::abi::{Param, Type};
use crate::words::natural;

/// A function or a command with one of these in its name pays the argument that has one of those names.
const PAYOUTS: [&str; 6] = ["transfer", "sweep", "portion", "withdraw", "redeem", "take"];
const PAYEES: [&str; 4] = ["to", "recipient", "receiver", "dst"];

#[derive(Clone, Debug, Default)]
pub struct Decoded {
    /// Its `msg.sender`.
    pub from: Address,
    pub to: Address,
    pub value: U256,
    /// Whether the code of `to` runs as `from` itself.
    pub is_delegated: bool,
    /// Empty for a plain send, and for bytes that could not be decoded.
    pub signature: String,
    pub arguments: Vec<Argument>,
}

pub type Argument = (String, Part);

#[derive(Clone, Debug)]
pub enum Part {
    Address(Address),
    Number(BigInt),
    Flag(bool),
    /// Ready to show.
    Text(String),
    /// Of no known form.
    Bytes(Vec<u8>),
    /// Meant to be run, and not understood.
    Undecoded(Vec<u8>),
    /// Under a heading, which may be empty.
    Group(String, Vec<Argument>),
    Call(Box<Decoded>),
}

impl Decoded {
    /// A send of the coin, as its tool takes it.
    pub fn send(from: Address, to: Address, value: U256) -> Self {
        let parts = [
            ("to", Part::Address(to)),
            ("value", Part::Number(natural(value).into())),
        ];
        let arguments = parts.map(|(name, part)| (name.to_owned(), part)).into();
        Self {
            from,
            to,
            value,
            arguments,
            ..Self::default()
        }
    }

    pub fn name(&self) -> &str {
        self.signature.split('(').next().unwrap_or_default()
    }

    /// Every argument at any depth, those of nested calls too.
    pub fn parts(&self) -> impl Iterator<Item = &Argument> {
        let mut open = Vec::from_iter(self.arguments.iter().rev());
        std::iter::from_fn(move || {
            let next = open.pop()?;
            match &next.1 {
                Part::Group(_, inner) => open.extend(inner.iter().rev()),
                Part::Call(call) => open.extend(call.arguments.iter().rev()),
                _ => {}
            }
            Some(next)
        })
    }

    /// Itself, and then each that it holds.
    pub fn calls(&self) -> impl Iterator<Item = &Self> {
        let nested = self.parts().filter_map(|(_, part)| match part {
            Part::Call(call) => Some(&**call),
            _ => None,
        });
        std::iter::once(self).chain(nested)
    }

    pub fn addresses(&self) -> impl Iterator<Item = Address> {
        self.parts().filter_map(|(_, part)| match part {
            Part::Address(address) => Some(*address),
            Part::Call(call) => Some(call.to),
            _ => None,
        })
    }

    /// Those whom it pays with no trade, even if they trade elsewhere in it.
    pub fn outright_payees(&self) -> BTreeSet<Address> {
        let commands = self.parts().filter_map(|(_, part)| match part {
            Part::Group(name, arguments) => Some((&**name, arguments)),
            _ => None,
        });
        let all = self
            .calls()
            .map(|it| (it.name(), &it.arguments))
            .chain(commands);
        let payouts = all.filter(|it| {
            PAYOUTS
                .iter()
                .any(|word| it.0.to_lowercase().contains(word))
        });
        let payee = |(label, part): &Argument| match part {
            Part::Address(it) if PAYEES.contains(&label.trim_matches('_')) => Some(*it),
            _ => None,
        };
        payouts.flat_map(|it| it.1).filter_map(payee).collect()
    }

    /// Each with its parameter's name.
    pub fn numbers(&self) -> impl Iterator<Item = (&str, BigUint)> {
        self.parts().filter_map(|(label, part)| match part {
            Part::Number(number) => Some((&**label, number.to_biguint()?)),
            Part::Call(call) => Some(("value", natural(call.value))),
            _ => None,
        })
    }

    pub fn is_understood(&self) -> bool {
        !self
            .parts()
            .any(|(_, part)| matches!(part, Part::Undecoded(_)))
    }

    /// Which takes back what the same function grants.
    pub fn ends_in_false(&self) -> bool {
        matches!(self.arguments.last(), Some((_, Part::Flag(false))))
    }

    pub fn address(&self, at: usize) -> Option<Address> {
        match self.arguments.get(at)?.1 {
            Part::Address(address) => Some(address),
            _ => None,
        }
    }

    pub fn number(&self, at: usize) -> Option<BigUint> {
        match &self.arguments.get(at)?.1 {
            Part::Number(number) => number.to_biguint(),
            _ => None,
        }
    }
}

pub fn list(items: impl Iterator<Item = Part>) -> Part {
    let items = Vec::from_iter(
        items
            .enumerate()
            .map(|(at, part)| (format!("[{at}]"), part)),
    );
    Part::Group(format!("a list of {}", items.len()), items)
}

/// A value that holds no call.
pub fn plain(param: &Param, ty: &Type, value: &Value) -> Part {
    match (ty, value) {
        (Type::Address, Value::Text(address)) => Part::Address(address.parse().unwrap_or_default()),
        (Type::Bytes, Value::Bytes(bytes)) => {
            let path = (param.name == "path").then(|| swap_path(bytes)).flatten();
            path.unwrap_or_else(|| Part::Bytes(bytes.clone()))
        }
        (Type::Tuple(params), Value::List(values)) => {
            Part::Group(String::new(), plain_members(params, values))
        }
        (Type::Array(item, _), Value::List(items)) => {
            list(items.iter().map(|it| plain(param, item, it)))
        }
        (_, Value::Text(text)) => Part::Text(untrusted::literal(text)),
        (_, Value::Bool(flag)) => Part::Flag(*flag),
        (_, Value::Int(number)) => Part::Number(number.clone()),
        (_, Value::Bytes(bytes)) => Part::Text(format!("0x{}", hex::encode(bytes))),
        _ => Part::Text(String::new()),
    }
}

pub fn plain_members(params: &[Param], values: &[Value]) -> Vec<Argument> {
    let member = |(at, (param, value)): (usize, (&Param, _))| {
        (param.label(at), plain(param, &param.ty, value))
    };
    params.iter().zip(values).enumerate().map(member).collect()
}

/// Uniswap v3's: a token, and then a pool's fee and the next token for each hop.
fn swap_path(bytes: &[u8]) -> Option<Part> {
    let (first, hops) = bytes.split_first_chunk::<20>()?;
    let (hops @ [_, ..], []) = hops.as_chunks::<23>() else {
        return None;
    };
    let token = |bytes: &[u8]| {
        (
            "token".to_owned(),
            Part::Address(Address::from_slice(bytes)),
        )
    };
    let mut parts = vec![token(first)];
    for hop in hops {
        let fee = Part::Number(BigUint::from_bytes_be(&hop[..3]).into());
        parts.extend([("fee".to_owned(), fee), token(&hop[3..])]);
    }
    Some(Part::Group(String::new(), parts))
}
