//! What a batch passes before anyone is asked.

use super::batches::{batch, in_turn, resumed, signed};
use super::*;

fn routine(transfers: &[Transfer]) -> Proposal {
    batch(transfers.iter().map(|it| it.routine().into()).collect())
}

fn keyed(batch: Proposal, key: &str) -> Proposal {
    batch.but(|it| it.key = Key::new(key).ok())
}

#[test]
fn its_calls_have_one_signer_and_one_network() {
    for other in [OTHER_SIGNER, OTHER_NETWORK] {
        let calls = [Transfer::of(1), Transfer::of(2).but(other)]
            .map(|it| Call::Planned(Box::new(it.plan().into())));
        let refusal = Proposal::batch(Transfer::of(1).call_id(), calls.into()).err();
        assert_eq!(refusal.map(|it| it.code), Some(Code::InvalidArgument));
    }
}

#[test]
fn its_terms_are_each_call_s_code_and_no_step_of_its_own() {
    let mut rest = resumed(
        String::new(),
        State::Succeeded,
        [1, 2].map(|it| Transfer::of(it).plan().into()),
    );
    let Terms {
        code,
        spends,
        steps,
        ..
    } = &rest.plan.terms;
    assert_eq!((&**code, spends.len(), steps.len()), ("v1v1", 0, 0));
    assert_eq!(
        (
            rest.each_call().len(),
            Transfer::of(1).plan().each_call().len()
        ),
        (2, 1)
    );
    let id = |amounts: [u8; 2]| in_turn(&amounts.map(Transfer::of)).plan.call;
    assert_ne!(id([1, 2]), id([2, 1]));
}

