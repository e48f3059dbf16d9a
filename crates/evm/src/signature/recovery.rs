//! What the journal keeps of a signed message, and what the chain later shows of it.

use alloy_primitives::{Address, B256, Bytes};
use alloy_sol_types::{SolCall, sol};
use chaingate_core::{Code, Error, Reply, Result};
use chaingate_guard::{Evidence, Moved, Recovered, StepOutcome};
use num_bigint::BigUint;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::quote::assets::Assets;
use crate::rpc::block::Block;
use crate::rpc::chain::Chain;
use crate::words::number;

/// Blocks this long after an expiry are not taken back to one that could still use it.
const SETTLING_SECONDS: u64 = 60;

sol! {
    function authorizationState(address authorizer, bytes32 nonce) returns (bool);
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SignedMessage {
    pub digest: B256,
    /// `None` until a browser's wallet has given it.
    pub signature: Option<Bytes>,
    pub authorization: Option<Authorization>,
}

/// A payment by EIP-3009.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Authorization {
    pub token: Address,
    pub from: Address,
    pub to: Address,
    pub value: BigUint,
    /// In seconds.
    pub valid_before: u64,
    pub nonce: B256,
}

impl SignedMessage {
    pub fn reply(&self) -> Reply {
        Reply::local(json!({"signature": self.signature, "digest": self.digest}))
    }

    /// `None` while there is no word.
    pub async fn settle(&self, chain: &Chain) -> Option<Recovered> {
        let (block, mut evidence) = (chain.latest_block().await.ok()?, Evidence::default());
        let settled = match &self.authorization {
            // Its caller may have been given it.
            None if self.signature.is_some() => StepOutcome::Succeeded(self.reply()),
            None => StepOutcome::Forgotten(Error::new(
                Code::OutcomeUnknown,
                "chaingate stopped while the wallet was asked to sign this.",
            )),
            Some(it) if it.is_used(chain, &block).await.ok()? => {
                evidence = it.evidence(chain).await;
                StepOutcome::Failed(Error::new(
                    Code::Rejected,
                    "The server took the payment, and its answer never arrived.",
                ))
            }
            Some(it)
                if chain.no_later_than_now(block.time()).seconds()
                    > it.valid_before.saturating_add(SETTLING_SECONDS) =>
            {
                StepOutcome::NeverRan(Error::new(
                    Code::Rejected,
                    "Its authorization expired unused, so nothing was paid.",
                ))
            }
            Some(_) => return None,
        };
        Some(Recovered {
            settled,
            evidence,
            time: block.time(),
        })
    }
}

impl Authorization {
    pub async fn is_used(&self, chain: &Chain, block: &Block) -> Result<bool> {
        let question = authorizationStateCall {
            authorizer: self.from,
            nonce: self.nonce,
        };
        let state = chain
            .probe_at(self.token, question.abi_encode(), block.number)
            .await?;
        let cause = format!(
            "{} does not answer as a token that takes EIP-3009 authorizations.",
            self.token
        );
        Ok(state
            .and_then(|it| number(&it))
            .ok_or(Error::unsent(Code::Rejected, cause, ""))?
            != BigUint::ZERO)
    }

    /// For one that has been used.
    pub async fn evidence(&self, chain: &Chain) -> Evidence {
        let unit = chain
            .known_id()
            .await
            .ok()
            .and_then(|chain_id| Assets { chain, chain_id }.known_unit(self.token));
        let moved = unit.map(|unit| Moved::new(self.token, &unit, &self.value, self.from, self.to));
        Evidence {
            moved: Vec::from_iter(moved),
            ..Evidence::default()
        }
    }
}
