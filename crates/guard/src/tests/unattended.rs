//! The writes that nobody is asked about.

use super::*;

#[tokio::test(start_paused = true)]
async fn only_a_routine_write_with_every_limit_and_no_past_goes_unasked() {
    let (guard, transfer) = (new_guard(), Transfer::limited(1));
    let gaps: [Alter; 5] = [
        |it| it.spend().limits.per_call = None,
        |it| it.spend().limits.per_day = None,
        |it| it.spend().limits.recipients = None,
        |it| it.terms.spends.clear(),
        |it| it.terms.spends.extend(Transfer::of(1).terms.spends),
    ];
    for gap in gaps {
        assert!(
            unasked(&guard, transfer.clone().but(gap).routine())
                .await
                .is_err()
        );
    }
    assert!(unasked(&guard, transfer.plan()).await.is_err());
    assert_eq!(
        unasked(&guard, transfer.routine()).await.unwrap(),
        State::Succeeded
    );
    assert!(unasked(&guard, transfer.routine()).await.is_err());
    assert_eq!(transfer.signed(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_venue_answers_for_the_limits_of_its_routine_plans_but_not_for_a_repeat() {
    let guard = new_guard();
    for (routine, goes) in [(false, false), (true, true), (true, false)] {
        let plan = Transfer::of(1).plan().but(|it| {
            it.plan.routine = routine;
            it.plan.curated = true;
        });
        assert_eq!(unasked(&guard, plan).await.is_ok(), goes);
    }
}

#[tokio::test(start_paused = true)]
async fn a_waiver_covers_a_repeat_but_lifts_no_limit() {
    let guard = new_guard();
    for expected in [
        Ok(State::Succeeded),
        Ok(State::Succeeded),
        Err(Code::DailyCapExceeded),
    ] {
        let plan = Transfer::limited(7).plan().but(|it| it.plan.waived = true);
        assert_eq!(
            unasked(&guard, plan).await.map_err(|error| error.code),
            expected
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_journal_says_who_approved() {
    let guard = new_guard();
    let waived = Transfer::of(3).plan().but(|it| it.plan.waived = true);
    for (plan, approver) in [
        (Transfer::of(1).plan(), "form"),
        (Transfer::limited(2).routine(), "limits"),
        (waived, "skip-local-approval"),
    ] {
        let Submission { write, ticket, .. } = submit(&guard, plan).await;
        let was_asked = ticket.is_some_and(|ticket| guard.decide(&ticket, Verdict::Approved));
        assert_eq!(was_asked, approver == "form");
        let record = guard.find(&write.ended().await.write.id).await.unwrap();
        assert_eq!(record.approved_by.unwrap(), approver);
    }
}

#[tokio::test(start_paused = true)]
async fn a_fee_counts_only_when_nobody_is_asked() {
    let guard = new_guard();
    let transfer = |amount| Transfer::limited(amount).with_fee();
    assert_eq!(
        unasked(&guard, transfer(1).routine()).await.unwrap(),
        State::Succeeded
    );
    let refusal = unasked(&guard, transfer(2).routine()).await.unwrap_err();
    assert_eq!(refusal.code, Code::DailyCapExceeded);
    assert_says(
        &refusal.to_string(),
        "its fee may be 10 T (max_fees_per_day)",
    );
    assert_eq!(
        ending(&approve(&guard, transfer(2).plan()).await).await.0,
        State::Succeeded
    );
    assert_eq!(spent_of(&guard, "gas", NOON).await, 10);
}

#[tokio::test(start_paused = true)]
async fn a_fee_is_paid_by_whatever_reached_the_chain() {
    for (settle, fee) in [(VOID, 10), (NEVER_RAN, 0)] {
        let (guard, transfer) = (new_guard(), Transfer::limited(1).with_fee().ending(settle));
        unasked(&guard, transfer.routine()).await.unwrap();
        assert_eq!(
            (spent(&guard).await, spent_of(&guard, "gas", NOON).await),
            (0, fee)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn two_unattended_writes_cannot_both_take_the_last_of_the_fees() {
    let machine = Machine::new();
    let (guard, late) = (
        machine.guard(),
        Transfer::limited(1).with_fee().order(Order::InTurn),
    );
    let turn = machine.journal().try_turn("me", "test").unwrap();
    let write = submit(&guard, late.routine()).await.write;
    unasked(&guard, Transfer::limited(2).with_fee().routine())
        .await
        .unwrap();
    drop(turn);
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::DailyCapExceeded, Sent::No)))
    );
}

#[tokio::test(start_paused = true)]
async fn after_until_by_either_clock_a_person_is_asked() {
    let (guard, tomorrow) = (new_guard(), Timestamp::now() + DAY);
    let until = |amount, end| {
        let mut transfer = Transfer::limited(amount);
        transfer.spend().limits.until = Some(end);
        transfer
    };
    for lapsed in [until(1, NOON + DAY), until(2, tomorrow).at(tomorrow)] {
        let refusal = unasked(&guard, lapsed.routine()).await.unwrap_err();
        assert_says(&refusal.to_string(), "Unattended writes ended at");
        let warnings = shown(&guard, lapsed.plan()).await.unwrap().warnings;
        assert_eq!(warnings, [""; 0]);
    }
    assert!(unasked(&guard, until(3, tomorrow).routine()).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn the_asset_behind_a_spend_needs_no_limits_of_its_own() {
    let behind: Alter = |it| {
        let spend = Transfer::of(1).but(OTHER_ASSET).terms.spends.remove(0);
        it.terms.spends.push(Spend {
            is_underlying: true,
            ..spend
        });
    };
    let transfer = Transfer::limited(1).but(behind);
    assert!(unasked(&new_guard(), transfer.routine()).await.is_ok());
}
