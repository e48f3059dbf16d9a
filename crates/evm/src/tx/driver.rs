//! The driver of every plan on an EVM chain.

use std::time::Duration;

use alloy_primitives::{B256, Bytes, U64, U256};
use async_trait::async_trait;
use chaingate_core::time::Timestamp;
use chaingate_core::{Code, Error, Json, Reply, Result, merged};
use chaingate_guard::{
    Authorized, CallId, Driver, EarlierSteps, Order, Payload, Plan, Progress, Proposal, Recorded,
    Role, Signed, Step, StepOutcome, Terms, View,
};
use serde::Deserialize;
use serde_json::json;

use super::hooks::{Around, Hooks};
use super::recheck::{COSTS_MORE, Recheck, changed};
use super::settle::PendingTx;
use super::signed::{Curated, SignedTx};
use super::step::{Conditions, Grant, Kind, Payment};
use super::{nonce, outcome, relay};
use crate::asset::Allowance;
use crate::quote::fees::{self, Rate};
use crate::rpc::block::Block;
use crate::rpc::caller::{CallRequest, Caller};
use crate::rpc::chain::network;
use crate::rpc::receipt::Receipt;
use crate::rpc::snapshot::Snapshot;
use crate::rpc::token::Erc20;
use crate::signer::{Account, Sealed};
use crate::simulation::simulator::no_longer;
use crate::transaction::Transaction;

/// How old a plan's own reading of the chain may be, and still serve as its last look before the signature.
const STILL_FRESH: Duration = Duration::from_secs(2);

pub struct TxDriver {
    caller: Caller,
    account: Account,
    chain_id: u64,
    hooks: Box<dyn Hooks>,
    /// What was read for the plan, until the first step has begun.
    planned_in: Option<Snapshot>,
    run: Run,
}

/// How far a plan has come.
#[derive(Default)]
struct Run {
    is_confirmed: bool,
    is_past_grant: bool,
    sending: Option<Role>,
    /// What has been read for the current step, and the latest block in that.
    snapshot: Snapshot,
    block: Block,
    facts: Json,
    /// Each step that succeeded, with its hash and its block.
    mined: Vec<(Role, B256, U64)>,
}

impl TxDriver {
    pub fn new(caller: Caller, account: Account, chain_id: u64, hooks: impl Hooks) -> Self {
        Self {
            caller,
            account,
            chain_id,
            hooks: Box::new(hooks),
            planned_in: Some(Snapshot::current()),
            run: Run::default(),
        }
    }

    /// `call` is the target, the method and the arguments that tell this call from any other.
    pub fn propose(
        self,
        [target, method, arguments]: [&str; 3],
        steps: Vec<Step>,
        mut view: View,
        time: Timestamp,
    ) -> Proposal {
        view.wallet = self.account.on_the_page(self.chain_id);
        let (signer, network) = self.parties();
        let call = CallId::new(&signer, &network, target, method, arguments);
        let terms = Terms {
            signer,
            network,
            code: String::new(),
            caps: self.caller.chain.caps(self.chain_id),
            order: Order::InTurn,
            spends: Vec::new(),
            steps,
        };
        Proposal::new(Plan::new(call, terms, view, time), self)
    }

    fn hash_of(&self, role: Role) -> Option<B256> {
        self.run.mined.iter().find(|it| it.0 == role).map(|it| it.1)
    }

    /// Whether an allowance may stand that should not. A node may lag behind a grant, and knows
    /// nothing of a step that is pending.
    async fn needs_revoking(
        &self,
        (allowance, payment): &(Allowance, Payment),
        failure: Option<&Error>,
    ) -> bool {
        let is_pending = failure.is_some_and(|error| error.code == Code::OutcomeUnknown);
        let is_due = match payment.grant {
            // The grant may yet be mined, so its revocation goes in behind it.
            _ if !self.run.is_past_grant => is_pending,
            Grant::Revoked => true,
            Grant::Kept | Grant::Needless => failure.and(self.hash_of(Role::Preparation)).is_some(),
        };
        let (token, spender, owner) = (allowance.token, allowance.spender, self.account.address);
        let question = Erc20::allowanceCall { owner, spender };
        let left = match self.run.mined.last() {
            _ if !is_due => return false,
            Some((Role::Main, _, block)) => self.caller.ask_at(*block, token, question).await.ok(),
            None if !is_pending => self.caller.ask(token, question).await.ok(),
            _ => None,
        };
        left != Some(U256::ZERO)
    }

