//! A ticket decides one write, once, for ten minutes.

use super::*;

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
            .ended()
            .await
            .result
            .unwrap_err()
            .to_string()
            .ends_with(FORM.if_unanswered)
    );
    assert_eq!(transfer.signed(), 0);
}

#[tokio::test(start_paused = true)]
async fn one_write_too_many_expires_the_oldest() {
    let guard = new_guard();
    let mut opened = Vec::new();
    for amount in (0..).take(MAX_OPEN + 1) {
        opened.push(open(&guard, Transfer::of(amount).plan()).await);
    }
    assert!(!guard.decide(&opened[0].1, Verdict::Approved));
    assert_eq!(ending(&opened[0].0).await.0, State::Expired);
    assert!(opened[1..].iter().all(|(_, ticket)| guard.is_open(ticket)));
}

#[tokio::test(start_paused = true)]
async fn a_running_write_is_not_one_of_too_many() {
    let guard = new_guard();
    let (_, oldest) = open(&guard, Transfer::of(100).plan()).await;
    approve(&guard, Transfer::of(101).plan()).await;
    for amount in (0..).take(MAX_OPEN - 1) {
        open(&guard, Transfer::of(amount).plan()).await;
    }
    assert!(guard.is_open(&oldest));
}

#[tokio::test(start_paused = true)]
async fn a_ticket_decides_only_its_own_write() {
    let guard = new_guard();
    let (_, first) = open(&guard, Transfer::of(1).plan()).await;
    let (write, second) = open(&guard, Transfer::of(2).plan()).await;
    assert!(!new_guard().decide(&second, Verdict::Approved));
    assert!(guard.decide(&second, Verdict::Approved));
    assert_eq!(
        (guard.is_open(&first), guard.is_open(&second)),
        (true, false)
    );
    assert_eq!(ending(&write).await.0, State::Succeeded);
    assert!(guard.is_open(&first));
}

#[tokio::test(start_paused = true)]
async fn a_ticket_is_matched_whole_and_never_logged() {
    let (_, ticket) = open(&new_guard(), Transfer::of(1).plan()).await;
    let secret = ticket.as_str();
    assert_eq!(secret.len(), 64);
    assert!(ticket.is(secret));
    for guess in ["", &secret[..63], &"0".repeat(64)] {
        assert!(!ticket.is(guess));
    }
    assert_eq!(format!("{ticket:?}"), "Ticket(..)");
}

#[tokio::test(start_paused = true)]
async fn a_yes_that_comes_with_a_cancellation_approves_nothing() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    let (write, ticket) = open(&guard, transfer.plan()).await;
    assert!(!write.is_cancelled());
    write.cancel();
    assert!(write.is_cancelled());
    guard.decide(&ticket, Verdict::Approved);
    assert_eq!(
        ending(&write).await,
        (State::Declined, Some((Code::NotApproved, Sent::No)))
    );
    assert_eq!(transfer.signed(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_guard_is_idle_only_between_writes() {
    let guard = new_guard();
    let write = approve(&guard, Transfer::of(1).plan()).await;
    assert!(!guard.is_idle());
    write.ended().await;
    assert!(guard.is_idle());
}
