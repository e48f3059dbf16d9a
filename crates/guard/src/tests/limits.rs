//! What counts against a limit, from when, and until when.

use super::*;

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
        .ended()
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
        (|| StepOutcome::AlreadyDone(Reply::local(Json::Null)), true),
        (|| StepOutcome::Void(fault()), true),
        (|| StepOutcome::NeverRan(fault()), true),
        (|| StepOutcome::Failed(fault()), false),
        (|| StepOutcome::Unreadable(fault()), false),
        (|| StepOutcome::Forgotten(fault()), false),
        (|| StepOutcome::Unknown(fault()), false),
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
        .ended()
        .await;
        assert_eq!(
            refusal(&guard, &Transfer::limited(6)).await.is_none(),
            released
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_says_what_is_left_of_twenty_four_hours() {
    assert_eq!(DAY, Duration::from_hours(24));
    let guard = new_guard();
    run(&guard, Transfer::limited(10).plan()).await;
    let refusal = shown(&guard, Transfer::limited(6).plan())
        .await
        .unwrap_err();
    assert_says(
        &refusal.to_string(),
        "takes 6 T, and 5 T is left of the limit of 15 T",
    );
    assert_eq!(refusal.detail.unwrap()["left"], "5");
}

#[tokio::test(start_paused = true)]
async fn each_signer_has_its_own_limit_on_each_asset() {
    let guard = new_guard();
    run(&guard, Transfer::limited(10).plan()).await;
    for alter in [OTHER_SIGNER, OTHER_ASSET] {
        assert_eq!(
            refusal(&guard, &Transfer::limited(6).but(alter)).await,
            None
        );
    }
}

#[tokio::test(start_paused = true)]
async fn two_spends_of_one_write_add_up() {
    let twice = |amount| {
        Transfer::limited(amount).but(|it| it.terms.spends.push(it.terms.spends[0].clone()))
    };
    let guard = new_guard();
    assert_eq!(refusal(&guard, &twice(5)).await, None);
    assert_eq!(refusal(&guard, &twice(6)).await, Some(Code::TxCapExceeded));
    run(&guard, Transfer::limited(7).plan()).await;
    assert_eq!(refusal(&guard, &twice(4)).await, None);
    assert_eq!(
        refusal(&guard, &twice(5)).await,
        Some(Code::DailyCapExceeded)
    );
}

#[tokio::test(start_paused = true)]
async fn a_write_that_takes_nothing_passes_a_limit_that_is_overdrawn() {
    let guard = new_guard();
    run(&guard, Transfer::of(20).plan()).await;
    assert_eq!(refusal(&guard, &Transfer::limited(0)).await, None);
    let refusal = shown(&guard, Transfer::limited(1).plan())
        .await
        .unwrap_err();
    assert_eq!(refusal.detail.unwrap()["left"], "0");
}

#[tokio::test(start_paused = true)]
async fn a_spend_can_be_checked_before_there_is_a_plan() {
    let guard = new_guard();
    run(&guard, Transfer::limited(10).plan()).await;
    for (amount, expected) in [(5, Ok(())), (6, Err(Code::DailyCapExceeded))] {
        let spend = Transfer::limited(amount).spend().clone();
        let checked = guard.check_spend(&spend, "me".to_owned(), NOON).await;
        assert_eq!(checked.map_err(|error| error.code), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_spend_counts_from_its_signature_or_from_when_it_is_known_to_have_run() {
    let later = NOON + DAY;
    let signed_later = Transfer::of(1)
        .at(later)
        .ending(UNKNOWN)
        .plan()
        .but(|it| it.plan.time = NOON);
    let ran_later = |settle| {
        Transfer {
            ran_at: Some(later),
            ..Transfer::of(1).ending(settle)
        }
        .plan()
    };
    for (plan, counted) in [
        (signed_later, 1),
        (ran_later(SUCCEEDED), 1),
        (ran_later(FAILED), 1),
        (ran_later(UNKNOWN), 0),
    ] {
        let guard = new_guard();
        run(&guard, plan).await;
        assert_eq!(
            spent_of(&guard, "token", later + (DAY - SECOND)).await,
            counted
        );
        assert_eq!(spent_of(&guard, "token", later + DAY).await, 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_was_undone_before_its_main_step_spends_nothing() {
    use Role::{CleanUp, Main, Preparation};

    for (steps, counted) in [
        (&[(Preparation, SUCCEEDED), (CleanUp, SUCCEEDED)][..], 0),
        (&[(Preparation, SUCCEEDED), (CleanUp, VOID)], 1),
        (&[(Preparation, SUCCEEDED)], 1),
        (
            &[
                (Preparation, SUCCEEDED),
                (Main, FAILED),
                (CleanUp, SUCCEEDED),
            ],
            1,
        ),
    ] {
        let guard = new_guard();
        run(&guard, Transfer::of(1).plan_of(steps)).await;
        assert_eq!(spent(&guard).await, counted);
    }
}

#[tokio::test(start_paused = true)]
async fn a_valuation_may_rise_only_within_the_limits_and_never_falls() {
    for (value, refused, counted) in [
        (Transfer::limited(1), None, 12),
        (
            Transfer::limited(4).but(|it| it.spend().limits.per_call = Some(1_u8.into())),
            None,
            12,
        ),
        (Transfer::limited(7), None, 15),
        (Transfer::limited(8), Some(Code::DailyCapExceeded), 8),
        (Transfer::limited(11), Some(Code::TxCapExceeded), 8),
        (
            Transfer::limited(5).but(OTHER_ASSET),
            Some(Code::InternalError),
            8,
        ),
    ] {
        let (guard, mut transfer) = (new_guard(), Transfer::limited(4));
        run(&guard, Transfer::limited(8).plan()).await;
        transfer.revalued = Some(value.terms.spends[0].clone());
        let plan = transfer.plan();
        let (_, error) = ending(&approve(&guard, plan).await).await;
        assert_eq!(
            (error.map(|(code, _)| code), spent(&guard).await),
            (refused, counted)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_person_is_told_of_a_recipient_that_this_key_has_not_paid() {
    let earlier = || Transfer::of(1);
    for (first, curated, warnings) in [
        (earlier(), false, 0),
        (earlier().ending(FAILED), false, 1),
        (earlier().but(OTHER_SIGNER), false, 1),
        (earlier().but(OTHER_NETWORK), false, 1),
        (earlier().but(OTHER_RECIPIENT), false, 1),
        (earlier().but(OTHER_RECIPIENT), true, 0),
    ] {
        let guard = new_guard();
        run(&guard, first.plan()).await;
        let twice = Transfer::of(2).but(|it| it.terms.spends.push(it.terms.spends[0].clone()));
        let view = shown(&guard, twice.plan().but(|it| it.plan.curated = curated))
            .await
            .unwrap();
        assert_eq!(
            view.warnings,
            ["This key has not paid this recipient before."][..warnings]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_clock_that_steps_back_does_not_age_a_spend() {
    let reserved_later = Transfer::of(1)
        .at(NOON - DAY)
        .ending(UNKNOWN)
        .plan()
        .but(|it| it.plan.time = NOON);
    let ended_earlier = Transfer::of(1).plan().but(|it| it.plan.time = NOON - DAY);
    for plan in [reserved_later, ended_earlier] {
        let guard = new_guard();
        run(&guard, plan).await;
        assert_eq!(spent_of(&guard, "token", NOON + DAY / 2).await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn every_spend_of_one_write_counts() {
    let guard = new_guard();
    let twice =
        Transfer::limited(4).but(|it| it.terms.spends.extend(Transfer::limited(3).terms.spends));
    run(&guard, twice.plan()).await;
    assert_eq!(spent(&guard).await, 7);
}

#[tokio::test(start_paused = true)]
async fn a_monthly_limit_rolls_over_thirty_days() {
    let guard = new_guard();
    let monthly = |amount| {
        Transfer::limited(amount).but(|it| it.spend().limits.per_month = Some(15_u8.into()))
    };
    run(&guard, monthly(10).plan()).await;
    let ended = NOON + 2 * SECOND;
    for (amount, time, expected) in [
        (5, NOON + 2 * DAY, None),
        (6, NOON + 2 * DAY, Some(Code::MonthlyCapExceeded)),
        (
            6,
            ended + (30 * DAY - SECOND),
            Some(Code::MonthlyCapExceeded),
        ),
        (6, ended + (30 * DAY + SECOND), None),
    ] {
        assert_eq!(refusal(&guard, &monthly(amount).at(time)).await, expected);
        let early = guard
            .check_spend(&monthly(amount).terms.spends[0], "me".to_owned(), time)
            .await;
        assert_eq!(early.err().map(|it| it.code), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_spender_may_not_be_paid_nor_a_recipient_allowed() {
    let guard = new_guard();
    let to = |name, kind| {
        let mut transfer = Transfer::limited(1).kind(kind);
        transfer.spend().limits.spenders = Some(["router".to_owned()].into());
        transfer.spend().recipient = Some(recipient(name));
        transfer
    };
    for (kind, listed, other, role) in [
        (
            SpendKind::Payment,
            "friend",
            "router",
            "The recipient ROUTER",
        ),
        (SpendKind::Grant, "router", "friend", "The spender FRIEND"),
        (SpendKind::Draw, "router", "friend", "The spender FRIEND"),
    ] {
        assert_eq!(refusal(&guard, &to(listed, kind)).await, None);
        assert_says(
            &shown(&guard, to(other, kind).plan())
                .await
                .unwrap_err()
                .to_string(),
            role,
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_stranger_is_named_before_a_cap_and_a_cap_before_a_short_balance() {
    let guard = new_guard();
    let mut both = Transfer::limited(11);
    let mut stranger = Transfer::limited(1).terms.spends.remove(0);
    stranger.recipient = Some(recipient("stranger"));
    both.terms.spends.push(stranger);
    for (transfer, code) in [
        (both, Code::RecipientNotAllowed),
        (Transfer::limited(11), Code::TxCapExceeded),
        (Transfer::limited(1), Code::SimulationFailed),
    ] {
        let short = transfer
            .plan()
            .but(|it| it.plan.shortfall = Some("Short.".to_owned()));
        assert_eq!(shown(&guard, short).await.unwrap_err().code, code);
    }
}
