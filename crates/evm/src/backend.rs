//! The operator's chains and contracts.

use std::sync::Arc;

use alloy_primitives::U64;
use async_trait::async_trait;
use chaingate_core::{Code, Error, Json, Reply, Result};
use chaingate_guard::{Guard, Recover, Recovered, Review, Row, SignedStep, Unmined};
use chaingate_target::{
    Backend, BatchCall, CONFIRM_AFTER, Finding, Interface, Target, not_in_a_batch,
};
use futures_util::future::join_all;
use serde::Deserialize;

use crate::asset::Allowance;
use crate::contract::native::Native;
use crate::contract::target::Contract;
use crate::contract::unlisted::Unlisted;
use crate::plan::batch;
use crate::quote::Call;
use crate::rpc::chain::{Chain, network};
use crate::rpc::snapshot::Snapshot;
use crate::settings::ChainSettings;
use crate::signature::SignedMessage;
use crate::transaction::Transaction;
use crate::tx::signed::SignedTx;
use crate::tx::{finality, outcome};
use crate::x402::X402;
use crate::{Pin, Settings, Stuck, read_address};

#[derive(Debug)]
pub struct Evm {
    settings: Arc<Settings>,
    chains: Vec<Arc<Chain>>,
    contracts: Vec<Arc<Contract>>,
    coins: Vec<Arc<Native>>,
    x402: Option<X402>,
    /// Known here only so that their writes can be settled.
    venue_chains: Vec<Arc<Chain>>,
}

impl Evm {
    pub fn new(settings: Settings, venue_chains: Vec<Arc<Chain>>) -> Self {
        let settings = Arc::new(settings);
        let connect = |it: &ChainSettings| Arc::new(Chain::new(it.clone(), Arc::clone(&settings)));
        let chains = Vec::from_iter(settings.chains.iter().map(connect));
        let contracts = settings.contracts.iter().filter_map(|contract| {
            let chain = chains
                .iter()
                .find(|it| it.settings.name == contract.chain)?;
            Some(Arc::new(Contract::new(contract.clone(), Arc::clone(chain))))
        });
        let coins = chains.iter().map(|it| Arc::new(Native::new(it.clone())));
        let contracts = Vec::from_iter(contracts);
        Self {
            x402: X402::new(&settings, &contracts),
            contracts,
            coins: coins.collect(),
            settings,
            chains,
            venue_chains,
        }
    }

    /// The pin that the contract `name` would get now, and what that would not cover.
    pub async fn observe(&self, name: &str) -> Result<(Pin, Option<&'static str>)> {
        let contract = self.contracts.iter().find(|it| it.name() == name);
        let unknown = || Error::new(Code::UnknownTarget, format!("No contract is named {name}."));
        let listing = &contract.ok_or_else(unknown)?.listing;
        listing.observe(&listing.load_abi().await?).await
    }

    /// With the chain that it is on.
    async fn to_call(&self, asked: &BatchCall) -> Result<(&Arc<Chain>, Call)> {
        if let Some(at) = self.coins.iter().position(|it| it.name() == asked.target) {
            return Ok((
                &self.chains[at],
                self.coins[at].to_call(&asked.arguments).await?,
            ));
        }
        let contract = self
            .contracts
            .iter()
            .find(|it| it.name() == asked.target)
            .ok_or_else(not_in_a_batch)?;
        let binding = contract.binding(CONFIRM_AFTER).await?;
        let method = binding
            .methods()
            .iter()
            .find(|it| it.name == asked.method)
            .ok_or_else(not_in_a_batch)?;
        Ok((
            &contract.listing.chain,
            binding.to_call(method, &asked.arguments).await?,
        ))
    }

    /// As against a signed message, or a step of another kind of chain.
    pub fn is_transaction(step: &SignedStep) -> bool {
        SignedTx::deserialize(&step.recovery).is_ok()
    }

    /// `step` as a transaction, if it is one on a listed chain.
    pub async fn stuck(&self, step: &SignedStep) -> Option<Stuck> {
        let signed = SignedTx::deserialize(&step.recovery).ok()?;
        let transaction = Transaction::from_bytes(&step.payload.bytes).ok()?;
        let is_it = |id| network(id) == step.network;
        let mut chains = Vec::from_iter(self.chains.iter().chain(&self.venue_chains));
        chains.retain(|chain| chain.settings.chain_id.is_none_or(is_it));
        // Only its own signer can cancel it.
        let is_relayed = signed.relay.is_some();
        chains.sort_by_key(|chain| {
            !chain.writer().is_ok_and(|signer| {
                signer.known_address() == Some(signed.from)
                    || (is_relayed && signer.relayer().is_some())
            })
        });
        for chain in chains {
            if chain.id().await.is_ok_and(is_it) {
                return Some(Stuck {
                    chain: Arc::clone(chain),
                    signed,
                    transaction,
                });
            }
        }
        None
    }
}

#[async_trait]
impl Backend for Evm {
    fn listed(&self) -> Vec<Arc<dyn Target>> {
        let contracts = self.contracts.iter().map(|it| it.clone() as _);
        let coins = self.coins.iter().map(|it| it.clone() as _);
        contracts
            .chain(coins)
            .chain(self.x402.iter().map(|it| Arc::new(it.clone()) as _))
            .collect()
    }

    /// Only a listed contract has an ABI, and an address that is listed twice names neither.
    fn find(&self, id: &str) -> Option<Arc<dyn Target>> {
        let address = read_address(id).ok()?;
        let is_it = |it: &&Arc<Contract>| it.listing.settings.address == address;
        match Vec::from_iter(self.contracts.iter().filter(is_it))[..] {
            [only] => Some(only.clone()),
            _ => None,
        }
    }

