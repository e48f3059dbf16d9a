//! What a transaction does to the wallet, and what its logs say of that.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::{Address, B256, U256};
use alloy_sol_types::{SolEvent, sol};
use chaingate_core::json::pairs;
use num_bigint::{BigInt, BigUint};
use serde::{Deserialize, Serialize};

use crate::abi::Log;
use crate::asset::Asset;
use crate::rpc::token::Erc20;
use crate::words::{address_in, natural, number};

sol! {
    event ApprovalForAll(address indexed owner, address indexed operator, bool approved);
    event TransferSingle(address indexed by, address indexed from, address indexed to, uint256 id, uint256 value);
    event TransferBatch(address indexed by, address indexed from, address indexed to, uint256[] ids, uint256[] values);
}

pub const TRANSFER: B256 = Erc20::Transfer::SIGNATURE_HASH;
pub const APPROVAL: B256 = Erc20::Approval::SIGNATURE_HASH;
const APPROVAL_FOR_ALL: B256 = ApprovalForAll::SIGNATURE_HASH;
pub const TRANSFER_SINGLE: B256 = TransferSingle::SIGNATURE_HASH;
pub const TRANSFER_BATCH: B256 = TransferBatch::SIGNATURE_HASH;

/// Under EIP-7708 the protocol logs the coin's own transfers from here.
pub const SYSTEM: Address = alloy_primitives::address!("fffffffffffffffffffffffffffffffffffffffe");

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effects {
    /// The net change of each balance. A fee is not part of it.
    #[serde(with = "pairs")]
    pub changes: BTreeMap<Asset, BigInt>,
    /// The new allowance of each token and spender, where it rises.
    #[serde(with = "pairs")]
    pub allowances: BTreeMap<(Address, Address), BigUint>,
    /// The net change in each collection and id.
    #[serde(with = "pairs")]
    pub collectibles: BTreeMap<(Address, BigUint), BigInt>,
    /// Each collection and operator, with the one id that the leave is for if it is not for all.
    pub operators: BTreeSet<(Address, Address, Option<BigUint>)>,
    /// There were no logs to go by, so only the coin and the listed tokens were looked at.
    pub is_partial: bool,
    /// The listed assets whose balances could not be read. Only logs, if there are any, speak for them.
    pub unread: BTreeSet<Asset>,
}

impl Effects {
    /// What the logs claim. Balances and allowances are then asked of the tokens themselves.
    pub fn claimed(logs: &[Log], wallet: Address) -> Self {
        let mut effects = Self::default();
        for log in logs.iter().filter(|log| log.address != SYSTEM) {
            effects.note(log, wallet.into_word());
        }
        effects
            .collectibles
            .retain(|_, change| *change != BigInt::ZERO);
        effects
    }

    pub fn count(&self) -> usize {
        self.changes.len() + self.allowances.len() + self.collectibles.len() + self.operators.len()
    }

    /// How much of `asset` leaves.
    pub fn outflow(&self, asset: Asset) -> BigUint {
        let change = self.changes.get(&asset);
        change.and_then(|it| (-it).to_biguint()).unwrap_or_default()
    }

    /// Takes an outflow that is `amount` but for rounding to be `amount`.
    pub fn round_to(&mut self, asset: Asset, amount: &BigUint) {
        let stated = -BigInt::from(amount.clone());
        if let Some(change) = self.changes.get_mut(&asset)
            && *(&*change - &stated).magnitude() <= asset.rounding(amount)
        {
            *change = stated;
        }
    }

    fn note(&mut self, log: &Log, wallet: B256) -> Option<()> {
        let contract = log.address;
        let signed = |from: B256, to: B256, amount: BigUint| {
            BigInt::from(amount) * (i8::from(to == wallet) - i8::from(from == wallet))
        };
        let id = |topic: B256| natural(U256::from_be_bytes(topic.0));
        match log.topics[..] {
            [TRANSFER, from, to] if from == wallet || to == wallet => {
                *self.changes.entry(Asset::Token(contract)).or_default() +=
                    signed(from, to, number(&log.data)?);
            }
            [TRANSFER, from, to, item] => {
                *self.collectibles.entry((contract, id(item))).or_default() +=
                    signed(from, to, 1_u8.into())
            }
            [APPROVAL, owner, spender] if owner == wallet => drop(
                self.allowances
                    .insert((contract, address_in(spender)?), number(&log.data)?),
            ),
            [APPROVAL, owner, approved, item] if owner == wallet && !approved.is_zero() => {
                self.operators
                    .insert((contract, address_in(approved)?, Some(id(item))));
            }
            [APPROVAL_FOR_ALL, owner, operator]
                if owner == wallet && number(&log.data)? != BigUint::ZERO =>
            {
                self.operators
                    .insert((contract, address_in(operator)?, None));
            }
            [kind @ (TRANSFER_SINGLE | TRANSFER_BATCH), _, from, to] => {
                for (item, amount) in items(kind == TRANSFER_BATCH, &log.data)? {
                    *self.collectibles.entry((contract, item)).or_default() +=
                        signed(from, to, amount);
                }
            }
            // Wrapped coins log `Deposit` and `Withdrawal`, so any log that names the wallet may be a token's.
            [_, ref others @ ..] if others.contains(&wallet) => {
                self.changes.entry(Asset::Token(contract)).or_default();
            }
            _ => {}
        }
        Some(())
    }
}

/// The ids and amounts of an ERC-1155 transfer.
pub fn items(is_batch: bool, data: &[u8]) -> Option<Vec<(BigUint, BigUint)>> {
    let (ids, amounts) = match is_batch {
        true => TransferBatch::abi_decode_data(data).ok()?,
        false => TransferSingle::abi_decode_data(data)
            .map(|it| (vec![it.0], vec![it.1]))
            .ok()?,
    };
    let items = ids.into_iter().zip(amounts);
    Some(items.map(|it| (natural(it.0), natural(it.1))).collect())
}
