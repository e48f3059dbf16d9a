//! Where a nonce orders a signer's writes, they go one at a time.

use super::*;

const BUSY: (State, Option<(Code, Sent)>) = (State::Refused, Some((Code::SignerBusy, Sent::No)));

fn in_turn(amount: u8) -> Transfer {
    Transfer::of(amount).order(Order::InTurn)
}

#[tokio::test(start_paused = true)]
async fn writes_that_are_approved_together_all_pass_one_after_the_other() {
    let machine = Machine::new();
    let first = approve(&machine.guard(), in_turn(1).plan()).await;
    sleep(UNSIGNED).await;
    let transfer = in_turn(2);
    let second = approve(&machine.guard(), transfer.plan()).await;
    for write in [first, second] {
        assert_eq!(ending(&write).await, (State::Succeeded, None));
    }
    assert_eq!(lock(&transfer.earlier).last, Some(json!([1])));
}

#[tokio::test(start_paused = true)]
async fn a_write_waits_only_so_long_for_its_turn() {
    let machine = Machine::new();
    let guard = machine.guard();
    let _turn = machine.journal().try_turn("me", "test").unwrap();
    for order in [Order::InTurn, Order::Replaces] {
        let write = approve(&guard, Transfer::of(1).order(order).plan()).await;
        sleep(SECOND / 10).await;
        assert_says(&write.activity(), "earlier write");
        advance(TICKET_LIFE - SECOND).await;
        assert_eq!(write.summary().state, State::Sending);
        assert_eq!(ending(&write).await, BUSY);
    }
    for free in [
        Transfer::of(2),
        in_turn(3).but(OTHER_SIGNER),
        in_turn(4).but(OTHER_NETWORK),
    ] {
        assert_eq!(
            ending(&approve(&guard, free.plan()).await).await.0,
            State::Succeeded
        );
    }
}

#[tokio::test(start_paused = true)]
async fn writes_queue_behind_a_slow_one_in_the_order_of_their_approval() {
    let machine = Machine::new();
    let (guard, slow) = (
        machine.guard(),
        in_turn(1).but(|it| it.sending = SECOND * 20),
    );
    approve(&guard, slow.plan()).await;
    sleep(SIGNED).await;
    assert!(submit(&guard, slow.plan()).await.joined);
    let mut queued = Vec::new();
    for transfer in [2, 3, 4].map(in_turn) {
        queued.push((approve(&guard, transfer.plan()).await, transfer));
        sleep(SECOND / 7).await;
    }
    for (before, (write, transfer)) in (1..).zip(queued) {
        assert_eq!(ending(&write).await, (State::Succeeded, None));
        assert_eq!(lock(&transfer.earlier).last, Some(json!([before])));
    }
}

#[tokio::test(start_paused = true)]
async fn a_queue_is_bounded_and_can_be_left() {
    let machine = Machine::new();
    let (guard, _turn) = (machine.guard(), machine.journal().try_turn("me", "test"));
    let mut queued = Vec::new();
    for amount in 0..=64 {
        queued.push(approve(&guard, in_turn(amount).plan()).await);
    }
    assert_eq!(ending(&queued[64]).await, BUSY);
    queued[63].cancel();
    let cancelled = (State::Refused, Some((Code::NotApproved, Sent::No)));
    assert_eq!(ending(&queued[63]).await, cancelled);
}

#[tokio::test(start_paused = true)]
async fn no_write_goes_past_an_unsettled_one_but_its_replacement() {
    let machine = Machine::new();
    let guard = machine.guard();
    let (opened, ticket) = open(&guard, in_turn(2).plan()).await;
    let stuck = run(&guard, in_turn(1).ending(UNKNOWN).plan()).await;
    guard.decide(&ticket, Verdict::Approved);
    assert_eq!(ending(&opened).await, BUSY);

    let began = Instant::now();
    for amount in [1, 2] {
        let refusal = shown(&guard, in_turn(amount).plan()).await.unwrap_err();
        assert_says(&refusal.to_string(), &format!("chaingate resolve {stuck}"));
    }
    assert_eq!(began.elapsed(), Duration::ZERO);
    for free in [
        Transfer::of(3).order(Order::Replaces),
        in_turn(4).but(OTHER_SIGNER),
        in_turn(5).but(OTHER_NETWORK),
    ] {
        assert_eq!(
            ending(&approve(&guard, free.plan()).await).await.0,
            State::Succeeded
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_nothing_more_can_be_learnt_of_holds_up_no_other() {
    let guard = new_guard();
    run(&guard, Transfer::of(1).ending(FORGOTTEN).plan()).await;
    let judged = run(&guard, Transfer::of(2).ending(UNKNOWN).plan()).await;
    guard.resolve(judged, false).await.unwrap();
    assert_eq!(refusal(&guard, &in_turn(3)).await, None);
}

#[tokio::test(start_paused = true)]
async fn a_crashed_write_is_settled_before_it_can_hold_up_another() {
    let machine = Machine::new();
    let guard = machine.guard_told(SUCCEEDED);
    machine.crash(in_turn(1).plan(), Some(SIGNED)).await;
    let (write, ticket) = open(&guard, in_turn(2).plan()).await;
    machine.crash(in_turn(3).plan(), Some(SIGNED)).await;
    guard.decide(&ticket, Verdict::Approved);
    assert_eq!(ending(&write).await, (State::Succeeded, None));
}

#[tokio::test(start_paused = true)]
async fn so_is_one_that_ended_unknown_and_has_been_mined_since() {
    let machine = Machine::new();
    run(&machine.guard(), in_turn(1).ending(UNKNOWN).plan()).await;
    let later = machine.guard_told(SUCCEEDED);
    assert_eq!(refusal(&later, &in_turn(2)).await, None);
}

#[tokio::test(start_paused = true)]
async fn a_recheck_is_told_of_the_signers_last_step_that_reached_the_chain() {
    let machine = Machine::new();
    let guard = machine.guard();
    for earlier in [
        in_turn(1),
        in_turn(2).ending(VOID),
        in_turn(3).ending(NEVER_RAN),
        in_turn(4).but(OTHER_SIGNER),
        in_turn(5).but(OTHER_NETWORK),
    ] {
        run(&guard, earlier.plan()).await;
    }
    for (order, previous) in [(Order::InTurn, Some(json!([2]))), (Order::Replaces, None)] {
        let transfer = Transfer::of(6).order(order);
        run(&guard, transfer.plan()).await;
        assert_eq!(lock(&transfer.earlier).last, previous);
    }
}

#[tokio::test(start_paused = true)]
async fn turns_cannot_be_taken_without_a_disk() {
    let write = approve(&new_guard(), in_turn(1).plan()).await;
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::InternalError, Sent::No)))
    );
}
