//! Chooses the block that a request is about. Just after a write of ours, "latest" becomes the number
//! of a block that has it, so that a node which is behind must say so.

use std::iter::repeat_n;
use std::time::Duration;

use alloy_primitives::U64;
use chaingate_core::{Code, Error, Json};
use chaingate_http::pauses;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::answer::{Answer, malformed, unusable};
use super::last_write::{LastWrite, Mined};
use super::nodes::Nodes;
use super::prelude::{Prelude, SIMULATE};
use super::refusal::{Kind, RpcError};
use super::snapshot::Snapshot;
use crate::settings::ChainSettings;

pub const LAG_WAIT: Duration = Duration::from_secs(10);
/// A chain on this machine was reset if it shows neither our block nor our receipt this often.
const RESET_AFTER_LOOKS: usize = 5;
const BLOCK: &str = "eth_getBlockByNumber";

#[derive(Debug)]
pub struct Rpc {
    pub nodes: Nodes,
    pub last_write: LastWrite,
}

impl Rpc {
    pub fn new(chain: &ChainSettings) -> Self {
        Self {
            nodes: Nodes::new(chain.clone()),
            last_write: LastWrite::on(chain),
        }
    }

    pub async fn request<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Json,
    ) -> Result<T, RpcError> {
        let result = match Prelude::of(method, &params) {
            None => Box::pin(self.answer(method, params)).await?,
            Some((prelude, simulation)) => {
                let simulated = Box::pin(self.answer(SIMULATE, simulation)).await;
                prelude.read(self.nodes.endpoint().to_string(), method, simulated)?
            }
        };
        let no_use = |_| RpcError::Failed(unusable(self.nodes.endpoint(), &malformed(method)));
        serde_json::from_value(result).map_err(no_use)
    }

    async fn answer(&self, method: &str, params: Json) -> Answer {
        let (snapshot, block) = (Snapshot::current(), &params[block_position(method)]);
        let question = || self.question(method, &params);
        match (block.as_str(), self.last_write.get()) {
            (Some("latest"), Some(ours)) if method == BLOCK => self.head(&snapshot, ours).await,
            (Some("latest"), Some(ours)) => {
                let ask = Box::pin(self.at_head(&snapshot, ours, method, &params));
                snapshot.once(question(), ask).await
            }
            (tag, _) if matches!(tag, Some("latest" | "pending")) || params == json!([]) => {
                let ask = Box::pin(self.nodes.ask(method, &params));
                snapshot.once(question(), ask).await
            }
            (_, Some(ours))
                if number(block).is_some_and(|it| it >= ours.block.saturating_sub(1)) =>
            {
                Box::pin(self.despite_lag(method, &params)).await
            }
            _ => Box::pin(self.nodes.ask(method, &params)).await,
        }
    }

    fn question(&self, method: &str, params: &Json) -> String {
        format!("{self:p} {method} {params}")
    }

    async fn at_head(
        &self,
        snapshot: &Snapshot,
        ours: Mined,
        method: &str,
        params: &Json,
    ) -> Answer {
        let ask_at = |block: Json| {
            let mut params = params.clone();
            params[block_position(method)] = block;
            async move { self.despite_lag(method, &params).await }
        };
        let head = async {
            let head = self.head(snapshot, ours).await?;
            Ok(head["number"].clone())
        };
        let Some(guess) = ours.still_head else {
            return ask_at(head.await?).await;
        };
        // A chain that makes blocks on demand has not moved, and waiting to hear that would cost a round trip.
        let (mut early, mut answer) = (Box::pin(ask_at(json!(U64::from(guess)))), None);
        tokio::pin!(head);
        let head = loop {
            tokio::select! {
                biased;
                head = &mut head => break head?,
                early = &mut early, if answer.is_none() => answer = Some(early),
            }
        };
        match answer {
            _ if number(&head) != Some(guess) => {
                drop(early);
                ask_at(head).await
            }
            Some(answer) => answer,
            None => early.await,
        }
    }

    /// The latest block, once that is no older than ours.
    async fn head(&self, snapshot: &Snapshot, ours: Mined) -> Answer {
        let latest = json!(["latest", false]);
        let ask = Box::pin(async {
            let (due, mut pause) = (Instant::now() + LAG_WAIT, lag_pauses());
            let mut looks_without_receipt = self.nodes.is_loopback().then_some(0);
            while Instant::now() < due {
                let block = self.nodes.ask(BLOCK, &latest).await?;
                match number(&block["number"]) {
                    Some(head) if head < ours.block => {}
                    head => {
                        head.inspect(|head| self.last_write.saw_head(*head));
                        return Ok(block);
                    }
                }
                if let Some(looks) = looks_without_receipt {
                    let hash = json!([ours.transaction]);
                    let receipt = self.nodes.ask("eth_getTransactionReceipt", &hash).await?;
                    looks_without_receipt = receipt.is_null().then_some(looks + 1);
                }
                if looks_without_receipt == Some(RESET_AFTER_LOOKS) {
                    self.last_write.forget();
                    return Ok(block);
                }
                sleep(pause()).await;
            }
            let (node, block) = (self.nodes.endpoint(), ours.block);
            let message = format!(
                "{node} is behind: it does not have block {block}, which holds our last write. Try again, or use another node."
            );
            let behind = Error::new(Code::Unreachable, message).transient(true);
            Err(RpcError::Failed(behind))
        });
        snapshot.once(self.question(BLOCK, &latest), ask).await
    }

    async fn despite_lag(&self, method: &str, params: &Json) -> Answer {
        let (due, mut pause) = (Instant::now() + LAG_WAIT, lag_pauses());
        loop {
            match self.nodes.ask(method, params).await {
                answer if Instant::now() >= due => return answer,
                Err(error) if error.is(Kind::MissingBlock) => {}
                Ok(Json::Null) if method != BLOCK => {}
                answer => return answer,
            }
            sleep(pause()).await;
        }
    }
}

/// The next request may reach a backend that is ahead, so the first few follow at once.
pub fn lag_pauses() -> impl FnMut() -> Duration {
    let (mut short, mut growing) = (repeat_n(Duration::from_millis(20), 6), pauses());
    move || short.next().unwrap_or_else(&mut growing)
}

fn block_position(method: &str) -> usize {
    match method {
        BLOCK => 0,
        "eth_getStorageAt" => 2,
        _ => 1,
    }
}

fn number(json: &Json) -> Option<u64> {
    U64::deserialize(json).ok().map(|it| it.to())
}
