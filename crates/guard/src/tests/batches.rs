//! What a batch does between its calls, which takes a clock that a test can move.

use super::*;

pub fn batch(rows: Vec<Row>) -> Proposal {
    let call = CallId::of_batch(rows.iter().map(|it| it.proposal.plan.call));
    let calls = rows.into_iter().map(|it| Call::Planned(Box::new(it)));
    Proposal::batch(call, calls.collect()).unwrap()
}

pub fn in_turn(transfers: &[Transfer]) -> Proposal {
    batch(transfers.iter().map(|it| it.plan().into()).collect())
}

pub fn signed(transfers: &[Transfer]) -> Vec<usize> {
    transfers.iter().map(Transfer::signed).collect()
}

/// A first call that ends as `grant`, and the clean-up that runs unless the second succeeds.
pub fn granting(grant: Settle, clean_up: Settle) -> (Row, Transfer) {
    let mut revocation = Transfer::of(0);
    (revocation.terms.steps[0].role, revocation.others) =
        (Role::CleanUp, vec![(Role::CleanUp, clean_up)]);
    let clean_ups = vec![CleanUp {
        proposal: revocation.plan(),
        user: 2,
    }];
    (
        Row {
            clean_ups,
            ..Transfer::of(1).ending(grant).plan().into()
        },
        revocation,
    )
}

/// The rest of a batch whose first call was the write `first`.
pub fn resumed(first: String, state: State, rest: impl IntoIterator<Item = Row>) -> Proposal {
    let rest = rest.into_iter().map(|it| Call::Planned(Box::new(it)));
    let calls = [Call::Sent(first, state)].into_iter().chain(rest).collect();
    Proposal::batch(CallId::of_batch([].into_iter()), calls).unwrap()
}

fn overlapping(transfers: &[Transfer]) -> Proposal {
    batch(
        transfers
            .iter()
            .map(|it| Row {
                overlaps: true,
                ..it.plan().into()
            })
            .collect(),
    )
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
async fn a_call_that_is_stopped_does_not_wait_for_its_chain() {
    let all = [
        Transfer::of(1).ending(VOID),
        Transfer::of(2).but(|it| it.filling = PATIENCE * 2),
    ];
    assert_eq!(ended(&new_guard(), in_turn(&all)).await.0, State::Failed);
}

#[tokio::test(start_paused = true)]
async fn it_is_stored_as_succeeded_only_if_each_call_was() {
    for (last, stored) in [(SUCCEEDED, "succeeded"), (VOID, "failed")] {
        let machine = Machine::new();
        let all = [Transfer::of(1), Transfer::of(2).ending(last)];
        let id = run(&machine.guard(), in_turn(&all)).await;
        assert_eq!(machine.stored_state(&id), stored);
    }
}

#[tokio::test(start_paused = true)]
async fn limits_that_are_spent_while_it_waits_stop_all_of_it() {
    let (guard, all) = (new_guard(), [Transfer::limited(4), Transfer::limited(5)]);
    let (write, ticket) = open(&guard, in_turn(&all)).await;
    run(&guard, Transfer::limited(7).plan()).await;
    assert!(guard.decide(&ticket, Verdict::Approved));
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
        let (granting, revocation) = granting(grant, SUCCEEDED);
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
    let retry = resumed(paid, State::Succeeded, [refused.plan().into()])
        .but(|it| it.key = Some(key.clone()));
    assert_eq!(
        ended(&guard, retry).await,
        (State::Failed, Some((Code::Rejected, Sent::Yes)))
    );
    assert!(guard.named_by(&key).await.unwrap().is_some());
}

#[tokio::test(start_paused = true)]
async fn sixteen_calls_are_in_flight_each_behind_the_last() {
    for order in [Order::InTurn, Order::Any] {
        let slow = |amount| Transfer {
            sending: PATIENCE,
            ..Transfer::of(amount).order(order)
        };
        let all = Vec::from_iter((1..=17).map(slow));
        let machine = Machine::new();
        let write = approve(&machine.guard(), overlapping(&all)).await;
        sleep(PATIENCE / 2).await;

        assert_eq!(signed(&all), [[1; 16].as_slice(), &[0]].concat());
        assert_eq!(write.activity(), "Sending call 16 of the batch");
        let followed = [0, 1].map(|at| {
            (
                lock(&all[at].followed).clone(),
                lock(&all[at].earlier).is_behind,
            )
        });
        let in_turn = order == Order::InTurn;
        assert_eq!(
            followed,
            [(None, false), (in_turn.then(|| json!([1])), in_turn)]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_may_not_overlap_go_one_at_a_time() {
    let all = [Transfer::of(1), Transfer::of(2)];
    approve(&new_guard(), in_turn(&all)).await;
    sleep(SIGNED).await;
    assert_eq!(signed(&all), [1, 0]);
}

#[tokio::test(start_paused = true)]
async fn an_unattended_batch_stops_when_its_leave_ends() {
    let ending_soon = |amount| {
        Transfer::limited(amount)
            .at(Timestamp::now() + DAY)
            .but(|it| it.spend().limits.until = Some(it.time + SECOND))
    };
    let all = [ending_soon(1), ending_soon(2)];
    let rows = || batch(all.iter().map(|it| it.routine().into()).collect());
    assert_eq!(unasked(&new_guard(), rows()).await.unwrap(), State::Failed);
    assert_eq!(signed(&all), [1, 0]);
    assert_eq!(ended(&new_guard(), in_turn(&all)).await.0, State::Succeeded);
}
