//! The two checks of a write against the journal: before anyone is asked, and after the yes.
//! Each runs inside one transaction, so two processes cannot both pass it.

use std::collections::HashMap;
use std::time::Duration;

use num_bigint::BigUint;

use super::journal::{Book, Claim, Entry, SameCall};
use super::{Fact, Spend, State, turns};
use crate::base::time::Timestamp;
use crate::base::{Code, Error, Result};

/// For this long after it ran, the same call is asked about as a repeat.
pub const REPEAT_WINDOW: Duration = Duration::from_secs(600);

/// Who approved a write that nobody was asked about.
pub const LIMITS: &str = "limits";
pub const WAIVER: &str = "skip-local-approval";

pub enum Admission {
    /// Another process has the same call, as the write with this id and in this state.
    Elsewhere(String, State),
    Admitted(Admitted),
}

pub struct Admitted {
    pub claim: Claim,
    pub unattended: bool,
    pub warnings: Vec<String>,
    pub evidence: Vec<Fact>,
    /// The ids of the same calls that the warnings account for.
    pub seen: Vec<String>,
}

/// `cannot_ask` is why no person can be asked, if so.
pub fn admit(book: &Book<'_>, entry: &Entry, cannot_ask: Option<Error>) -> Result<Admission> {
    let same = same_calls(book, entry, entry.time)?;
    if let Some(running) = same
        .iter()
        .find(|other| other.state == State::Sending && book.is_claimed(&other.id))
    {
        return Ok(Admission::Elsewhere(running.id.clone(), running.state));
    }
    // One whose outcome is unknown matters most, however old it is.
    let earlier = same
        .iter()
        .find(|other| other.is_unknown())
        .or(same.first());
    let mut warnings: Vec<_> = earlier
        .iter()
        .map(|earlier| repeat_warning(earlier, entry))
        .collect();
    let spends: Vec<_> = entry.spends(false).collect();
    let bounded = !spends.is_empty() && spends.iter().all(|spend| spend.limits.is_complete());
    let unattended =
        entry.waived || (entry.routine && (bounded || entry.curated) && earlier.is_none());
    // Admitted beside it, this write would only be refused when it came to reserve.
    // Nor may it go ahead of a person who is being asked about this very call, and may say no.
    if unattended && let Some(id) = book.admitted_call(entry.call)? {
        return Ok(Admission::Elsewhere(id, State::AwaitingApproval));
    }
    check_limits(book, entry, unattended)?;
    if let Some(error) = cannot_ask.filter(|_| !unattended) {
        return Err(earlier.map_or(error.clone(), |earlier| unasked_repeat(earlier, &error)));
    }
    for recipient in spends.iter().filter_map(|spend| spend.recipient.as_ref()) {
        if !entry.curated && !book.has_paid(&entry.terms, &recipient.key)? {
            warnings.push("This key has not paid this recipient before.".to_owned());
            break;
        }
    }

    Ok(Admission::Admitted(Admitted {
        claim: book.open_write(entry)?,
        unattended,
        warnings,
        evidence: earlier
            .map(|earlier| Fact::new("Earlier", format!("write {}", earlier.id)))
            .into_iter()
            .collect(),
        seen: same.into_iter().map(|other| other.id).collect(),
    }))
}

/// Spends the limits, unless something has happened that the approval did not know of.
pub fn reserve(
    book: &Book<'_>,
    entry: &Entry,
    seen: &[String],
    approver: &str,
    now: Timestamp,
) -> Result<()> {
    // From the plan's own time, which is earlier than `now` and so lets less through.
    if let Some(new) = same_calls(book, entry, entry.time)?
        .iter()
        .find(|other| !seen.contains(&other.id))
    {
        let message = format!(
            "The same call was sent meanwhile, as write {}, so this one was not. write_status tells what became of it.",
            new.id
        );
        return Err(Error::new(Code::TermsChanged, message));
    }
    turns::refuse_if_unsettled(book, &entry.terms)?;
    check_limits(book, entry, approver == LIMITS)?;
    book.reserve(entry, approver, approver == LIMITS, now)
}

/// Newest first: those that may yet run, and those that ran lately and may have changed something.
fn same_calls(book: &Book<'_>, entry: &Entry, now: Timestamp) -> Result<Vec<SameCall>> {
    let mut same = book.same_calls(entry.call)?;
    same.retain(|other| {
        other.is_unknown() || other.ended.is_some_and(|ended| now < ended + REPEAT_WINDOW)
    });
    Ok(same)
}

fn check_limits(book: &Book<'_>, entry: &Entry, unattended: bool) -> Result<()> {
    // One write can spend an asset twice, as by paying it and granting an allowance of it.
    let mut own = HashMap::<&str, (BigUint, BigUint)>::new();
    entry.spends(unattended).try_for_each(|spend| {
        let (total, new) = own.entry(&spend.meter).or_default();
        *total += &spend.amount;
        *new += &spend.amount - book.covered(entry, spend)?;
        let spent = book.spent(
            &spend.meter,
            &entry.terms.signer,
            entry.time,
            entry.repeats.as_deref(),
        )?;
        Spend {
            amount: total.clone(),
            ..spend.clone()
        }
        .check(&spent, new)
    })
}

/// It ends on what became of the first, or a model could take "nothing was sent" for "unpaid".
fn unasked_repeat(earlier: &SameCall, cannot_ask: &Error) -> Error {
    let fate = if earlier.state == State::Succeeded {
        "already succeeded"
    } else {
        "may have run already"
    };
    let message = format!(
        "A repeat always needs a person. {cannot_ask} This same call {fate}, as write {}: do not call again.",
        earlier.id
    );
    Error::new(cannot_ask.code, message)
}

/// Short enough for one row of a form.
fn repeat_warning(earlier: &SameCall, entry: &Entry) -> String {
    let seconds = earlier
        .ended
        .map_or(0, |ended| entry.time.since(ended).as_secs());
    match earlier.state {
        State::Succeeded => {
            format!("This same call succeeded {seconds} s ago. A yes runs it again.")
        }
        State::Failed => {
            format!("This same call failed {seconds} s ago, but may have run in part.")
        }
        _ if entry.repeats.is_some() => {
            "This same call may have run. The ledger should refuse a copy.".to_owned()
        }
        _ => "This same call may have run already. A yes could run it twice.".to_owned(),
    }
}
