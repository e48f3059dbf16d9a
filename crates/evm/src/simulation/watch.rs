//! The balances and allowances that are read before and after a simulated transaction.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::{Address, B256, address};
use alloy_sol_types::{SolCall, sol};
use chaingate_core::Result;
use chaingate_core::json::pairs;
use num_bigint::{BigInt, BigUint};
use serde::{Deserialize, Serialize};

use super::effects::{Effects, Owners};
use super::intent::Intent;
use crate::abi::Log;
use crate::asset::{Asset, Right};
use crate::coin_token::CoinToken;
use crate::rpc::chain::Chain;
use crate::rpc::overrides::BALANCE_READER;
use crate::rpc::token;
use crate::transaction::Transaction;
use crate::words::address_in;

/// The same on every chain.
pub const PERMIT2: Address = address!("000000000022D473030F116dDEE9F6B43aC78BA3");
/// More than one `eth_call` has the gas to read twice.
const MAX_GUESSES: usize = 500;

sol! {
    /// Permit2's.
    function allowance(address owner, address token, address spender) external view returns (uint160 amount, uint48 expiration, uint48 nonce);
}

/// What to look at, besides whatever the logs name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Focus {
    pub owners: Owners,
    pub tokens: BTreeSet<Address>,
    /// The addresses in the call's arguments.
    pub named: BTreeSet<Address>,
    /// The Permit2 allowances that the call sets, each with its expiry.
    #[serde(with = "pairs")]
    pub permits: BTreeMap<Right, u64>,
    /// Those of them that end no later than the ones that they replace.
    pub shortened: BTreeSet<Right>,
    /// For a venue's call, whose payees the venue knows.
    pub is_of_owners_only: bool,
}

impl Focus {
    pub fn on(wallet: Address, tokens: BTreeSet<Address>) -> Self {
        let owners = Owners {
            wallet,
            ..Owners::default()
        };
        Self {
            owners,
            tokens,
            ..Self::default()
        }
    }

    /// Notes a Permit2 allowance that the call sets. An expiry of zero means this very block.
    pub async fn add_permit(&mut self, chain: &Chain, right: Right, expiry: u64) -> Result<()> {
        let Right {
            owner,
            token,
            spender,
            via,
        } = right;
        let reply = chain
            .probe(
                via.unwrap_or(PERMIT2),
                allowanceCall {
                    owner,
                    token,
                    spender,
                }
                .abi_encode(),
            )
            .await?;
        let current = reply.and_then(|it| allowanceCall::abi_decode_returns(&it).ok());
        if current.is_some_and(|it| (1..=it.expiration.to()).contains(&expiry))
            && !self.permits.contains_key(&right)
        {
            self.shortened.insert(right);
        } else {
            self.shortened.remove(&right);
        }
        self.permits.insert(right, expiry);
        Ok(())
    }

    /// What `logs` claim of those whom it looks at.
    pub fn claimed(&self, logs: &[Log]) -> Effects {
        let mut claimed = Effects::claimed(logs, &self.owners);
        claimed
            .changes
            .retain(|it, _| !self.is_of_owners_only || self.owners.has(it.0));
        claimed
    }

    fn assets(&self) -> impl Iterator<Item = Asset> {
        std::iter::once(Asset::Coin).chain(self.tokens.iter().copied().map(Asset::Token))
    }
}

#[derive(Debug)]
pub struct Watch<'a> {
    focus: &'a Focus,
    balances: BTreeSet<(Address, Asset)>,
    rights: BTreeSet<Right>,
    has_gaps: bool,
}

impl<'a> Watch<'a> {
    pub fn new(focus: &'a Focus, intent: &Intent) -> Self {
        let of_owner = |owner| focus.assets().map(move |asset| (owner, asset));
        let mut watch = Self {
            focus,
            balances: focus.owners.all().flat_map(of_owner).collect(),
            rights: focus.permits.keys().copied().collect(),
            has_gaps: false,
        };
        match *intent {
            Intent::Allow { token, spender, .. } => {
                let owner = focus.owners.wallet;
                watch.rights.insert(Right {
                    owner,
                    token,
                    spender,
                    via: None,
                });
            }
            Intent::Transfer {
                asset, from, to, ..
            } if !focus.is_of_owners_only => {
                let parties = from.into_iter().chain([to]).filter(|it| !it.is_zero());
                watch.balances.extend(parties.map(|it| (it, asset)));
            }
            _ => {}
        }
        watch
    }

