//! What an update's outcome means, and what it moved.

use std::time::Duration;

use candid::Principal;
use chaingate_core::amount::Unit;
use chaingate_core::{Code, Error, Json, Reply, Trust};
use chaingate_guard::{Evidence, Moved, Payload, StepOutcome};
use chaingate_target::{Interface, Method};
use tokio::time::timeout;

use crate::binding::Binding;
use crate::deployment::Deployment;
use crate::ledger::{self, Finding, Movement, Operation, Withdrawal};
use crate::settle::{SignedUpdate, UpdateOutcome};
use crate::{cmc, reject};

/// A call that arrived in time can still wait this long for its turn.
const QUEUE_TIME: Duration = Duration::from_secs(600);
const SEARCH_WAIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy)]
pub struct Called<'a> {
    pub binding: &'a Binding,
    pub method: &'a Method,
    pub signer: Principal,
    pub bytes: &'a [u8],
}

impl<'a> Called<'a> {
    /// `None` if the interface has no such method.
    pub fn new(binding: &'a Binding, signer: Principal, payload: &'a Payload) -> Option<Self> {
        Some(Self {
            binding,
            method: binding.method(&payload.method)?,
            signer,
            bytes: &payload.bytes,
        })
    }
}

/// Only a reply, a reject or a search of a ledger's blocks needs `called`.
pub async fn judge(
    outcome: UpdateOutcome,
    called: Option<Called<'_>>,
    signed: &SignedUpdate,
) -> (StepOutcome<Reply>, Evidence) {
    let payment = called.and_then(|called| {
        let (ledger, operation) = (called.binding.ledger()?, Operation::of(called.method)?);
        let movement = Movement::read(operation, called.signer, called.bytes).ok()??;
        Some((called, ledger, operation, movement))
    });
    // A ledger that archives blocks can trap after it has paid, and only its blocks show that.
    let is_open = match &outcome {
        UpdateOutcome::Forgotten => true,
        UpdateOutcome::Rejected(rejection) => reject::is_trap(rejection),
        UpdateOutcome::Replied(_) | UpdateOutcome::Refused(_) | UpdateOutcome::NeverRan(_) => false,
    };
    let mut settled = conclude(outcome, called.map(|it| (it.binding, it.method)));
    let Some((called, ledger, operation, movement)) = payment else {
        let evidence =
            withdrawn(called.filter(|_| matches!(settled, StepOutcome::Succeeded(_)))).await;
        return (settled, evidence.unwrap_or_default());
    };
    if is_open && !matches!(settled, StepOutcome::AlreadyDone(_)) {
        let search = ledger.find(&movement, signed.time..=signed.expiry + QUEUE_TIME);
        settled = match (timeout(SEARCH_WAIT, search).await, settled) {
            (Ok(Ok(Finding::Paid(block))), _) => StepOutcome::Succeeded(found_in(block)),
            (Ok(Ok(Finding::Absent)), StepOutcome::Forgotten(_)) => {
                StepOutcome::NeverRan(Error::new(
                    Code::Unreachable,
                    "The update has expired, and the ledger's blocks show that it moved nothing. It is safe to call again.",
                ))
            }
            (Ok(Ok(_)), settled) => settled,
            _ => StepOutcome::Unknown(unknown(
                "The ledger's blocks, which would say whether it paid, could not be read",
            )),
        };
    }

    let mut evidence = Evidence::default();
    if matches!(
        settled,
        StepOutcome::Succeeded(_) | StepOutcome::AlreadyDone(_)
    ) {
        let unit = ledger
            .unit()
            .await
            .unwrap_or_else(|_| Unit::new("units", 0));
        let Movement {
            amount, from, fee, ..
        } = &movement;
        let asset = called.binding.deployment.id;
        evidence.moved.extend(
            (operation != Operation::Approve)
                .then(|| Moved::new(asset, &unit, amount, from, movement.payee())),
        );
        evidence.fee = fee
            .as_ref()
            .filter(|_| matches!(settled, StepOutcome::Succeeded(_)))
            .map(|it| unit.format(it));
    }
    if let StepOutcome::Succeeded(reply) | StepOutcome::AlreadyDone(reply) = &mut settled {
        mint_if_due(&called.binding.deployment, &movement, reply).await;
    }
    (settled, evidence)
}

/// What a call of the cycles ledger that succeeded has moved, if it is a withdrawal.
async fn withdrawn(called: Option<Called<'_>>) -> Option<Evidence> {
    let Called {
        binding,
        method,
        signer,
        bytes,
    } = called?;
    let ledger = binding.ledger().filter(|it| it.withdraws(method))?;
    let Withdrawal { from, to, amount } = Withdrawal::read(signer, bytes)?;
    let moved = Moved::new(
        binding.deployment.id,
        &ledger.unit().await.ok()?,
        &amount,
        from,
        to,
    );
    Some(Evidence {
        moved: vec![moved],
        ..Evidence::default()
    })
}

