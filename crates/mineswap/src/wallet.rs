//! What the wallet holds.

use alloy_primitives::{Address, U256};
use chaingate_core::{Error, Result};
use chaingate_evm::curated::{Erc20, word};

use crate::MineSwap;
use crate::abi::Mine;
use crate::codes::INSUFFICIENT_BALANCE;
use crate::form::LARGEST_INTEGER;
use crate::pins::{Contract, Token};

/// The game takes an id as a JSON number.
const MAX_MINE_ID: u64 = LARGEST_INTEGER;

impl MineSwap {
    pub(crate) async fn balance(&self, token: Token, owner: Address) -> Result<U256> {
        let address = self.pins().token_address(token);
        match token {
            Token::Eth => Ok(word(&self.caller.chain.balance(owner).await?)),
            _ => {
                self.caller
                    .ask(address, Erc20::balanceOfCall { owner })
                    .await
            }
        }
    }

    pub(crate) async fn require_balance(
        &self,
        token: Token,
        owner: Address,
        needed: U256,
    ) -> Result<()> {
        let held = self.balance(token, owner).await?;
        if held >= needed {
            return Ok(());
        }
        let cause = format!(
            "This takes {}, and {owner} has {}.",
            token.show(needed),
            token.show(held)
        );
        Err(Error::unsent(INSUFFICIENT_BALANCE, cause, "Fund it first."))
    }

    pub(crate) async fn has_mine(&self, owner: Address) -> Result<bool> {
        let nft = self.pins().address(Contract::GoldMineNft);
        self.caller.ask(nft, Mine::hasMineCall { owner }).await
    }

    pub(crate) async fn mine_id(&self, owner: Address) -> Result<Option<u64>> {
        if !self.has_mine(owner).await? {
            return Ok(None);
        }
        let nft = self.pins().address(Contract::GoldMineNft);
        let id = self.caller.ask(nft, Mine::getMineIdByAddressCall { owner });
        let id = id.await?;
        Ok(Some(id.saturating_to()).filter(|id| (1..=MAX_MINE_ID).contains(id)))
    }
}
