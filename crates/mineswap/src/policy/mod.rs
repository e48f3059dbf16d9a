//! A Coinbase CDP wallet policy that allows only what this venue does. It is a second line,
//! enforced by Coinbase. `docs/cdp.md` says what it leaves open.

mod cases;

use alloy_primitives::{Address, U256};
use alloy_sol_types::JsonAbiExt;
use chaingate_core::Json;
use chaingate_guard::SiweDomain;
use serde_json::json;

use crate::abi::{
    activateCall, approveCall, swapExactInCall, swapExactInPathCall, swapExactOutCall,
    swapExactTokensForTokensCall,
};
use crate::game::LOGIN;
use crate::pins::Contract::{self, Bg, MineBurnEntry, RouterV1, RouterV2, Usdc, Weth};
use crate::pins::Pins;

pub use cases::{Verdict, cases};

/// The game's login, as it is and as it was worded, then its two play sessions. We sign only the first.
pub(crate) const SITES: [SiweDomain; 4] = [
    LOGIN,
    SiweDomain {
        statement: "BaseGold war session for goldmine #{id} (stack -).",
        ..LOGIN
    },
    SiweDomain {
        statement: "MineSwap play session for this device.",
        ..LOGIN
    },
    SiweDomain {
        statement: "MineSwap play session for this device, replacing the session on any other device.",
        ..LOGIN
    },
];

/// The most for one transaction. Tokens are in base units, and do not follow their prices.
#[derive(Clone, Copy, Debug)]
pub struct Ceilings {
    pub cents: u64,
    pub bg: U256,
    pub weth: U256,
    pub eth: U256,
}

pub fn render(pins: &Pins, wallet: Address, ceilings: Ceilings) -> Json {
    let address = |contract| pins.address(contract).to_string();
    let send = |target: Contract,
                value: U256,
                (abi, name): (Json, Json),
                params: Option<Json>,
                in_dollars: bool| {
        let mut condition = json!({"function": name});
        if let Some(params) = params {
            condition["params"] = params;
        }
        let mut criteria = vec![
            json!({"type": "evmNetwork", "networks": ["base"], "operator": "in"}),
            json!({"type": "evmAddress", "addresses": [address(target)], "operator": "in"}),
            json!({"type": "ethValue", "ethValue": value.to_string(), "operator": "<="}),
            json!({"type": "evmData", "abi": [abi], "conditions": [condition]}),
        ];
        criteria.extend(in_dollars.then(
            || json!({"type": "netUSDChange", "changeCents": ceilings.cents, "operator": "<="}),
        ));
        json!({"action": "accept", "operation": "sendEvmTransaction", "criteria": criteria})
    };
    let approve = |token, spenders: [Contract; 2], most: U256| {
        let params = json!([
            {"name": "spender", "operator": "in", "values": spenders.map(address)},
            {"name": "amount", "operator": "<=", "value": most.to_string()},
        ]);
        send(
            token,
            U256::ZERO,
            function::<approveCall>(),
            Some(params),
            false,
        )
    };
    let swap = |router, value, function, payee: &str| {
        send(
            router,
            value,
            function,
            Some(json!([{"name": payee, "operator": "in", "values": [wallet.to_string()]}])),
            true,
        )
    };
    let sign = |sites: &[SiweDomain]| json!({"action": "accept", "operation": "signEvmMessage", "criteria": [{"type": "evmMessage", "match": pattern(sites, wallet)}]});
    let reject = |operation: &str| json!({"action": "reject", "operation": operation, "criteria": [{"type": "ethValue", "ethValue": "0", "operator": ">="}]});
    let any_contract = json!({"type": "evmTypedDataVerifyingContract", "addresses": [Address::ZERO], "operator": "not in"});

    // A matching reject beats any accept, and an operation with no rule at all is accepted.
    let rules = [
        approve(
            Usdc,
            [RouterV1, RouterV2],
            U256::from(ceilings.cents) * U256::from(10_000),
        ),
        approve(Bg, [RouterV1, MineBurnEntry], ceilings.bg),
        approve(Weth, [RouterV1, RouterV2], ceilings.weth),
        swap(
            RouterV1,
            ceilings.eth,
            function::<swapExactInPathCall>(),
            "to",
        ),
        swap(
            RouterV1,
            U256::ZERO,
            function::<swapExactTokensForTokensCall>(),
            "to",
        ),
        swap(
            RouterV2,
            ceilings.eth,
            function::<swapExactInCall>(),
            "recipient",
        ),
        swap(
            RouterV2,
            ceilings.eth,
            function::<swapExactOutCall>(),
            "recipient",
        ),
        send(
            MineBurnEntry,
            U256::ZERO,
            function::<activateCall>(),
            None,
            false,
        ),
        sign(&SITES[..2]),
        sign(&SITES[2..]),
        reject("signEvmTransaction"),
        reject("prepareUserOperation"),
        reject("sendUserOperation"),
        json!({"action": "reject", "operation": "signEvmTypedData", "criteria": [any_contract]}),
        json!({"action": "reject", "operation": "signEvmHash"}),
    ];
    json!({"scope": "account", "description": "MineSwap agent wallet", "rules": rules})
}

/// A function's JSON ABI, and its name.
fn function<C: JsonAbiExt<Abi: serde::Serialize>>() -> (Json, Json) {
    let abi = json!(C::abi());
    (abi.clone(), abi["name"].clone())
}

/// An RE2 pattern for the whole message of any of `sites`.
fn pattern(sites: &[SiweDomain], wallet: Address) -> String {
    const TIME: &str = r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3}Z";
    let escaped = |text: &str| {
        let escape = |c: char| match c {
            '\n' => r"\n".to_owned(),
            _ if r"\.+*?()|[]{}^$".contains(c) => format!(r"\{c}"),
            _ => c.to_string(),
        };
        text.chars().map(escape).collect::<String>()
    };
    let statements: Vec<_> = sites
        .iter()
        .map(|site| escaped(&site.statement.replace("{id}", "<id>")))
        .collect();
    escaped(
        &SiweDomain {
            statement: "<statement>",
            ..LOGIN
        }
        .text(wallet, "", "<nonce>", ["<time>"; 2]),
    )
    .replace("<statement>", &format!("(?:{})", statements.join("|")))
    .replace("<id>", "[0-9]{1,9}")
    .replace("<nonce>", "[A-Za-z0-9]{8,96}")
    .replace("<time>", TIME)
    .replacen("", "^", 1)
        + "$"
}
