//! `[venues.tipjar]`: one address to tip, with a tool that reads its balance and one that pays it.

use std::any::Any;
use std::sync::Arc;

use alloy_primitives::Address;
use anyhow::Context;
use async_trait::async_trait;
use chaingate_core::amount::Decimal;
use chaingate_core::{Json, Reply, Result};
use chaingate_evm::config::{EITHER_URL, Node};
use chaingate_evm::curated::{CallRequest, Caller, Chain, Hooks, Receipt, TxPlan};
use chaingate_evm::{ChainSettings, Settings};
use chaingate_guard::{Guard, View};
use chaingate_settings::Table;
use chaingate_target::{Backend, Prepared};
use chaingate_venue::Venue;
use chaingate_venue::argument::{Kind, positive_base_units};
use chaingate_venue::backend::Curated;
use chaingate_venue::config::Given;
use chaingate_venue::plugin::{About, Configured, Plugin};
use chaingate_venue::tool::Tool;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

pub struct TipJarPlugin;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    chain_id: u64,
    jar: Address,
}

#[derive(Clone)]
struct TipJar {
    chain: Arc<Chain>,
    jar: Address,
}

#[derive(Deserialize)]
struct Tip {
    amount: Decimal,
}

impl Plugin for TipJarPlugin {
    fn about(&self) -> About {
        About {
            name: TipJar::NAME,
            help: "A tip jar",
            ..About::default()
        }
    }

    fn check(&self, table: Option<&Table<'_>>, _: Option<&Table<'_>>) -> anyhow::Result<()> {
        table.map_or(Ok(()), |it| Node::read::<Keys>(it, &[]).map(drop))
    }

    fn configure(&self, given: Given<'_>) -> anyhow::Result<Arc<dyn Configured>> {
        let table = given.table.context("tipjar needs [venues.tipjar].")?;
        let (node, Keys { chain_id, jar }) = Node::read(&table, &[])?;
        let mut signing = given.evm.clone();
        signing.chain_rules.push(node.rules_on(chain_id));
        let mut chain = ChainSettings::new("tips".to_owned(), node.endpoint.context(EITHER_URL)?);
        chain.chain_id = Some(chain_id);
        let chain = Chain::alone(chain, signing);
        Ok(Arc::new(TipJar { chain, jar }))
    }
}

impl Configured for TipJar {
    fn chain(&self) -> &Arc<Chain> {
        &self.chain
    }

    fn kept_within(&self, earlier: Option<&dyn Any>, signing: &Settings) -> Arc<dyn Configured> {
        let earlier = earlier.and_then(|it| it.downcast_ref::<Self>());
        let before = earlier.map_or(signing, |it| it.chain.all_settings());
        let chain = self.chain.kept_within(before);
        Arc::new(Self { chain, ..*self })
    }

    fn open(&self, _: Guard) -> Arc<dyn Backend> {
        Arc::new(Venue::new(self.clone()))
    }
}

impl Curated for TipJar {
    const NAME: &'static str = "tipjar";

    fn tools() -> Vec<Tool<Self>> {
        let amount = Kind::Amount.required("amount", "In whole coins");
        vec![
            Tool::read(("balance", "What the jar holds."), Vec::new(), balance),
            Tool::write(("tip", "Pays the jar."), vec![amount], tip).paying(),
        ]
    }

    fn chain(&self) -> &Chain {
        &self.chain
    }

    async fn check_contracts(&self) -> Result<()> {
        self.chain.id().await.map(drop)
    }

    async fn limits(&self) -> Result<Json> {
        Ok(json!({"approval": "ask"}))
    }
}

#[async_trait]
impl Hooks for TipJar {
    async fn read(&self, mined: Receipt) -> Result<Reply> {
        Ok(Reply::rpc(json!({"thanks": mined.transaction_hash})))
    }
}

async fn balance(venue: Arc<TipJar>, _: IgnoredAny) -> Result<Reply> {
    let held = venue.chain.balance(venue.jar).await?;
    Ok(Reply::rpc(venue.chain.coin().format(&held).into()))
}

async fn tip(venue: Arc<TipJar>, Tip { amount }: Tip, identity: String) -> Result<Prepared> {
    let request = CallRequest {
        from: venue.chain.sender().await?,
        to: venue.jar,
        value: positive_base_units("amount", &venue.chain.coin(), &amount)?,
        ..CallRequest::default()
    };
    let view = View {
        headline: format!("Tip {amount} ETH"),
        ..View::default()
    };
    let caller = Caller::plain(Arc::clone(&venue.chain));
    let plan = TxPlan::exact(&caller, identity, "tip", request, view).await?;
    Ok(plan.propose(caller, TipJar::clone(&venue)).await?.into())
}