    /// As `ADDRESS` where there is one chain, and otherwise as `CHAIN:ADDRESS`.
    fn find_to_read(&self, id: &str) -> Option<Result<Arc<dyn Target>>> {
        let (name, address) = id
            .split_once(':')
            .map_or((None, id), |(name, it)| (Some(name), it));
        let address = read_address(address).ok()?;
        let chains = self
            .chains
            .iter()
            .filter(|it| name.is_none_or(|name| name == it.settings.name));
        match Vec::from_iter(chains)[..] {
            [] => None,
            // `find` has refused it, as one that is listed twice.
            [chain] if name.is_none() && chain.is_listed(address) => None,
            [chain] => Some(Ok(Arc::new(Unlisted::new(Arc::clone(chain), address)))),
            [first, ..] => {
                let message = format!(
                    "Several chains are listed. Name one before the address, as in {}:{address}.",
                    first.settings.name
                );
                Some(Err(Error::new(Code::UnknownTarget, message)))
            }
        }
    }

    fn writes_enabled(&self) -> Result<()> {
        self.settings.writer().map(drop)
    }

    async fn prepare_batch(&self, asked: &[BatchCall], _: &Guard) -> Result<Vec<Row>> {
        let plan = async {
            let (mut chain, mut calls) = (None, Vec::new());
            for asked in asked {
                let (own, call) = self.to_call(asked).await.map_err(|it| asked.blame(it))?;
                if !Arc::ptr_eq(own, chain.get_or_insert(own)) {
                    return Err(Error::new(
                        Code::InvalidArgument,
                        "calls: they are on several chains. Make a batch for each.",
                    ));
                }
                calls.push((asked, call));
            }
            batch::rows(chain.ok_or_else(not_in_a_batch)?, calls).await
        };
        Snapshot::default().run(plan).await
    }

    fn unasked_writes(&self) -> Option<&'static str> {
        self.settings.unasked_chains().next()?;
        Some(
            "a contract's or a coin's writes on a node on this machine with chain id 31337 or 1337",
        )
    }

    async fn signers(&self) -> Vec<Json> {
        let signers = join_all(self.chains.iter().map(|it| it.describe_signer()));
        signers.await.into_iter().flatten().collect()
    }

    async fn diagnose(&self) -> Vec<Finding> {
        let findings = join_all(self.chains.iter().map(|it| it.diagnose()));
        findings.await.concat()
    }

    fn networks(&self) -> Vec<Json> {
        self.chains.iter().map(|chain| chain.describe()).collect()
    }
}

#[async_trait]
impl Recover for Evm {
    async fn settle(&self, step: &SignedStep) -> Option<Recovered> {
        if let Ok(signed) = SignedMessage::deserialize(&step.recovery) {
            let is_it =
                |it: &&Arc<Chain>| it.settled_id().map(network).as_ref() == Some(&step.network);
            return signed.settle(self.chains.iter().find(is_it)?).await;
        }
        let stuck = self.stuck(step).await?;
        // After a verdict the same call may be made again, and would pass for this one at its nonce.
        if step.has_verdict && stuck.signed.hash().is_none() {
            return None;
        }
        if step.unmined.is_some()
            && let Some(unmined) = stuck.pending().standing().await.ok()?
        {
            return Some(Recovered::still(unmined));
        }
        let Some(found) = stuck.pending().look_up().await.ok()? else {
            // Only the signer's other writes can fill a gap, so this one must not hold them up.
            let is_own = stuck.signed.relay.is_none() && step.block.is_none();
            return (is_own && stuck.gap().await.ok()?.is_some())
                .then(|| Recovered::still(Unmined::Refused));
        };
        let (settled, evidence) =
            outcome::judge(&stuck.chain, stuck.signed.from, &stuck.transaction, found).await;
        let mut reply = None;
        let settled = settled.map(|mined| reply = Some(mined));
        let reply = match reply {
            // A venue passes on no text from a log.
            Some(mined) if stuck.signed.curated.is_some() => {
                Reply::rpc(mined.summary(&stuck.chain))
            }
            Some(mined) => mined.into_reply(&stuck.chain).await,
            None => Reply::local(Json::Null),
        };
        let mut settled = settled.map(|()| reply);
        if let Some(allowance) = stuck.signed.curated.and_then(|it| it.allowance) {
            let left = allowance.read(&stuck.chain, stuck.signed.from).await.ok()?;
            if !left.is_zero() {
                let Allowance { token, spender } = allowance;
                settled.note(&format!(
                    "An allowance of {left} base units of token {token} to {spender} still stands."
                ));
            }
        }
        let time = match evidence.inclusion {
            Some(it) => stuck.chain.block(U64::from(it.block)).await.ok()??.time(),
            None => stuck.chain.time().await.ok()?,
        };
        Some(Recovered {
            settled,
            evidence,
            time,
        })
    }

    fn note_mined(&self, step: &SignedStep) {
        let is_it = |it: &&Arc<Chain>| it.settled_id().map(network).as_ref() == Some(&step.network);
        if let (Some(block), Ok(hash)) = (step.block, step.request_id.parse()) {
            for chain in self.chains.iter().chain(&self.venue_chains).filter(is_it) {
                chain.rpc.last_write.note(block, hash, &[]);
            }
        }
    }

    async fn review(&self, step: &SignedStep) -> Option<Review> {
        let stuck = self.stuck(step).await?;
        let (pending, hash) = (stuck.pending(), step.block_hash.map(Into::into));
        finality::review(&pending, step.block?, hash).await.ok()?
    }

    async fn resend(&self, step: &SignedStep) -> bool {
        match self.stuck(step).await {
            Some(stuck) => stuck.resend().await.unwrap_or(false),
            None => false,
        }
    }
}
