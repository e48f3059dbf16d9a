//! What a transaction says that it does. It is read from the calldata by selector, as the contract
//! will read it, so no name in an ABI can make a call look like another.

use alloy_primitives::{Address, B256, U256, hex};
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};

use crate::asset::Asset;
use crate::coin_token::CoinToken;
use crate::transaction::Transaction;
use crate::words::{address_in, natural};

const TRANSFER: [u8; 4] = hex!("a9059cbb");
const TRANSFER_FROM: [u8; 4] = hex!("23b872dd");
const APPROVE: [u8; 4] = hex!("095ea7b3");
const INCREASE_ALLOWANCE: [u8; 4] = hex!("39509351");
const SET_APPROVAL_FOR_ALL: [u8; 4] = hex!("a22cb465");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Intent {
    /// `from` is given for a `transferFrom`.
    Transfer {
        asset: Asset,
        from: Option<Address>,
        to: Address,
        amount: BigUint,
    },
    /// `adds` says that `amount` comes on top of the current allowance.
    Allow {
        token: Address,
        spender: Address,
        amount: BigUint,
        adds: bool,
    },
    Operator {
        collection: Address,
        operator: Address,
    },
    Other,
}

impl Intent {
    /// `is_token` says whether the contract called is known to be an ERC-20.
    pub fn read(transaction: &Transaction, is_token: bool) -> Self {
        let (contract, value, data) = (transaction.to, transaction.value, &transaction.data);
        let Some((selector, arguments)) = data.split_first_chunk::<4>() else {
            return Self::Transfer {
                asset: Asset::Coin,
                from: None,
                to: contract,
                amount: natural(value),
            };
        };
        let address = |word: &[u8; 32]| address_in(B256::new(*word));
        let number = |word: &[u8; 32]| natural(U256::from_be_bytes(*word));
        let asset = Asset::Token(contract);
        let read = || match (*selector, arguments.as_chunks::<32>()) {
            (TRANSFER, ([to, amount], [])) if is_token => Some(Self::Transfer {
                asset,
                from: None,
                to: address(to)?,
                amount: number(amount),
            }),
            (TRANSFER_FROM, ([from, to, amount], [])) if is_token => Some(Self::Transfer {
                asset,
                from: Some(address(from)?),
                to: address(to)?,
                amount: number(amount),
            }),
            // No NFT's id is all ones, so that is an allowance on any contract.
            (APPROVE | INCREASE_ALLOWANCE, ([spender, amount], []))
                if is_token || *amount == [0xff; 32] =>
            {
                Some(Self::Allow {
                    token: contract,
                    spender: address(spender)?,
                    amount: number(amount),
                    adds: *selector != APPROVE,
                })
            }
            (SET_APPROVAL_FOR_ALL, ([operator, approved], [])) if *approved != [0; 32] => {
                Some(Self::Operator {
                    collection: contract,
                    operator: address(operator)?,
                })
            }
            _ => None,
        };
        read().unwrap_or(Self::Other)
    }

    /// A transfer of the token that is the coin is one of the coin.
    pub fn canonical(mut self, chain_id: u64) -> Self {
        if let Self::Transfer { asset, amount, .. } = &mut self {
            (*asset, *amount) = CoinToken::canonical(chain_id, *asset, amount.clone());
        }
        self
    }
}
