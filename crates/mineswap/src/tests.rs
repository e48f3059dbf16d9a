use std::time::Duration;

use alloy_primitives::{Address, Bytes, U256, eip191_hash_message, keccak256};
use alloy_sol_types::{SolCall, SolValue};
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Json};
use chaingate_evm::curated::{Allowance, Overrides};
use serde::Deserialize;
use serde_json::json;

use crate::abi::{activateCall, approveCall};
use crate::calldata::{Call, Swap};
use crate::pins::{Contract, Pins, Token};
use crate::{policy, price, revert};

fn vectors() -> Json {
    serde_json::from_str(include_str!("vectors.json")).unwrap()
}

fn recorded_quote(pins: &Pins) -> Swap {
    let quote = &vectors()["quote"];
    let data = Bytes::deserialize(&quote["data"]).unwrap();
    Swap::decode(
        pins,
        Address::deserialize(&quote["to"]).unwrap(),
        &data,
        U256::ZERO,
    )
    .unwrap()
}

#[test]
fn the_recorded_quote_decodes_as_published() {
    let swap = recorded_quote(&Pins::built_in().unwrap());
    let Call::InPath(call) = &swap.call else {
        panic!("{swap:?}")
    };
    let legs = call.legs.iter().map(|leg| json!({"pool": leg.pool.to_string(), "amountIn": leg.amountIn.to_string(), "sqrtPriceLimitX96": leg.sqrtPriceLimitX96.to_string()}));
    let decoded = json!({
        "function": swap.function(),
        "tokenIn": swap.token_in.to_string(),
        "tokenOut": swap.token_out.to_string(),
        "amountIn": swap.spend.to_string(),
        "hopIn": call.hopIn.iter().map(Address::to_string).collect::<Json>(),
        "legs": legs.collect::<Json>(),
        "hopOut": call.hopOut,
        "minTotalOut": swap.min_out.to_string(),
        "to": swap.recipient.to_string(),
        "deadline": swap.deadline.to::<u64>(),
    });
    assert_eq!(decoded, vectors()["quote"]["decoded"]);
    assert!(swap.is_stale_prone());
}

#[test]
fn storage_words_errors_and_the_pool_list_are_as_published() {
    let (pins, vectors) = (Pins::built_in().unwrap(), vectors());
    let (wallet, usdc) = (
        Address::deserialize(&vectors["wallet"]).unwrap(),
        pins.address(Contract::Usdc),
    );
    let (balances, allowances) = Token::Usdc.slots();
    let allowance = Allowance {
        token: usdc,
        spender: pins.address(Contract::RouterV1),
    };
    let overrides = Overrides::default()
        .balance(usdc, balances, wallet, U256::ONE)
        .allowance(allowance, allowances, wallet, U256::ONE);
    let overrides = overrides.to_json().unwrap();
    let words: Vec<_> = overrides[usdc.to_string()]["stateDiff"]
        .as_object()
        .unwrap()
        .keys()
        .collect();
    assert_eq!(
        json!(words),
        json!([
            vectors["usdcWords"]["balance"],
            vectors["usdcWords"]["allowance"]
        ])
    );

    let pools: Vec<Address> = pins.owner_state["v1.pools"]
        .split(' ')
        .map(|pool| pool.parse().unwrap())
        .collect();
    assert_eq!(
        json!(keccak256(pools.abi_encode())),
        vectors["poolListHash"]
    );

    let errors = vectors["errors"].as_object().unwrap();
    assert_eq!(errors.len(), 46);
    for (selector, signature) in errors {
        let explained = revert::explain(Code::Rejected, &hex::decode(&selector[2..]).unwrap());
        assert_eq!(
            explained.detail.unwrap()["error"],
            signature.as_str().unwrap().split('(').next().unwrap()
        );
    }
}

#[test]
fn login_messages_are_as_published() {
    let vectors = vectors();
    let (login, wallet) = (&vectors["login"], vectors["wallet"].as_str().unwrap());
    let issued = Timestamp(login["issuedMs"].as_u64().unwrap() * 1_000_000);
    let times = [issued, issued + Duration::from_secs(300)].map(Timestamp::to_the_millisecond);
    let hashes = policy::SITES.map(|site| {
        eip191_hash_message(site.text(
            wallet,
            &login["mine"],
            login["nonce"].as_str().unwrap(),
            times.clone(),
        ))
    });
    assert_eq!(json!(hashes), login["hashes"]);
}

