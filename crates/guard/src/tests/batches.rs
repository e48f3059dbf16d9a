//! What a batch does between its calls, which takes a clock that a test can move.

use std::time::Duration;

use chaingate_core::{Code, Sent};
use tokio::time::sleep;

use super::fake::*;
use crate::{Call, CallId, CleanUp, Guard, Key, Proposal, Role, Row, State};

fn batch(rows: Vec<Row>) -> Proposal {
    let call = CallId::of_batch(rows.iter().map(|it| it.proposal.plan.call));
    let calls = rows.into_iter().map(|it| Call::Planned(Box::new(it)));
    Proposal::batch(call, calls.collect()).unwrap()
}

fn in_turn(transfers: &[Transfer]) -> Proposal {
    batch(transfers.iter().map(|it| it.plan().into()).collect())
}

fn signed(transfers: &[Transfer]) -> Vec<usize> {
    transfers.iter().map(Transfer::signed).collect()
}

async fn ended(guard: &Guard, batch: Proposal) -> (State, Option<(Code, Sent)>) {
    let write = approve(guard, batch).await;
    let ending = ending(&write).await;
    assert_eq!(recorded(guard, &write.id()).await, ending);
    ending
}

#[tokio::test(start_paused = true)]
async fn it_stops_at_the_first_failure_and_frees_the_spends_of_the_rest() {
    for (settle, state, sent, counted) in [
        (VOID, State::Failed, Sent::Yes, 1),
        (UNKNOWN, State::Unknown, Sent::Unknown, 3),
    ] {
        let (guard, all) = (
            new_guard(),
            [
                Transfer::of(1),
                Transfer::of(2).ending(settle),
                Transfer::of(4),
            ],
        );
        assert_eq!(
            ended(&guard, in_turn(&all)).await,
            (state, Some((Code::Rejected, sent)))
        );
        assert_eq!(
            (signed(&all), spent(&guard).await),
            (vec![1, 1, 0], counted)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn limits_that_are_spent_while_it_waits_stop_all_of_it() {
    let (guard, all) = (new_guard(), [Transfer::limited(4), Transfer::limited(5)]);
    let (write, ticket) = open(&guard, in_turn(&all)).await;
    run(&guard, Transfer::limited(7).plan()).await;
    assert!(guard.decide(&ticket, crate::Verdict::Approved));
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::DailyCapExceeded, Sent::No)))
    );
    assert_eq!((signed(&all), spent(&guard).await), (vec![0, 0], 7));
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_stops_the_calls_that_are_not_signed() {
    let (guard, all) = (new_guard(), [Transfer::of(1), Transfer::of(2)]);
    let write = approve(&guard, in_turn(&all)).await;
    sleep(SIGNED).await;
    write.cancel();
    assert_eq!(
        ending(&write).await,
        (State::Failed, Some((Code::NotApproved, Sent::Yes)))
    );
    assert_eq!(signed(&all), [1, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_yes_lapses_once_ten_minutes_pass_between_two_calls() {
    for (minutes, last) in [(9, 1), (11, 0)] {
        let slow = |amount| Transfer {
            sending: Duration::from_secs(minutes * 60),
            ..Transfer::of(amount)
        };
        let (guard, all) = (new_guard(), [slow(1), slow(2), Transfer::of(3)]);
        approve(&guard, in_turn(&all)).await.outcome().await;
        assert_eq!(signed(&all), [1, last, last]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_clean_up_runs_only_after_a_grant_that_was_not_used() {
    for (grant, user, runs) in [
        (SUCCEEDED, VOID, 1),
        (UNKNOWN, SUCCEEDED, 1),
        (SUCCEEDED, SUCCEEDED, 0),
        (VOID, SUCCEEDED, 0),
    ] {
        let mut revocation = Transfer::of(0);
        (revocation.terms.steps[0].role, revocation.others) =
            (Role::CleanUp, vec![(Role::CleanUp, SUCCEEDED)]);
        let clean_ups = vec![CleanUp {
            proposal: revocation.plan(),
            user: 2,
        }];
        let granting = Row {
            clean_ups,
            ..Transfer::of(1).ending(grant).plan().into()
        };
        ended(
            &new_guard(),
            batch(vec![granting, Transfer::of(2).ending(user).plan().into()]),
        )
        .await;
        assert_eq!(revocation.signed(), runs);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_has_paid_is_not_freed_by_a_retry_that_sends_nothing() {
    let (guard, key) = (new_guard(), Key::new("payroll").unwrap());
    let paid = run(&guard, Transfer::of(1).plan()).await;
    let refused = Transfer {
        recheck: Err(fault()),
        ..Transfer::of(2)
    };
    let calls = vec![
        Call::Sent(paid, State::Succeeded),
        Call::Planned(Box::new(refused.plan().into())),
    ];
    let retry = Proposal::batch(refused.call_id(), calls)
        .unwrap()
        .but(|it| {
            (it.plan.call, it.key) = (
                CallId::of_batch([it.plan.call].into_iter()),
                Some(key.clone()),
            );
        });
    assert_eq!(
        ended(&guard, retry).await,
        (State::Failed, Some((Code::Rejected, Sent::Yes)))
    );
    assert!(guard.named_by(&key).await.unwrap().is_some());
}
