//! The same call as a write that has ended.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_repeat_is_pointed_out_however_old_and_goes_unasked_only_after_the_window() {
    let cases: [(Settle, _, _); 5] = [
        (SUCCEEDED, Some("succeeded 400 days ago"), [false, true]),
        (FAILED, Some("in part"), [false, true]),
        (UNKNOWN, Some("may have run"), [false, false]),
        (VOID, None, [true, true]),
        (NEVER_RAN, None, [true, true]),
    ];
    for (settle, words, goes) in cases {
        for (after, goes) in [REPEAT_WINDOW, REPEAT_WINDOW + 3 * SECOND]
            .into_iter()
            .zip(goes)
        {
            let (guard, transfer) = (new_guard(), Transfer::limited(1));
            run(&guard, transfer.clone().ending(settle).plan()).await;
            let warning = warning(&guard, transfer.clone().at(NOON + 401 * DAY).plan()).await;
            assert_eq!(warning.is_some(), words.is_some());
            assert_says(&warning.unwrap_or_default(), words.unwrap_or_default());
            let again = transfer.at(NOON + after).routine();
            assert_eq!(unasked(&guard, again).await.is_ok(), goes);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_success_that_no_caller_was_told_of_never_lapses() {
    let (guard, transfer) = (new_guard(), Transfer::limited(1));
    let later = |days: u32| transfer.clone().at(NOON + days * DAY);
    let lost = approve(&guard, transfer.plan()).await.ended().await.write;
    assert!(unasked(&guard, later(9).keyed("new")).await.is_err());
    // An outcome that is no longer the write's, or another call's, tells nobody of it.
    let state = State::Failed;
    tell(&guard, WriteSummary { state, ..lost });
    run(&guard, Transfer::limited(2).plan()).await;
    run(&guard, later(9).ending(VOID).plan()).await;
    assert!(unasked(&guard, later(9).routine()).await.is_err());

    run(&guard, later(9).plan()).await;
    assert!(unasked(&guard, later(10).routine()).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_is_being_written_is_waited_for_in_any_process() {
    for is_written in [true, false] {
        let (machine, transfer) = (Machine::new(), Transfer::limited(1));
        let (guard, other) = (machine.guard(), machine.guard());
        let first = approve(&guard, transfer.plan()).await.ended().await.write;
        let answering = guard.answering(first).unwrap();
        let write = async {
            sleep(SECOND).await;
            if is_written {
                answering.written()
            } else {
                drop(answering)
            }
        };
        let (second, ()) = tokio::join!(unasked(&other, transfer.keyed("b")), write);
        let notes = std::fs::read_dir(machine.path("state/answers"))
            .unwrap()
            .count();
        assert_eq!(
            (second.is_ok(), notes),
            (is_written, usize::from(is_written))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_no_holds_until_a_yes_and_outlives_its_write() {
    let (machine, transfer) = (Machine::new(), Transfer::limited(1));
    let (guard, later) = (machine.guard(), transfer.clone().at(NOON + 9 * DAY));
    let declined = decline(&guard, transfer.plan()).await.id();
    machine.edit("DELETE FROM writes");
    assert!(unasked(&guard, later.keyed("new")).await.is_err());
    let named = guard.repeat_of(transfer.call_id()).await.unwrap();
    assert_eq!((&named.id, named.state), (&declined, State::Declined));
    let warnings = shown(&guard, later.routine()).await.unwrap().warnings;
    assert_says(&warnings.concat(), "declined this call 9 days ago");
    assert!(
        unasked(&guard, Transfer::limited(2).routine())
            .await
            .is_ok()
    );

    run(&guard, later.plan()).await;
    assert!(unasked(&guard, later.keyed("new")).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_question_that_reached_nobody_is_no_no() {
    let (guard, transfer) = (new_guard(), Transfer::limited(1));
    let (write, ticket) = open(&guard, transfer.plan()).await;
    guard.decide(&ticket, Verdict::NotApproved("No browser.".to_owned()));
    write.ended().await;
    shown(&guard, transfer.plan()).await.unwrap();
    assert!(unasked(&guard, transfer.routine()).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_no_stops_an_unattended_write_that_is_waiting_for_its_turn() {
    let (machine, transfer) = (Machine::new(), Transfer::limited(1).order(Order::InTurn));
    let turn = machine.journal().try_turn("me", "test").unwrap();
    let waiting = submit(&machine.guard(), transfer.routine()).await.write;
    decline(&machine.guard(), transfer.plan()).await;
    drop(turn);
    assert_eq!(
        ending(&waiting).await,
        (State::Refused, Some((Code::NotApproved, Sent::No)))
    );
}

#[tokio::test(start_paused = true)]
async fn a_declined_repeat_names_the_payment_and_an_unattended_one_is_no_repeat() {
    let (guard, transfer) = (new_guard(), Transfer::limited(1));
    let first = run(&guard, transfer.plan()).await;
    let other = submit(&guard, transfer.keyed("b")).await.write;
    tell(&guard, other.ended().await.write);
    assert!(other.repeat_of().is_none());
    assert_ne!(other.id(), first);
    for _ in 0..2 {
        let named = decline(&guard, transfer.routine())
            .await
            .repeat_of()
            .unwrap();
        assert_eq!((named.id, named.state), (other.id(), State::Succeeded));
    }
}

#[tokio::test(start_paused = true)]
async fn an_equal_payment_by_another_call_is_pointed_out() {
    let guard = new_guard();
    let first = run(&guard, Transfer::of(1).plan()).await;
    let by_another_call = |transfer: Transfer| {
        transfer
            .at(NOON + 31 * DAY)
            .plan()
            .but(|it| it.plan.call = Transfer::of(9).call_id())
    };
    let view = shown(&guard, by_another_call(Transfer::of(1)))
        .await
        .unwrap();
    assert_eq!(
        view.warnings,
        ["This recipient was paid this same amount 30 days ago."]
    );
    assert_says(&view.evidence[0].value, &first);
    for unequal in [
        Transfer::of(2),
        Transfer::of(1).but(OTHER_ASSET),
        Transfer::of(1).kind(SpendKind::Grant),
    ] {
        assert!(
            shown(&guard, by_another_call(unequal))
                .await
                .unwrap()
                .warnings
                .is_empty()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_verdict_of_failure_releases_only_what_has_expired_and_its_repeat_asks() {
    struct Expiring(bool);

    #[async_trait::async_trait]
    impl Recover for Expiring {
        async fn settle(&self, _: &SignedStep) -> Option<Recovered> {
            None
        }

        async fn has_expired(&self, _: &SignedStep) -> bool {
            self.0
        }
    }

    for (succeeded, has_expired, counted) in [(false, true, 0), (false, false, 1), (true, true, 1)]
    {
        let (machine, transfer) = (Machine::new(), Transfer::limited(1));
        let guard = Guard::new(
            machine.journal(),
            vec![std::sync::Arc::new(Expiring(has_expired))],
        );
        let id = run(&guard, transfer.clone().ending(UNKNOWN).plan()).await;
        assert_eq!(guard.resolve(id, succeeded).await.unwrap(), counted == 0);
        assert_eq!(spent(&guard).await, counted);
        assert!(
            unasked(&guard, transfer.at(NOON + 9 * DAY).keyed("new"))
                .await
                .is_err()
        );

        // It is forgotten only once it has expired.
        machine.guard_told(FORGOTTEN).recover().await.unwrap();
        assert_eq!(spent(&guard).await, u32::from(succeeded));
    }

    let machine = Machine::new();
    let guard = Guard::new(machine.journal(), vec![std::sync::Arc::new(Expiring(true))]);
    let id = run(&guard, Transfer::limited(1).ending(UNKNOWN).plan()).await;
    assert!(guard.resolve(id, false).await.unwrap());
    machine.guard_told(SUCCEEDED).recover().await.unwrap();
    assert_eq!(spent(&guard).await, 1);
}

/// The warning that `plan` is a repeat, if it has one.
async fn warning(guard: &Guard, plan: Proposal) -> Option<String> {
    let warnings = shown(guard, plan).await.unwrap().warnings;
    warnings
        .into_iter()
        .find(|warning| warning.contains("same call"))
}

#[tokio::test(start_paused = true)]
async fn the_window_runs_from_the_latest_word_of_the_chains_clock() {
    let later = NOON + DAY;
    let signed_later = Transfer::of(1)
        .at(later)
        .plan()
        .but(|it| it.plan.time = NOON);
    let ran_later = Transfer {
        ran_at: Some(later),
        ..Transfer::of(1)
    };
    for plan in [signed_later, ran_later.plan()] {
        let guard = new_guard();
        run(&guard, plan).await;
        let again = |after| Transfer::limited(1).at(later + after).routine();
        assert!(
            unasked(&guard, again(REPEAT_WINDOW - SECOND))
                .await
                .is_err()
        );
        assert!(unasked(&guard, again(REPEAT_WINDOW)).await.is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_outcome_is_pointed_out_before_a_newer_success() {
    let (guard, transfer) = (new_guard(), Transfer::of(1));
    let unknown = run(&guard, transfer.clone().ending(UNKNOWN).plan()).await;
    run(&guard, transfer.plan()).await;
    let view = shown(&guard, transfer.plan()).await.unwrap();
    assert_says(&view.warnings[0], "could run it twice");
    assert_says(
        &view.evidence[0].value,
        &format!("write {unknown}, at 2023"),
    );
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
        run(&guard, transfer.plan_of(steps)).await;
        assert_eq!(warning(&guard, transfer.plan()).await.is_some(), is_repeat);
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeat_that_nobody_can_be_asked_about_ends_on_the_outcome_of_the_first() {
    for (settle, outcome) in [
        (SUCCEEDED, "already succeeded"),
        (UNKNOWN, "may have run already"),
    ] {
        let (guard, transfer) = (new_guard(), Transfer::limited(1).ending(settle));
        let first = run(&guard, transfer.plan()).await;
        let refusal = unasked(&guard, transfer.routine()).await.unwrap_err();
        assert_eq!(refusal.code, Code::NotApproved);
        let advice = guard.repeat_of(transfer.call_id()).await.unwrap().advice();
        assert_says(&advice.unwrap(), &format!("{outcome}, as write {first}"));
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
    assert_says(
        &error.to_string(),
        &format!("write {first} may still have run"),
    );
    assert_eq!((transfer.signed(), spent(&guard).await), (2, 10));
}

#[tokio::test(start_paused = true)]
async fn the_answer_to_a_copy_settles_the_first_and_no_other_write() {
    let may_have = |code| Some((code, Sent::Unknown));
    for (settle, outcome, released) in [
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
        assert_eq!(recorded(&guard, &first).await, outcome);
        assert_eq!(
            guard.find(&first).await.unwrap().spends[0].released,
            released
        );
        assert_eq!(
            guard.unsettled(&first).await.unwrap().is_some(),
            outcome.0 == State::Unknown
        );
        assert_eq!(recorded(&guard, &other_bytes).await.0, State::Unknown);
        assert_eq!(recorded(&guard, &declined.id()).await.0, State::Declined);
    }
}

#[tokio::test(start_paused = true)]
async fn a_duplicate_is_the_first_payment_and_no_second() {
    let (guard, mut transfer) = (new_guard(), Transfer::limited(1));
    let first = run(&guard, transfer.clone().ending(UNKNOWN).plan()).await;
    let moved = vec![Moved::new(
        "token",
        &Unit::new("T", 0),
        &1_u8.into(),
        "me",
        "friend",
    )];
    transfer.evidence.moved.clone_from(&moved);
    let copy = transfer
        .clone()
        .at(NOON + REPEAT_WINDOW)
        .ending(ALREADY_DONE);
    let copy = approve(&guard, copy.repeating(&first)).await;
    let outcome = copy.ended().await;
    tell(&guard, outcome.write);

    let named = copy.repeat_of().unwrap();
    assert_eq!(
        (&named.id, named.state, outcome.moved),
        (&first, State::Succeeded, Some(vec![]))
    );
    assert_eq!(guard.find(&first).await.unwrap().moved, Some(moved));
    let next_day = transfer.at(NOON + DAY).routine();
    assert!(unasked(&guard, next_day).await.is_ok());
}

/// Journals hold these, so a change would let a retry across an upgrade pay twice.
#[test]
fn a_call_id_is_fixed() {
    assert_eq!(
        CallId::new("signer", "network", "target", "method", "{}").to_string(),
        "dd514445fef5ecac671fcb9527fa66e3413ead9b9217122c00c614219b172ca5"
    );
}