/// It takes no signature, so recovery finishes a top-up too.
async fn mint_if_due(ledger: &Deployment, payment: &Movement, reply: &mut Reply) {
    let block = reply.result.as_str().and_then(|it| it.parse().ok());
    if let Some((canister, block)) = cmc::topped_up(ledger, payment).zip(block) {
        match cmc::notify(ledger, canister, block).await {
            Ok(minted) => reply.formatted = Some(cmc::cycles(minted)),
            Err(error) => reply.warnings.push(format!("The ICP is paid. {error}")),
        }
    } else if cmc::has_top_up_memo(ledger, payment) {
        reply.warnings.push("This pays for a canister that is not listed, so no cycles were asked for. Give this block to canister_top_up where it is listed, or to the minting canister's notify_top_up.".to_owned());
    }
}

fn found_in(block: u64) -> Reply {
    Reply {
        trust: Some(Trust::Certified),
        ..Reply::local(block.to_string().into())
    }
}

fn conclude(outcome: UpdateOutcome, called: Option<(&Binding, &Method)>) -> StepOutcome<Reply> {
    let payment = called.and_then(|(binding, method)| {
        Operation::of(method)
            .filter(|_| ledger::is_ledger(binding.service().methods().iter().map(|it| &*it.name)))
    });
    let unless_duplicate = |error: Error, otherwise: fn(Error) -> StepOutcome<Reply>| match payment
        .and_then(|operation| ledger::duplicate_of(operation, &error))
    {
        Some(block) => StepOutcome::AlreadyDone(already_succeeded(block)),
        None => otherwise(error),
    };
    match outcome {
        UpdateOutcome::Replied(reply) => {
            let gone = || Error::internal("a reply has no method");
            let answer = called
                .ok_or_else(gone)
                .and_then(|(binding, method)| binding.interpret(method, &reply, Trust::Certified));
            match answer {
                Ok(reply) => StepOutcome::Succeeded(reply),
                Err(error) if error.code != Code::MethodError => {
                    StepOutcome::Unreadable(error.about("The update ran, so do not call again"))
                }
                // By the standards, a ledger that answers with an error has moved nothing.
                Err(error) if payment.is_some() => unless_duplicate(error, StepOutcome::Void),
                Err(error) if is_unburnt(called, &error) => {
                    match ledger::duplicate_of(Operation::Transfer, &error) {
                        Some(block) => StepOutcome::AlreadyDone(already_succeeded(block)),
                        None => StepOutcome::Void(error),
                    }
                }
                Err(error) => StepOutcome::Failed(error),
            }
        }
        UpdateOutcome::Rejected(rejection) => match (
            reject::explain_update(&rejection),
            reject::may_have_run(&rejection),
        ) {
            (error, false) => StepOutcome::Void(error),
            // A standard ledger pays in one message, and a trap undoes all of that.
            (_, true) if payment.is_some() && reject::is_trap(&rejection) => {
                unless_duplicate(reject::explain_trap(&rejection), StepOutcome::Void)
            }
            // Left unknown, a retry reuses these bytes.
            (error, true) if payment.is_some() => unless_duplicate(error, StepOutcome::Unreadable),
            (error, true) => StepOutcome::Failed(error),
        },
        UpdateOutcome::Refused(mut refusal) => {
            refusal.note("That is one node's word. The update expires within two minutes, and write_status then shows whether it ran.");
            StepOutcome::Unknown(refusal.transient(false))
        }
        UpdateOutcome::NeverRan(trouble) => {
            let silence = || {
                Error::new(
                    Code::Unreachable,
                    "No node said why. It is safe to call again.",
                )
            };
            let mut error = trouble
                .unwrap_or_else(silence)
                .about("The update expired and never ran");
            if let Some(detail) = &mut error.detail {
                detail["ran"] = "no".into();
            }
            StepOutcome::NeverRan(error)
        }
        UpdateOutcome::Forgotten => StepOutcome::Forgotten(unknown(
            "The network no longer knows what became of the update",
        )),
    }
}

/// Whether it is a withdrawal of cycles that was refused before anything was taken.
fn is_unburnt(called: Option<(&Binding, &Method)>, error: &Error) -> bool {
    called.is_some_and(|(binding, method)| binding.ledger().is_some_and(|it| it.withdraws(method)))
        && error
            .detail
            .as_ref()
            .is_some_and(|it| it["tag"] != "FailedToWithdraw" && it["tag"] != "GenericError")
}

fn already_succeeded(block: Json) -> Reply {
    let warning =
        "This call already succeeded, in the block that `result` gives. Nothing more was paid.";
    Reply {
        trust: Some(Trust::Certified),
        warnings: vec![warning.to_owned()],
        ..Reply::local(block)
    }
}

pub fn unknown(cause: &str) -> Error {
    let message = format!(
        "{cause}. It may have run. Do not call again unasked: read the canister's state to find out."
    );
    Error::new(Code::OutcomeUnknown, message)
}
