//! What a receipt means. A status of 1 says only that nothing reverted: a token can answer false,
//! and a Safe can catch its inner call's failure. So a transaction is judged by what moved.

use alloy_primitives::{Address, U64, U256};
use chaingate_core::{Code, Error, Result};
use chaingate_guard::{Evidence, Finality, Inclusion, StepOutcome};
use num_bigint::BigUint;
use serde_json::json;
use tokio::try_join;

use super::moved;
use crate::abi::Log;
use crate::asset::Asset;
use crate::quote::assets::Assets;
use crate::rpc::chain::Chain;
use crate::rpc::overrides::BALANCE_READER;
use crate::rpc::receipt::Receipt;
use crate::rpc::token;
use crate::simulation::effects::APPROVAL;
use crate::simulation::intent::Intent;
use crate::simulation::transfers::{SYSTEM, TRANSFER, Transfer, logged};
use crate::simulation::{prober, safe};
use crate::transaction::Transaction;
use crate::words::{natural, number};

struct Judging<'a> {
    assets: Assets<'a>,
    wallet: Address,
    transaction: &'a Transaction,
    mined: &'a Receipt,
    transfers: Vec<Transfer>,
}

/// `found` is a success if the transaction was mined at all.
pub async fn judge(
    chain: &Chain,
    wallet: Address,
    transaction: &Transaction,
    found: StepOutcome<Receipt>,
) -> (StepOutcome<Receipt>, Evidence) {
    let StepOutcome::Succeeded(mined) = found else {
        return (found, Evidence::default());
    };
    let last_write = &chain.rpc.last_write;
    last_write.note(
        mined.block_number.to(),
        mined.transaction_hash,
        mined.logs(),
    );
    let assets = Assets {
        chain,
        chain_id: transaction.chain_id,
    };
    let mut judging = Judging {
        assets,
        wallet,
        transaction,
        mined: &mined,
        transfers: Vec::new(),
    };
    let failure = judging.run().await;
    let evidence = Evidence {
        moved: moved::describe(assets, wallet, judging.transfers).await,
        fee: mined.cost().map(|it| chain.coin().format(&natural(it))),
        inclusion: Some(Inclusion {
            block: mined.block_number.to(),
            block_hash: mined.block_hash().map(Into::into),
            finality: Finality::Included,
        }),
        unmined: None,
    };
    (failure.unwrap_or(StepOutcome::Succeeded(mined)), evidence)
}

