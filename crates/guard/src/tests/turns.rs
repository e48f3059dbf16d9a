//! Where a nonce orders a signer's writes, they go one at a time.

use super::*;

const BUSY: (State, Option<(Code, Sent)>) = (State::Refused, Some((Code::SignerBusy, Sent::No)));

fn in_turn(amount: u8) -> Transfer {
    Transfer::of(amount).order(Order::InTurn)
}

/// Asserts that `waiting` lasts about 15 seconds. The clock jumps, to spare the polling.
async fn after_fifteen_seconds<T>(waiting: impl Future<Output = T>) -> T {
    let began = Instant::now();
    let jump = async {
        sleep(SECOND / 10).await;
        advance(SECOND * 147 / 10).await;
    };
    let ((output, waited), ()) = tokio::join!(async { (waiting.await, began.elapsed()) }, jump);
    assert!(
        (SECOND * 149 / 10..16 * SECOND).contains(&waited),
        "{waited:?}"
    );
    output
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
    assert_eq!(*lock(&transfer.previous), Some(json!([1])));
}

#[tokio::test(start_paused = true)]
async fn a_write_waits_only_so_long_for_its_turn() {
    let machine = Machine::new();
    let guard = machine.guard();
    let _turn = machine.journal().try_turn("me", "test").unwrap();
    for order in [Order::InTurn, Order::Replaces] {
        let write = approve(&guard, Transfer::of(1).order(order).plan()).await;
        assert_eq!(after_fifteen_seconds(ending(&write)).await, BUSY);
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
async fn nobody_is_asked_until_the_write_on_its_way_is_mined() {
    let machine = Machine::new();
    let guard = machine.guard();
    let first = approve(&machine.guard(), in_turn(1).plan()).await;
    sleep(SIGNED + SECOND * 2 / 5).await;
    open(&guard, in_turn(2).plan()).await;
    assert_eq!(recorded(&guard, &first.id()).await.0, State::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn a_slow_write_is_joined_by_the_same_call_and_refuses_any_other() {
    let machine = Machine::new();
    let (guard, slow) = (machine.guard(), in_turn(1).but(|it| it.sending = DAY));
    approve(&guard, slow.plan()).await;
    sleep(SIGNED).await;
    assert!(submit(&guard, slow.plan()).await.joined);
    let refused = after_fifteen_seconds(refusal(&guard, &in_turn(2))).await;
    assert_eq!(refused, Some(Code::SignerBusy));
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
        assert_eq!(*lock(&transfer.previous), previous);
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
