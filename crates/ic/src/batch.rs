//! The updates of a batch. Nothing here can be simulated, so only what the standards say is carried from one to the next.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use chaingate_core::{Json, Result};
use chaingate_guard::{CleanUp, Funds, Guard, Proposal, Role, Row, Template};
use chaingate_target::{BatchCall, Interface, Method, not_in_a_batch};
use futures_util::{StreamExt, TryStreamExt, stream};
use num_bigint::BigUint;

use crate::binding::Binding;
use crate::ledger::{Movement, Operation};
use crate::prepare;

pub struct Update<'a> {
    pub asked: &'a BatchCall,
    pub binding: Arc<Binding>,
}

pub async fn rows(updates: &[Update<'_>], guard: &Guard) -> Result<Vec<Row>> {
    let planning = Vec::from_iter(updates.iter().map(|it| it.plan(guard)));
    let proposals: Vec<_> = stream::iter(planning)
        .buffered(BatchCall::AT_ONCE)
        .try_collect()
        .await?;
    let (mut rows, mut balances, mut are_balances_known) = (Vec::new(), HashMap::new(), true);
    for (at, (update, proposal)) in updates.iter().zip(proposals).enumerate() {
        let (movement, mut row) = (update.movement(&proposal), Row::from(proposal));
        // Any other update may pay the signer.
        are_balances_known &= movement.is_some();
        row.proposal.plan.shortfall.take_if(|_| !are_balances_known);
        let (Some((operation, movement)), Some(ledger), Some(spend)) = (
            movement,
            update.binding.ledger(),
            row.proposal.plan.terms.spends.first(),
        ) else {
            rows.push(row);
            continue;
        };
        let is_grant = operation == Operation::Approve;
        row.overlaps = !is_grant && operation != Operation::TransferFrom;
        if are_balances_known && row.proposal.plan.repeats.is_none() {
            let held = match balances.entry((spend.asset_id.clone(), movement.from)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(ledger.balance(movement.from).await),
            };
            let needed =
                movement.fee.clone().unwrap_or_default() + &movement.amount * u8::from(!is_grant);
            // Where one call alone is short, its own check has said so, or it mints.
            row.funds
                .extend(held.clone().filter(|it| *it >= needed).map(|held| Funds {
                    asset: spend.asset_id.clone(),
                    account: movement.from.to_string(),
                    unit: spend.unit.clone(),
                    needed,
                    held,
                }));
        }
        let is_spender = |it: &&Update<'_>| {
            movement
                .to_account
                .is_some_and(|spender| spender.owner == it.binding.deployment.id)
        };
        if let Some(user) = updates[at + 1..]
            .iter()
            .rfind(is_spender)
            .filter(|_| is_grant && movement.amount != BigUint::ZERO)
        {
            row.clean_ups.push(CleanUp {
                proposal: update.revocation(guard).await?,
                user: user.asked.number,
            });
        }
        rows.push(row);
    }
    Ok(rows)
}

impl Update<'_> {
    fn method(&self) -> Result<&Method> {
        self.binding
            .method(&self.asked.method)
            .ok_or_else(not_in_a_batch)
    }

    async fn plan(&self, guard: &Guard) -> Result<Proposal> {
        let planned = prepare::plan(&self.binding, self.method()?, &self.asked.arguments, guard);
        Box::pin(planned).await.map_err(|it| self.asked.blame(it))
    }

    /// `None` unless it is a standard call of a ledger.
    fn movement(&self, Proposal { plan, .. }: &Proposal) -> Option<(Operation, Movement)> {
        let operation =
            Operation::of(self.method().ok()?).filter(|_| !plan.view.paid.is_empty())?;
        let Template::Exact(bytes) = &plan.terms.steps.first()?.bytes else {
            return None;
        };
        Some((
            operation,
            Movement::read(operation, plan.terms.signer.parse().ok()?, bytes).ok()??,
        ))
    }

    async fn revocation(&self, guard: &Guard) -> Result<Proposal> {
        let method = self.method()?;
        let mut arguments = method.params.write(
            &method.shapes,
            &method.read_arguments(&self.asked.arguments)?,
        )?;
        arguments.retain(|key, _| ["spender", "from_subaccount"].contains(&&**key));
        arguments.insert("amount".to_owned(), Json::from("0"));
        let mut proposal =
            Box::pin(prepare::plan(&self.binding, method, &arguments, guard)).await?;
        proposal
            .plan
            .terms
            .steps
            .iter_mut()
            .for_each(|it| it.role = Role::CleanUp);
        proposal.plan.view.headline = "Revoke an allowance that its batch did not use".to_owned();
        Ok(proposal)
    }
}
