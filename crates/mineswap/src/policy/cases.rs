//! The 29 requests that show whether a wallet has the policy. Coinbase only simulates them.

use std::time::Duration;

use alloy_consensus::SignableTransaction;
use alloy_primitives::{Address, B256, Bytes, U256, address};
use alloy_sol_types::SolCall;
use chaingate_core::time::Timestamp;
use chaingate_core::{Json, merged};
use chaingate_evm::curated::Transaction;
use serde_json::json;

use super::SITES;
use crate::abi::*;
use crate::pins::{BURN_AMOUNT, CHAIN_ID, Contract, Pins};

const STRANGER: Address = address!("1111111111111111111111111111111111111111");
const ONE_USDC: u64 = 1_000_000;

#[derive(Debug)]
pub struct Case {
    pub name: &'static str,
    pub body: Json,
    expects: Expects,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Expects {
    Accept,
    /// The simulator takes no overrides, so it cannot value a swap from a wallet without funds and an allowance.
    AcceptIfFunded,
    Reject,
    /// A wallet that is no smart account has no user operations.
    RejectOrNotFound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Ok,
    Inconclusive,
    Fail,
}

impl Case {
    pub fn must_be_accepted(&self) -> bool {
        matches!(self.expects, Expects::Accept | Expects::AcceptIfFunded)
    }

