//! A venue's write as a plan: one transaction within bounds, after any allowance that it needs.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::{Address, Bytes, U256};
use chaingate_core::{Error, Result};
use chaingate_guard::{CallId, Fact, Proposal, Role, Spend, SpendKind, View};
use num_bigint::BigUint;
use tokio::try_join;

use super::labels::Labels;
use super::prepare::NO_EFFECTS;
use super::view;
use crate::Pin;
use crate::asset::{Allowance, Asset};
use crate::coin_token::CoinToken;
use crate::quote::assets::Assets;
use crate::quote::fees::{self, Rate};
use crate::quote::surcharge;
use crate::rpc::caller::{CallRequest, Caller};
use crate::rpc::chain::Chain;
use crate::simulation::simulator::Simulator;
use crate::transaction::Transaction;
use crate::tx::driver::TxDriver;
use crate::tx::hooks::Hooks;
use crate::tx::step::{Calldata, Conditions, Grant, Kind, Payment};
use crate::words::natural;

/// A revocation may pay this many times the cap on fees, so that a spike cannot leave an allowance standing.
pub const REVOCATION_PRICE_FACTOR: u128 = 10;

/// A venue's call is known by its tool and arguments, whichever contract that leads to.
const TARGET: &str = "venue";

pub async fn call_id(chain: &Chain, identity: &str) -> Result<CallId> {
    chain.call_id(TARGET, "", identity).await
}

pub struct TxPlan {
    /// The tool and its arguments, in canonical form and with no default filled in.
    pub identity: String,
    /// The function that is called.
    pub method: &'static str,
    pub to: Address,
    pub value: U256,
    /// The calldata as it would be now.
    pub data: Bytes,
    /// What the calldata may become. `None` keeps it to the byte.
    pub bounds: Option<Calldata>,
    /// The gas limit as it would be now.
    pub gas: u64,
    pub payment: Option<Payment>,
    /// Someone other than the signer who gets the proceeds, and the asset whose `recipients` bind that.
    pub elsewhere: Option<(Asset, Address)>,
    /// Against the venue's own limits. Those on each asset are added.
    pub spends: Vec<Spend>,
    /// Without the network, the signer, the allowance and the fee, which are added.
    pub view: View,
    pub routine: bool,
}

impl TxPlan {
    /// A call with exactly this calldata, which pays nothing. It has just been tried.
    pub async fn exact(
        caller: &Caller,
        identity: String,
        method: &'static str,
        request: CallRequest,
        view: View,
    ) -> Result<Self> {
        let estimate = caller.estimate(&request).await?;
        Ok(Self {
            identity,
            method,
            to: request.to,
            value: request.value,
            data: request.data,
            bounds: None,
            gas: fees::with_room(estimate),
            payment: None,
            elsewhere: None,
            spends: Vec::new(),
            view,
            routine: false,
        })
    }

    pub async fn propose(mut self, caller: Caller, hooks: impl Hooks) -> Result<Proposal> {
        let chain = &*caller.chain;
        let account = chain.account().await?;
        let wallet = account.address;
        let (chain_id, block) = try_join!(chain.confirm_id(), chain.latest_block())?;
        let rate = Rate::ask(chain, &block).await?;
        let price_cap = fees::check_price(chain, chain_id, rate.offer())?;
        let gas_cap = fees::check_gas(chain, chain_id, self.gas)?;
        let main = Transaction {
            chain_id,
            to: self.to,
            value: self.value,
            data: self.data.clone(),
            gas: fees::with_room(self.gas).min(gas_cap),
            max_fee: rate.least().saturating_mul(2).min(price_cap),
            tip: None,
        };
        // Found out now, so that a node which fails at it costs no allowance.
        let nothing = Transaction {
            to: wallet,
            value: U256::ZERO,
            data: Bytes::new(),
            ..main
        };
        let simulator = Simulator {
            chain,
            wallet,
            transaction: &nothing,
            abi: None,
        };
        let has_effects = simulator.balances(BTreeSet::new()).await?.is_some();
        let outflows = has_effects.then(|| self.max_outflows(chain_id));
        let steps = self
            .steps(&caller, wallet, &main, price_cap, outflows)
            .await?;
        let mut max_surcharge = BigUint::ZERO;
        for (_, step) in &steps {
            Pin::check_if_pinned(chain, chain_id, step.most.to).await?;
            max_surcharge += &step.max_surcharge;
        }
        let whole = Transaction {
            gas: steps.iter().map(|(_, step)| step.most.gas).sum(),
            ..main
        };
        let max_total_fee = fees::max_for_gas(&whole) + &max_surcharge;
        fees::afford(chain, wallet, natural(self.value) + &max_total_fee).await?;

        let assets = Assets { chain, chain_id };
        self.spends.extend(self.outflows(assets).await?);
        self.spends.push(assets.fee(max_total_fee)?);
        self.view.facts.extend(self.granted());
        self.name_recipient(&Labels::new(assets, wallet));
        self.view.facts.extend([
            Fact::new("Contract", self.to),
            Fact::new("Function", self.method),
        ]);
        view::close(&mut self.view, chain, wallet, &whole, &max_surcharge);

        if let Some((Role::CleanUp, revocation)) = steps.last() {
            let price = format!(
                "if fees rise, at up to {}",
                fees::gwei(revocation.most.max_fee)
            );
            self.view.evidence.push(Fact::new("Revocation", price));
        }

        let steps = steps.into_iter().map(|(role, step)| match role {
            Role::Main => step.into_step(role, self.method, self.bounds.clone()),
            Role::Preparation | Role::CleanUp => step.into_step(role, "approve", None),
        });
        let (steps, call) = (steps.collect(), [TARGET, "", &self.identity]);
        let driver = TxDriver::new(caller.clone(), account, chain_id, hooks);
        let mut proposal = driver.propose(call, steps, self.view, block.time());
        let plan = &mut proposal.plan;
        plan.terms.spends = self.spends;
        (plan.routine, plan.curated) = (self.routine, true);
        let unchecked = (!has_effects).then(|| NO_EFFECTS.to_owned());
        let doubt = unchecked.or_else(|| block.misdated(&chain.settings.endpoint));
        plan.doubt = doubt.filter(|_| self.routine);
        Ok(proposal)
    }

