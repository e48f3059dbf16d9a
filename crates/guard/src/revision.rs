//! Holding a write that is already planned to rules that the operator has changed since.

use std::sync::Arc;

use chaingate_core::{Code, Error, Result};

use crate::Spend;
use crate::admission::check_limits;
use crate::journal::{Entry, Journal};
use crate::rules::Revision;

/// What is signed stays what was approved. Only the limits are taken from the revision.
pub async fn confirm(journal: &Journal, entry: &Arc<Entry>, unattended: bool) -> Result<()> {
    let Some(rules) = &entry.rules else {
        return Ok(());
    };
    let Some(Revision { terms, routine }) = rules.revise().await? else {
        return Ok(());
    };
    let then = &entry.plan.terms;
    if terms.code != then.code {
        return Err(changed(Code::CodeChanged, "its target's code or interface"));
    }
    if (&terms.signer, &terms.network, &terms.caps) != (&then.signer, &then.network, &then.caps) {
        return Err(changed(
            Code::TermsChanged,
            "the operator's settings for it",
        ));
    }
    if unattended && (!routine || entry.lapse(&terms.spends).is_some()) {
        return Err(changed(Code::NotApproved, "the leave to send it unasked"));
    }
    let revised = |spend: &Spend| {
        let now = terms
            .spends
            .iter()
            .find(|now| now.asset_id == spend.asset_id);
        let now = now.ok_or_else(|| changed(Code::TermsChanged, "what it spends"))?;
        Ok(Spend {
            limits: now.limits.clone(),
            ..spend.clone()
        })
    };
    let mut spends: Vec<_> = entry
        .spends(unattended)
        .map(revised)
        .collect::<Result<_>>()?;
    // An asset that has only now been given limits may stand behind one that it spends.
    let is_new = |now: &&Spend| then.spends.iter().all(|it| it.asset_id != now.asset_id);
    spends.extend(terms.spends.iter().filter(is_new).cloned());
    let entry = Arc::clone(entry);
    journal
        .read(move |tx| Ok(check_limits(tx, &entry, &spends)?))
        .await
}

fn changed(code: Code, what: &str) -> Error {
    let cause = format!("While this write waited, {what} changed.");
    Error::unsent(code, cause, "Call again.")
}
