//! What the wallet holds.

use alloy_primitives::{Address, U256};

use super::MineSwap;
use super::abi::Mine;
use super::codes::INSUFFICIENT_BALANCE;
use super::form::LARGEST_INTEGER;
use super::pins::{Contract, Token};
use crate::base::{Error, Result};
use crate::evm::curated::{Erc20, word};

/// The game takes an id as a JSON number.
const MOST_MINE_ID: u64 = LARGEST_INTEGER;

impl MineSwap {
    pub(super) async fn balance(&self, token: Token, owner: Address) -> Result<U256> {
        match token {
            Token::Eth => Ok(word(&self.caller.chain.balance(owner).await?)),
            _ => {
                self.caller
                    .ask(
                        self.pins().token_address(token),
                        Erc20::balanceOfCall { owner },
                    )
                    .await
            }
        }
    }

    pub(super) async fn require_balance(
        &self,
        token: Token,
        owner: Address,
        needed: U256,
    ) -> Result<()> {
        let held = self.balance(token, owner).await?;
        if held >= needed {
            return Ok(());
        }
        let message = format!(
            "This takes {}, and {owner} has {}. Nothing was sent. Fund it first.",
            token.show(needed),
            token.show(held)
        );
        Err(Error::new(INSUFFICIENT_BALANCE, message))
    }

    pub(super) async fn has_mine(&self, owner: Address) -> Result<bool> {
        self.caller
            .ask(
                self.pins().address(Contract::GoldMineNft),
                Mine::hasMineCall { owner },
            )
            .await
    }

    pub(super) async fn mine_id(&self, owner: Address) -> Result<Option<u64>> {
        if !self.has_mine(owner).await? {
            return Ok(None);
        }
        let id = self
            .caller
            .ask(
                self.pins().address(Contract::GoldMineNft),
                Mine::getMineIdByAddressCall { owner },
            )
            .await?;
        Ok(Some(id.saturating_to()).filter(|id| (1..=MOST_MINE_ID).contains(id)))
    }
}
