//! Finding the code behind a proxy, whose own code an upgrade leaves as it was.

use alloy_primitives::{Address, B256, U256, b256, hex, keccak256};
use chaingate_core::{Code, Error, Result};
use futures_util::future::try_join_all;
use serde_json::json;

use crate::Implementation;
use crate::rpc::chain::Chain;
use crate::words::address_in;

const MAX_IMPLEMENTATIONS: usize = 16;
/// Longer code that delegates is taken for logic that uses a library.
const MAX_PROXY_BYTES: usize = 4_096;

const SLOTS: [(&str, B256); 4] = [
    (
        "eip-1967",
        b256!("360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc"),
    ),
    (
        BEACON,
        b256!("a3f0ad74e5423aebfd80d3ef4346578335a9a72aeaee59ff6cb3582b35133d50"),
    ),
    (
        "eip-1822",
        b256!("c5f16f0fcc639fa48a6947836d9850f504798523bf8c9a3a87d5876cf622bcf7"),
    ),
    (
        "zeppelinos",
        b256!("7050c9e0f4ca769c69bd3a8ef740bc37934f8e2c036e5a723fd8ee048ed3f8c3"),
    ),
];
const BEACON: &str = "beacon";

/// Code that is nothing but an address between these.
const WRAPPERS: [(&str, &[u8], &[u8]); 2] = [
    (
        "eip-1167",
        &hex!("363d3d373d3d3d363d73"),
        &hex!("5af43d82803e903d91602b57fd5bf3"),
    ),
    ("eip-7702", &hex!("ef0100"), &[]),
];

const IMPLEMENTATION: [u8; 4] = hex!("5c60da1b");
const MASTER_COPY: [u8; 4] = hex!("a619486e");
const PROXIABLE_UUID: [u8; 4] = hex!("52d1902d");
const FACET_ADDRESS: [u8; 4] = hex!("cdffacc6");

#[derive(Debug)]
pub struct CodeIdentity {
    pub code_hash: B256,
    pub implementations: Vec<Implementation>,
    /// What these do not cover, if that shows.
    pub caveat: Option<&'static str>,
}

/// Whose code runs when `address` is called: the last behind any proxies, or else its own.
pub async fn logic_behind(chain: &Chain, address: Address) -> Result<Address> {
    let identity = identify(chain, address).await?.ok_or_else(no_contract)?;
    Ok(identity
        .implementations
        .iter()
        .rfind(|it| it.kind != BEACON)
        .map_or(address, |it| it.address))
}

/// `None` if there is no code at `root`.
pub async fn identify(chain: &Chain, root: Address) -> Result<Option<CodeIdentity>> {
    let code = chain.code(root).await?;
    if code.is_empty() {
        return Ok(None);
    }
    let mut pending = links(chain, root, &code).await?;
    let mut delegates = delegates_calls(&code);
    let mut unexplained = delegates && pending.is_empty();
    let mut implementations: Vec<Implementation> = Vec::new();
    while let Some((kind, address)) = pending.pop() {
        if implementations
            .iter()
            .any(|known| known.address == address && known.kind == kind)
        {
            continue;
        }
        if implementations.len() == MAX_IMPLEMENTATIONS {
            let message = format!(
                "it passes through over {MAX_IMPLEMENTATIONS} proxies, so it cannot be pinned."
            );
            return Err(Error::new(Code::LimitExceeded, message));
        }
        let code = chain.code(address).await?;
        delegates |= delegates_calls(&code);
        let onward = links(chain, address, &code).await?;
        if onward.is_empty() && code.len() < MAX_PROXY_BYTES && delegates_calls(&code) {
            // Logic that upgrades itself (UUPS) delegates too, and says so.
            unexplained |= chain
                .probe(address, PROXIABLE_UUID.into())
                .await?
                .is_none_or(|reply| reply.is_empty());
        }
        pending.extend(onward);
        if kind == BEACON {
            pending.extend(
                ask_address(chain, address, IMPLEMENTATION.into())
                    .await?
                    .map(|logic| ("beacon-implementation", logic)),
            );
        }
        implementations.push(Implementation {
            kind: kind.to_owned(),
            address,
            code_hash: keccak256(&code),
        });
    }

    let own_facet = [
        &FACET_ADDRESS[..],
        B256::right_padding_from(&FACET_ADDRESS).as_slice(),
    ]
    .concat();
    let caveat = if delegates && ask_address(chain, root, own_facet).await?.is_some() {
        Some(
            "It is a diamond (EIP-2535), so it cannot be fully pinned: its facets can change unseen.",
        )
    } else {
        unexplained.then_some("It delegates calls in no standard way, so it may not be fully pinned: that code can change unseen.")
    };
    Ok(Some(CodeIdentity {
        code_hash: keccak256(&code),
        implementations,
        caveat,
    }))
}

/// Every standard pointer that `address` has. A filled slot may be unused, and is followed all the same.
async fn links(
    chain: &Chain,
    address: Address,
    code: &[u8],
) -> Result<Vec<(&'static str, Address)>> {
    let slot = |slot: B256| async move {
        let word: U256 = chain
            .ask("eth_getStorageAt", json!([address, slot, "latest"]))
            .await?;
        Ok::<_, Error>(address_in(word.into()).filter(|address| !address.is_zero()))
    };
    let filled = try_join_all(SLOTS.map(|(_, place)| slot(place))).await?;
    let mut links: Vec<_> = SLOTS
        .iter()
        .zip(filled)
        .filter_map(|((kind, _), address)| Some((*kind, address?)))
        .collect();
    links.extend(WRAPPERS.iter().filter_map(|(kind, start, end)| {
        Some((
            *kind,
            Address::try_from(code.strip_prefix(*start)?.strip_suffix(*end)?).ok()?,
        ))
    }));
    if delegates_calls(code)
        && let Some(singleton) = ask_address(chain, address, MASTER_COPY.into()).await?
        && slot(B256::ZERO).await? == Some(singleton)
    {
        links.push(("safe", singleton));
    }
    Ok(links)
}

async fn ask_address(chain: &Chain, contract: Address, data: Vec<u8>) -> Result<Option<Address>> {
    let reply = chain.probe(contract, data).await?;
    Ok(reply
        .and_then(|reply| address_in(B256::try_from(&reply[..]).ok()?))
        .filter(|address| !address.is_zero()))
}

/// Whether the code has a `DELEGATECALL` before the compiler's closing data.
fn delegates_calls(code: &[u8]) -> bool {
    const DELEGATECALL: u8 = 0xf4;
    let metadata = code
        .last_chunk::<2>()
        .map_or(0, |length| usize::from(u16::from_be_bytes(*length)) + 2);
    let end = code
        .len()
        .checked_sub(metadata)
        .filter(|start| matches!(code.get(*start), Some(0xa1..=0xa3)));
    let mut opcodes = code[..end.unwrap_or(code.len())].iter();
    while let Some(&opcode) = opcodes.next() {
        match opcode {
            DELEGATECALL => return true,
            // PUSH1 to PUSH32, whose bytes are no opcodes.
            0x60..=0x7f => drop(opcodes.nth(usize::from(opcode - 0x60))),
            _ => {}
        }
    }
    false
}

pub fn no_contract() -> Error {
    let message =
        "there is no contract at this address on this chain. Check the address and the RPC URL.";
    Error::new(Code::InterfaceUnavailable, message)
        .with_detail(serde_json::json!({"reason": "no_code"}))
}
