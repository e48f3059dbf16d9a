//! A transaction as the step that the guard sends.

use std::sync::Arc;

use alloy_primitives::keccak256;
use serde_json::json;
use tokio::try_join;

use super::chain::{Block, Chain, network};
use super::prepare::{self, Pinned, Quote};
use super::settle::{Departure, Flight};
use super::signer::Signer;
use super::simulate::Trial;
use super::{Pin, fees};
use crate::base::time::Timestamp;
use crate::base::{Code, Error, Json, Reply, Result};
use crate::guard::{
    CallId, Order, Permit, Plan, Progress, Receipt, Settled, Signed, Slot, Step, Terms, View,
};

#[derive(Debug)]
pub struct Sending {
    chain: Arc<Chain>,
    signer: Arc<dyn Signer>,
    quote: Quote,
    contract: Option<Pinned>,
    /// The nonce of a stuck transaction, if this one is to take its place.
    replaces: Option<u64>,
    terms: Terms,
}

impl Sending {
    pub fn new(
        chain: Arc<Chain>,
        signer: Arc<dyn Signer>,
        method: &str,
        quote: Quote,
        contract: Option<Pinned>,
        replaces: Option<u64>,
    ) -> Result<Self> {
        let transaction = &quote.transaction;
        let terms = Terms {
            signer: signer.address().to_string(),
            network: network(transaction.chain_id),
            code: String::new(),
            order: if replaces.is_some() {
                Order::Replaces
            } else {
                Order::InTurn
            },
            spends: Vec::new(),
            slots: vec![Slot {
                target: transaction.to.to_string(),
                method: method.to_owned(),
                bytes: transaction.slot_bytes()?,
            }],
        };
        Ok(Self {
            chain,
            signer,
            quote,
            contract,
            replaces,
            terms,
        })
    }

    /// `arguments` tell this call from any other of its method. Gas and fees are no part of them.
    pub fn into_plan(self, arguments: &str, view: View, time: Timestamp) -> Plan {
        let (signer, network, slot) = self.call();
        let call = CallId::new(signer, network, &slot.target, &slot.method, arguments);
        Plan::new(
            call,
            self.terms.clone(),
            view,
            time,
            |mut road| async move { road.send(&self).await },
        )
    }

    async fn confirm_code(&self) -> Result<()> {
        let Some(Pinned {
            listing,
            pin: approved,
            ..
        }) = &self.contract
        else {
            return Pin::check_if_pinned(
                &self.chain,
                self.chain.confirm_id().await?,
                self.quote.transaction.to,
            )
            .await;
        };
        let what = match async { listing.observe(&listing.load_abi().await?).await }.await {
            Ok((now, _)) if now == *approved => return listing.check_pins(&now),
            Ok((now, _)) => approved.differences(&now),
            Err(error) if error.is_silence() => return Err(error),
            Err(_) => "code or ABI".to_owned(),
        };
        let message = format!(
            "its {what} changed while the approval was open, so nothing was sent. The operator can look with `chaingate pin`."
        );
        Err(Error::new(Code::CodeChanged, message).about(listing))
    }

    /// A node's count can lag behind a transaction that we saw mined. A chain that was reset has lost it.
    async fn next_nonce(&self, previous: Option<Departure>) -> Result<u64> {
        let wallet = self.signer.address();
        let (counted, pending) = try_join!(
            self.chain.nonce(wallet, "latest"),
            self.chain.nonce(wallet, "pending")
        )?;
        if pending > counted {
            // Behind one that is later dropped, ours would wait for good.
            let message = format!(
                "{wallet} has a transaction waiting that chaingate did not send. Nothing was sent. Call again once it is mined."
            );
            return Err(Error::new(Code::SignerBusy, message));
        }
        let Some(previous) = previous.filter(|previous| previous.nonce >= counted) else {
            return Ok(counted);
        };
        let receipt: Json = self
            .chain
            .rpc
            .request(
                "eth_getTransactionReceipt",
                json!([keccak256(&previous.raw)]),
            )
            .await?;
        Ok(if receipt.is_null() {
            counted
        } else {
            previous.nonce + 1
        })
    }

    async fn confirm_terms(&self, block: &Block) -> Result<()> {
        let (chain, quote, wallet) = (&*self.chain, &self.quote, self.signer.address());
        let trial = Trial {
            chain,
            wallet,
            transaction: &quote.transaction,
            abi: self.contract.as_ref().map(|pinned| &*pinned.abi),
        };
        let checks = try_join!(
            prepare::simulate(&trial, &quote.intent, &quote.watched),
            fees::surcharge(chain, &quote.transaction),
            prepare::afford(chain, wallet, quote),
        );
        let (simulation, surcharge, ()) = checks.map_err(|error| match error.code {
            Code::SimulationFailed => Error {
                code: Code::TermsChanged,
                ..error.about("Things changed while the approval was open")
            },
            _ => error,
        })?;

        let base_fee = block.base_fee_per_gas.map_or(0, |fee| fee.to());
        let breach = match (&quote.bounds, &simulation.effects) {
            _ if base_fee > quote.transaction.max_fee || surcharge > quote.most_surcharge => {
                Some("the fee would be higher")
            }
            (Some(bounds), Some(now)) => bounds.breach(now),
            (Some(_), None) => Some("the node no longer shows the effects"),
            (None, _) => None,
        };
        breach.map_or(Ok(()), |what| {
            let message = format!(
                "Since the approval, {what}, so nothing was sent. Call again for today's terms."
            );
            Err(Error::new(Code::TermsChanged, message))
        })
    }
}

impl Step for Sending {
    type Checked = (u64, Block);
    type Request = Departure;
    type Output = Reply;

    fn call(&self) -> (&str, &str, &Slot) {
        (
            &self.terms.signer,
            &self.terms.network,
            &self.terms.slots[0],
        )
    }

    async fn recheck(&self, previous: Option<Json>) -> Result<(u64, Block)> {
        let ((), block) = try_join!(self.confirm_code(), self.chain.latest_block())?;
        self.confirm_terms(&block).await?;
        let nonce = match self.replaces {
            Some(nonce) => nonce,
            None => {
                self.next_nonce(previous.and_then(|json| serde_json::from_value(json).ok()))
                    .await?
            }
        };
        Ok((nonce, block))
    }

    fn sign(&self, permit: Permit, (nonce, block): (u64, Block)) -> Result<Signed<Departure>> {
        let raw = self.signer.sign(permit, nonce)?;
        let request_id = keccak256(&raw).to_string();
        let departure = Departure {
            from: self.signer.address(),
            nonce,
            block: block.number.to(),
            raw,
        };
        Ok(Signed {
            request_id,
            time: block.time(),
            recovery: json!(departure),
            request: departure,
        })
    }

    async fn send(&self, receipt: Receipt<Departure>, progress: Progress<'_>) -> Settled<Reply> {
        let flight = Flight {
            chain: &self.chain,
            departure: &receipt.into_request(),
        };
        let settled = flight.send(|activity| progress.report(activity)).await;
        if let Ok(block) = self.chain.latest_block().await {
            progress.ran_at(block.time());
        }
        settled
    }
}