    async fn fill_in(
        &mut self,
        step: &Step,
        failure: Option<&Error>,
        progress: &Progress,
    ) -> Result<Option<Vec<u8>>> {
        if !self.run.is_confirmed && failure.is_none() {
            self.hooks.confirm().await?;
            self.run.is_confirmed = true;
        }
        let conditions = step.conditions()?;
        let Some((data, gas)) = self
            .choose(step.role, &conditions, failure, progress)
            .await?
        else {
            return Ok(None);
        };
        let (chain, most) = (&*self.caller.chain, conditions.most);
        self.run.block = chain.latest_block().await?;
        let mut transaction = Transaction { data, gas, ..most };
        if let Kind::Bounded { .. } = conditions.kind {
            let rate = Rate::ask(chain, &self.run.block).await?;
            if step.role != Role::CleanUp {
                fees::check_gas(chain, self.chain_id, gas)?;
                fees::check_price(chain, self.chain_id, rate.offer())?;
            }
            (transaction.max_fee, transaction.tip) = (rate.offer(), rate.tip());
        }
        // The guard would refuse it too, but could not say why.
        if gas > most.gas || transaction.max_fee > most.max_fee {
            return Err(changed(COSTS_MORE));
        }
        Ok(Some(transaction.to_bytes()))
    }

    /// The calldata and the gas limit, or `None` for a step that is needless.
    async fn choose(
        &mut self,
        role: Role,
        conditions: &Conditions,
        failure: Option<&Error>,
        progress: &Progress,
    ) -> Result<Option<(Bytes, u64)>> {
        let (chain, wallet, most) = (&self.caller.chain, self.account.address, &conditions.most);
        match (role, conditions.granted()) {
            (Role::Main, _) => {
                self.run.is_past_grant = true;
                self.run.sending = None;
                if let Some(last) = self.hooks.finalize().await? {
                    if let Some(spend) = last.revalued {
                        progress.revalue(spend, chain.time().await?).await?;
                    }
                    (self.run.sending, self.run.facts) = (Some(role), last.facts);
                    return Ok(Some((last.data, last.gas)));
                }
            }
            (Role::Preparation, Some((allowance, payment))) => {
                self.run.sending = Some(role);
                if allowance.read(chain, wallet).await? == payment.amount {
                    return Ok(None);
                }
            }
            (Role::CleanUp, Some(granted)) if self.needs_revoking(granted, failure).await => {
                return Ok(Some((most.data.clone(), most.gas)));
            }
            (Role::CleanUp, None) => return Ok(Some((most.data.clone(), most.gas))),
            (Role::Preparation | Role::CleanUp, _) => return Ok(None),
        }
        self.run.sending = Some(role);
        let mut gas = most.gas;
        if let Kind::Bounded { .. } = conditions.kind {
            let request = CallRequest::of(wallet, most);
            let estimate = self.caller.estimate(&request).await.map_err(no_longer)?;
            gas = fees::with_room(estimate).min(gas).max(estimate);
        }
        Ok(Some((most.data.clone(), gas)))
    }
}

#[async_trait]
impl Driver for TxDriver {
    /// With its nonce, unless it is to follow another.
    type Checked = (Transaction, Option<u64>, Option<Curated>);
    type Request = (Transaction, SignedTx);
    type Output = Receipt;

    fn parties(&self) -> (String, String) {
        (self.account.address.to_string(), network(self.chain_id))
    }

    async fn fill(
        &mut self,
        step: &Step,
        failure: Option<&Error>,
        progress: &Progress,
    ) -> Result<Option<Vec<u8>>> {
        let last_write = self.caller.chain.rpc.last_write.get();
        let is_fresh = |it: &Snapshot| {
            !progress.was_asked()
                && it.began.elapsed() < STILL_FRESH
                && last_write.is_none_or(|ours| ours.noted < it.began)
        };
        let snapshot = self.planned_in.take().filter(is_fresh).unwrap_or_default();
        self.run.snapshot = snapshot.clone();
        snapshot.run(self.fill_in(step, failure, progress)).await
    }

