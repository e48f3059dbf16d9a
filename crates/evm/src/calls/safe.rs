//! A Safe's transactions: whose money they move, and which contracts they call with it.

use std::collections::BTreeSet;

use alloy_primitives::{Address, U256, address};
use num_bigint::BigUint;

use super::tree::Decoded;
use crate::transaction::Transaction;

/// Safe's own MultiSend and MultiSendCallOnly, of versions 1.3.0, 1.4.1 and 1.5.0.
const MULTI_SENDS: [Address; 8] = [
    address!("A238CBeb142c10Ef7Ad8442C6D1f9E89e07e7761"),
    address!("40A2aCCbd92BCA938b02010E17A5b8929b49130D"),
    address!("998739BFdAAdde7C933B942a68053933098f9EDa"),
    address!("A1dabEF33b3B82c7814B6D82A79e50F4AC44102B"),
    address!("38869bf66a61cF6bDB996A6aE40D5853Fd43B526"),
    address!("9641d764fc13c8B624c04430C7356C1C7C8102e2"),
    address!("218543288004CD07832472D464648173c77D7eB7"),
    address!("A83c336B20401Af773B6219BA5027174338D1836"),
];
/// Calls that only move or allow a token, and give it to no contract to work with.
const PAYMENTS: [&str; 4] = ["transfer", "transferFrom", "approve", "increaseAllowance"];

pub fn is_execution(call: &Decoded) -> bool {
    call.name().starts_with("execTransaction")
}

/// Any code can answer to `multiSend`, so its address counts too.
pub fn is_multi_send(call: &Decoded, is_listed: impl Fn(Address) -> bool) -> bool {
    call.signature == "multiSend(bytes)" && (MULTI_SENDS.contains(&call.to) || is_listed(call.to))
}

/// The listed Safes that `call` has make a transaction. What they hold counts as the signer's.
pub fn owned_safes(call: &Decoded, is_listed: impl Fn(Address) -> bool) -> BTreeSet<Address> {
    let mut safes = BTreeSet::new();
    for inner in call
        .calls()
        .filter(|it| is_execution(it) && !it.is_delegated && is_listed(it.to))
    {
        if inner.from == call.from || safes.contains(&inner.from) {
            safes.insert(inner.to);
        }
    }
    safes
}

/// The contracts that are called with the signer's assets: the one of `call`, or those that its `safes` call.
pub fn callees(call: &Decoded, safes: &BTreeSet<Address>) -> Vec<Address> {
    let is_payment = |it: &Decoded| {
        PAYMENTS.contains(&it.name()) || (it.signature.is_empty() && it.arguments.is_empty())
    };
    let of_a_safe = |it: &&Decoded| {
        safes.contains(&it.from) && !safes.contains(&it.to) && !it.is_delegated && !is_payment(it)
    };
    match BTreeSet::from_iter(call.calls().filter(of_a_safe).map(|it| it.to)) {
        none if none.is_empty() => vec![call.to],
        called => Vec::from_iter(called),
    }
}

/// MultiSend's calls, each as its operation, target, value, length and data with no padding.
pub fn unpack(mut packed: &[u8]) -> Option<Vec<(Decoded, &[u8])>> {
    let mut calls = Vec::new();
    while !packed.is_empty() {
        let (head, rest) = packed.split_first_chunk::<85>().filter(|it| it.0[0] <= 1)?;
        let data;
        (data, packed) =
            rest.split_at_checked(U256::from_be_slice(&head[53..]).try_into().ok()?)?;
        let call = Decoded {
            to: Address::from_slice(&head[1..21]),
            value: U256::from_be_slice(&head[21..53]),
            is_delegated: head[0] == 1,
            ..Decoded::default()
        };
        calls.push((call, data));
    }
    Some(calls)
}

/// The most that a Safe pays of the coin for its own transaction's gas, and to whom. That goes by the
/// transaction's price, which is zero in a simulation without `eth_simulateV1`.
pub fn refund(
    call: &Decoded,
    wallet: Address,
    transaction: &Transaction,
) -> Option<(Address, BigUint)> {
    call.address(7)
        .filter(|token| is_execution(call) && token.is_zero())?;
    let price = call.number(6)?.min(transaction.max_fee.into());
    let to = call.address(8).filter(|it| !it.is_zero()).unwrap_or(wallet);
    Some((to, (call.number(5)? + transaction.gas) * price))
}
