//! Nested calls as a person reads them.

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::{SolCall, SolValue, sol};
use chaingate_core::amount::Unit;

use super::*;
use crate::abi::Abi;

sol! {
    function multicall(bytes[] data);
    function multiSend(bytes transactions);
    function execute(bytes commands, bytes[] inputs);
    function approve(address spender, uint256 amount);
}

const OTHER: Address = Address::repeat_byte(0x22);

fn decoded<C: SolCall>(call: &C) -> Decoded {
    let abi = Abi::parse(include_str!("common.abi")).unwrap();
    let function = abi.function(C::SIGNATURE).unwrap();
    decode_call(Decoded::default(), function, &call.abi_encode(), Vec::new()).unwrap()
}

fn shown(call: &impl SolCall) -> String {
    show_arguments(&decoded(call), &Unit::new("ETH", 18), &|it| {
        format!("{it:#}")
    })
}

fn approval() -> Vec<u8> {
    approveCall {
        spender: OTHER,
        amount: U256::MAX,
    }
    .abi_encode()
}

fn sent(operation: u8, value: u64, data: &[u8]) -> Vec<u8> {
    let (value, length) = (U256::from(value), U256::from(data.len()));
    [
        &[operation],
        &OTHER[..],
        &(value, length).abi_encode(),
        data,
    ]
    .concat()
}

#[test]
fn nested_calls_are_spelled_out_and_the_rest_is_called_undecoded() {
    let data = [approval(), vec![1, 2, 3, 4], [approval(), vec![0]].concat()];
    let sends = [sent(0, 5, &[]), sent(1, 0, &approval())].concat();
    let sweep = Bytes::from((OTHER, OTHER, U256::ONE).abi_encode());
    let sub_plan = (Bytes::from([0x04]), vec![sweep.clone()]).abi_encode_params();
    let inputs = vec![sweep, sub_plan.into(), Bytes::from([9]), Bytes::new()];
    let all = [
        shown(&multicallCall {
            data: data.map(Bytes::from).to_vec(),
        }),
        shown(&multiSendCall {
            transactions: sends.into(),
        }),
        shown(&multiSendCall {
            transactions: sent(0, 0, &[1])[..85].to_vec().into(),
        }),
        shown(&executeCall {
            commands: [0x84, 0x21, 0x3e].into(),
            inputs,
        }),
    ];
    insta::assert_snapshot!(all.join("\n\n"));
}

#[test]
fn calls_nested_too_deep_are_not_taken_for_understood() {
    let mut call = multicallCall {
        data: vec![approval().into()],
    };
    for depth in 1..=9 {
        assert_eq!(decoded(&call).is_understood(), depth <= 8, "{depth}");
        call.data = vec![call.abi_encode().into()];
    }
}

#[test]
fn every_built_in_declaration_is_read() {
    let numbered = [include_str!("commands.abi"), include_str!("actions.abi")].concat();
    let declarations = numbered.lines().map(|line| &line[3..]);
    for line in declarations.chain(include_str!("common.abi").lines().skip(1)) {
        assert!(Abi::parse(line).is_ok(), "{line}");
    }
}