    async fn recheck(
        &self,
        step: &Step,
        payload: &Payload,
        earlier: EarlierSteps,
    ) -> Result<Self::Checked> {
        let (conditions, transaction) =
            (step.conditions()?, Transaction::from_bytes(&payload.bytes)?);
        let (caller, wallet, role) = (&self.caller, self.account.address, step.role);
        let recheck = Recheck {
            caller,
            wallet,
            role,
            conditions: &conditions,
            transaction: &transaction,
        };
        let nonce = async {
            match conditions.replaces {
                Some(nonce) => Ok(Some(nonce)),
                None if earlier.is_behind => Ok(None),
                None => nonce::next(&caller.chain, wallet, role, earlier)
                    .await
                    .map(Some),
            }
        };
        let both = async { tokio::join!(recheck.confirm(self.run.block), nonce) };
        let (confirmed, nonce) = self.run.snapshot.run(both).await;
        let nonce = confirmed.and(nonce)?;
        let curated = matches!(conditions.kind, Kind::Bounded { .. }).then(|| Curated {
            allowance: conditions.granted().map(|(allowance, _)| *allowance),
        });
        Ok((transaction, nonce, curated))
    }

    fn follow(&self, (_, nonce, _): &mut Self::Checked, previous: Json) -> Result<()> {
        *nonce = Some(
            SignedTx::deserialize(previous)
                .map_err(Error::internal)?
                .nonce
                + 1,
        );
        Ok(())
    }

    async fn sign(
        &self,
        authorized: Authorized,
        (transaction, nonce, curated): Self::Checked,
    ) -> Result<Signed<Self::Request>> {
        let Account { address, signer } = &self.account;
        let nonce = nonce.ok_or_else(|| Error::internal("a transaction has no nonce"))?;
        let (raw, relay) = match signer.sign(authorized, nonce).await? {
            Sealed::Signed(raw) => (raw, None),
            Sealed::Relayed(..) if signer.relayer().is_none() => {
                return Err(Error::internal("a signer has no relayer"));
            }
            Sealed::Relayed(unsigned, relay) => (unsigned, Some(relay)),
        };
        let signed = SignedTx {
            from: *address,
            nonce,
            block: self.run.block.number.to(),
            raw,
            relay,
            curated,
        };
        Ok(Signed {
            request_id: signed.name(),
            time: self.run.block.time(),
            recovery: json!(signed),
            request: (transaction, signed),
        })
    }

    async fn send(
        &self,
        recorded: Recorded<Self::Request>,
        progress: &Progress,
    ) -> StepOutcome<Receipt> {
        let (chain, (transaction, signed)) = (&*self.caller.chain, &recorded.into_request());
        let (pending, accepted) = (PendingTx { chain, signed }, || {
            progress.accepted(json!(signed))
        });
        let (settled, unmined) = match self.account.signer.relayer().zip(signed.relay.as_ref()) {
            Some((relayer, relay)) => {
                let sent = relay::send(relayer, self.chain_id, pending, relay, progress);
                (sent.await, None)
            }
            None => {
                pending
                    .send(|activity| progress.report(activity), accepted)
                    .await
            }
        };
        let told = match &settled {
            StepOutcome::Succeeded(mined) => mined.time(),
            _ => None,
        };
        let (settled, mut evidence) =
            outcome::judge(chain, signed.from, transaction, settled).await;
        evidence.unmined = unmined;
        if let StepOutcome::Succeeded(_) = settled {
            accepted();
        }
        match told {
            Some(time) => progress.ran_at(time),
            None => chain.time().await.map_or((), |time| progress.ran_at(time)),
        }
        progress.observed(evidence);
        settled
    }

    async fn read(&mut self, step: &Step, mined: Receipt) -> Result<Reply> {
        let (chain, block) = (&self.caller.chain, mined.block_number);
        self.run
            .mined
            .push((step.role, mined.transaction_hash, block));
        if step.role != Role::Main {
            return Ok(Reply::rpc(mined.summary(chain)));
        }
        self.run.sending = None;
        let mut reply = self.hooks.read(mined).await?;
        reply.result = merged(reply.result, self.run.facts.take());
        Ok(reply)
    }

    async fn conclude(&mut self, outcome: Result<Reply>, clean_up: Option<Error>) -> Result<Reply> {
        if !self.run.is_confirmed {
            return outcome;
        }
        let around = Around {
            approval: self.hash_of(Role::Preparation),
            revocation: clean_up.map_or(Ok(self.hash_of(Role::CleanUp)), Err),
            failed_in: self.run.sending,
        };
        self.hooks.report(outcome, around).await
    }
}
