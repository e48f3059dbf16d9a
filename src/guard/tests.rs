//! The guard against a chain that only counts what is signed, on a paused clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::time::sleep;

use super::admission::REPEAT_WINDOW;
use super::limits::DAY;
use super::waiting::{LEAST_TIME_TO_READ, MOST_OPEN, TICKET_LIFE};
use super::*;
use crate::base::amount::Unit;
use crate::base::time::Timestamp;
use crate::base::{Code, Error, Json, Reply, Result, Sent};

const FORM: Asking = Asking {
    place: "form",
    if_unanswered: "Try the page.",
};
const NOON: Timestamp = Timestamp(1_800_000_000_000_000_000);
const SECOND: Duration = Duration::from_secs(1);

type Settle = fn() -> Settled<Reply>;

#[derive(Clone)]
struct Transfer {
    terms: Terms,
    payload: Payload,
    role: Role,
    time: Timestamp,
    recheck: Result<()>,
    settle: Settle,
    signatures: Arc<AtomicUsize>,
}

impl Transfer {
    fn of(amount: u8) -> Self {
        let payload = Payload {
            target: "ledger".to_owned(),
            method: "transfer".to_owned(),
            bytes: vec![amount],
        };
        let (meter, recipient) = ("token".to_owned(), Some(recipient("friend")));
        let spend = Spend {
            meter,
            kind: SpendKind::Payment,
            unit: Unit::new("T", 0),
            amount: amount.into(),
            recipient,
            limits: Limits::default(),
        };
        Self {
            terms: Terms {
                signer: "me".to_owned(),
                network: "test".to_owned(),
                code: "v1".to_owned(),
                order: Order::Any,
                spends: vec![spend],
                slots: vec![Slot::exact(payload.clone())],
            },
            payload,
            role: Role::Main,
            time: NOON,
            recheck: Ok(()),
            settle: || Settled::Succeeded(Reply::local(Json::Null)),
            signatures: Arc::default(),
        }
    }

    fn plan_with<F>(&self, job: impl FnOnce(Road) -> F + Send + 'static) -> Plan
    where
        F: Future<Output = Result<Reply>> + Send + 'static,
    {
        let call = CallId::new(
            "me",
            "test",
            "ledger",
            "transfer",
            &hex::encode(&self.payload.bytes),
        );
        Plan::new(call, self.terms.clone(), View::default(), self.time, job)
    }

    /// With limits of 10 a call and 15 a day, to "friend" alone.
    fn limited(amount: u8) -> Self {
        let mut transfer = Self::of(amount);
        let recipients = Some(["friend".to_owned()].into());
        transfer.terms.spends[0].limits = Limits {
            per_call: Some(10_u8.into()),
            per_day: Some(15_u8.into()),
            recipients,
        };
        transfer
    }

    fn plan(&self) -> Plan {
        let step = self.clone();
        self.plan_with(|mut road| async move { road.send(&step).await })
    }

    fn signed(&self) -> usize {
        self.signatures.load(Ordering::SeqCst)
    }
}

/// Rechecking and sending each take a second.
impl Step for Transfer {
    type Checked = ();
    type Request = ();
    type Output = Reply;

    fn call(&self) -> (&str, &str, &Payload) {
        (&self.terms.signer, &self.terms.network, &self.payload)
    }

    fn role(&self) -> Role {
        self.role
    }

    async fn recheck(&self, _: Option<Json>) -> Result<()> {
        sleep(SECOND).await;
        self.recheck.clone()
    }

    fn sign(&self, _: Permit, (): ()) -> Result<Signed<()>> {
        self.signatures.fetch_add(1, Ordering::SeqCst);
        Ok(Signed {
            request: (),
            request_id: format!("request {}", hex::encode(crate::base::random::<8>()?)),
            time: self.time,
            recovery: Json::Null,
        })
    }