impl Judging<'_> {
    /// Finds the transfers, and gives the failure if it is one.
    async fn run(&mut self) -> Option<StepOutcome<Receipt>> {
        let Transaction { to, chain_id, .. } = *self.transaction;
        if self.mined.has_reverted() {
            let reverted = "and reverted. It paid its fee and did nothing else.";
            return Some(StepOutcome::Void(self.error(Code::TxReverted, reverted)));
        }
        self.transfers = logged(self.mined.logs());
        let read = |it: &Transaction| Intent::read(it, self.assets.known_unit(it.to).is_some());
        let inner = safe::executed(self.transaction, self.mined.logs());
        let (intent, inner_intent) = (read(self.transaction), inner.as_ref().map(read));
        let failure = match (&intent, &inner_intent) {
            (Intent::Transfer { asset: Asset::Token(token), from, to, amount }, _) => {
                self.check_transfer(*token, from.unwrap_or(self.wallet), *to, amount).await
            }
            (_, Some(Intent::Transfer { asset: Asset::Token(token), from, to: payee, amount })) => {
                // The Safe's nonce is used up all the same.
                let failure = self.check_transfer(*token, from.unwrap_or(to), *payee, amount).await;
                failure.map(|failure| match failure {
                    Some(StepOutcome::Void(error)) => Some(StepOutcome::Failed(error)),
                    other => other,
                })
            }
            (Intent::Allow { spender, amount, adds, .. }, _) => self.check_allowance(*spender, amount, *adds).await,
            _ if safe::has_inner_failure(self.mined.logs(), to) => Ok(Some(StepOutcome::Failed(self.error(
                Code::NoEffect,
                "but the Safe's inner call failed, so nothing moved by it. The Safe's nonce is used up.",
            )))),
            _ => Ok(None),
        };
        let coin =
            |from, it: &Transaction| Transfer::new(Asset::Coin, natural(it.value), from, it.to);
        let values = [
            Some(coin(self.wallet, self.transaction)),
            inner.map(|it| coin(to, &it)),
        ];
        let logged = std::mem::take(&mut self.transfers);
        self.transfers = moved::with_values(chain_id, logged, values.into_iter().flatten());
        if intent == Intent::Other {
            self.transfers.extend(self.coin_received().await);
        }
        failure.unwrap_or_else(|cause| {
            let words = format!("but the token logged nothing, and what it did could not be read. Do not call again before checking the balances. {cause}");
            Some(StepOutcome::Unreadable(self.error(Code::OutcomeUnknown, &words)))
        })
    }

    async fn check_transfer(
        &mut self,
        token: Address,
        from: Address,
        to: Address,
        amount: &BigUint,
    ) -> Result<Option<StepOutcome<Receipt>>> {
        let asset = Asset::Token(token);
        let is_it = |it: &Transfer| {
            it.from == from && [asset, self.assets.canonical(asset)].contains(&it.asset)
        };
        if *amount == BigUint::ZERO || from == to || self.transfers.iter().any(is_it) {
            return Ok(None);
        }
        let ((had, has), (before, after)) = try_join!(
            self.around(token, token::balance_of(from)),
            self.around(token, token::balance_of(to))
        )?;
        if (had == has && before == after) || self.logs_transfers(token).await? {
            let words = "but nothing moved: the token answered false, or did nothing. It paid only its fee. Check the balance.";
            return Ok(Some(StepOutcome::Void(self.error(Code::NoEffect, words))));
        }
        if has >= had || after <= before {
            let cause = "Other transactions in its block changed the same balances.";
            return Err(Error::new(Code::OutcomeUnknown, cause));
        }
        let moved = (had - has).min(after - before).min(amount.clone());
        self.transfers.push(Transfer::new(asset, moved, from, to));
        Ok(None)
    }

    /// Whether `token` logged another transfer in the block, and so would have logged this one.
    async fn logs_transfers(&self, token: Address) -> Result<bool> {
        let block = self.mined.block_number;
        let filter =
            json!([{"address": token, "topics": [TRANSFER], "fromBlock": block, "toBlock": block}]);
        let logs: Vec<Log> = self.assets.chain.rpc.request("eth_getLogs", filter).await?;
        let is_between_holders = |it: &Transfer| !it.from.is_zero() && !it.to.is_zero();
        // The receipt itself may have been wrong.
        let is_own = |log: &Log| log.transaction_hash == Some(self.mined.transaction_hash);
        Ok(!logs.iter().any(is_own) && logged(&logs).iter().any(is_between_holders))
    }

    async fn check_allowance(
        &self,
        spender: Address,
        amount: &BigUint,
        adds: bool,
    ) -> Result<Option<StepOutcome<Receipt>>> {
        let is_approval =
            |log: &Log| log.address == self.transaction.to && log.topics.first() == Some(&APPROVAL);
        if self.mined.logs().iter().any(is_approval) {
            return Ok(None);
        }
        let (before, after) = self
            .around(self.transaction.to, token::allowance(self.wallet, spender))
            .await?;
        let is_needless = *amount == if adds { BigUint::ZERO } else { before.clone() };
        let words = "but the allowance is as it was: the token answered false, or did nothing. It paid only its fee.";
        Ok((before == after && !is_needless)
            .then(|| StepOutcome::Failed(self.error(Code::NoEffect, words))))
    }

    /// What `token` answers before the transaction's block, and after it.
    async fn around(&self, token: Address, question: Vec<u8>) -> Result<(BigUint, BigUint)> {
        let (chain, block) = (self.assets.chain, self.mined.block_number);
        let at = async |block: U64| {
            let reply = chain.probe_at(token, question.clone(), block).await?;
            let no_number = || Error::new(Code::Rejected, "It does not answer as an ERC-20 token.");
            reply.and_then(|reply| number(&reply)).ok_or_else(no_number)
        };
        try_join!(at(block.saturating_sub(U64::ONE)), at(block))
    }

    /// Most chains log no coin that a contract pays, and anyone else in the block may pay the wallet
    /// too. So it is as much as both the wallet's balance and a replay on the block before show.
    async fn coin_received(&self) -> Option<Transfer> {
        let is_logged = |it: &Transfer| it.asset == Asset::Coin && it.to == self.wallet;
        if self.transfers.iter().any(is_logged)
            || self.mined.logs().iter().any(|log| log.address == SYSTEM)
        {
            return None;
        }
        let (chain, block) = (self.assets.chain, self.mined.block_number);
        let (before, after) = try_join!(
            chain.balance_at(self.wallet, block.saturating_sub(U64::ONE)),
            chain.balance_at(self.wallet, block)
        )
        .ok()?;
        let unpaid = after + natural(self.mined.cost()?) + natural(self.transaction.value);
        if unpaid <= before {
            return None;
        }
        let amount = (unpaid - before).min(self.replayed_income().await?);
        (amount != BigUint::ZERO)
            .then(|| Transfer::new(Asset::Coin, amount, self.transaction.to, self.wallet))
    }

    async fn replayed_income(&self) -> Option<BigUint> {
        let main = || prober::Call::of(self.transaction);
        let balance = || prober::Call {
            to: BALANCE_READER,
            value: U256::ZERO,
            data: self.wallet.into_word().into(),
            ..main()
        };
        let parent = json!(self.mined.block_number.saturating_sub(U64::ONE));
        let calls = [balance(), main(), balance()];
        let results = prober::run(self.assets.chain, self.wallet, &calls, parent).await;
        let [Some(before), Some(_), Some(after)] = &results.ok()??[..] else {
            return None;
        };
        let before = number(before)?;
        let after = number(after)? + natural(self.transaction.value);
        (after > before).then(|| after - before)
    }

    fn error(&self, code: Code, words: &str) -> Error {
        let message = format!(
            "Transaction {} was mined {words}",
            self.mined.transaction_hash
        );
        Error::new(code, message).with_detail(self.mined.summary(self.assets.chain))
    }
}
