//! The transfers that a transaction's logs claim.

use std::collections::BTreeSet;

use alloy_primitives::{Address, B256, address, b256};
use alloy_sol_types::{SolEvent, sol};
use num_bigint::BigUint;

use crate::abi::Log;
use crate::asset::Asset;
use crate::rpc::token::Erc20;
use crate::words::{address_in, natural, number};

sol! {
    event TransferSingle(address indexed by, address indexed from, address indexed to, uint256 id, uint256 value);
    event TransferBatch(address indexed by, address indexed from, address indexed to, uint256[] ids, uint256[] values);
    interface Erc6909 {
        event Transfer(address by, address indexed from, address indexed to, uint256 indexed id, uint256 amount);
    }
}

pub const TRANSFER: B256 = Erc20::Transfer::SIGNATURE_HASH;
const TRANSFER_SINGLE: B256 = TransferSingle::SIGNATURE_HASH;
const TRANSFER_BATCH: B256 = TransferBatch::SIGNATURE_HASH;
const MULTI_TOKEN: B256 = Erc6909::Transfer::SIGNATURE_HASH;
/// A wrapped coin logs these in place of a transfer.
const DEPOSIT: B256 = b256!("e1fffcc4923d04b559f4d29a8bfc6cda04eb5b0d3c460751c2402c5c5cc9109c");
const WITHDRAWAL: B256 = b256!("7fcf532c15f0a6db0bd6d0e038bea71d30d808c7d98cb3bf7268a95bf5081b65");
/// Under EIP-7708 the protocol logs the coin's own transfers from here.
pub const SYSTEM: Address = address!("fffffffffffffffffffffffffffffffffffffffe");
/// A simulation that traces them logs them from here.
pub const TRACED: Address = address!("eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee");

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transfer {
    pub asset: Asset,
    /// An NFT's.
    pub id: Option<BigUint>,
    pub amount: BigUint,
    pub from: Address,
    pub to: Address,
}

impl Transfer {
    pub fn new(asset: Asset, amount: BigUint, from: Address, to: Address) -> Self {
        Self {
            asset,
            id: None,
            amount,
            from,
            to,
        }
    }
}

/// In the order of the logs.
pub fn logged(logs: &[Log]) -> Vec<Transfer> {
    let is_transfer = |log: &&Log| log.topics.first() == Some(&TRANSFER);
    let loggers = BTreeSet::from_iter(logs.iter().filter(is_transfer).map(|it| it.address));
    let read = |log: &Log| {
        let asset = match log.address {
            SYSTEM | TRACED => Asset::Coin,
            token => Asset::Token(token),
        };
        let one = |from, to, id, amount| {
            let (from, to) = (address_in(from)?, address_in(to)?);
            let mut transfer = Transfer::new(asset, amount, from, to);
            transfer.id = id;
            Some(transfer)
        };
        let wraps = !loggers.contains(&log.address);
        Some(match log.topics[..] {
            [TRANSFER, from, to] => vec![one(from, to, None, number(&log.data)?)?],
            [TRANSFER, from, to, id] => vec![one(from, to, number(&id.0), 1_u8.into())?],
            [kind @ (TRANSFER_SINGLE | TRANSFER_BATCH), _, from, to] => {
                let items = items(kind == TRANSFER_BATCH, &log.data)?.into_iter();
                items
                    .filter_map(|(id, amount)| one(from, to, Some(id), amount))
                    .collect()
            }
            [MULTI_TOKEN, from, to, id] => {
                vec![one(from, to, number(&id.0), number(log.data.get(32..)?)?)?]
            }
            [DEPOSIT, to] if wraps => vec![one(B256::ZERO, to, None, number(&log.data)?)?],
            [WITHDRAWAL, from] if wraps => vec![one(from, B256::ZERO, None, number(&log.data)?)?],
            _ => Vec::new(),
        })
    };
    let all = logs.iter().filter_map(read).flatten();
    all.filter(|it| it.amount != BigUint::ZERO).collect()
}

/// The ids and amounts of an ERC-1155 transfer.
fn items(is_batch: bool, data: &[u8]) -> Option<Vec<(BigUint, BigUint)>> {
    let (ids, amounts) = match is_batch {
        true => TransferBatch::abi_decode_data(data).ok()?,
        false => TransferSingle::abi_decode_data(data)
            .map(|it| (vec![it.0], vec![it.1]))
            .ok()?,
    };
    let items = ids.into_iter().zip(amounts);
    Some(items.map(|it| (natural(it.0), natural(it.1))).collect())
}