    async fn send(&self, _: Receipt<()>, progress: Progress<'_>) -> Settled<Reply> {
        assert!(progress.0.summary().request_id.is_some());
        sleep(SECOND).await;
        (self.settle)()
    }
}

fn recipient(name: &str) -> Recipient {
    Recipient {
        key: name.to_owned(),
        shown: name.to_uppercase(),
    }
}

fn new_guard() -> Guard {
    Guard::new(Journal::in_memory(), Vec::new())
}

async fn submit(guard: &Guard, plan: Plan) -> Submission {
    guard.submit(plan, Ok(FORM)).await.unwrap()
}

async fn open(guard: &Guard, plan: Plan) -> (Write, Ticket) {
    let submission = submit(guard, plan).await;
    assert!(!submission.joined);
    (submission.write, submission.ticket.unwrap())
}

async fn approve(guard: &Guard, plan: Plan) -> Write {
    let (write, ticket) = open(guard, plan).await;
    assert!(guard.decide(&ticket, Verdict::Approved));
    write
}

/// The code with which `transfer` is refused before anyone is asked, if it is.
async fn refusal(guard: &Guard, transfer: &Transfer) -> Option<Code> {
    match guard.submit(transfer.plan(), Ok(FORM)).await {
        Ok(submission) => {
            submission.write.cancel();
            None
        }
        Err(error) => Some(error.code),
    }
}

async fn ending(write: &Write) -> (State, Option<(Code, Sent)>) {
    let outcome = write.outcome().await;
    (
        outcome.write.state,
        outcome.result.err().map(|error| (error.code, error.sent)),
    )
}

fn fault() -> Error {
    Error::new(Code::Rejected, "no")
}

#[tokio::test(start_paused = true)]
async fn a_ticket_works_once() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    let (write, ticket) = open(&guard, transfer.plan()).await;
    assert!(guard.decide(&ticket, Verdict::Approved));
    assert!(!guard.decide(&ticket, Verdict::Approved));
    assert_eq!(ending(&write).await, (State::Succeeded, None));
    assert_eq!(transfer.signed(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_no_spends_the_ticket_too() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    let (write, ticket) = open(&guard, transfer.plan()).await;
    assert!(guard.decide(&ticket, Verdict::NotApproved("no".to_owned())));
    assert!(!guard.decide(&ticket, Verdict::Approved));
    assert_eq!(
        ending(&write).await,
        (State::Declined, Some((Code::NotApproved, Sent::No)))
    );
    assert_eq!(transfer.signed(), 0);
}

#[tokio::test(start_paused = true)]
async fn ten_minutes_of_silence_expire_a_write() {
    assert_eq!(TICKET_LIFE, Duration::from_secs(10 * 60));
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    let (write, ticket) = open(&guard, transfer.plan()).await;
    sleep(TICKET_LIFE - SECOND).await;
    assert!(guard.is_open(&ticket));
    sleep(2 * SECOND).await;
    assert!(!guard.decide(&ticket, Verdict::Approved));
    assert_eq!(
        ending(&write).await,
        (State::Expired, Some((Code::NotApproved, Sent::No)))
    );
    assert!(
        write
            .outcome()
            .await
            .result
            .unwrap_err()
            .message
            .ends_with(FORM.if_unanswered)
    );
    assert_eq!(transfer.signed(), 0);
}

#[tokio::test(start_paused = true)]
async fn one_write_too_many_expires_the_oldest() {
    let guard = new_guard();
    let mut opened = Vec::new();
    for amount in (0..).take(MOST_OPEN + 1) {
        opened.push(open(&guard, Transfer::of(amount).plan()).await);
    }
    assert!(!guard.decide(&opened[0].1, Verdict::Approved));
    assert_eq!(ending(&opened[0].0).await.0, State::Expired);
    assert!(opened[1..].iter().all(|(_, ticket)| guard.is_open(ticket)));
}

#[tokio::test(start_paused = true)]
async fn cancelling_stops_a_write_only_before_its_signature() {
    for (after, state, signatures) in [
        (SECOND / 2, State::Refused, 0),
        (SECOND * 3 / 2, State::Succeeded, 1),
    ] {
        let transfer = Transfer::of(1);
        let write = approve(&new_guard(), transfer.plan()).await;
        sleep(after).await;
        write.cancel();
        assert_eq!(
            (ending(&write).await.0, transfer.signed()),
            (state, signatures)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_recheck_signs_nothing() {
    let transfer = Transfer {
        recheck: Err(Error::new(Code::CodeChanged, "upgraded")),
        ..Transfer::of(1)
    };
    let write = approve(&new_guard(), transfer.plan()).await;
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::CodeChanged, Sent::No)))
    );
    assert_eq!(transfer.signed(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_job_cannot_sign_outside_its_terms() {
    let alterations: [fn(&mut Transfer); 6] = [
        |step| step.terms.signer.push('!'),
        |step| step.terms.network.push('!'),
        |step| step.payload.target.push('!'),
        |step| step.payload.method.push('!'),
        |step| step.payload.bytes.push(0),
        |step| step.role = Role::CleanUp,
    ];
    for alter in alterations {
        let approved = Transfer::of(1);
        let mut other = approved.clone();
        alter(&mut other);
        let write = approve(
            &new_guard(),
            approved.plan_with(|mut road| async move { road.send(&other).await }),
        )
        .await;
        assert_eq!(
            ending(&write).await,
            (State::Refused, Some((Code::TermsChanged, Sent::No)))
        );
        assert_eq!(approved.signed(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn steps_keep_their_order_and_their_bounds() {
    use Role::{CleanUp, Main, Preparation};

    let at_most_five = |bytes: &[u8]| (bytes[0] <= 5).then_some(()).ok_or_else(differs);
    for (steps, signed) in [
        (&[(Preparation, 1), (Main, 5), (CleanUp, 1)][..], 3),
        (&[(Main, 2)], 1),
        (&[(Preparation, 1), (Main, 6), (CleanUp, 1)], 2),
        (&[(Main, 6), (Main, 5)], 0),
        (&[(Main, 1), (Preparation, 1)], 1),
        (&[(CleanUp, 1), (Main, 1)], 1),
    ] {
        let mut transfer = Transfer::of(1);
        let slot = |role| {
            Slot::within(
                "ledger".to_owned(),
                "transfer".to_owned(),
                role,
                at_most_five,
            )
        };
        transfer.terms.slots = [Preparation, Main, CleanUp].map(slot).into();
        let mut step = transfer.clone();
        let plan = transfer.plan_with(move |mut road| async move {
            for &(role, byte) in steps {
                (step.role, step.payload.bytes) = (role, vec![byte]);
                let _ = road.send(&step).await;
            }
            Ok(Reply::local(Json::Null))
        });
        ending(&approve(&new_guard(), plan).await).await;
        assert_eq!(transfer.signed(), signed, "{steps:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_slot_is_signed_once() {
    let transfer = Transfer::of(1);
    let step = transfer.clone();
    let twice = transfer.plan_with(|mut road| async move {
        road.send(&step).await?;
        road.send(&step).await
    });
    let write = approve(&new_guard(), twice).await;
    assert_eq!(
        ending(&write).await,
        (State::Failed, Some((Code::TermsChanged, Sent::Yes)))
    );
    assert_eq!(transfer.signed(), 1);
}

#[tokio::test(start_paused = true)]
async fn state_and_sent_follow_the_evidence() {
    let cases: [(Settle, _, _); 5] = [
        (|| Settled::Failed(fault()), State::Failed, Sent::Yes),
        (|| Settled::Unreadable(fault()), State::Unknown, Sent::Yes),
        (|| Settled::NeverRan(fault()), State::NeverRan, Sent::No),
        (|| Settled::Unknown(fault()), State::Unknown, Sent::Unknown),
        (
            || panic!("a fault after the signature"),
            State::Unknown,
            Sent::Unknown,
        ),
    ];
    for (settle, state, sent) in cases {
        let write = approve(
            &new_guard(),
            Transfer {
                settle,
                ..Transfer::of(1)
            }
            .plan(),
        )
        .await;
        let (ended, error) = ending(&write).await;
        assert_eq!((ended, error.unwrap().1), (state, sent));
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_call_joins_an_open_or_running_write() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    let (write, ticket) = open(&guard, transfer.plan()).await;
    let while_open = submit(&guard, transfer.plan()).await;
    assert_eq!(
        (while_open.joined, while_open.ticket.as_ref()),
        (true, Some(&ticket))
    );
    assert!(!submit(&guard, Transfer::of(2).plan()).await.joined);

    guard.decide(&ticket, Verdict::Approved);
    sleep(SECOND).await;
    let while_running = submit(&guard, transfer.plan()).await;
    assert_eq!((while_running.joined, while_running.ticket), (true, None));
    assert_eq!(
        while_running.write.outcome().await.write.id,
        write.summary().id
    );
    assert_eq!(transfer.signed(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_open_write_is_replaced_if_its_code_or_its_time_is_gone() {
    for (code, wait) in [
        ("v2", SECOND),
        ("v1", TICKET_LIFE - LEAST_TIME_TO_READ + SECOND),
    ] {
        let (guard, mut transfer) = (new_guard(), Transfer::of(1));
        let (first, ticket) = open(&guard, transfer.plan()).await;
        sleep(wait).await;
        transfer.terms.code = code.to_owned();
        open(&guard, transfer.plan()).await;
        assert!(!guard.decide(&ticket, Verdict::Approved));
        assert_eq!(ending(&first).await.0, State::Expired);
    }
}

#[tokio::test(start_paused = true)]
async fn a_ticket_is_not_handed_to_another_place() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    guard
        .submit(
            transfer.plan(),
            Ok(Asking {
                place: "page",
                ..FORM
            }),
        )
        .await
        .unwrap();
    let joined = submit(&guard, transfer.plan()).await;
    assert_eq!((joined.joined, joined.ticket), (true, None));
}

#[tokio::test(start_paused = true)]
async fn a_repeat_is_pointed_out_for_as_long_as_it_matters() {
    let cases: [(Settle, _, _); 5] = [
        (Transfer::of(1).settle, Some("succeeded"), None),
        (|| Settled::Failed(fault()), Some("in part"), None),
        (
            || Settled::Unknown(fault()),
            Some("may have run"),
            Some("may have run"),
        ),
        (|| Settled::Void(fault()), None, None),
        (|| Settled::NeverRan(fault()), None, None),
    ];
    for (settle, soon, later) in cases {
        let (guard, transfer) = (
            new_guard(),
            Transfer {
                settle,
                ..Transfer::of(1)
            },
        );
        approve(&guard, transfer.plan()).await.outcome().await;
        for (after, expected) in [(REPEAT_WINDOW, soon), (REPEAT_WINDOW + 3 * SECOND, later)] {
            let (write, _) = open(
                &guard,
                Transfer {
                    time: NOON + after,
                    ..transfer.clone()
                }
                .plan(),
            )
            .await;
            write.cancel();
            let warning = write
                .view()
                .warnings
                .iter()
                .find(|warning| warning.contains("same call"));
            assert_eq!(warning.is_some(), expected.is_some());
            assert!(
                warning
                    .zip(expected)
                    .is_none_or(|(warning, words)| warning.contains(words))
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn limits_hold_to_the_unit_and_roll_with_the_chains_clock() {
    let guard = new_guard();
    assert_eq!(
        refusal(&guard, &Transfer::limited(11)).await,
        Some(Code::TxCapExceeded)
    );
    let mut stranger = Transfer::limited(1);
    stranger.terms.spends[0].recipient = Some(recipient("stranger"));
    assert_eq!(
        refusal(&guard, &stranger).await,
        Some(Code::RecipientNotAllowed)
    );

    assert_eq!(
        ending(&approve(&guard, Transfer::limited(10).plan()).await)
            .await
            .0,
        State::Succeeded
    );
    assert_eq!(refusal(&guard, &Transfer::limited(5)).await, None);
    // A spend counts from when it ended, which is after the recheck and the sending.
    let spent = NOON + 2 * SECOND;
    for (time, expected) in [
        (NOON, Some(Code::DailyCapExceeded)),
        (NOON - 2 * DAY, Some(Code::DailyCapExceeded)),
        (spent + (DAY - SECOND), Some(Code::DailyCapExceeded)),
        (spent + (DAY + SECOND), None),
    ] {
        assert_eq!(
            refusal(
                &guard,
                &Transfer {
                    time,
                    ..Transfer::limited(6)
                }
            )
            .await,
            expected,
            "{time}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn two_open_approvals_cannot_both_take_the_last_of_a_limit() {
    let (guard, late) = (new_guard(), Transfer::limited(9));
    let (write, ticket) = open(&guard, late.plan()).await;
    approve(&guard, Transfer::limited(10).plan())
        .await
        .outcome()
        .await;
    guard.decide(&ticket, Verdict::Approved);
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::DailyCapExceeded, Sent::No)))
    );
    assert_eq!(late.signed(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_spend_is_released_only_on_proof() {
    let cases: [(Settle, _); 7] = [
        (|| Settled::AlreadyDone(Reply::local(Json::Null)), true),
        (|| Settled::Void(fault()), true),
        (|| Settled::NeverRan(fault()), true),
        (|| Settled::Failed(fault()), false),
        (|| Settled::Unreadable(fault()), false),
        (|| Settled::Forgotten(fault()), false),
        (|| Settled::Unknown(fault()), false),
    ];
    for (settle, released) in cases {
        let guard = new_guard();
        approve(
            &guard,
            Transfer {
                settle,
                ..Transfer::limited(10)
            }
            .plan(),
        )
        .await
        .outcome()
        .await;
        assert_eq!(
            refusal(&guard, &Transfer::limited(6)).await.is_none(),
            released
        );
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_routine_write_with_every_limit_and_no_past_goes_unasked() {
    let guard = new_guard();
    let unasked = async |transfer: &Transfer, routine| {
        let mut plan = transfer.plan();
        plan.routine = routine;
        let write = guard
            .submit(plan, Err(Error::new(Code::NotApproved, "nobody")))
            .await
            .ok()?
            .write;
        Some(ending(&write).await.0)
    };
    let (mut without_list, mut without_spend) = (Transfer::limited(1), Transfer::limited(1));
    without_list.terms.spends[0].limits.recipients = None;
    without_spend.terms.spends.clear();
    let transfer = Transfer::limited(1);
    for (transfer, routine) in [
        (&without_list, true),
        (&without_spend, true),
        (&transfer, false),
    ] {
        assert_eq!(unasked(transfer, routine).await, None);
    }
    assert_eq!(unasked(&transfer, true).await, Some(State::Succeeded));
    assert_eq!(unasked(&transfer, true).await, None);
    assert_eq!(transfer.signed(), 1);
}

/// Journals hold these, so a change would let a retry across an upgrade pay twice.
#[test]
fn a_call_id_is_fixed() {
    insta::assert_snapshot!(CallId::new("signer", "network", "target", "method", "{}"));
}
