//! What a Safe's transaction does inside. Its own success says nothing of that.

use alloy_primitives::{Address, B256, Bytes, b256};
use alloy_sol_types::{SolCall, sol};
use chaingate_core::shape::Field;

use crate::abi::Log;
use crate::transaction::Transaction;

const EXECUTION_SUCCESS: B256 =
    b256!("442e715f626346e8c54381002da614f62bee8d27386535b2521ec8540898556e");
/// `ExecutionFailure` and `ExecutionFromModuleFailure`.
const FAILURES: [B256; 2] = [
    b256!("23428b18acfb3ea64b08dc0c1d296ea9c09702c09083ca5272e64d115b687d23"),
    b256!("acd2c8702804128fdb0db2bb49f6d127dd0181c13fd45dbfe16de0930e2bd375"),
];

sol! {
    function execTransaction(
        address to, uint256 value, bytes data, uint8 operation, uint256 safeTxGas, uint256 baseGas,
        uint256 gasPrice, address gasToken, address refundReceiver, bytes signatures
    );
}

pub fn has_inner_failure(logs: &[Log], called: Address) -> bool {
    has_logged(logs, called, &FAILURES)
}

/// The call that the Safe made, if `outer` had it make one that did not revert. A delegate call is none.
pub fn executed(outer: &Transaction, logs: &[Log]) -> Option<Transaction> {
    if !has_logged(logs, outer.to, &[EXECUTION_SUCCESS]) {
        return None;
    }
    let inner = execTransactionCall::abi_decode(&outer.data).ok()?;
    (inner.operation == 0).then_some(Transaction {
        to: inner.to,
        value: inner.value,
        data: inner.data,
        ..*outer
    })
}

fn has_logged(logs: &[Log], safe: Address, events: &[B256]) -> bool {
    let is_one = |log: &Log| log.topics.first().is_some_and(|it| events.contains(it));
    logs.iter().any(|log| log.address == safe && is_one(log))
}

/// What a Safe takes for the signature of the owner who sends the transaction.
pub fn senders_signature(owner: Address) -> Bytes {
    [&owner.into_word()[..], &[0; 32], &[1]].concat().into()
}

/// Has `execTransaction` read a word in place of that.
pub fn teach_signatures(field: &mut Field, signer: Option<Address>) {
    let help = "the owners' signatures in hex, or \"sender\" where the signer is an owner and the threshold is 1";
    field.spell(help, false, move |json| {
        if json == "sender" {
            let unknown = "this signer's address is not known ahead. Give it as a word, and then a word of zeros and 01.";
            *json = senders_signature(signer.ok_or(unknown)?).to_string().into();
        }
        Ok(())
    });
}
