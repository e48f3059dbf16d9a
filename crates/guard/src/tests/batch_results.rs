//! What a batch reports, which is read from its calls.

use super::batches::{batch, granting, in_turn};
use super::*;

async fn outcome(batch: Proposal) -> Outcome {
    approve(&new_guard(), batch).await.ended().await
}

fn mined(amount: u8, finality: Finality) -> Transfer {
    let evidence = Evidence {
        moved: vec![Moved::new(
            "token",
            &Unit::new("T", 0),
            &amount.into(),
            "me",
            "friend",
        )],
        inclusion: Some(Inclusion {
            block: 1,
            block_hash: None,
            finality,
        }),
        ..Evidence::default()
    };
    Transfer {
        evidence,
        ..Transfer::of(amount)
    }
}

#[tokio::test(start_paused = true)]
async fn a_success_has_each_short_result_all_that_moved_and_the_least_finality() {
    let longest: Settle = || {
        StepOutcome::Succeeded(Reply {
            trust: Some(Trust::Certified),
            ..Reply::local(json!("x".repeat(98)))
        })
    };
    let too_long: Settle = || StepOutcome::Succeeded(Reply::local(json!("x".repeat(99))));
    let all = [
        mined(1, Finality::Finalized).ending(longest),
        mined(2, Finality::Safe).ending(too_long),
    ];
    let Outcome {
        write,
        result,
        moved,
    } = outcome(in_turn(&all)).await;
    let Reply { result, trust, .. } = result.unwrap();
    let has = |key| [0, 1].map(|at| result["calls"][at].get(key).is_some());
    assert_eq!(
        (has("result"), has("request_id"), result.get("clean_ups")),
        ([true, false], [true; 2], None)
    );
    assert_eq!(
        (trust, write.finality, moved.unwrap().len()),
        (Some(Trust::Certified), Some(Finality::Safe), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_failure_names_the_call_that_caused_it() {
    let detailed: Settle = || StepOutcome::Void(fault().with_detail(json!("why")));
    for (settle, counts, finality) in [
        (
            detailed,
            "2 reached the chain, and 0 more",
            Some(Finality::Safe),
        ),
        (UNKNOWN, "1 reached the chain, and 1 more", None),
    ] {
        let all = [
            mined(1, Finality::Safe),
            Transfer::of(2).ending(settle),
            Transfer::of(3),
        ];
        let guard = new_guard();
        let Outcome { write, result, .. } = approve(&guard, in_turn(&all)).await.ended().await;
        let error = result.unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("Of 3 calls, {counts} may have. About call 2 alone: no")
        );
        let detail = error.detail.unwrap();
        assert_eq!(
            (write.finality, detail.get("cause").is_some()),
            (finality, finality.is_some())
        );
        assert_eq!(detail["calls"][2]["code"], "NOT_APPROVED");
        let stopped = guard
            .find(detail["calls"][2]["id"].as_str().unwrap())
            .await
            .unwrap();
        assert_says(
            &stopped.result().unwrap().unwrap_err().to_string(),
            "Another call of its batch failed.",
        );
    }
}

#[tokio::test(start_paused = true)]
async fn among_calls_in_flight_an_unknown_outcome_and_then_a_real_failure_come_first() {
    let slow = Transfer::of(1).but(|it| it.filling = SECOND * 5);
    let cases = [
        (
            [
                Transfer::of(1).ending(VOID),
                Transfer::of(2).ending(UNKNOWN),
            ],
            Code::Rejected,
        ),
        ([slow, Transfer::of(2).ending(VOID)], Code::Rejected),
    ];
    for (all, code) in cases {
        let rows = all.map(|it| Row {
            overlaps: true,
            ..it.plan().into()
        });
        let error = outcome(batch(rows.into())).await.result.unwrap_err();
        assert_eq!(
            (
                error.code,
                &error.detail.as_ref().unwrap()["calls"][1]["code"]
            ),
            (code, &json!(code))
        );
        assert_says(&error.to_string(), "About call 2 alone: no");
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_sent_nothing_is_refused_for_its_own_cause() {
    let guard = new_guard();
    let refused = Transfer {
        recheck: Err(fault()),
        ..Transfer::of(1)
    };
    let key = Key::new("free again").unwrap();
    let write = approve(
        &guard,
        in_turn(&[refused, Transfer::of(2)]).but(|it| it.key = Some(key.clone())),
    )
    .await;
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::Rejected, Sent::No)))
    );
    assert!(guard.named_by(&key).await.unwrap().is_none());

    let write = approve(&guard, in_turn(&[Transfer::of(3)])).await;
    sleep(UNSIGNED).await;
    write.cancel();
    assert_says(
        &write.ended().await.result.unwrap_err().to_string(),
        "cancelled",
    );
}

#[tokio::test(start_paused = true)]
async fn a_key_names_one_that_sent_anything() {
    for settle in [SUCCEEDED, VOID] {
        let (guard, key) = (new_guard(), Key::new("taken").unwrap());
        let all = [Transfer::of(1), Transfer::of(2).ending(settle)];
        let id = run(&guard, in_turn(&all).but(|it| it.key = Some(key.clone()))).await;
        let named = guard.named_by(&key).await.unwrap().unwrap();
        assert_eq!((&named.id, named.is_batch, named.moved), (&id, true, None));
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_still_names_one_whose_process_died_between_its_calls() {
    let (machine, key) = (Machine::new(), Key::new("taken").unwrap());
    let all = [Transfer::of(1), Transfer::of(2)];
    let keyed = in_turn(&all).but(|it| it.key = Some(key.clone()));
    let id = machine.crash(keyed, Some(SIGNED + SECOND)).await;
    let guard = machine.guard();
    assert_eq!(
        recorded(&guard, &id).await,
        (State::Failed, Some((Code::NotApproved, Sent::Yes)))
    );
    assert_eq!(guard.named_by(&key).await.unwrap().unwrap().id, id);
    assert_eq!(spent(&guard).await, 1);
}

#[tokio::test(start_paused = true)]
async fn it_says_what_became_of_an_allowance() {
    for (clean_up, words) in [(SUCCEEDED, "is revoked."), (VOID, "may still stand.")] {
        let rows = vec![
            granting(SUCCEEDED, clean_up).0,
            Transfer::of(2).ending(VOID).plan().into(),
        ];
        let error = outcome(batch(rows)).await.result.unwrap_err();
        assert_says(&error.to_string(), words);
        assert_eq!(
            error.detail.unwrap()["clean_ups"].as_array().map(Vec::len),
            Some(1)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_journal_that_fails_under_it_leaves_it_unknown() {
    let machine = Machine::new();
    let write = approve(&machine.guard(), in_turn(&[1, 2].map(Transfer::of))).await;
    sleep(SIGNED).await;
    machine.edit("DROP TABLE batch_rows");
    assert_eq!(
        ending(&write).await,
        (
            State::Unknown,
            Some((Code::JournalUnavailable, Sent::Unknown))
        )
    );
}
