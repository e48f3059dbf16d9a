//! `canister_top_up`, which is one payment on the cycles ledger or on ICP's.

use std::sync::Arc;
use std::time::Duration;

use chaingate_core::{Code, Error, JsonObject, Reply, Result, Trust};
use chaingate_guard::Guard;
use chaingate_target::{Interface, Method, Prepared};
use serde::Deserialize;
use serde_json::json;

use super::context::{Jobs, invalid, object};
use super::stake::whole_tokens;
use crate::binding::Binding;
use crate::known::{CYCLES_LEDGER, ICP_LEDGER};
use crate::{cmc, prepare};

#[derive(Deserialize)]
pub struct TopUpArgs {
    target: String,
    amount: Option<String>,
    block: Option<String>,
}

pub struct Payment {
    pub ledger: Arc<Binding>,
    pub method: Method,
    pub arguments: JsonObject,
}

/// By which this canister pays for cycles, if it is a ledger that can.
pub fn method_of(ledger: &Binding) -> Option<&Method> {
    match ledger.ledger().map(|_| ledger.deployment.id)? {
        CYCLES_LEDGER => ledger.method("withdraw"),
        ICP_LEDGER => ledger.method("transfer"),
        _ => None,
    }
}

impl Jobs {
    pub(super) async fn top_up(&self, given: TopUpArgs, guard: &Guard) -> Result<Prepared> {
        if let (Some(block), None) = (&given.block, &given.amount) {
            let canister = self.canister(&given.target)?.deployment();
            let minted = cmc::notify(
                &canister,
                canister.id,
                block.parse().map_err(Error::internal)?,
            )
            .await?;
            let (formatted, trust) = (Some(cmc::cycles(minted)), Some(Trust::Certified));
            return Ok(Prepared::Answered(Reply {
                formatted,
                trust,
                ..Reply::local(json!(block))
            }));
        }
        let Payment {
            ledger,
            method,
            arguments,
        } = self.payment_for(&given).await?;
        prepare::plan(&ledger, &method, &arguments, guard)
            .await
            .map(Into::into)
    }

    /// The amount's symbol says which ledger pays.
    pub(super) async fn payment_for(&self, given: &TopUpArgs) -> Result<Payment> {
        let canister = self.canister(&given.target)?.principal();
        let (Some(amount), None) = (&given.amount, &given.block) else {
            return Err(invalid("amount", "give either this or `block`."));
        };
        let mut failure = None;
        for source in self
            .listed
            .iter()
            .filter(|it| [CYCLES_LEDGER, ICP_LEDGER].contains(&it.principal()))
        {
            let payment = async {
                let ledger = source.binding(Duration::ZERO).await?;
                let Some((method, token)) = method_of(&ledger).cloned().zip(ledger.ledger()) else {
                    return Ok(None);
                };
                let unit = token.unit().await?;
                let units = whole_tokens(amount, &unit)?;
                let arguments = match source.principal() {
                    CYCLES_LEDGER => {
                        json!({"to": canister.to_text(), "amount": unit.format(&units)})
                    }
                    _ => {
                        json!({"to": cmc::account_of(canister).to_string(), "amount": unit.format(&units), "memo": cmc::TOP_UP_MEMO.to_string()})
                    }
                };
                Ok::<_, Error>(Some(Payment {
                    ledger: Arc::clone(&ledger),
                    method,
                    arguments: object(arguments),
                }))
            };
            match payment.await {
                Ok(Some(payment)) => return Ok(payment),
                Ok(None) => {}
                // A ledger that gave no answer may be the one that was meant.
                Err(error) => failure = failure.filter(Error::is_silence).or(Some(error)),
            }
        }
        let cause = "Neither the cycles ledger nor ICP's is listed.";
        Err(failure.unwrap_or(Error::unsent(
            Code::TargetNotListed,
            cause,
            "The operator can run `chaingate add cycles` or `chaingate add icp`.",
        )))
    }
}