/// The quote server's answer is refused earlier unless it is to a router, so only this reaches the other targets.
#[test]
fn whatever_is_not_a_swap_is_refused_by_name() {
    let pins = Pins::built_in().unwrap();
    let [usdc, nft, entry, v1, v2, feed] = [
        Contract::Usdc,
        Contract::GoldMineNft,
        Contract::MineBurnEntry,
        Contract::RouterV1,
        Contract::RouterV2,
        Contract::EthUsdFeed,
    ]
    .map(|it| pins.address(it));
    let stranger = Address::repeat_byte(7);
    let code = |to, data: &[u8], value: u8| {
        json!(
            Swap::decode(&pins, to, data, U256::from(value))
                .unwrap_err()
                .code
        )
    };
    for target in [usdc, nft, stranger] {
        for (selectors, expected) in [
            ("a22cb465", "NFT_APPROVAL_REFUSED"),
            ("d505accf", "PERMIT_REFUSED"),
            (
                "a9059cbb 23b872dd 42842e0e b88d4fde 39509351 d0e30db0 2e1a7d4d",
                "TRANSFER_REFUSED",
            ),
        ] {
            for selector in selectors.split(' ') {
                assert_eq!(code(target, &hex::decode(selector).unwrap(), 0), expected);
            }
        }
    }
    let approve = |amount| {
        approveCall {
            spender: v1,
            amount,
        }
        .abi_encode()
    };
    let (swap, activate) = (
        recorded_quote(&pins).data().to_vec(),
        activateCall {}.abi_encode(),
    );
    for (to, data, value, expected) in [
        (stranger, Vec::new(), 1, "PLAIN_VALUE_TRANSFER"),
        (v1, vec![1, 2, 3], 0, "MALFORMED_CALLDATA"),
        (nft, approve(U256::ONE), 0, "NFT_APPROVAL_REFUSED"),
        (nft, activate.clone(), 0, "SELECTOR_NOT_ALLOWED"),
        (usdc, approve(U256::MAX), 0, "UNLIMITED_APPROVAL"),
        (usdc, approve(U256::ONE), 1, "VALUE_MISMATCH"),
        (usdc, approve(U256::ONE), 0, "SELECTOR_NOT_ALLOWED"),
        (
            usdc,
            [approve(U256::ONE), vec![0]].concat(),
            0,
            "MALFORMED_CALLDATA",
        ),
        (
            entry,
            [activate.clone(), vec![0; 32]].concat(),
            0,
            "MALFORMED_CALLDATA",
        ),
        (entry, activate.clone(), 1, "VALUE_MISMATCH"),
        (entry, activate, 0, "SELECTOR_NOT_ALLOWED"),
        (v2, swap.clone(), 0, "SELECTOR_NOT_ALLOWED"),
        (feed, swap.clone(), 0, "TARGET_NOT_PINNED"),
        (stranger, swap, 0, "TARGET_NOT_PINNED"),
    ] {
        assert_eq!(
            code(to, &data, value),
            expected,
            "{to} {}",
            hex::encode(&data)
        );
    }
}

#[test]
fn calldata_that_is_replaced_after_its_check_is_not_signed() {
    let pins = Pins::built_in().unwrap();
    let mut approved = recorded_quote(&pins);
    let alter = |swap: &Swap, change: fn(&mut super::abi::swapExactInPathCall)| {
        let Call::InPath(mut call) = swap.call.clone() else {
            panic!()
        };
        change(&mut call);
        Swap::new(&pins, swap.router, U256::ZERO, Call::InPath(call)).unwrap()
    };
    approved = alter(&approved, |call| call.hopIn.clear());
    let bounds = approved.bounds(approved.deadline + U256::from(1_200));
    let allows = |change| bounds.allows(&alter(&approved, change).data());
    assert!(allows(|call| call.deadline += U256::from(1_200)));
    assert!(!allows(|call| call.deadline += U256::from(1_201)));
    assert!(!allows(|call| call.minTotalOut -= U256::ONE));
    assert!(!allows(|call| call.to = Address::ZERO));
    assert!(!allows(|call| call.legs[0].pool = Address::ZERO));
}

#[test]
fn a_floor_holds_exactly_at_its_boundary() {
    assert!(!price::is_below(U256::from(9_900), U256::from(10_000), 100));
    assert!(price::is_below(U256::from(9_899), U256::from(10_000), 100));
    assert!(price::is_below(U256::from(99), U256::from(101), 100));
}
