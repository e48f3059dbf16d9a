//! The calls that every ERC-20 answers.

use alloy_primitives::{Address, B256, U256};
use num_bigint::BigUint;
use tokio::try_join;

use super::abi::{Param, Type, decode};
use super::chain::{Chain, natural};
use crate::base::Result;
use crate::base::amount::Unit;

const DECIMALS: [u8; 4] = [0x31, 0x3c, 0xe5, 0x67];
const SYMBOL: [u8; 4] = [0x95, 0xd8, 0x9b, 0x41];
const TOTAL_SUPPLY: [u8; 4] = [0x18, 0x16, 0x0d, 0xdd];
const BALANCE_OF: [u8; 4] = [0x70, 0xa0, 0x82, 0x31];
const ALLOWANCE: [u8; 4] = [0xdd, 0x62, 0xed, 0x3e];

pub fn balance_of(owner: Address) -> Vec<u8> {
    [&BALANCE_OF[..], owner.into_word().as_slice()].concat()
}

pub fn allowance(owner: Address, spender: Address) -> Vec<u8> {
    [
        &ALLOWANCE[..],
        owner.into_word().as_slice(),
        spender.into_word().as_slice(),
    ]
    .concat()
}

/// The first word of a reply, as a number.
pub fn number(reply: &[u8]) -> Option<BigUint> {
    reply
        .first_chunk::<32>()
        .map(|word| natural(U256::from_be_bytes(*word)))
}

/// A word that holds an address and nothing else.
pub fn address_in(word: B256) -> Option<Address> {
    word[..12]
        .iter()
        .all(|byte| *byte == 0)
        .then(|| Address::from_word(word))
}

pub async fn ask_number(chain: &Chain, token: Address, data: Vec<u8>) -> Result<Option<BigUint>> {
    Ok(chain
        .probe(token, data)
        .await?
        .and_then(|reply| number(&reply)))
}

pub async fn total_supply(chain: &Chain, token: Address) -> Result<Option<BigUint>> {
    ask_number(chain, token, TOTAL_SUPPLY.into()).await
}

/// The node's word for it. `None` for a contract that has no decimals.
pub async fn unit(chain: &Chain, token: Address) -> Result<Option<Unit>> {
    let (decimals, symbol) = try_join!(
        ask_number(chain, token, DECIMALS.into()),
        chain.probe(token, SYMBOL.into())
    )?;
    let symbol = symbol.unwrap_or_default();
    let symbol = match decode(&[Param::new("", Type::String, false)], &symbol) {
        Ok(values) => values
            .first()
            .and_then(|value| value.as_text())
            .unwrap_or_default()
            .to_owned(),
        // Some old tokens answer with a `bytes32`.
        Err(_) => String::from_utf8_lossy(&symbol)
            .trim_end_matches('\0')
            .to_owned(),
    };
    Ok(decimals.and_then(|decimals| Some(Unit::new(&symbol, decimals.try_into().ok()?))))
}
