//! A venue's part in sending its plan. It chooses within what a yes allows, and words the result.

use alloy_primitives::{B256, Bytes};
use async_trait::async_trait;
use chaingate_core::{Json, Reply, Result};
use chaingate_guard::{Role, Spend};

use crate::rpc::receipt::Receipt;

/// Called after the yes, in this order. None of them can sign or send.
#[async_trait]
pub trait Hooks: Send + Sync + 'static {
    /// Before any step: whether the write still makes sense.
    async fn confirm(&mut self) -> Result<()> {
        Ok(())
    }

    /// With any allowance in place. `None` keeps the calldata as it was planned.
    async fn finalize(&mut self) -> Result<Option<Final>> {
        Ok(None)
    }

    /// The result, once the main transaction has succeeded.
    async fn read(&self, mined: Receipt) -> Result<Reply>;

    /// Adds what became of the allowance to either outcome.
    async fn report(&self, outcome: Result<Reply>, _: Around) -> Result<Reply> {
        outcome
    }
}

/// The main transaction as it is to be signed. The guard holds it to the plan's bounds.
pub struct Final {
    pub data: Bytes,
    pub gas: u64,
    /// One of the plan's spends, at its value now.
    pub revalued: Option<Spend>,
    /// Fields to add to the result.
    pub facts: Json,
}

/// The transactions around the main one.
pub struct Around {
    pub approval: Option<B256>,
    pub revocation: Result<Option<B256>>,
    /// The step whose own transaction failed or was refused, if one did.
    pub failed_in: Option<Role>,
}
