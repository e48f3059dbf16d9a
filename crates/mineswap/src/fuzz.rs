//! The fuzz check of a quote's calldata.

pub use crate::config::limits::cents;
use std::sync::LazyLock;

use alloy_primitives::{Address, U256};
use alloy_sol_types::SolCall;
use chaingate_core::fuzz::assert_refusal;

use crate::abi::*;
use crate::calldata::Swap;
use crate::pins::{Contract, Pins, Token};
use crate::rules::{Amount, Request};

const WALLET: Address = Address::repeat_byte(7);
const NOW: u64 = 1_000;
const ONE: U256 = U256::ONE;

static PINS: LazyLock<Pins> = LazyLock::new(|| Pins::built_in().expect("the built-in pins"));

pub fn check(data: &[u8]) -> bool {
    let targets = [
        Contract::Usdc,
        Contract::MineBurnEntry,
        Contract::RouterV1,
        Contract::RouterV2,
    ];
    targets.into_iter().any(|target| is_swap_on(target, data))
}

/// Calldata that gets through has one reading, and in it this wallet buys what it asked for.
fn is_swap_on(target: Contract, data: &[u8]) -> bool {
    let swap = Swap::decode(&PINS, PINS.address(target), data, U256::ZERO);
    let Ok(swap) = swap.inspect_err(assert_refusal) else {
        return false;
    };
    assert!(matches!(target, Contract::RouterV1 | Contract::RouterV2));
    assert_eq!(swap.data(), *data);
    assert!(swap.output(&data[4..]).is_none_or(|it| it >= swap.min_out));

    let request = Request {
        wallet: WALLET,
        token_in: Token::Usdc,
        token_out: Token::Bg,
        amount: Amount::In(ONE),
        min_out: ONE,
        max_in: None,
        deadline_seconds: 600,
    };
    let last = request.shorten(swap.clone(), NOW).demanding(ONE);
    assert!(swap.bounds(swap.deadline).allows(&last.data()));
    let admitted = request.check(&PINS, &last, NOW);
    if admitted.inspect_err(assert_refusal).is_err() {
        return false;
    }
    let words = data[4..].as_chunks::<32>().0;
    let tokens = [Contract::Usdc, Contract::Bg].map(|token| PINS.address(token));
    for named in [WALLET, tokens[0], tokens[1]] {
        assert!(words.contains(&named.into_word().0));
    }
    assert_eq!((swap.recipient, swap.spend), (WALLET, ONE));
    true
}

pub fn seeds() -> Vec<Vec<u8>> {
    let [usdc, bg] = [Contract::Usdc, Contract::Bg].map(|token| PINS.address(token));
    let path = PINS.path(Token::Usdc, Token::Bg).unwrap_or_default();
    let (pool, deadline) = (Address::repeat_byte(9), U256::from(NOW + 60));
    let v1_leg = V1Leg::from((pool, ONE, Default::default()));
    let legs = vec![V2Leg::from((1, pool, usdc, bg, ONE, 0, ONE, [1].into()))];
    let plan = Plan::from((usdc, bg, ONE, vec![Hop { legs }]));
    let (none, v1_legs) = (Vec::new, vec![v1_leg]);
    vec![
        swapExactInPathCall::new((
            usdc,
            bg,
            ONE,
            none(),
            v1_legs,
            none(),
            ONE,
            WALLET,
            deadline,
        ))
        .abi_encode(),
        swapExactTokensForTokensCall::new((ONE, ONE, path, WALLET, deadline)).abi_encode(),
        swapExactInCall::new((plan.clone(), ONE, WALLET, deadline)).abi_encode(),
        swapExactOutCall::new((plan, ONE, WALLET, deadline)).abi_encode(),
    ]
}
