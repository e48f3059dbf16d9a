//! The guard against a chain that only counts what is signed, on a paused clock.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::time::sleep;

use super::waiting::{MOST_OPEN, TICKET_LIFE};
use super::write::State;
use super::*;
use crate::base::{Code, Error, Json, Reply, Result, Sent};

const SECOND: Duration = Duration::from_secs(1);

type Settle = fn() -> Settled<Reply>;

#[derive(Clone)]
struct Transfer {
    terms: Terms,
    recheck: Result<()>,
    settle: Settle,
    signatures: Arc<AtomicUsize>,
}

impl Transfer {
    fn of(amount: u8) -> Self {
        let slot = Slot {
            target: "ledger".to_owned(),
            method: "transfer".to_owned(),
            bytes: vec![amount],
        };
        Self {
            terms: Terms {
                signer: "me".to_owned(),
                network: "test".to_owned(),
                slots: vec![slot],
            },
            recheck: Ok(()),
            settle: || Settled::Succeeded(Reply::local(Json::Null)),
            signatures: Arc::default(),
        }
    }

    fn plan_with<F>(&self, job: impl FnOnce(Road) -> F + Send + 'static) -> Plan
    where
        F: Future<Output = Result<Reply>> + Send + 'static,
    {
        let view = View {
            headline: String::new(),
            warnings: vec![],
            facts: vec![],
            arguments: String::new(),
            evidence: vec![],
        };
        Plan::new(self.terms.clone(), view, job)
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
    type Signed = ();
    type Output = Reply;

    fn call(&self) -> (&str, &str, &Slot) {
        (
            &self.terms.signer,
            &self.terms.network,
            &self.terms.slots[0],
        )
    }

    async fn recheck(&self) -> Result<()> {
        sleep(SECOND).await;
        self.recheck.clone()
    }

    fn sign(&self, _: Permit, (): ()) -> Result<(String, ())> {
        self.signatures.fetch_add(1, Ordering::SeqCst);
        Ok(("request".to_owned(), ()))
    }

    async fn send(&self, _: Receipt<()>, progress: Progress<'_>) -> Settled<Reply> {
        assert_eq!(progress.0.summary().request_id.as_deref(), Some("request"));
        sleep(SECOND).await;
        (self.settle)()
    }
}

fn open(guard: &Guard, plan: Plan) -> (Write, Ticket) {
    let submission = guard.submit(plan).unwrap();
    assert!(!submission.joined);
    (submission.write, submission.ticket.unwrap())
}

fn approve(guard: &Guard, plan: Plan) -> Write {
    let (write, ticket) = open(guard, plan);
    assert!(guard.decide(&ticket, Verdict::Approved));
    write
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
    let (guard, transfer) = (Guard::default(), Transfer::of(1));
    let (write, ticket) = open(&guard, transfer.plan());
    assert!(guard.decide(&ticket, Verdict::Approved));
    assert!(!guard.decide(&ticket, Verdict::Approved));
    assert_eq!(ending(&write).await, (State::Succeeded, None));
    assert_eq!(transfer.signed(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_no_spends_the_ticket_too() {
    let (guard, transfer) = (Guard::default(), Transfer::of(1));
    let (write, ticket) = open(&guard, transfer.plan());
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
    let (guard, transfer) = (Guard::default(), Transfer::of(1));
    let (write, ticket) = open(&guard, transfer.plan());
    sleep(TICKET_LIFE - SECOND).await;
    assert!(guard.is_open(&ticket));
    sleep(2 * SECOND).await;
    assert!(!guard.decide(&ticket, Verdict::Approved));
    assert_eq!(
        ending(&write).await,
        (State::Expired, Some((Code::NotApproved, Sent::No)))
    );
    assert_eq!(transfer.signed(), 0);
}

#[tokio::test(start_paused = true)]
async fn one_write_too_many_expires_the_oldest() {
    let guard = Guard::default();
    let opened: Vec<_> = (0..)
        .take(MOST_OPEN + 1)
        .map(|amount| open(&guard, Transfer::of(amount).plan()))
        .collect();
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
        let write = approve(&Guard::default(), transfer.plan());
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
    let write = approve(&Guard::default(), transfer.plan());
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::CodeChanged, Sent::No)))
    );
    assert_eq!(transfer.signed(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_job_cannot_sign_outside_its_terms() {
    let alterations: [fn(&mut Terms); 5] = [
        |terms| terms.signer.push('!'),
        |terms| terms.network.push('!'),
        |terms| terms.slots[0].target.push('!'),
        |terms| terms.slots[0].method.push('!'),
        |terms| terms.slots[0].bytes.push(0),
    ];
    for alter in alterations {
        let approved = Transfer::of(1);
        let mut other = approved.clone();
        alter(&mut other.terms);
        let write = approve(
            &Guard::default(),
            approved.plan_with(|mut road| async move { road.send(&other).await }),
        );
        assert_eq!(
            ending(&write).await,
            (State::Refused, Some((Code::TermsChanged, Sent::No)))
        );
        assert_eq!(approved.signed(), 0);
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
    let write = approve(&Guard::default(), twice);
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
            &Guard::default(),
            Transfer {
                settle,
                ..Transfer::of(1)
            }
            .plan(),
        );
        let (ended, error) = ending(&write).await;
        assert_eq!((ended, error.unwrap().1), (state, sent));
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_call_joins_an_open_or_running_write() {
    let (guard, transfer) = (Guard::default(), Transfer::of(1));
    let (write, ticket) = open(&guard, transfer.plan());
    let while_open = guard.submit(transfer.plan()).unwrap();
    assert_eq!(
        (while_open.joined, while_open.ticket.as_ref()),
        (true, Some(&ticket))
    );
    assert!(!guard.submit(Transfer::of(2).plan()).unwrap().joined);

    guard.decide(&ticket, Verdict::Approved);
    sleep(SECOND).await;
    let while_running = guard.submit(transfer.plan()).unwrap();
    assert_eq!((while_running.joined, while_running.ticket), (true, None));
    assert_eq!(
        while_running.write.outcome().await.write.id,
        write.summary().id
    );
    assert_eq!(transfer.signed(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_repeat_is_pointed_out_to_the_person() {
    let guard = Guard::default();
    let succeeds = Transfer::of(1);
    let is_lost = Transfer {
        settle: || Settled::Unknown(fault()),
        ..Transfer::of(2)
    };
    let warnings = async |transfer: &Transfer| {
        let (write, _) = open(&guard, transfer.plan());
        write.cancel();
        write.outcome().await;
        write.view().warnings.concat()
    };
    for transfer in [&succeeds, &is_lost] {
        assert_eq!(warnings(transfer).await, "");
        approve(&guard, transfer.plan()).outcome().await;
    }
    assert!(warnings(&succeeds).await.contains("succeeded"));
    sleep(TICKET_LIFE).await;
    assert_eq!(warnings(&succeeds).await, "");
    assert!(warnings(&is_lost).await.contains("may have run"));
}