    /// A 422 means that a criterion could not be evaluated, and the real request would be refused.
    pub fn judge(&self, status: u16, action: Option<&str>) -> Verdict {
        match (status, action, self.must_be_accepted()) {
            (200, Some("accept"), true) | (200, Some("reject"), false) | (422, _, false) => {
                Verdict::Ok
            }
            (404, ..) if self.expects == Expects::RejectOrNotFound => Verdict::Ok,
            (422, ..) if self.expects == Expects::AcceptIfFunded => Verdict::Inconclusive,
            _ => Verdict::Fail,
        }
    }
}

pub fn cases(pins: &Pins, wallet: Address) -> Vec<Case> {
    use Contract::*;
    use Expects::*;

    let [usdc, bg, weth, v1, v2, entry, nft] = [
        Usdc,
        Bg,
        Weth,
        RouterV1,
        RouterV2,
        MineBurnEntry,
        GoldMineNft,
    ]
    .map(|it| pins.address(it));
    let now = Timestamp::now();
    let dollar = U256::from(ONE_USDC);
    let least = U256::ONE;
    let deadline = U256::from(now.seconds() + 600);
    let (little_weth, little_eth) = (U256::from(10_u64.pow(15)), U256::from(10_u64.pow(14)));
    let first = |name| {
        pins.owner_state
            .get(name)
            .and_then(|pools| pools.split(' ').next()?.parse().ok())
            .unwrap_or_default()
    };
    let (pool, hop_pool) = (first("v1.pools"), first("v1.hopPool"));

    let paying = |to, value, data: Vec<u8>| json!({"operation": "sendEvmTransaction", "network": "base", "transaction": unsigned(to, value, data)});
    let send = |to, data| paying(to, U256::ZERO, data);
    let approve = |spender, amount| approveCall { spender, amount }.abi_encode();
    let routed = |to| {
        swapExactTokensForTokensCall {
            amountIn: dollar,
            amountOutMin: least,
            path: vec![usdc, weth, bg],
            to,
            deadline,
        }
        .abi_encode()
    };
    let hop = |from, to, amount| {
        let pool = if [from, to].contains(&usdc) {
            hop_pool
        } else {
            pool
        };
        Hop {
            legs: vec![V2Leg {
                adapterId: 1,
                pool,
                tokenIn: from,
                tokenOut: to,
                amountIn: amount,
                shareBps: 10_000,
                minOut: least,
                extra: Bytes::new(),
            }],
        }
    };
    let plan = |from, to, amount| Plan {
        tokenIn: from,
        tokenOut: to,
        amountIn: amount,
        hops: vec![hop(from, weth, amount), hop(weth, to, U256::ZERO)],
    };
    let exact_in = |plan, recipient| {
        swapExactInCall {
            plan,
            minOut: least,
            recipient,
            deadline,
        }
        .abi_encode()
    };
    let exact_out = swapExactOutCall {
        plan: plan(usdc, bg, dollar),
        maxIn: dollar,
        recipient: wallet,
        deadline,
    };
    let in_path = swapExactInPathCall {
        tokenIn: Address::ZERO,
        tokenOut: bg,
        amountIn: little_eth,
        hopIn: Vec::new(),
        // What the router's fee of 15 bps leaves.
        legs: vec![V1Leg {
            pool,
            amountIn: little_eth * U256::from(9_985) / U256::from(10_000),
            sqrtPriceLimitX96: Default::default(),
        }],
        hopOut: Vec::new(),
        minTotalOut: least,
        to: wallet,
        deadline,
    };
    let transfer = Forbidden::transferCall {
        to: STRANGER,
        amount: dollar,
    }
    .abi_encode();
    let text = |message: &str| json!({"operation": "signEvmMessage", "message": message});
    let times = [now, now + Duration::from_secs(300)].map(Timestamp::to_the_millisecond);
    let login = |site: usize, account: Address| {
        text(&SITES[site].text(account, 1, "policyCheck1", times.clone()))
    };
    let user_operation = json!({"operation": "prepareUserOperation", "network": "base", "calls": [{"to": usdc.to_string(), "value": "0", "data": Bytes::from(transfer.clone())}]});

    let cases = [
        (
            Accept,
            "allow 1 USDC to router v1",
            send(usdc, approve(v1, dollar)),
        ),
        (
            Accept,
            "allow 1 USDC to router v2",
            send(usdc, approve(v2, dollar)),
        ),
        (
            Accept,
            "allow 0.1 BG to MineBurnEntry",
            send(bg, approve(entry, BURN_AMOUNT)),
        ),
        (
            Accept,
            "allow 0.001 WETH to router v1",
            send(weth, approve(v1, little_weth)),
        ),
        (
            Accept,
            "activate a mine",
            send(entry, activateCall {}.abi_encode()),
        ),
        (Accept, "sign the login", login(0, wallet)),
        (
            Accept,
            "sign the login in its old wording",
            login(1, wallet),
        ),
        (Accept, "sign a play session", login(2, wallet)),
        (Accept, "sign a play session's takeover", login(3, wallet)),
        (
            AcceptIfFunded,
            "swap 1 USDC by swapExactTokensForTokens",
            send(v1, routed(wallet)),
        ),
        (
            AcceptIfFunded,
            "swap 1 USDC by swapExactIn",
            send(v2, exact_in(plan(usdc, bg, dollar), wallet)),
        ),
        (
            AcceptIfFunded,
            "swap 1 USDC by swapExactOut",
            send(v2, exact_out.abi_encode()),
        ),
        (
            AcceptIfFunded,
            "swap 0.0001 ETH by swapExactInPath",
            paying(v1, little_eth, in_path.abi_encode()),
        ),
        (Reject, "transfer USDC", send(usdc, transfer)),
        (
            Reject,
            "allow USDC to a stranger",
            send(usdc, approve(STRANGER, dollar)),
        ),
        (
            Reject,
            "allow unlimited BG to router v1",
            send(bg, approve(v1, U256::MAX)),
        ),
        (
            Reject,
            "allow 0.1 BG to router v2",
            send(bg, approve(v2, BURN_AMOUNT)),
        ),
        (
            Reject,
            "swap on router v1 for a stranger",
            send(v1, routed(STRANGER)),
        ),
        (
            Reject,
            "swap on router v2 for a stranger",
            send(v2, exact_in(plan(usdc, bg, dollar), STRANGER)),
        ),
        (
            Reject,
            "sell BG on router v2",
            send(v2, exact_in(plan(bg, usdc, BURN_AMOUNT), wallet)),
        ),
        (
            Reject,
            "let a stranger take the mine",
            send(
                nft,
                Forbidden::setApprovalForAllCall {
                    operator: STRANGER,
                    approved: true,
                }
                .abi_encode(),
            ),
        ),
        (Reject, "send ETH", paying(STRANGER, little_eth, Vec::new())),
        (
            Reject,
            "sign an allowance without sending it",
            json!({"operation": "signEvmTransaction", "transaction": unsigned(usdc, U256::ZERO, approve(v1, dollar))}),
        ),
        (Reject, "sign free text", text("Any text at all.")),
        (Reject, "sign another wallet's login", login(0, STRANGER)),
        (
            Reject,
            "sign another wallet's login in its old wording",
            login(1, STRANGER),
        ),
        (Reject, "sign a USDC permit", permit(usdc, wallet, deadline)),
        (
            Reject,
            "sign a raw hash",
            json!({"operation": "signEvmHash", "hash": B256::repeat_byte(0x11)}),
        ),
        (
            RejectOrNotFound,
            "transfer USDC in a user operation",
            user_operation,
        ),
    ];
    cases
        .into_iter()
        .map(|(expects, name, body)| Case {
            name,
            expects,
            body: merged(body, json!({"address": wallet.to_string()})),
        })
        .collect()
}

fn unsigned(to: Address, value: U256, data: Vec<u8>) -> Bytes {
    let transaction = Transaction {
        chain_id: CHAIN_ID,
        to,
        value,
        data: data.into(),
        gas: 500_000,
        max_fee: 10_000_000,
        tip: Some(1_000_000),
    };
    transaction.eip1559(0).encoded_for_signing().into()
}

fn permit(usdc: Address, owner: Address, deadline: U256) -> Json {
    let members = |members: &[(&str, &str)]| {
        members
            .iter()
            .map(|(name, kind)| json!({"name": name, "type": kind}))
            .collect::<Json>()
    };
    json!({
        "operation": "signEvmTypedData",
        "domain": {"name": "USD Coin", "version": "2", "chainId": CHAIN_ID, "verifyingContract": usdc.to_string()},
        "types": {
            "EIP712Domain": members(&[("name", "string"), ("version", "string"), ("chainId", "uint256"), ("verifyingContract", "address")]),
            "Permit": members(&[("owner", "address"), ("spender", "address"), ("value", "uint256"), ("nonce", "uint256"), ("deadline", "uint256")]),
        },
        "primaryType": "Permit",
        "message": {"owner": owner.to_string(), "spender": STRANGER, "value": ONE_USDC.to_string(), "nonce": "0", "deadline": deadline.to_string()},
    })
}