    /// Adds what the logs name, and gives whether any of that is new.
    pub fn widen(&mut self, claimed: Effects, intent: &Intent) -> bool {
        let before = (self.balances.len(), self.rights.len());
        for ((holder, item), change) in claimed.changes {
            let Some(asset) = item.asset() else { continue };
            self.balances.insert((holder, asset));
            if let (Asset::Token(token), Intent::Other) = (asset, intent)
                && change < BigInt::ZERO
                && self.focus.owners.has(holder)
            {
                self.rights.insert(Right {
                    owner: holder,
                    token,
                    spender: PERMIT2,
                    via: None,
                });
            }
        }
        self.rights.extend(claimed.allowances.into_keys());
        before != (self.balances.len(), self.rights.len())
    }

    /// With no logs to name a new spender or a payee, it is the contract called or an address in the calldata.
    pub fn guess(&mut self, transaction: &Transaction) {
        let Focus {
            owners,
            tokens,
            named,
            ..
        } = self.focus;
        // At every offset, since a nested call shifts its words. An amount has more zeros than an address.
        let found = (transaction.data.windows(32))
            .filter_map(|word| address_in(B256::from_slice(word)))
            .filter(|address| address.iter().filter(|byte| **byte != 0).count() > 12);
        let spenders: BTreeSet<_> = found.chain([transaction.to]).collect();
        let payees = || {
            named
                .iter()
                .chain([&transaction.to])
                .filter(|it| !it.is_zero())
        };
        let guesses = spenders.len() * owners.all().count() * tokens.len()
            + payees().count() * (tokens.len() + 1);
        self.has_gaps = guesses > MAX_GUESSES;
        if self.has_gaps {
            return;
        }
        for (owner, token) in owners
            .all()
            .flat_map(|owner| tokens.iter().map(move |it| (owner, *it)))
        {
            self.rights.extend(spenders.iter().map(|it| Right {
                owner,
                token,
                spender: *it,
                via: None,
            }));
        }
        for payee in payees() {
            self.balances
                .extend(self.focus.assets().map(|asset| (*payee, asset)));
        }
    }

    /// Each as a contract and calldata.
    pub fn probes(&self) -> Vec<(Address, Vec<u8>)> {
        let balances = self.balances.iter().map(|(holder, asset)| match asset {
            Asset::Coin => (BALANCE_READER, holder.into_word().to_vec()),
            Asset::Token(token) => (*token, token::balance_of(*holder)),
        });
        let allowances = self.rights.iter().map(
            |&Right {
                 owner,
                 token,
                 spender,
                 via,
             }| match via {
                Some(permit2) => (
                    permit2,
                    allowanceCall {
                        owner,
                        token,
                        spender,
                    }
                    .abi_encode(),
                ),
                None => (token, token::allowance(owner, spender)),
            },
        );
        balances.chain(allowances).collect()
    }

    /// Replaces what was claimed with what each probe read before and after. `None` if there was too much to look at.
    pub fn measure(
        self,
        mut effects: Effects,
        mut readings: impl Iterator<Item = Option<(BigUint, BigUint)>>,
        transaction: &Transaction,
    ) -> Option<Effects> {
        for ((holder, asset), reading) in self.balances.iter().copied().zip(readings.by_ref()) {
            match reading {
                Some((before, after)) => {
                    let change = BigInt::from(after) - BigInt::from(before);
                    effects.changes.insert((holder, asset.into()), change);
                }
                None if self.focus.owners.has(holder) => effects
                    .unread
                    .extend(self.focus.assets().find(|it| *it == asset)),
                None => {}
            }
        }
        effects.expiries.extend(&self.focus.permits);
        let rights = self.rights.iter().zip(readings);
        for (right, (before, after)) in rights.filter_map(|(right, it)| Some((*right, it?))) {
            effects.drawn.extend((after < before).then_some(right));
            // One of Permit2's is new if it lasts longer, since the old one may have expired.
            let is_new =
                after > before || (right.via.is_some() && !self.focus.shortened.contains(&right));
            effects
                .allowances
                .insert(right, if is_new { after } else { BigUint::ZERO });
        }
        if let Some(coin) = CoinToken::of(transaction.chain_id) {
            coin.merge(&mut effects.changes);
        }
        effects.changes.retain(|_, change| *change != BigInt::ZERO);
        effects
            .allowances
            .retain(|_, allowance| *allowance != BigUint::ZERO);
        (!self.has_gaps).then_some(effects)
    }
}