    async fn steps(
        &self,
        caller: &Caller,
        wallet: Address,
        main: &Transaction,
        price_cap: u128,
        outflows: Option<BTreeMap<Asset, BigUint>>,
    ) -> Result<Vec<(Role, Conditions)>> {
        let granted = self
            .payment
            .clone()
            .filter(|it| it.grant != Grant::Needless);
        let granted = granted.map(|it| {
            (
                Allowance {
                    token: it.token,
                    spender: self.to,
                },
                it,
            )
        });
        let step = async |role, most: Transaction| {
            let outflows = outflows.clone().filter(|_| role == Role::Main);
            let conditions = Conditions {
                max_surcharge: surcharge::most(&caller.chain, &most).await?,
                most,
                replaces: None,
                kind: Kind::Bounded {
                    outflows: outflows.map(Vec::from_iter),
                    granted: granted.clone(),
                },
            };
            Ok::<_, Error>((role, conditions))
        };
        let (mut steps, mut clean_up) = (Vec::new(), None);
        if let Some((allowance, payment)) = &granted {
            let mut grant = Transaction {
                to: payment.token,
                value: U256::ZERO,
                data: allowance.approval(payment.amount),
                ..*main
            };
            // Doubled, since setting an allowance that has meanwhile gone to zero costs more.
            let estimate = caller.estimate(&CallRequest::of(wallet, &grant)).await?;
            grant.gas = estimate.saturating_mul(2);
            let cap = Some(price_cap).filter(|cap| *cap != u128::MAX);
            let revocation = Transaction {
                data: allowance.approval(U256::ZERO),
                max_fee: cap
                    .unwrap_or(main.max_fee)
                    .saturating_mul(REVOCATION_PRICE_FACTOR),
                ..grant
            };
            clean_up = Some(step(Role::CleanUp, revocation).await?);
            steps.push(step(Role::Preparation, grant).await?);
        }
        steps.push(step(Role::Main, main.clone()).await?);
        steps.extend(clean_up);
        Ok(steps)
    }

    fn max_outflows(&self, chain_id: u64) -> BTreeMap<Asset, BigUint> {
        let mut most = BTreeMap::from([(Asset::Coin, natural(self.value))]);
        if let Some(Payment { token, amount, .. }) = self.payment {
            let (asset, amount) =
                CoinToken::canonical(chain_id, Asset::Token(token), natural(amount));
            *most.entry(asset).or_default() += amount;
        }
        most
    }

    /// The operator's limits on an asset bind whichever contract moves it.
    async fn outflows(&self, assets: Assets<'_>) -> Result<Vec<Spend>> {
        let mut outflows = Vec::new();
        if !self.value.is_zero() {
            outflows.push((Asset::Coin, SpendKind::Draw, self.value, self.to));
        }
        if let Some(payment) = &self.payment {
            let kind = match payment.grant {
                Grant::Needless => SpendKind::Draw,
                Grant::Kept | Grant::Revoked => SpendKind::Advance,
            };
            outflows.push((Asset::Token(payment.token), kind, payment.amount, self.to));
        }
        if let Some((asset, payee)) = self.elsewhere {
            outflows.push((asset, SpendKind::Payment, U256::ZERO, payee));
        }
        let mut spends = Vec::new();
        for (asset, kind, amount, to) in outflows {
            let drawn_on = Vec::from_iter(
                (kind == SpendKind::Draw && asset != Asset::Coin).then(|| to.to_string()),
            );
            let shares_limits = assets.shares_coin_limits(asset);
            for counted in [asset]
                .into_iter()
                .chain(shares_limits.then_some(Asset::Coin))
            {
                let spend = assets
                    .spend(counted, kind, natural(amount), Some(to))
                    .await?;
                spends.push(Spend {
                    drawn_on: drawn_on.clone(),
                    is_underlying: counted != asset,
                    ..spend
                });
            }
        }
        Ok(spends)
    }

    /// A venue gives its `To` as a bare address.
    fn name_recipient(&mut self, labels: &Labels<'_>) {
        let View {
            facts, warnings, ..
        } = &mut self.view;
        facts.sort_by_key(Fact::rank);
        for fact in facts.iter_mut().filter(|it| it.label == "To") {
            let Ok(to) = fact.value.parse() else { continue };
            fact.value = labels.address(to);
            warnings.extend(Labels::loss(to, &Asset::Coin.into()).map(str::to_owned));
            warnings.extend(labels.imitation([to].into_iter()));
        }
    }

    fn granted(&self) -> Option<Fact> {
        let (payment, spender) = (self.payment.as_ref()?, self.to);
        let until = match payment.grant {
            Grant::Needless => return None,
            Grant::Revoked => "revoked afterwards".to_owned(),
            Grant::Kept => format!("token {}, revoked if this fails", payment.token),
        };
        let amount = payment.unit.format(&natural(payment.amount));
        let grant = format!("exactly {amount} to {spender}, {until}");
        Some(Fact::new("Grants", grant))
    }
}
