//! Finding the code behind a proxy, whose own code an upgrade leaves as it was.

use std::sync::Arc;

use alloy_primitives::{Address, B256, Bytes, U256, b256, hex, keccak256};
use chaingate_core::{Code, Error, Result, lock};
use futures_util::future::try_join_all;
use serde_json::json;

use super::bytecode::{delegates_calls, delegates_elsewhere};
use crate::Implementation;
use crate::pin::CodeIdentity;
use crate::rpc::chain::Chain;
use crate::rpc::known::Pointer;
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

/// Whose code runs when `address` is called: the last behind any proxies, or else its own.
pub async fn logic_behind(chain: &Chain, address: Address) -> Result<Address> {
    let identity = identify(chain, address).await?.ok_or_else(no_contract)?;
    Ok(identity
        .implementations
        .iter()
        .rfind(|it| it.kind != BEACON)
        .map_or(address, |it| it.address))
}

/// `None` if there is no code at `root`. After the first time it takes one round trip, and reads only what can change.
pub async fn identify(chain: &Chain, root: Address) -> Result<Option<CodeIdentity>> {
    let known = lock(&chain.known.code).get(&root).cloned();
    if let Some((identity, pointers)) = known.as_deref() {
        let now = try_join_all(pointers.iter().map(|it| read(chain, it.0))).await?;
        if now.iter().eq(pointers.iter().map(|it| &it.1)) {
            return Ok(Some(identity.clone()));
        }
    }
    let pointers = Vec::new();
    let mut walk = Walk { chain, pointers };
    let identity = walk.from(root).await?;
    if let Some(identity) = identity.clone() {
        lock(&chain.known.code).insert(root, Arc::new((identity, walk.pointers)));
    }
    Ok(identity)
}

async fn read(chain: &Chain, pointer: Pointer) -> Result<B256> {
    Ok(match pointer {
        Pointer::CodeHash(address) => keccak256(chain.code(address).await?),
        Pointer::Slot(address, slot) => {
            let params = json!([address, slot, "latest"]);
            chain.ask::<U256>("eth_getStorageAt", params).await?.into()
        }
        Pointer::Getter(address, selector) => word(chain, address, selector.into()).await?,
    })
}

/// Zero unless the call returns exactly one.
async fn word(chain: &Chain, contract: Address, data: Vec<u8>) -> Result<B256> {
    let reply = chain.probe(contract, data).await?.unwrap_or_default();
    Ok(B256::try_from(&reply[..]).unwrap_or_default())
}

fn pointee(word: B256) -> Option<Address> {
    address_in(word).filter(|address| !address.is_zero())
}

struct Walk<'a> {
    chain: &'a Chain,
    /// What was read that could change which code runs.
    pointers: Vec<(Pointer, B256)>,
}

impl Walk<'_> {
    async fn from(&mut self, root: Address) -> Result<Option<CodeIdentity>> {
        let chain = self.chain;
        let (code, mut pending) = self.visit(root, true).await?;
        if code.is_empty() {
            return Ok(None);
        }
        let mut delegates = delegates_calls(&code);
        let mut unexplained = pending.is_empty() && delegates_elsewhere(&code);
        let mut implementations: Vec<Implementation> = Vec::new();
        while let Some((kind, address)) = pending.pop() {
            if (implementations.iter()).any(|known| known.address == address && known.kind == kind)
            {
                continue;
            }
            if implementations.len() == MAX_IMPLEMENTATIONS {
                let message = format!(
                    "it passes through over {MAX_IMPLEMENTATIONS} proxies, so it cannot be pinned."
                );
                return Err(Error::new(Code::LimitExceeded, message));
            }
            let (code, onward) = self.visit(address, kind == BEACON).await?;
            delegates |= delegates_calls(&code);
            if onward.is_empty() && code.len() < MAX_PROXY_BYTES && delegates_elsewhere(&code) {
                // Logic that upgrades itself (UUPS) delegates too, and says so.
                let uuid = chain.probe(address, PROXIABLE_UUID.into()).await?;
                unexplained |= uuid.is_none_or(|reply| reply.is_empty());
            }
            pending.extend(onward);
            if kind == BEACON {
                let logic = self.follow(Pointer::Getter(address, IMPLEMENTATION), true);
                pending.extend(logic.await?.map(|logic| ("beacon-implementation", logic)));
            }
            implementations.push(Implementation {
                kind: kind.to_owned(),
                address,
                code_hash: keccak256(&code),
            });
        }

        let own_facet = [
            &FACET_ADDRESS[..],
            &B256::right_padding_from(&FACET_ADDRESS).0,
        ]
        .concat();
        let caveat = if delegates && pointee(word(chain, root, own_facet).await?).is_some() {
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

    /// Its code, and every standard pointer that it has. A filled slot may be unused, and is followed all
    /// the same. An empty one matters only to code that `is_called`, and so runs on its own storage.
    async fn visit(
        &mut self,
        address: Address,
        is_called: bool,
    ) -> Result<(Bytes, Vec<(&'static str, Address)>)> {
        let slots = SLOTS.map(|(_, slot)| read(self.chain, Pointer::Slot(address, slot)));
        let (code, words) = tokio::try_join!(self.chain.code(address), try_join_all(slots))?;
        (self.pointers).push((Pointer::CodeHash(address), keccak256(&code)));
        let (delegates, mut links) = (delegates_calls(&code), Vec::new());
        for ((kind, slot), word) in SLOTS.into_iter().zip(words) {
            let may_read_it = delegates || code.windows(32).any(|it| slot == *it);
            if !word.is_zero() || (is_called && may_read_it) {
                self.pointers.push((Pointer::Slot(address, slot), word));
            }
            links.extend(pointee(word).map(|to| (kind, to)));
        }
        links.extend(WRAPPERS.iter().filter_map(|(kind, start, end)| {
            let to = code.strip_prefix(*start)?.strip_suffix(*end)?;
            Some((*kind, Address::try_from(to).ok()?))
        }));
        let (master_copy, first) = (Pointer::Getter(address, MASTER_COPY), B256::ZERO);
        if delegates
            && let Some(singleton) = self.follow(master_copy, false).await?
            && self.follow(Pointer::Slot(address, first), true).await? == Some(singleton)
        {
            links.push(("safe", singleton));
        }
        Ok((code, links))
    }

    async fn follow(&mut self, pointer: Pointer, may_fill: bool) -> Result<Option<Address>> {
        let word = read(self.chain, pointer).await?;
        (self.pointers).extend((may_fill || !word.is_zero()).then_some((pointer, word)));
        Ok(pointee(word))
    }
}

pub fn no_contract() -> Error {
    let message =
        "there is no contract at this address on this chain. Check the address and the RPC URL.";
    Error::new(Code::InterfaceUnavailable, message)
        .with_detail(serde_json::json!({"reason": "no_code"}))
}
