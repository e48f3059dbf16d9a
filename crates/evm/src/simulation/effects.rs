//! What a transaction does to everyone's balances and to the signer's rights, and what its logs say of that.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::{Address, B256};
use alloy_sol_types::{SolEvent, sol};
use chaingate_core::json::pairs;
use num_bigint::{BigInt, BigUint};
use serde::{Deserialize, Serialize};

use super::pools;
use super::transfers::{SYSTEM, TRACED, TRANSFER, Transfer, logged};
use crate::abi::Log;
use crate::asset::{Asset, Item, Right};
use crate::calls::handover::Handover;
use crate::rpc::token::Erc20;
use crate::words::{address_in, number};

sol! {
    event ApprovalForAll(address indexed owner, address indexed operator, bool approved);
    event OwnershipTransferred(address indexed previous, address indexed next);
    interface Permit2 {
        event Approval(address indexed owner, address indexed token, address indexed spender, uint160 amount, uint48 expiration);
        event Permit(address indexed owner, address indexed token, address indexed spender, uint160 amount, uint48 expiration, uint48 nonce);
    }
}

pub const APPROVAL: B256 = Erc20::Approval::SIGNATURE_HASH;
const APPROVAL_FOR_ALL: B256 = ApprovalForAll::SIGNATURE_HASH;
const OWNERSHIP: B256 = OwnershipTransferred::SIGNATURE_HASH;
const PERMIT2_APPROVAL: B256 = Permit2::Approval::SIGNATURE_HASH;
const PERMIT2_PERMIT: B256 = Permit2::Permit::SIGNATURE_HASH;

/// The net change of each holder's each item.
pub type Changes = BTreeMap<(Address, Item), BigInt>;

/// The accounts whose assets are the signer's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Owners {
    pub wallet: Address,
    pub safes: BTreeSet<Address>,
}

impl Owners {
    pub fn has(&self, account: Address) -> bool {
        account == self.wallet || self.safes.contains(&account)
    }

    pub fn all(&self) -> impl Iterator<Item = Address> {
        std::iter::once(self.wallet).chain(self.safes.iter().copied())
    }
}

/// Leave to move the NFTs of a collection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Operator {
    pub collection: Address,
    pub operator: Address,
    /// `None` is for all.
    pub id: Option<BigUint>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effects {
    /// A network's fee is not part of them.
    #[serde(with = "pairs")]
    pub changes: Changes,
    /// The new amount of each of the owners' allowances that rises.
    #[serde(with = "pairs")]
    pub allowances: BTreeMap<Right, BigUint>,
    /// When each that Permit2 keeps ends, in seconds.
    #[serde(with = "pairs")]
    pub expiries: BTreeMap<Right, u64>,
    /// The allowances that fall.
    pub drawn: BTreeSet<Right>,
    pub operators: BTreeSet<Operator>,
    pub handovers: BTreeSet<Handover>,
    /// See [`pools::holders`].
    pub pools: BTreeSet<Address>,
    /// See [`pools::accrued`].
    pub accrued: BTreeSet<(Address, Address)>,
    /// There were no logs to go by, so only the coin and the listed tokens were looked at.
    pub is_partial: bool,
    /// The listed assets whose balances could not be read. Only logs, if there are any, speak for them.
    pub unread: BTreeSet<Asset>,
}

impl Effects {
    /// What the logs claim. Balances and allowances are then asked of the tokens themselves.
    pub fn claimed(logs: &[Log], owners: &Owners) -> Self {
        let (transfers, positions) = (logged(logs), pools::positions(logs));
        let mut effects = Self {
            pools: pools::holders(logs, &transfers),
            accrued: pools::accrued(logs),
            ..Self::default()
        };
        for Transfer {
            asset,
            id,
            amount,
            from,
            to,
        } in transfers
        {
            let item = match (asset, id) {
                (Asset::Token(manager), Some(id))
                    if from.is_zero() && positions.contains(&(manager, id.clone())) =>
                {
                    Item::NewPosition(manager)
                }
                (Asset::Token(collection), Some(id)) => Item::Nft(collection, id),
                _ => asset.into(),
            };
            // The coin's logs only say where to look, since its balances can always be read.
            let amount = BigInt::from(amount) * u8::from(asset != Asset::Coin);
            effects.add(from, item.clone(), -&amount);
            effects.add(to, item, amount);
        }
        for log in logs
            .iter()
            .filter(|it| ![SYSTEM, TRACED].contains(&it.address))
        {
            effects.note(log, owners);
        }
        effects
    }

