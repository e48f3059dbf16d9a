//! Decoding a call, and whatever it packs, with the listed and the built-in ABIs.

use std::collections::HashMap;
use std::sync::LazyLock;

use alloy_primitives::{Address, Selector, U256};
use chaingate_core::shape::Value;

use super::tree::{Argument, Decoded, Part, list, plain};
use super::{router, safe};
use crate::abi::{Abi, AbiSource, Entry, Param, Type, decode};
use crate::words::word;

const MAX_DEPTH: usize = 8;
/// Functions whose `bytes` are calls of their own contract.
const CALLS_ITSELF: [&str; 4] = [
    "multicall",
    "batch",
    "multiDelegatecall",
    "upgradeToAndCall",
];
/// Functions in which an address opens a tuple, and the `bytes` after it are a call of that address.
const CALLS_OTHERS: [&str; 6] = [
    "execTransaction",
    "execute",
    "aggregate",
    "tryAggregate",
    "blockAndAggregate",
    "tryBlockAndAggregate",
];

type Functions = HashMap<Selector, Entry>;

static BUILT_IN: LazyLock<Functions> = LazyLock::new(|| {
    let standard = ["erc1155", "erc721", "erc4626"].map(|name| AbiSource::BuiltIn(name).load());
    let all = standard
        .into_iter()
        .chain([Abi::parse(include_str!("common.abi"))]);
    all.flatten().flat_map(|abi| functions(&abi)).collect()
});

/// `outer` has all but its signature and its arguments. It may read the files of `listed`.
pub fn decode_call(
    outer: Decoded,
    function: &Entry,
    data: &[u8],
    listed: Vec<(Address, AbiSource)>,
) -> Option<Decoded> {
    let mut decoder = Decoder {
        listed,
        loaded: HashMap::new(),
        depth: 0,
    };
    decoder.as_function(outer, function, data)
}

/// As [`decode_call`], by whichever function of the listed and the built-in ABIs has its selector.
pub fn decode_any(outer: Decoded, data: &[u8], listed: Vec<(Address, AbiSource)>) -> Decoded {
    Decoder {
        listed,
        loaded: HashMap::new(),
        depth: 0,
    }
    .by_selector(outer, data)
}

fn functions(abi: &Abi) -> Functions {
    let keyed = |it: &Entry| (Selector::from_slice(&it.hash()[..4]), it.clone());
    abi.functions().map(keyed).collect()
}

struct Decoder {
    listed: Vec<(Address, AbiSource)>,
    loaded: HashMap<Address, Functions>,
    depth: usize,
}

impl Decoder {
    fn as_function(&mut self, mut call: Decoded, function: &Entry, data: &[u8]) -> Option<Decoded> {
        let values = decode(&function.inputs, data.get(4..)?).ok()?;
        call.signature = function.signature();
        call.arguments = self.members(&call, &function.inputs, &values);
        let packed = match (call.signature.as_str(), &values[..]) {
            ("multiSend(bytes)", [Value::Bytes(packed)]) => {
                Some((0, self.multi_send(&call, packed)))
            }
            (
                "execute(bytes,bytes[])" | "execute(bytes,bytes[],uint256)",
                [Value::Bytes(commands), Value::List(inputs), ..],
            ) => {
                call.arguments[0].1 = Part::Text(format!("0x{}", hex::encode(commands)));
                Some((1, router::commands(commands, inputs, 0)))
            }
            ("modifyLiquidities(bytes,uint256)", [Value::Bytes(actions), _]) => {
                Some((0, router::actions(actions)))
            }
            _ => None,
        };
        if let Some((at, part)) = packed {
            call.arguments[at].1 = part;
        }
        Some(call)
    }

    fn nested(&mut self, call: Decoded, data: &[u8]) -> Part {
        Part::Call(Box::new(self.by_selector(call, data)))
    }

    fn by_selector(&mut self, mut call: Decoded, data: &[u8]) -> Decoded {
        let function = data.first_chunk::<4>().filter(|_| self.depth < MAX_DEPTH);
        let function = function.and_then(|selector| self.function(call.to, selector.into()));
        self.depth += 1;
        let decoded = function.and_then(|it| self.as_function(call.clone(), &it, data));
        self.depth -= 1;
        call.arguments.extend(
            (!data.is_empty()).then(|| ("data".to_owned(), Part::Undecoded(data.to_vec()))),
        );
        decoded.unwrap_or(call)
    }

    fn function(&mut self, contract: Address, selector: Selector) -> Option<Entry> {
        let load = || {
            let own = self.listed.iter().filter(|it| it.0 == contract);
            own.filter_map(|it| it.1.load().ok())
                .flat_map(|abi| functions(&abi))
                .collect()
        };
        let own = self.loaded.entry(contract).or_insert_with(load);
        own.get(&selector)
            .or_else(|| BUILT_IN.get(&selector))
            .cloned()
    }

    fn multi_send(&mut self, outer: &Decoded, packed: &[u8]) -> Part {
        let Some(all) = safe::unpack(packed) else {
            return Part::Undecoded(packed.to_vec());
        };
        let from = executor(outer);
        list(
            all.into_iter()
                .map(|(call, data)| self.nested(Decoded { from, ..call }, data)),
        )
    }

    fn members(&mut self, outer: &Decoded, params: &[Param], values: &[Value]) -> Vec<Argument> {
        let mut target = target_in(outer, values);
        let member = |(at, (param, value)): (usize, (&Param, &Value))| {
            let part = match (value, target.take_if(|_| param.ty == Type::Bytes)) {
                (Value::Bytes(data), Some(call)) => self.nested(call, data),
                _ => self.part(outer, param, &param.ty, value),
            };
            (param.label(at), part)
        };
        params.iter().zip(values).enumerate().map(member).collect()
    }

    fn part(&mut self, outer: &Decoded, param: &Param, ty: &Type, value: &Value) -> Part {
        match (ty, value) {
            (Type::Bytes, Value::Bytes(data)) if CALLS_ITSELF.contains(&outer.name()) => {
                let own = Decoded {
                    from: outer.from,
                    to: outer.to,
                    is_delegated: outer.is_delegated,
                    ..Decoded::default()
                };
                self.nested(own, data)
            }
            (Type::Tuple(params), Value::List(values)) => {
                Part::Group(String::new(), self.members(outer, params, values))
            }
            (Type::Array(item, _), Value::List(items)) => {
                list(items.iter().map(|it| self.part(outer, param, item, it)))
            }
            _ => plain(param, ty, value),
        }
    }
}

/// Whose storage and balances a call works on.
fn executor(call: &Decoded) -> Address {
    if call.is_delegated {
        call.from
    } else {
        call.to
    }
}

/// The call that these members describe, as `(address, value?, bytes, operation?)` do.
fn target_in(outer: &Decoded, values: &[Value]) -> Option<Decoded> {
    CALLS_OTHERS
        .iter()
        .find(|it| outer.name().starts_with(**it))?;
    let number = |value: &Value| match value {
        Value::Int(number) => Some(word(number.magnitude())),
        _ => None,
    };
    let mut before = values
        .iter()
        .take_while(|it| !matches!(it, Value::Bytes(_)));
    Some(Decoded {
        from: executor(outer),
        to: values.first()?.as_text()?.parse().ok()?,
        value: before.find_map(number).unwrap_or_default(),
        is_delegated: safe::is_execution(outer)
            && values.get(3).and_then(number) == Some(U256::ONE),
        ..Decoded::default()
    })
}
