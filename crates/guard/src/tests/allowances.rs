//! An allowance counts when it is granted, and not again when it is used.

use super::*;
use crate::limits::MONTH;
use SpendKind::{Advance, Draw, Grant, Payment};

const OF_A_SAFE: Alter = |transfer| transfer.spend().owner = Some("safe".to_owned());

/// How much a draw of 4 adds to what is spent, after `earlier`.
async fn cost_of_a_draw(earlier: Proposal) -> u32 {
    let guard = new_guard();
    run(&guard, earlier).await;
    let before = spent(&guard).await;
    run(&guard, Transfer::of(4).kind(Draw).plan()).await;
    spent(&guard).await - before
}

#[tokio::test(start_paused = true)]
async fn a_draw_counts_only_beyond_what_is_left_of_its_allowance() {
    let guard = new_guard();
    run(&guard, Transfer::limited(10).kind(Grant).plan()).await;
    for (amount, counted) in [(7, 10), (2, 10), (6, 15)] {
        run(&guard, Transfer::limited(amount).kind(Draw).plan()).await;
        assert_eq!(spent(&guard).await, counted);
    }
    let one_more = Transfer::limited(1).kind(Draw);
    assert_eq!(
        refusal(&guard, &one_more).await,
        Some(Code::DailyCapExceeded)
    );
}

#[tokio::test(start_paused = true)]
async fn an_allowance_covers_nothing_but_a_draw() {
    let guard = new_guard();
    run(&guard, Transfer::limited(10).kind(Grant).plan()).await;
    assert_eq!(
        refusal(&guard, &Transfer::limited(6)).await,
        Some(Code::DailyCapExceeded)
    );
}

#[tokio::test(start_paused = true)]
async fn only_an_allowance_that_was_granted_and_still_counts_covers_a_draw() {
    let grant = || Transfer::of(10).kind(Grant);
    assert_eq!(cost_of_a_draw(grant().plan()).await, 0);
    assert_eq!(
        cost_of_a_draw(grant().at(NOON - MONTH + DAY).plan()).await,
        0
    );
    let half_paid = grant()
        .kind(Payment)
        .plan_of(&[(Role::Preparation, SUCCEEDED)]);
    assert_eq!(cost_of_a_draw(half_paid).await, 4);
    for earlier in [
        grant().kind(Payment),
        grant().ending(UNKNOWN),
        grant().ending(ALREADY_DONE),
        grant().at(NOON - MONTH - DAY),
        grant().but(OF_A_SAFE),
        grant().but(OTHER_SIGNER),
        grant().but(OTHER_ASSET),
        grant().but(OTHER_RECIPIENT),
    ] {
        assert_eq!(cost_of_a_draw(earlier.plan()).await, 4);
    }
}

#[tokio::test(start_paused = true)]
async fn an_advance_covers_a_draw_only_if_its_own_write_did_not_use_it() {
    let advance = Transfer::of(10).kind(Advance);
    let granted = (Role::Preparation, SUCCEEDED);
    for (steps, cost) in [
        (&[granted][..], 0),
        (&[granted, (Role::Main, VOID)], 0),
        (&[granted, (Role::Main, NEVER_RAN)], 0),
        (&[granted, (Role::Main, FAILED)], 4),
        (&[granted, (Role::Main, SUCCEEDED)], 4),
        (&[granted, (Role::CleanUp, SUCCEEDED)], 4),
        (&[(Role::Preparation, UNKNOWN)], 4),
    ] {
        assert_eq!(cost_of_a_draw(advance.plan_of(steps)).await, cost);
    }
}

#[tokio::test(start_paused = true)]
async fn a_draw_can_outlast_the_allowance_that_covered_it() {
    let guard = new_guard();
    for (amount, kind, after) in [(10, Grant, 0), (7, Draw, 1), (2, Draw, 3)] {
        let transfer = Transfer::of(amount)
            .kind(kind)
            .at(NOON + MONTH * after * 2 / 5);
        run(&guard, transfer.plan()).await;
    }
    assert_eq!(spent_of(&guard, "token", NOON + MONTH * 6 / 5).await, 2);
}

/// A spend for `to` that comes out of the allowances of `spenders`.
fn drawing(amount: u8, kind: SpendKind, to: &str, spenders: &[&str]) -> Transfer {
    let mut transfer = Transfer::of(amount).kind(kind);
    transfer.spend().recipient = Some(recipient(to));
    transfer.spend().drawn_on = spenders.iter().map(ToString::to_string).collect();
    transfer
}

#[tokio::test(start_paused = true)]
async fn what_passes_through_two_allowances_counts_once() {
    let guard = new_guard();
    for (transfer, counted) in [
        (drawing(10, Grant, "permit2", &[]), 10),
        (drawing(6, Grant, "router", &["permit2"]), 10),
        (drawing(8, Draw, "router", &["router", "permit2"]), 10),
        (drawing(1, Payment, "friend", &["router", "permit2"]), 10),
        (drawing(3, Draw, "router", &["router"]), 13),
        (drawing(4, Draw, "permit2", &["permit2"]), 16),
    ] {
        run(&guard, transfer.plan()).await;
        assert_eq!(spent(&guard).await, counted);
    }
}

#[tokio::test(start_paused = true)]
async fn a_draw_uses_up_no_more_of_its_own_allowance_than_it_took() {
    let guard = new_guard();
    for (transfer, counted) in [
        (drawing(5, Grant, "permit2", &[]), 5),
        (drawing(7, Grant, "router", &[]), 12),
        (drawing(8, Draw, "router", &["permit2", "router"]), 12),
        (drawing(6, Draw, "router", &["router"]), 14),
    ] {
        run(&guard, transfer.plan()).await;
        assert_eq!(spent(&guard).await, counted);
    }
}

#[tokio::test(start_paused = true)]
async fn one_allowance_does_not_cover_two_spends_of_a_write() {
    let guard = new_guard();
    run(&guard, Transfer::of(10).kind(Grant).plan()).await;
    let mut thrice = Transfer::of(4).kind(Draw);
    thrice.terms.spends = vec![thrice.terms.spends[0].clone(); 3];
    run(&guard, thrice.plan()).await;
    assert_eq!(spent(&guard).await, 12);
}

#[tokio::test(start_paused = true)]
async fn an_allowance_covers_only_what_leaves_its_own_owner() {
    let guard = new_guard();
    for (transfer, counted) in [
        (Transfer::of(10).kind(Grant), 10),
        (Transfer::of(3).kind(Draw).but(OF_A_SAFE), 13),
        (Transfer::of(5).kind(Grant).but(OF_A_SAFE), 18),
        (Transfer::of(6).kind(Draw).but(OF_A_SAFE), 19),
        (Transfer::of(9).kind(Draw), 19),
    ] {
        run(&guard, transfer.plan()).await;
        assert_eq!(spent(&guard).await, counted);
    }
}
