//! What must still hold of a transaction just before it is signed.

use std::collections::BTreeMap;
use std::sync::Arc;

use alloy_primitives::Address;
use chaingate_core::{Code, Error, Result};
use chaingate_guard::Role;
use num_bigint::{BigInt, BigUint};
use tokio::{join, try_join};

use super::step::{Conditions, Kind};
use crate::Pin;
use crate::abi::Abi;
use crate::asset::{Asset, Item};
use crate::listing::Listing;
use crate::quote::assets::Assets;
use crate::quote::grants::declared_allowance;
use crate::quote::{Quote, fees, simulate, surcharge};
use crate::rpc::block::Block;
use crate::rpc::caller::{CallRequest, Caller, doomed};
use crate::rpc::chain::Chain;
use crate::simulation::simulator::{Simulator, no_longer};
use crate::transaction::Transaction;
use crate::words::natural;

pub const COSTS_MORE: &str = "the fee would be higher";
const NO_LONGER_SHOWN: &str = "the node no longer shows the effects";

pub struct Recheck<'a> {
    pub caller: &'a Caller,
    pub wallet: Address,
    pub role: Role,
    pub conditions: &'a Conditions,
    /// The step's final bytes.
    pub transaction: &'a Transaction,
}

impl Recheck<'_> {
    pub async fn confirm(&self, block: Block) -> Result<()> {
        let (chain, transaction) = (&*self.caller.chain, self.transaction);
        let cost = |surcharge: &BigUint| match &self.conditions.kind {
            Kind::Exact { quote, .. } => quote.max_cost(),
            Kind::Bounded { .. } => {
                natural(transaction.value) + fees::max_for_gas(transaction) + surcharge
            }
        };
        let call = async {
            match self.conditions.kind {
                Kind::Bounded { .. } => self.confirm_call().await,
                Kind::Exact { .. } => Ok(()),
            }
        };
        let (surcharge, balance) = (
            surcharge::now(chain, transaction),
            chain.balance(self.wallet),
        );
        // All are asked at once. Code that has changed explains any other failure, so it comes first.
        let (abi, call, _, surcharge, _) = join!(
            self.confirm_code(),
            call,
            self.breach(None),
            surcharge,
            balance
        );
        let (abi, ()) = (abi?, call?);

        let surcharge = surcharge.map_err(no_longer)?;

        let base_fee = block.base_fee_per_gas.map_or(0, |fee| fee.to());
        let is_dearer = surcharge > self.conditions.max_surcharge && self.role != Role::CleanUp;
        if is_dearer || base_fee > transaction.max_fee {
            return Err(changed(COSTS_MORE));
        }
        fees::afford(chain, self.wallet, cost(&surcharge))
            .await
            .map_err(no_longer)?;
        let breach = self.breach(abi.as_ref()).await.map_err(no_longer)?;
        breach.map(changed).map_or(Ok(()), Err)
    }

    /// `abi` only explains a revert.
    async fn breach(&self, abi: Option<&Abi>) -> Result<Option<&'static str>> {
        match &self.conditions.kind {
            Kind::Exact { quote, .. } => self.breach_of_quote(quote, abi).await,
            Kind::Bounded {
                outflows: Some(most),
                ..
            } => self.breach_of_outflows(most).await,
            Kind::Bounded { .. } => Ok(None),
        }
    }

    /// Gives a listed contract's ABI.
    async fn confirm_code(&self) -> Result<Option<Abi>> {
        let chain = &self.caller.chain;
        let Kind::Exact {
            contract: Some((name, approved)),
            ..
        } = &self.conditions.kind
        else {
            let chain_id = chain.confirm_id().await?;
            // Lowering an allowance is safe whatever has become of the token's code.
            if self.role != Role::CleanUp {
                Pin::check_if_pinned(chain, chain_id, self.transaction.to).await?;
            }
            return Ok(None);
        };
        confirm_pin(chain, name, approved).await.map(Some)
    }

    async fn breach_of_quote(
        &self,
        quote: &Quote,
        abi: Option<&Abi>,
    ) -> Result<Option<&'static str>> {
        let simulator = Simulator {
            abi,
            ..self.simulator()
        };
        let (simulation, allowance) = try_join!(
            simulate(&simulator, &quote.intent, &quote.focus),
            declared_allowance(simulator.chain, self.wallet, &quote.intent),
        )?;
        // A spender can use an allowance up while the person reads, and what lowered it then raises it.
        let grants_more = allowance.is_some_and(|(right, declared, current)| {
            declared > current
                && quote
                    .grants
                    .allowances
                    .get(&right)
                    .is_none_or(|most| declared > most.amount)
        });
        Ok(match (&quote.bounds, &simulation.effects) {
            _ if grants_more => Some("more would be granted"),
            (Some(bounds), Some(now)) => bounds.breach(now, &quote.focus.owners),
            (Some(_), None) => Some(NO_LONGER_SHOWN),
            (None, Some(now)) if now.count() > 0 => {
                Some("the node has begun to show effects, which the approval lacked")
            }
            (None, _) => None,
        })
    }

    /// Apart from the effects, since only the venue can explain its own reverts.
    async fn confirm_call(&self) -> Result<()> {
        let request = CallRequest {
            gas: Some(self.transaction.gas),
            ..CallRequest::of(self.wallet, self.transaction)
        };
        let returned = self.caller.simulate(&request).await.map_err(no_longer)?;
        if self.role != Role::Main && returned[..] == [0; 32] {
            let cause = "the token answers false to the allowance.";
            return Err(doomed(cause));
        }
        Ok(())
    }

    async fn breach_of_outflows(&self, most: &[(Asset, BigUint)]) -> Result<Option<&'static str>> {
        let most: BTreeMap<_, _> = most.iter().cloned().collect();
        let assets = Assets {
            chain: &self.caller.chain,
            chain_id: self.transaction.chain_id,
        };
        let mut watched = assets.known_tokens();
        watched.extend(most.keys().filter_map(|asset| match asset {
            Asset::Token(token) => Some(*token),
            Asset::Coin => None,
        }));
        let Some(effects) = self.simulator().balances(watched).await? else {
            return Ok(Some(NO_LONGER_SHOWN));
        };
        let takes_more = |(item, change): (&Item, &BigInt)| {
            let allowed = item.asset().and_then(|it| most.get(&it)).cloned();
            -change > allowed.unwrap_or_default().into()
        };
        Ok(effects
            .of(self.wallet)
            .any(takes_more)
            .then_some("more would leave the wallet"))
    }

    fn simulator(&self) -> Simulator<'_> {
        Simulator {
            chain: &self.caller.chain,
            wallet: self.wallet,
            transaction: self.transaction,
            abi: None,
        }
    }
}

pub fn changed(what: &str) -> Error {
    let cause = format!("Since the approval, {what}");
    Error::unsent(Code::TermsChanged, cause, "Call again for today's terms.")
}

/// Gives the ABI of the listed contract `name`, if it is still as it was approved.
pub async fn confirm_pin(chain: &Arc<Chain>, name: &str, approved: &Pin) -> Result<Abi> {
    let unlisted = || Error::internal("a plan's contract is not listed");
    let listing = Listing {
        settings: chain.listed(name).ok_or_else(unlisted)?.clone(),
        chain: Arc::clone(chain),
    };
    let observe = async {
        let abi = listing.load_abi().await?;
        Ok::<_, Error>((listing.observe(&abi).await?.0, abi))
    };
    let what = match observe.await {
        Ok((now, abi)) if now == *approved => {
            return listing.check_pins(&now).map(|()| abi);
        }
        Ok((now, _)) => approved.differences(&now),
        Err(error) if error.is_silence() => return Err(error),
        Err(_) => "code or ABI".to_owned(),
    };
    let cause = format!("its {what} changed while the approval was open");
    Err(Error::unsent(
        Code::CodeChanged,
        cause,
        "The operator can look with `chaingate pin`.",
    )
    .about(listing))
}
