//! The two checks of a write against the journal: before anyone is asked, and after the yes.
//! Each runs inside one transaction, so two processes cannot both pass it.

use std::collections::HashMap;

use chaingate_core::time::{Timestamp, roughly};
use chaingate_core::{Code, Error, Result};
use num_bigint::BigUint;

use crate::journal::{Claim, Entry, JournalTx, Record};
use crate::recover::SignedStep;
use crate::repeats::{Past, earlier_fact};
use crate::state::State;
use crate::{Fact, RepeatOf, Spend, turns};

/// Who approved a write that nobody was asked about.
pub const LIMITS: &str = "limits";
pub const WAIVER: &str = "skip-local-approval";

pub enum Admission {
    /// Its key names this write already.
    Replay(Record),
    /// Another process has the same call, as this write.
    Elsewhere(Record),
    Admitted(Admitted),
}

pub struct Admitted {
    pub claim: Claim,
    pub unattended: bool,
    pub warnings: Vec<String>,
    pub evidence: Vec<Fact>,
    pub repeat_of: Option<RepeatOf>,
    /// The ids of the same calls that the warnings account for.
    pub seen: Vec<String>,
    /// Those of them that a node had refused. One may be mined while a person is being asked.
    pub refused: Vec<SignedStep>,
}

/// `cannot_ask` is why no person can be asked, if so. `beside` are the ids of its batch's calls.
pub fn admit(
    tx: &JournalTx<'_>,
    entry: &Entry,
    cannot_ask: Option<Error>,
    beside: &[&str],
) -> Result<Admission> {
    if let Some(first) = tx.first_of(entry.key.as_ref(), entry.plan.call)? {
        return Ok(Admission::Replay(first));
    }
    tx.redate(&entry.plan.terms.network, entry.plan.time)?;
    let past = tx.past(entry.plan.call)?;
    let elsewhere = |id: &str| {
        tx.name(id, entry.key.as_ref())?;
        Ok(Admission::Elsewhere(tx.live_record(id)?))
    };
    if let Some(running) = past
        .writes()
        .find(|other| other.state == State::Sending && tx.is_claimed(&other.id))
    {
        return elsewhere(&running.id);
    }
    let spends = Vec::from_iter(entry.spends(false).filter(|it| !it.is_underlying));
    let bounded = !spends.is_empty() && spends.iter().all(|spend| spend.limits.is_complete());
    let routine = entry.plan.routine && (bounded || entry.plan.curated);
    let is_repeat = past.needs_a_person(entry.plan.time, entry.key.is_some());
    let lapse = entry.lapse(entry.spends(false)).filter(|_| routine);
    let doubt = entry.plan.doubt.clone().or(lapse);
    let needs_no_yes = entry.plan.waived || (routine && !is_repeat && doubt.is_none());
    let unattended = needs_no_yes && entry.plan.view.wallet.is_none();
    // Admitted beside it, this write would only be refused when it came to reserve.
    // Nor may it go ahead of a person who is being asked about this very call, and may say no.
    if unattended && let Some(id) = tx.admitted_call(entry.plan.call, beside)? {
        return elsewhere(&id);
    }
    check_limits(tx, entry, entry.spends(unattended))?;
    if let Some(cause) = &entry.plan.shortfall {
        return Err(Error::unsent(
            Code::SimulationFailed,
            cause,
            "Fund it, or send less.",
        ));
    }
    if let Some(mut error) = cannot_ask.filter(|_| !unattended) {
        if routine && is_repeat {
            error.cause.insert_str(0, &past.why_it_asks());
        }
        doubt.iter().for_each(|doubt| error.note(doubt));
        return Err(error);
    }

    let (mut warnings, evidence) = warnings(tx, entry, &past)?;
    warnings.extend(past.declined(entry.plan.time).filter(|_| routine));
    warnings.extend(doubt);
    // A no matters to a call that could otherwise go unasked. Any other is simply asked again.
    let has_past = routine || past.writes().next().is_some();
    let repeat_of = past
        .repeat_of()
        .filter(|_| has_past && (is_repeat || !unattended));
    let claim = tx.open_write(entry, repeat_of.as_ref())?;
    tx.name(&entry.id, entry.key.as_ref())?;
    Ok(Admission::Admitted(Admitted {
        claim,
        unattended,
        warnings,
        evidence,
        repeat_of,
        seen: past.ids(),
        refused: tx.refused(entry.plan.call)?,
    }))
}

