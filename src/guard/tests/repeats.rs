//! The same call as a write that has ended.

use super::*;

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
        approve(&guard, transfer.plan()).await.ended().await;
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

/// The warning that `plan` is a repeat, if it has one.
async fn warning(guard: &Guard, plan: Plan) -> Option<String> {
    let warnings = shown(guard, plan).await.unwrap().warnings;
    warnings
        .into_iter()
        .find(|warning| warning.contains("same call"))
}

#[tokio::test(start_paused = true)]
async fn the_ten_minutes_run_from_the_latest_word_of_the_chains_clock() {
    let later = NOON + DAY;
    let signed_later = Plan {
        time: NOON,
        ..Transfer::of(1).at(later).plan()
    };
    let ran_later = Transfer {
        ran_at: Some(later),
        ..Transfer::of(1)
    };
    for plan in [signed_later, ran_later.plan()] {
        let guard = new_guard();
        run(&guard, plan).await;
        let again = |after| Transfer::of(1).at(later + after).plan();
        assert_says(
            &warning(&guard, again(REPEAT_WINDOW - SECOND))
                .await
                .unwrap(),
            "599 s ago",
        );
        assert_eq!(warning(&guard, again(REPEAT_WINDOW)).await, None);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_outcome_is_pointed_out_before_a_newer_success() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    let unknown = run(&guard, transfer.clone().ending(UNKNOWN).plan()).await;
    run(&guard, transfer.plan()).await;
    let view = shown(&guard, transfer.plan()).await.unwrap();
    assert_says(&view.warnings[0], "could run it twice");
    assert_eq!(view.evidence[0].value, format!("write {unknown}"));
    assert_eq!(warning(&guard, Transfer::of(2).plan()).await, None);
}

#[tokio::test(start_paused = true)]
async fn a_failed_plan_is_a_repeat_only_if_its_main_step_may_have_run() {
    use Role::{CleanUp, Main, Preparation};

    for (steps, is_repeat) in [
        (
            &[
                (Preparation, SUCCEEDED),
                (Main, FAILED),
                (CleanUp, SUCCEEDED),
            ][..],
            true,
        ),
        (
            &[(Preparation, SUCCEEDED), (Main, VOID), (CleanUp, SUCCEEDED)],
            false,
        ),
        (&[(Preparation, SUCCEEDED), (CleanUp, SUCCEEDED)], false),
        (&[(Main, FAILED)], true),
    ] {
        let (guard, transfer) = (new_guard(), Transfer::of(1));
        run(&guard, transfer.errand(steps)).await;
        assert_eq!(warning(&guard, transfer.plan()).await.is_some(), is_repeat);
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeat_that_nobody_can_be_asked_about_ends_on_the_fate_of_the_first() {
    for (settle, fate) in [
        (SUCCEEDED, "already succeeded"),
        (UNKNOWN, "may have run already"),
    ] {
        let (guard, transfer) = (new_guard(), Transfer::limited(1).ending(settle));
        let first = run(&guard, transfer.plan()).await;
        let refusal = unasked(&guard, transfer.routine()).await.unwrap_err();
        assert_eq!(refusal.code, Code::NotApproved);
        assert_says(&refusal.message, &format!("{fate}, as write {first}"));
    }
}

#[tokio::test(start_paused = true)]
async fn only_an_unknown_write_lends_its_bytes_and_always_in_the_name_of_the_first() {
    let (guard, transfer) = (new_guard(), Transfer::of(1).ending(UNKNOWN));
    run(&guard, Transfer::of(2).plan()).await;
    let first = run(&guard, transfer.plan()).await;
    run(&guard, transfer.repeating(&first)).await;
    let earlier = guard
        .earlier_unknown(transfer.call_id())
        .await
        .unwrap()
        .unwrap();
    assert_eq!((earlier.id, earlier.bytes), (first, vec![1]));
    assert!(
        guard
            .earlier_unknown(Transfer::of(2).call_id())
            .await
            .unwrap()
            .is_none()
    );
}

#[tokio::test(start_paused = true)]
async fn copies_of_the_same_bytes_count_once_against_a_limit() {
    let (guard, transfer) = (new_guard(), Transfer::limited(10).ending(UNKNOWN));
    let first = run(&guard, transfer.plan()).await;
    assert_eq!(
        refusal(&guard, &transfer).await,
        Some(Code::DailyCapExceeded)
    );
    let copy = approve(&guard, transfer.repeating(&first)).await;
    assert_says(&copy.view().warnings[0], "should refuse a copy");
    let error = copy.ended().await.result.unwrap_err();
    assert_says(&error.message, &format!("write {first} may still have run"));
    assert_eq!((transfer.signed(), spent(&guard).await), (2, 10));
}

#[tokio::test(start_paused = true)]
async fn the_answer_to_a_copy_settles_the_first_and_no_other_write() {
    let may_have = |code| Some((code, Sent::Unknown));
    for (settle, fate, released) in [
        (ALREADY_DONE, (State::Succeeded, None), false),
        (
            SUCCEEDED,
            (State::Failed, may_have(Code::OutcomeUnknown)),
            true,
        ),
        (VOID, (State::Unknown, may_have(Code::Rejected)), false),
    ] {
        let (guard, transfer) = (new_guard(), Transfer::of(1).ending(UNKNOWN));
        let first = run(&guard, transfer.plan()).await;
        let other_bytes = run(&guard, transfer.plan()).await;
        let declined = open(&guard, transfer.repeating(&first)).await.0;
        declined.cancel();
        run(&guard, transfer.ending(settle).repeating(&first)).await;
        assert_eq!(recorded(&guard, &first).await, fate);
        assert_eq!(
            guard.find(&first).await.unwrap().spends[0].released,
            released
        );
        assert_eq!(
            guard.unsettled(&first).await.unwrap().is_some(),
            fate.0 == State::Unknown
        );
        assert_eq!(recorded(&guard, &other_bytes).await.0, State::Unknown);
        assert_eq!(recorded(&guard, &declined.id()).await.0, State::Declined);
    }
}

/// Journals hold these, so a change would let a retry across an upgrade pay twice.
#[test]
fn a_call_id_is_fixed() {
    assert_eq!(
        CallId::new("signer", "network", "target", "method", "{}").to_string(),
        "dd514445fef5ecac671fcb9527fa66e3413ead9b9217122c00c614219b172ca5"
    );
}
