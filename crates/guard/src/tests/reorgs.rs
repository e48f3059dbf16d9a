//! Steps that a chain takes back, and bytes that a retry sends again.

use std::sync::{Arc, Mutex};

use super::*;

/// A chain that says what a test tells it to, and settles as a success whatever it is sent again.
#[derive(Default)]
struct Chain {
    review: Mutex<Option<Review>>,
    settle: Mutex<Option<Settle>>,
    reviews: Mutex<usize>,
    resent: Mutex<usize>,
    is_slow: Mutex<bool>,
}

#[async_trait::async_trait]
impl Recover for Chain {
    async fn settle(&self, _: &SignedStep) -> Option<Recovered> {
        lock(&self.settle).map(|settle| recovered(settle, NOON))
    }

    async fn review(&self, _: &SignedStep) -> Option<Review> {
        *lock(&self.reviews) += 1;
        *lock(&self.review)
    }

    async fn resend(&self, _: &SignedStep) -> bool {
        *lock(&self.resent) += 1;
        if !*lock(&self.is_slow) {
            *lock(&self.settle) = Some(SUCCEEDED);
        }
        true
    }
}

fn on_a_chain() -> (Machine, Guard, Arc<Chain>) {
    let (machine, chain) = (Machine::new(), Arc::<Chain>::default());
    let guard = Guard::new(machine.journal(), vec![chain.clone()]);
    (machine, guard, chain)
}

fn mined(amount: u8) -> Transfer {
    let mut transfer = Transfer::limited(amount).order(Order::InTurn);
    let finality = Finality::Included;
    transfer.evidence = Evidence {
        fee: None,
        unmined: None,
        moved: vec![Moved::new(
            "token",
            &Unit::new("T", 0),
            &amount.into(),
            "me",
            "friend",
        )],
        inclusion: Some(Inclusion {
            block: 7,
            block_hash: Some([7; 32]),
            finality,
        }),
    };
    transfer
}

#[tokio::test(start_paused = true)]
async fn a_step_is_looked_at_until_it_is_final() {
    let (_machine, guard, chain) = on_a_chain();
    let outcome = approve(&guard, mined(1).plan()).await.ended().await;
    assert_eq!(outcome.write.finality, Some(Finality::Included));
    assert_eq!(outcome.moved, Some(mined(1).evidence.moved));
    for finality in [
        Finality::Included,
        Finality::Safe,
        Finality::Finalized,
        Finality::Finalized,
    ] {
        *lock(&chain.review) = Some(Review::Stands(finality));
        assert_eq!(guard.latest(1).await.unwrap()[0].finality, Some(finality));
    }
    assert_eq!(*lock(&chain.reviews), 3);
}