#[tokio::test(start_paused = true)]
async fn it_goes_unasked_only_if_every_call_could() {
    let waive: fn(&mut Proposal) = |it| it.plan.waived = true;
    let doubt: fn(&mut Proposal) = |it| it.plan.doubt = Some("Which?".to_owned());
    let [one, two] = [1, 2].map(Transfer::limited);
    let cases = [
        ([one.routine(), two.routine()], Some("limits")),
        ([one.routine(), two.plan()], None),
        ([one.routine(), two.routine().but(doubt)], None),
        ([one.routine(), one.routine()], None),
        (
            [one.plan().but(waive), one.plan().but(waive)],
            Some("skip-local-approval"),
        ),
        ([one.plan().but(waive), two.plan()], None),
        ([one.routine().but(waive), two.routine()], Some("limits")),
    ];
    for (rows, approver) in cases {
        let guard = new_guard();
        let Submission { write, ticket, .. } =
            submit(&guard, batch(rows.map(Row::from).into())).await;
        assert_eq!(ticket.is_none(), approver.is_some());
        if approver.is_some() {
            assert_eq!(write.ended().await.result.unwrap().warnings, [""; 0]);
            assert_eq!(write.view().warnings, [""; 0]);
            assert_eq!(
                guard
                    .find(&write.id())
                    .await
                    .unwrap()
                    .approved_by
                    .as_deref(),
                approver
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn fees_are_limited_only_where_nobody_is_asked() {
    let [one, two] = [1, 2].map(|it| Transfer::limited(it).with_fee());
    let costly = Transfer::limited(1)
        .with_fee()
        .but(|it| it.terms.spends[1].amount = 99_u8.into());
    let refusal = shown(&new_guard(), routine(&[one, two.clone()]))
        .await
        .unwrap_err();
    assert_says(&refusal.to_string(), "Call 2, after those before it");
    for asking in [
        two.plan(),
        two.routine()
            .but(|it| it.plan.doubt = Some("Which?".to_owned())),
    ] {
        let rows = vec![costly.routine().into(), asking.into()];
        assert!(shown(&new_guard(), batch(rows)).await.is_ok());
    }
    // Where nobody can be asked, the call that needs a person is the one that is named.
    let rows = vec![two.routine().into(), Transfer::of(3).plan().into()];
    assert_says(
        &unasked(&new_guard(), batch(rows))
            .await
            .unwrap_err()
            .to_string(),
        "Call 2",
    );
}

#[tokio::test(start_paused = true)]
async fn a_balance_must_cover_all_that_draw_on_it() {
    for (account, needed, is_covered) in [("me", 4_u8, true), ("me", 5, false), ("other", 10, true)]
    {
        let row = |amount, account: &str, needed: u8| Row {
            funds: vec![Funds {
                asset: "token".to_owned(),
                account: account.to_owned(),
                unit: Unit::new("T", 0),
                needed: needed.into(),
                held: 10_u8.into(),
            }],
            ..Transfer::of(amount).plan().into()
        };
        let refusal = shown(
            &new_guard(),
            batch(vec![row(1, "me", 6), row(2, account, needed)]),
        )
        .await
        .err();
        assert_eq!(refusal.is_none(), is_covered);
        refusal.inspect(|it| assert_says(&it.to_string(), "may take 11 T, and me has 10 T"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_rehearsal_says_who_would_be_asked_and_leaves_no_trace() {
    let (guard, all) = (new_guard(), [1, 2].map(Transfer::limited));
    assert!(!guard.rehearse(routine(&all)).await.unwrap().1);
    let (view, asks) = guard.rehearse(in_turn(&all)).await.unwrap();
    assert_eq!((&*view.headline, asks), ("Make 2 calls in one batch", true));
    assert!(
        guard
            .rehearse(in_turn(&[8, 9].map(Transfer::limited)))
            .await
            .is_err()
    );
    assert_eq!(
        (guard.has_writes().await, signed(&all)),
        (false, vec![0, 0])
    );
    run(&guard, all[0].plan()).await;
    assert!(guard.has_writes().await);
}

#[tokio::test(start_paused = true)]
async fn a_person_is_told_of_twins_of_repeats_and_of_a_call_that_failed() {
    let (guard, [one, two]) = (new_guard(), [1, 2].map(Transfer::limited));
    let twins = shown(&guard, in_turn(&[two.clone(), one.clone(), one.clone()]))
        .await
        .unwrap();
    assert_eq!(
        twins.warnings,
        ["Call 3: It is the same as call 2. A yes runs both."]
    );

    let first = run(&guard, one.plan()).await;
    let again = shown(&guard, in_turn(&[two.clone(), one])).await.unwrap();
    assert_says(&again.warnings.concat(), "Call 2: ");
    assert_says(&again.evidence[0].value, "(call 2)");

    let rest = |state| {
        resumed(
            first.clone(),
            state,
            [Transfer::limited(3).routine().into()],
        )
    };
    let refusal = unasked(&guard, rest(State::Failed))
        .await
        .unwrap_err()
        .to_string();
    assert_says(
        &refusal,
        "Call 1 was sent before and is not sent again, though its state is failed.",
    );
    assert_says(&refusal, "sent 1 of its calls before");
    assert_eq!(
        unasked(&guard, rest(State::Succeeded)).await.unwrap(),
        State::Succeeded
    );

    let calls = [first.clone(), first.clone()]
        .map(|it| Call::Sent(it, State::Succeeded))
        .into_iter();
    let calls =
        calls.chain([3, 4, 5].map(|it| Call::Planned(Box::new(Transfer::of(it).plan().into()))));
    assert_says(
        &Proposal::batch(two.call_id(), calls.collect())
            .unwrap()
            .plan
            .doubt
            .unwrap(),
        "sent 2 of",
    );
}

#[tokio::test(start_paused = true)]
async fn a_second_key_names_the_batch_that_it_joins_and_each_of_its_calls() {
    let (guard, all) = (new_guard(), [1, 2].map(Transfer::limited));
    let taken = run(
        &guard,
        Transfer::limited(3)
            .keyed("b#2")
            .but(|it| it.plan.routine = false),
    )
    .await;
    let write = approve(&guard, keyed(in_turn(&all), "a")).await;
    sleep(UNSIGNED).await;
    assert!(submit(&guard, keyed(in_turn(&all), "b")).await.joined);
    let calls = write.ended().await.result.unwrap().result["calls"].clone();
    let b = Key::new("b").unwrap();
    for (key, id) in [
        (Key::new("a").unwrap(), json!(write.id())),
        (b.of_call(1), calls[0]["id"].clone()),
        (b.of_call(2), json!(taken)),
        (b, json!(write.id())),
    ] {
        assert_eq!(guard.named_by(&key).await.unwrap().unwrap().id, id);
    }
    assert_eq!(
        shown(&guard, keyed(in_turn(&all[..1]), "a"))
            .await
            .unwrap_err()
            .code,
        Code::InvalidArgument
    );
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_sent_elsewhere_meanwhile_stops_it() {
    let (guard, all) = (new_guard(), [1, 2].map(Transfer::of));
    let (write, ticket) = open(&guard, in_turn(&all)).await;
    let alone = approve(&guard, all[1].plan()).await;
    sleep(SIGNED).await;
    assert_eq!(
        shown(&guard, in_turn(&all[1..])).await.unwrap_err().code,
        Code::SignerBusy
    );
    alone.ended().await;
    guard.decide(&ticket, Verdict::Approved);
    let Outcome { write, result, .. } = write.ended().await;
    let error = result.unwrap_err();
    assert_eq!(
        (write.state, error.code, signed(&all)),
        (State::Refused, Code::TermsChanged, vec![0, 1])
    );
    assert_says(&error.to_string(), "Of 2 calls, 0 reached the chain");
}

#[tokio::test(start_paused = true)]
async fn twins_that_were_approved_both_run_and_a_no_runs_neither() {
    let (guard, one) = (new_guard(), Transfer::of(1));
    let declined = decline(&guard, in_turn(&[one.clone(), one.clone()])).await;
    assert_eq!(
        declined.ended().await.result.unwrap_err().to_string(),
        "No."
    );
    assert_eq!(recorded(&guard, &declined.id()).await.0, State::Declined);
    run(&guard, in_turn(&[one.clone(), one.clone()])).await;
    assert_eq!(one.signed(), 2);
}
