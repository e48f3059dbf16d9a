//! A plan of one transaction, whose bytes were fixed when it was tried and priced.

use std::sync::Arc;

use async_trait::async_trait;
use chaingate_core::time::Timestamp;
use chaingate_core::{Reply, Result};
use chaingate_guard::{Order, Proposal, Role, View};

use crate::pin::Pin;
use crate::quote::Quote;
use crate::rpc::caller::Caller;
use crate::rpc::chain::Chain;
use crate::rpc::receipt::Receipt;
use crate::signer::Account;
use crate::transaction::Transaction;
use crate::tx::driver::TxDriver;
use crate::tx::hooks::Hooks;
use crate::tx::step::{Conditions, Kind};

#[derive(Debug)]
pub struct ExactPlan {
    pub chain: Arc<Chain>,
    pub account: Account,
    pub quote: Quote,
    pub contract: Option<(String, Pin)>,
    /// The nonce of a stuck transaction, if this one is to take its place.
    pub replaces: Option<u64>,
}

impl ExactPlan {
    /// `arguments` tell this call from any other of its method. Gas and fees are no part of them.
    pub fn propose(self, method: &str, arguments: &str, view: View, time: Timestamp) -> Proposal {
        let Transaction { chain_id, to, .. } = self.quote.transaction;
        let conditions = Conditions {
            most: self.quote.transaction.clone(),
            max_surcharge: self.quote.max_surcharge.clone(),
            replaces: self.replaces,
            kind: Kind::Exact {
                quote: Box::new(self.quote),
                contract: self.contract,
            },
        };
        let steps = vec![conditions.into_step(Role::Main, method, None)];
        let caller = Caller::plain(Arc::clone(&self.chain));
        let driver = TxDriver::new(caller, self.account, chain_id, Decoded(self.chain));
        let mut proposal = driver.propose([&to.to_string(), method, arguments], steps, view, time);
        proposal.plan.terms.order = self.replaces.map_or(Order::InTurn, |_| Order::Replaces);
        proposal
    }
}

/// Answers with the receipt and its events.
pub struct Decoded(pub Arc<Chain>);

#[async_trait]
impl Hooks for Decoded {
    async fn read(&self, mined: Receipt) -> Result<Reply> {
        Ok(mined.into_reply(&self.0).await)
    }
}