    /// What is minted comes from nobody, and what is burnt goes to nobody.
    pub fn add(&mut self, holder: Address, item: Item, change: BigInt) {
        if !holder.is_zero() {
            *self.changes.entry((holder, item)).or_default() += change;
        }
    }

    /// How much there is to read.
    pub fn count(&self) -> usize {
        self.changes.len() + self.allowances.len() + self.operators.len() + self.handovers.len()
    }

    /// Each of `holder`'s items that changes.
    pub fn of(&self, holder: Address) -> impl Iterator<Item = (&Item, &BigInt)> {
        let own = self.changes.range((holder, Asset::Coin.into())..);
        own.take_while(move |it| it.0.0 == holder)
            .map(|((_, item), change)| (item, change))
    }

    /// Whether `owners` gain something that nobody loses.
    pub fn is_minted_for(&self, owners: &Owners) -> bool {
        let lost = self.changes.iter().filter(|it| *it.1 < BigInt::ZERO);
        let lost = BTreeSet::from_iter(lost.map(|it| &it.0.1));
        let mut own = owners.all().flat_map(|it| self.of(it));
        own.any(|(item, change)| *change > BigInt::ZERO && !lost.contains(item))
    }

    /// How much of `asset` leaves `holder`.
    pub fn outflow(&self, holder: Address, asset: Asset) -> BigUint {
        let change = self.changes.get(&(holder, asset.into()));
        change.and_then(|it| (-it).to_biguint()).unwrap_or_default()
    }

    /// Takes each change of `asset` that is `amount` but for rounding to be `amount`.
    pub fn round_to(&mut self, asset: Asset, amount: &BigUint) {
        let own = self
            .changes
            .iter_mut()
            .filter(|it| it.0.1.asset() == Some(asset));
        for (_, change) in own {
            let stated = BigInt::from_biguint(change.sign(), amount.clone());
            if *(&*change - &stated).magnitude() <= asset.rounding(amount) {
                *change = stated;
            }
        }
    }

    fn note(&mut self, log: &Log, owners: &Owners) -> Option<()> {
        let contract = log.address;
        let own = |topic: B256| address_in(topic).filter(|it| owners.has(*it));
        let operator = |topic, id| {
            Some(Operator {
                collection: contract,
                operator: address_in(topic)?,
                id,
            })
        };
        match log.topics[..] {
            [APPROVAL, owner, spender] => {
                let right = Right {
                    owner: own(owner)?,
                    token: contract,
                    spender: address_in(spender)?,
                    via: None,
                };
                self.allowances.insert(right, number(&log.data)?);
            }
            [PERMIT2_APPROVAL | PERMIT2_PERMIT, owner, token, spender] => {
                let (token, spender) = (address_in(token)?, address_in(spender)?);
                let right = Right {
                    owner: own(owner)?,
                    token,
                    spender,
                    via: Some(contract),
                };
                self.allowances.insert(right, number(&log.data)?);
                self.expiries
                    .insert(right, number(log.data.get(32..)?)?.try_into().ok()?);
            }
            [APPROVAL, owner, approved, id] if own(owner).is_some() && !approved.is_zero() => {
                self.operators.extend(operator(approved, number(&id.0)));
            }
            [APPROVAL_FOR_ALL, owner, approved]
                if own(owner).is_some() && number(&log.data)? != BigUint::ZERO =>
            {
                self.operators.extend(operator(approved, None));
            }
            [OWNERSHIP, previous, next]
                if own(previous).is_some() && own(next).is_none() && !next.is_zero() =>
            {
                self.handovers
                    .insert(Handover::of_ownership(contract, address_in(next)?));
            }
            [TRANSFER | APPROVAL | APPROVAL_FOR_ALL, ..] => {}
            // A token may move with a log of its own kind, so any log that names an owner may be a token's.
            [_, ref others @ ..] => {
                for owner in others.iter().copied().filter_map(own) {
                    self.add(owner, Asset::Token(contract).into(), BigInt::ZERO);
                }
            }
            [] => {}
        }
        Some(())
    }
}
