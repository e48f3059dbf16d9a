//! The allowance that a trade or a launch needs: exact, and reported whatever becomes of the rest.

use alloy_primitives::{Address, U256};
use chaingate_core::amount::Unit;
use chaingate_core::{Code, Json, Reply, Result};
use chaingate_evm::curated::{Allowance, Around, CallRequest, Grant, Payment, natural};
use chaingate_guard::Role;
use serde_json::json;

use crate::Arcnow;

/// What a transaction is taken to need when it cannot be tried before its allowance is there.
const UNTRIED_GAS: u64 = 1_500_000;

/// Tokens that a contract will take with `transferFrom`.
#[derive(Clone, Debug)]
pub struct Pull {
    pub allowance: Allowance,
    pub unit: Unit,
    /// In base units, as is `standing`.
    pub amount: U256,
    pub standing: U256,
    /// Where the token keeps its allowances, if that is known.
    pub slot: Option<u64>,
}

impl Pull {
    pub fn is_short(&self) -> bool {
        self.standing < self.amount
    }

    pub fn payment(&self) -> Payment {
        Payment {
            token: self.allowance.token,
            unit: self.unit.clone(),
            amount: self.amount,
            grant: if self.is_short() {
                Grant::Kept
            } else {
                Grant::Needless
            },
        }
    }

    pub fn show(&self, base_units: U256) -> String {
        self.unit.format(&natural(base_units))
    }
}

impl Arcnow {
    pub(crate) async fn pull(
        &self,
        allowance: Allowance,
        owner: Address,
        unit: &Unit,
        amount: U256,
        slot: Option<u64>,
    ) -> Result<Pull> {
        let standing = allowance.read(&self.caller.chain, owner).await?;
        Ok(Pull {
            allowance,
            unit: unit.clone(),
            amount,
            standing,
            slot,
        })
    }

    /// The gas that `request` needs once its allowance is there, so that a doomed call leaves none
    /// behind. `None` where that cannot be pretended.
    pub(crate) async fn rehearse(
        &self,
        mut request: CallRequest,
        pull: Option<&Pull>,
    ) -> Result<Option<u64>> {
        let Some(pull) = pull.filter(|pull| pull.is_short()) else {
            return self.caller.estimate(&request).await.map(Some);
        };
        let Some(slot) = pull.slot else {
            return Ok(None);
        };
        request.overrides =
            request
                .overrides
                .allowance(pull.allowance, slot, request.from, pull.amount);
        Ok(self.caller.rehearse(&request).await?.1)
    }

    /// Adds what was granted, and what is left of the allowance, to either outcome.
    pub(crate) async fn report_allowance(
        &self,
        (pull, wallet): (Option<&Pull>, Address),
        outcome: Result<Reply>,
        around: Around,
    ) -> Result<Reply> {
        let Some(pull) = pull else { return outcome };
        let Allowance { token, spender } = pull.allowance;
        if let (Err(mut error), Some(Role::Preparation)) = (outcome.clone(), around.failed_in) {
            if error.code == Code::OutcomeUnknown {
                let amount = pull.show(pull.amount);
                error.note(format!(
                    "It is the allowance of {amount} to {spender}. The rest was not sent."
                ));
            }
            return Err(error);
        }
        let (hash, revocation) = (around.approval, around.revocation.ok().flatten());
        let left = pull
            .allowance
            .read(&self.caller.chain, wallet)
            .await
            .ok()
            .or(revocation.map(|_| U256::ZERO));
        let report = json!({
            "needed": hash.is_some(),
            "transactionHash": hash,
            "token": token.to_string(),
            "spender": spender.to_string(),
            "granted": hash.map(|_| pull.show(pull.amount)),
            "replaced": hash.map(|_| pull.show(pull.standing)),
            "left": left.map(|left| pull.show(left)),
        });
        let standing = hash.filter(|_| left != Some(U256::ZERO)).map(|hash| {
            let amount = pull.show(left.unwrap_or(pull.amount));
            let stands = if left.is_some() {
                "still stands"
            } else {
                "may still stand"
            };
            format!("An allowance of {amount} to {spender} {stands}, from transaction {hash}.")
        });
        match outcome {
            Ok(mut reply) => {
                reply.result["approval"] = report;
                Ok(reply.warning(standing))
            }
            Err(mut error) if hash.is_some() => {
                standing.into_iter().for_each(|it| error.note(it));
                let detail: &mut Json = error.detail.get_or_insert_default();
                detail["approval"] = report;
                if revocation.is_some() {
                    detail["approval"]["revokeHash"] = json!(revocation);
                    error.note("Its allowance was granted and is now zero, which cost gas.");
                }
                Err(error)
            }
            Err(error) => Err(error),
        }
    }
}

pub fn or_untried(estimate: Option<u64>) -> u64 {
    estimate.unwrap_or(UNTRIED_GAS)
}
