//! A signed transaction that is not mined, and the two ways out of that.

use std::collections::BTreeSet;
use std::sync::Arc;

use alloy_primitives::{Bytes, U256};
use chaingate_core::{Code, Error, Result};
use chaingate_guard::{Fact, Proposal, StepOutcome, View};

use super::exact::ExactPlan;
use super::view;
use crate::Pin;
use crate::quote::grants::Grants;
use crate::quote::{Quote, fees, surcharge};
use crate::rpc::chain::Chain;
use crate::rpc::refusal::RpcError;
use crate::simulation::intent::Intent;
use crate::simulation::watch::Focus;
use crate::transaction::Transaction;
use crate::tx::settle::PendingTx;
use crate::tx::signed::SignedTx;

#[derive(Debug)]
pub struct Stuck {
    pub(crate) chain: Arc<Chain>,
    pub(crate) signed: SignedTx,
    pub(crate) transaction: Transaction,
}

#[derive(Clone, Debug, Default)]
pub struct WaysOut {
    /// The signer that sends for itself, if it is one.
    pub relayer: String,
    pub rebroadcast: bool,
    pub cancel: bool,
    pub verdict: bool,
    pub may_yet_be_mined: bool,
}

impl Stuck {
    pub(crate) fn pending(&self) -> PendingTx<'_> {
        PendingTx {
            chain: &self.chain,
            signed: &self.signed,
        }
    }

    /// What a person may do about it now.
    pub async fn ways_out(&self) -> Result<WaysOut> {
        let pending = self.pending();
        let is_open = !pending.nonce_is_used("latest").await?;
        let is_relayed = self.signed.relay.is_some();
        Ok(WaysOut {
            relayer: self.signed.relay.iter().map(|it| &*it.by).collect(),
            // Asking its relayer again could send a second one.
            rebroadcast: is_open && !is_relayed,
            cancel: is_open && !self.signed.may_have_another_nonce(),
            // One that is known to be alive must not be waved away. One that its relayer never sent is nowhere.
            verdict: !is_open || (is_relayed && !pending.nonce_is_used("pending").await?),
            may_yet_be_mined: is_open,
        })
    }

    /// The nonce that the chain expects, if that is before its own, as after a reorganisation.
    pub(crate) async fn gap(&self) -> Result<Option<u64>> {
        let next = self.chain.nonce(self.signed.from, "pending").await?;
        Ok(Some(next).filter(|it| *it < self.signed.nonce))
    }

    async fn refuse_if_behind_a_gap(&self) -> Result<()> {
        let Some(next) = self.gap().await? else {
            return Ok(());
        };
        let message = format!(
            "it has nonce {}, and the chain expects {next}, so neither it nor a replacement can be mined yet. Resolve the \
             earlier writes first, or use up the nonces between with new ones.",
            self.signed.nonce
        );
        Err(Error::new(Code::SignerBusy, message))
    }

    /// Sends the same bytes again, if the node is waiting for their nonce and the caps still allow them.
    pub(crate) async fn resend(&self) -> Result<bool> {
        let (chain, transaction, signed) = (&self.chain, &self.transaction, &self.signed);
        chain.writer()?;
        fees::check_gas(chain, transaction.chain_id, transaction.gas)?;
        fees::check_price(chain, transaction.chain_id, transaction.max_fee)?;
        if signed.relay.is_some() || chain.nonce(signed.from, "pending").await? != signed.nonce {
            return Ok(false);
        }
        // Even with no answer, it may have arrived.
        let answer = self.pending().broadcast().await;
        Ok(!matches!(answer, Err(RpcError::Refused(_))))
    }

    /// Sends the same bytes again and waits for them. An error means that it is still stuck.
    pub async fn rebroadcast(&self, report: impl Fn(String)) -> Result<()> {
        self.chain.writer()?;
        self.refuse_if_behind_a_gap().await?;
        Pin::check_if_pinned(&self.chain, self.transaction.chain_id, self.transaction.to).await?;
        match self.pending().send(report, || {}).await.0 {
            StepOutcome::Unknown(error) => Err(error),
            _ => Ok(()),
        }
    }

    /// A transaction that takes its nonce and does nothing. A node wants both its fees a tenth higher.
    pub async fn cancellation(&self) -> Result<Proposal> {
        let (chain, wallet) = (&self.chain, self.signed.from);
        let account = chain.account().await?;
        if account.address != wallet {
            return Err(Error::new(
                Code::WritesDisabled,
                format!("Only {wallet} can cancel it. Run this with that key."),
            ));
        }
        self.refuse_if_behind_a_gap().await?;
        let raised = |fee: u128| fee.saturating_add(fee / 8 + 1);
        let old = &self.transaction;
        let mut transaction = Transaction {
            to: wallet,
            value: U256::ZERO,
            data: Bytes::new(),
            gas: 0,
            max_fee: raised(old.max_fee),
            tip: old.tip.map(raised),
            ..*old
        };
        let block = chain.latest_block().await?;
        fees::fill_in(chain, wallet, &mut transaction, None, &block).await?;
        let quote = Quote {
            max_surcharge: surcharge::most(chain, &transaction).await?,
            transaction,
            intent: Intent::Other,
            bounds: None,
            grants: Grants::default(),
            focus: Focus::on(wallet, BTreeSet::new()),
        };
        fees::afford(chain, wallet, quote.max_cost()).await?;

        let (hash, nonce) = (self.signed.name(), self.signed.nonce);
        let mut view = View {
            headline: "Cancel a transaction, by sending nothing to yourself in its place"
                .to_owned(),
            facts: vec![Fact::new("Cancels", &hash), Fact::new("Nonce", nonce)],
            arguments: "none".to_owned(),
            ..View::default()
        };
        let (transaction, surcharge) = (&quote.transaction, &quote.max_surcharge);
        view::close(&mut view, chain, wallet, transaction, surcharge);
        let exact = ExactPlan {
            chain: Arc::clone(chain),
            account,
            quote,
            contract: None,
            replaces: Some(nonce),
        };
        Ok(exact.propose("cancel", &hash, view, block.time()))
    }
}