#[tokio::test(start_paused = true)]
async fn a_removed_step_is_unknown_counts_again_and_holds_up_no_other() {
    for settle in [SUCCEEDED, VOID] {
        let (_machine, guard, chain) = on_a_chain();
        let id = run(&guard, mined(1).ending(settle).plan()).await;
        *lock(&chain.review) = Some(Review::Removed);
        let record = guard.find(&id).await.unwrap();
        assert_eq!(
            (record.state, record.finality, record.was_removed),
            (State::Unknown, None, true)
        );
        assert_eq!(
            recorded(&guard, &id).await.1,
            Some((Code::OutcomeUnknown, Sent::Unknown))
        );
        assert_eq!((record.moved, spent(&guard).await), (Some(vec![]), 1));

        *lock(&chain.review) = None;
        assert!(unasked(&guard, mined(1).keyed("new")).await.is_err());
        assert!(unasked(&guard, mined(2).routine()).await.is_ok());
        *lock(&chain.settle) = Some(NEVER_RAN);
        assert_eq!(
            (recorded(&guard, &id).await.0, spent(&guard).await),
            (State::NeverRan, 2)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeat_is_judged_by_the_chain_as_it_is_now() {
    let (_machine, guard, chain) = on_a_chain();
    run(&guard, mined(1).plan()).await;
    *lock(&chain.review) = Some(Review::Removed);
    assert_says(
        &shown(&guard, mined(1).plan()).await.unwrap().warnings[0],
        "may have run",
    );
}

#[tokio::test(start_paused = true)]
async fn the_bytes_of_a_final_step_are_signed_again_only_on_a_chain_that_has_lost_it() {
    let (_machine, guard, chain) = on_a_chain();
    let same_bytes = mined(1).but(|it| it.request_id = Some("hash"));
    let first = run(&guard, same_bytes.plan()).await;
    *lock(&chain.review) = Some(Review::Stands(Finality::Finalized));
    let refused = approve(&guard, same_bytes.plan()).await;
    assert_eq!(
        ending(&refused).await.1,
        Some((Code::Unreachable, Sent::No))
    );

    *lock(&chain.review) = Some(Review::Removed);
    let second = run(&guard, same_bytes.plan()).await;
    (*lock(&chain.review), *lock(&chain.settle)) = (None, Some(SUCCEEDED));
    assert_eq!(recorded(&guard, &first).await.0, State::NeverRan);
    assert_eq!(
        (recorded(&guard, &second).await.0, spent(&guard).await),
        (State::Succeeded, 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_retry_sends_again_only_what_the_limits_approved_and_still_do() {
    type Retry = fn(&Transfer) -> Proposal;
    let lowered: Retry = |it| {
        it.clone()
            .but(|it| it.spend().limits.per_call = Some(0_u8.into()))
            .routine()
    };
    let doubtful: Retry = |it| it.routine().but(|it| it.plan.doubt = Some("?".to_owned()));
    let cases: [(bool, Retry, _); 7] = [
        (true, |it| it.routine(), 1),
        (true, |it| it.keyed("first"), 1),
        (true, |it| it.keyed("new"), 0),
        (true, |it| it.plan(), 0),
        (true, lowered, 0),
        (true, doubtful, 0),
        (false, |it| it.routine(), 0),
    ];
    for (by_limits, retry, resent) in cases {
        let ((_machine, guard, chain), transfer) = (
            on_a_chain(),
            Transfer::limited(1).order(Order::InTurn).ending(UNKNOWN),
        );
        match by_limits {
            true => drop(unasked(&guard, transfer.keyed("first")).await),
            false => drop(run(&guard, transfer.plan()).await),
        }
        let state = unasked(&guard, retry(&transfer)).await.ok();
        assert_eq!((*lock(&chain.resent), transfer.signed()), (resent, 1));
        assert_eq!(state == Some(State::Succeeded), resent == 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_gives_its_write_as_the_chain_now_has_it() {
    let (_machine, guard, chain) = on_a_chain();
    unasked(&guard, mined(1).keyed("a")).await.unwrap();
    *lock(&chain.review) = Some(Review::Removed);
    let named = guard.named_by(&Key::new("a").unwrap()).await.unwrap();
    assert_eq!(named.unwrap().state, State::Unknown);
}

#[tokio::test(start_paused = true)]
async fn a_step_that_moved_nothing_is_looked_at_before_any_write_on_its_network() {
    let elsewhere = mined(10).but(OTHER_NETWORK);
    for (earlier, reviews) in [
        (mined(10).ending(VOID), 1),
        (mined(1), 0),
        (elsewhere.ending(VOID), 0),
    ] {
        let (_machine, guard, chain) = on_a_chain();
        run(&guard, earlier.plan()).await;
        *lock(&chain.review) = Some(Review::Removed);
        let refusal = refusal(&guard, &mined(9)).await;
        assert_eq!(
            (*lock(&chain.reviews), refusal.is_some()),
            (reviews, reviews == 1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn bytes_that_are_sent_again_are_waited_for_as_long_as_a_turn() {
    for (key, is_mined, state, seconds) in [
        (Some("a"), true, State::Succeeded, 3),
        (None, false, State::Unknown, 15),
    ] {
        let (_machine, guard, chain) = on_a_chain();
        let transfer = Transfer::limited(1).order(Order::InTurn).ending(UNKNOWN);
        let plan = || key.map_or_else(|| transfer.routine(), |key| transfer.keyed(key));
        unasked(&guard, plan()).await.unwrap();
        *lock(&chain.is_slow) = true;
        let began = tokio::time::Instant::now();
        let mine = async {
            sleep(3 * SECOND).await;
            *lock(&chain.settle) = is_mined.then_some(SUCCEEDED);
        };
        let retry = async { (submit(&guard, plan()).await, began.elapsed().as_secs()) };
        let ((again, waited), ()) = tokio::join!(retry, mine);
        assert_eq!(
            (again.write.summary().state, again.replayed, waited),
            (state, key.is_some(), seconds)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_chain_that_takes_turns_and_says_so_is_sent_bytes_again() {
    let (_machine, guard, chain) = on_a_chain();
    let transfer = Transfer::limited(1).ending(UNKNOWN);
    unasked(&guard, transfer.routine()).await.unwrap();
    assert!(unasked(&guard, transfer.routine()).await.is_err());
    assert_eq!(*lock(&chain.resent), 0);

    let (machine, transfer) = (Machine::new(), transfer.order(Order::InTurn));
    let guard = machine.guard_told(UNKNOWN);
    let id = submit(&guard, transfer.keyed("a"))
        .await
        .write
        .ended()
        .await
        .write
        .id;
    assert_eq!(
        unasked(&guard, transfer.routine()).await.unwrap_err().code,
        Code::SignerBusy
    );
    assert_eq!(submit(&guard, transfer.keyed("a")).await.write.id(), id);
    assert!(!guard.resolve(id, false).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_chain_that_is_listed_later_settles_its_writes() {
    let (guard, chain) = (new_guard(), Arc::<Chain>::default());
    let id = run(&guard, Transfer::of(1).ending(UNKNOWN).plan()).await;
    *lock(&chain.settle) = Some(SUCCEEDED);
    guard.recover_with(vec![chain]);
    assert_eq!(recorded(&guard, &id).await.0, State::Succeeded);
}
