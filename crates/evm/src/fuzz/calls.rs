//! Calls inside a call.

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::{SolCall, SolValue, sol};
use chaingate_core::amount::Unit;
use chaingate_core::fuzz::assert_printable;

use crate::calls::handover::Handover;
use crate::calls::{Decoded, callees, decode_any, owned_safes, show_arguments};

sol! {
    function multicall(bytes[] data);
    function multiSend(bytes transactions);
    function execute(bytes commands, bytes[] inputs);
    function transferOwnership(address owner);
    function execTransaction(address to, uint256 value, bytes data, uint8 operation, uint256 safeTxGas, uint256 baseGas,
        uint256 gasPrice, address gasToken, address refundReceiver, bytes signatures);
}

/// What could not be decoded is said to be so, and the text grows only as the calldata does.
pub fn nested_call(input: &[u8]) -> bool {
    let call = decode_any(Decoded::default(), input, Vec::new());
    let shown = show_arguments(&call, &Unit::new("ETH", 18), &|it| it.to_string());
    shown.lines().for_each(assert_printable);
    assert!(shown.len() <= 200 * (input.len() + 1), "{shown}");
    assert!(
        call.is_understood() || shown.contains("decoded") || shown.contains("a call"),
        "{shown}"
    );
    let called = callees(&call, &owned_safes(&call, |_| true));
    assert!(called.len() <= call.calls().count());
    assert!(
        call.calls()
            .filter_map(|it| Handover::read(it, |_| true))
            .count()
            <= input.len()
    );
    call.is_understood()
}

pub fn nested_call_seeds() -> Vec<Vec<u8>> {
    let other = Address::repeat_byte(0x22);
    let inner = transferOwnershipCall { owner: other }.abi_encode();
    let packed = [
        &[0],
        &other[..],
        &(U256::ONE, U256::from(inner.len())).abi_encode(),
        &inner,
    ]
    .concat();
    let sweep = Bytes::from((other, other, U256::ONE).abi_encode());
    let plan =
        |kind: u8| Bytes::from((Bytes::from([kind]), vec![sweep.clone()]).abi_encode_params());
    let safe = execTransactionCall {
        to: other,
        value: U256::ZERO,
        data: multiSendCall {
            transactions: packed.into(),
        }
        .abi_encode()
        .into(),
        operation: 1,
        safeTxGas: U256::ZERO,
        baseGas: U256::ZERO,
        gasPrice: U256::ONE,
        gasToken: Address::ZERO,
        refundReceiver: other,
        signatures: Bytes::new(),
    };
    vec![
        safe.abi_encode(),
        multicallCall {
            data: vec![inner.into()],
        }
        .abi_encode(),
        executeCall {
            commands: [0x21, 0x10].into(),
            inputs: vec![plan(0x04), plan(0x0e)],
        }
        .abi_encode(),
    ]
}