/// Spends the limits, unless something has happened that the approval did not know of.
pub fn reserve(
    tx: &JournalTx<'_>,
    entry: &Entry,
    seen: &[String],
    approver: &str,
    now: Timestamp,
) -> Result<()> {
    let (past, unattended) = (tx.past(entry.plan.call)?, approver == LIMITS);
    if let Some(new) = past.writes().find(|other| !seen.contains(&other.id)) {
        let message = format!(
            "The same call was sent meanwhile, as write {}, so this one was not. write_status tells what became of it.",
            new.id
        );
        return Err(Error::new(Code::TermsChanged, message));
    }
    if unattended && past.is_held() {
        let cause = "A person declined the same call meanwhile.";
        return Err(Error::unsent(Code::NotApproved, cause, ""));
    }
    turns::refuse_if_unsettled(tx, &entry.plan, None)?;
    check_limits(tx, entry, entry.spends(unattended))?;
    if ![LIMITS, WAIVER].contains(&approver) {
        tx.lift_hold(entry.plan.call)?;
    }
    Ok(tx.reserve(entry, approver, unattended, now)?)
}

/// What `entry` has reserved already is not counted twice.
pub fn check_limits<'a>(
    tx: &JournalTx<'_>,
    entry: &Entry,
    spends: impl IntoIterator<Item = &'a Spend>,
) -> Result<()> {
    // One write can spend an asset twice, as by paying it and granting an allowance of it.
    let mut own = HashMap::<&str, (BigUint, BigUint)>::new();
    let (plan, mut all) = (&entry.plan, tx.cover(entry, spends)?);
    // Who it goes to is the graver fault.
    all.sort_by_key(|it| it.spend.is_listed() != Some(false));
    all.into_iter().try_for_each(|covered| {
        let spend = covered.spend;
        let (total, new) = own.entry(&spend.asset_id).or_default();
        *total += &spend.amount;
        *new += covered.rest();
        let except = Some(&**plan.repeats.as_ref().unwrap_or(&entry.id));
        let spent = |span| {
            Ok(tx.spent(
                &spend.asset_id,
                &plan.terms.signer,
                plan.time - span,
                except,
            )?)
        };
        Spend {
            amount: total.clone(),
            ..spend.clone()
        }
        .check(spent, new)
    })
}

/// What the journal knows of this call and of its recipients.
fn warnings(tx: &JournalTx<'_>, entry: &Entry, past: &Past) -> Result<(Vec<String>, Vec<Fact>)> {
    let mut earlier = past.warning(entry.plan.time, entry.plan.repeats.is_some());
    let mut stranger = None;
    for spend in entry.spends(false).filter(|_| !entry.plan.curated) {
        let Some(recipient) = &spend.recipient else {
            continue;
        };
        if !tx.has_paid(&entry.plan.terms, &recipient.key)? {
            let is_flagged =
                (entry.plan.view.warnings.iter()).any(|it| it.contains(&recipient.shown));
            if !recipient.is_explained && !is_flagged && spend.is_listed().is_none() {
                stranger = Some("This key has not paid this recipient before.".to_owned());
            }
        } else if earlier.is_none() && spend.amount != BigUint::ZERO {
            earlier = tx
                .equal_payment(&entry.plan.terms, spend)?
                .map(|(id, paid)| {
                    let ago = roughly(entry.plan.time.since(paid));
                    let warning = format!("This recipient was paid this same amount {ago} ago.");
                    (warning, earlier_fact(&id, paid))
                });
        }
    }
    let (warning, fact) = earlier.unzip();
    Ok((
        warning.into_iter().chain(stranger).collect(),
        fact.into_iter().collect(),
    ))
}
