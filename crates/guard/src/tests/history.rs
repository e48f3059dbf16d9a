//! What the journal tells of past writes, and what a person can add.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_record_tells_what_was_asked_and_what_became_of_it() {
    let guard = new_guard();
    let mut plan = Transfer::of(3)
        .but(|it| it.request_id = Some("request"))
        .plan();
    (plan.plan.view.headline, plan.plan.view.arguments) = ("Pay".to_owned(), "(3)".to_owned());
    let id = run(&guard, plan).await;
    let record = guard
        .find(&format!(" {} ", id.to_uppercase()))
        .await
        .unwrap();
    assert_eq!(
        json!(record),
        json!({
            "id": id, "state": "succeeded", "time": "2023-11-15T12:00:00Z", "summary": "Pay",
            "target": "ledger", "method": "transfer", "signer": "me", "network": "test",
            "arguments": "(3)", "approved_by": "form", "settled_by": "chain", "request_id": "request",
            "repeats": null,
            "spends": [{"amount": "3", "formatted": "3 T", "recipient": "FRIEND", "released": false}],
            "moved": [], "outcome": {"result": "paid"},
        })
    );
    assert_eq!(record.write().state.to_string(), "succeeded");
    assert_eq!(
        guard.find("other").await.unwrap_err().code,
        Code::InvalidArgument
    );
}

#[tokio::test(start_paused = true)]
async fn the_latest_come_first_and_nobody_settled_what_is_unsigned_or_unknown() {
    let guard = new_guard();
    run(&guard, Transfer::of(1).plan()).await;
    run(&guard, Transfer::of(2).ending(UNKNOWN).plan()).await;
    shown(&guard, Transfer::of(3).plan()).await.unwrap();
    let latest = guard.latest(2).await.unwrap().into_iter();
    let latest: Vec<_> = latest
        .map(|record| (record.state, record.settled_by))
        .collect();
    assert_eq!(latest, [(State::Declined, None), (State::Unknown, None)]);
}

#[tokio::test(start_paused = true)]
async fn long_arguments_are_clipped_and_a_deep_result_is_kept() {
    let guard = new_guard();
    let deep = || {
        StepOutcome::Succeeded(Reply::local(
            (0..150).fold(Json::Null, |inner, _| json!([inner])),
        ))
    };
    let mut plan = Transfer::of(1).ending(deep).plan();
    plan.plan.view.arguments = "a".repeat(30_000);
    let record = guard.find(&run(&guard, plan).await).await.unwrap();
    assert_eq!(
        record.result().unwrap().unwrap().result,
        deep().split().1.unwrap().result
    );
    assert!(record.arguments.unwrap().len() < 20_100);
}

#[tokio::test(start_paused = true)]
async fn an_outcome_that_cannot_be_read_still_says_whether_it_was_sent() {
    let machine = Machine::new();
    let id = run(&machine.guard(), Transfer::of(1).plan()).await;
    machine.edit(r#"UPDATE writes SET outcome = '{"error": 1}'"#);
    assert_eq!(
        recorded(&machine.guard(), &id).await,
        (State::Succeeded, Some((Code::InternalError, Sent::Yes)))
    );
}

#[tokio::test(start_paused = true)]
async fn a_verdict_settles_a_write_and_its_copies_once_and_releases_nothing() {
    for (succeeded, expected) in [
        (true, (State::Succeeded, None)),
        (
            false,
            (State::Failed, Some((Code::OutcomeUnknown, Sent::Unknown))),
        ),
    ] {
        let (guard, transfer) = (new_guard(), Transfer::of(1).ending(UNKNOWN));
        let first = run(&guard, transfer.plan()).await;
        let copy = run(&guard, transfer.repeating(&first)).await;
        guard.resolve(copy.clone(), succeeded).await.unwrap();
        for id in [first, copy] {
            let again = guard.resolve(id.clone(), !succeeded).await;
            assert_eq!(again.unwrap_err().code, Code::InvalidArgument);
            assert_eq!(recorded(&guard, &id).await, expected);
        }
        assert_eq!(spent(&guard).await, 1);
    }
}

#[tokio::test(start_paused = true)]
async fn only_the_last_thousand_writes_that_nobody_approved_are_kept() {
    let machine = Machine::new();
    let guard = machine.guard();
    let signed = run(&guard, Transfer::of(1).plan()).await;
    machine.edit(
        "WITH RECURSIVE numbers (n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM numbers WHERE n < 1002)
         INSERT INTO writes (id, call, signer, network, slots, target, method, summary, arguments, asked_at, state)
         SELECT n, '', '', '', 1, '', '', '', '', 0, iif(n % 2, 'declined', 'expired') FROM numbers",
    );
    open(&guard, Transfer::of(2).plan()).await;
    for (id, is_kept) in [(&*signed, true), ("1", false), ("2", false), ("3", true)] {
        assert_eq!(guard.find(id).await.is_ok(), is_kept, "{id}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_journal_has_writes_once_one_is_asked_about() {
    let guard = new_guard();
    assert!(!guard.has_writes().await);
    open(&guard, Transfer::of(1).plan()).await;
    assert!(guard.has_writes().await);
}

#[tokio::test(start_paused = true)]
async fn pages_give_every_write_once_as_it_now_stands() {
    use futures_util::TryStreamExt;

    let machine = Machine::new();
    let crashed = machine.crash(Transfer::of(1).plan(), Some(SIGNED)).await;
    machine.edit(
        "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 400)
         INSERT INTO writes (id, call, signer, network, slots, target, method, summary, arguments, asked_at, state)
         SELECT n, '', '', '', 1, '', '', '', '', 0, 'refused' FROM copies",
    );
    let pages = machine.guard_told(SUCCEEDED).pages().await.unwrap();
    let pages: Vec<_> = futures_util::StreamExt::take(pages, 4)
        .try_collect()
        .await
        .unwrap();
    assert_eq!(Vec::from_iter(pages.iter().map(Vec::len)), [200, 200, 1]);
    let (newest, oldest) = (&pages[0][0], &pages[2][0]);
    assert_eq!(
        (&*newest.id, &oldest.id, oldest.state),
        ("400", &crashed, State::Succeeded)
    );
}
