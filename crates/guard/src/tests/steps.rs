//! What a driver can sign after a yes, and what its steps make of the write.

use super::*;
use crate::Order;

#[tokio::test(start_paused = true)]
async fn cancelling_stops_a_write_only_before_its_signature() {
    for (after, state, signatures) in [
        (SECOND / 2, State::Refused, 0),
        (SECOND * 3 / 2, State::Succeeded, 1),
    ] {
        let transfer = Transfer::of(1);
        let write = approve(&new_guard(), transfer.plan()).await;
        sleep(after).await;
        write.cancel();
        assert_eq!(
            (ending(&write).await.0, transfer.signed()),
            (state, signatures)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_recheck_signs_nothing() {
    let transfer = Transfer {
        recheck: Err(Error::new(Code::CodeChanged, "upgraded")),
        ..Transfer::of(1)
    };
    let write = approve(&new_guard(), transfer.plan()).await;
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::CodeChanged, Sent::No)))
    );
    assert_eq!(transfer.signed(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_driver_cannot_sign_outside_its_terms() {
    for alter in [OTHER_SIGNER, OTHER_NETWORK, |it| it.payload.bytes.push(0)] {
        let approved = Transfer::of(1);
        let proposal = Proposal::new(approved.plan().plan, approved.clone().but(alter));
        assert_eq!(
            ending(&approve(&new_guard(), proposal).await).await,
            (State::Refused, Some((Code::TermsChanged, Sent::No)))
        );
        assert_eq!(approved.signed(), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_is_recorded_under_its_main_step() {
    let plan = Transfer::of(1)
        .plan_of(&[(Role::Main, SUCCEEDED)])
        .but(|it| it.plan.terms.steps[0].method = "approve".to_owned());
    let guard = new_guard();
    let id = run(&guard, plan).await;
    assert_eq!(guard.find(&id).await.unwrap().method, "transfer");
}

#[tokio::test(start_paused = true)]
async fn a_stored_plan_is_the_same_plan_and_runs() {
    let transfer = Transfer::limited(3).with_fee();
    let plan = transfer.routine().plan;
    let stored: Plan = serde_json::from_str(&json!(plan).to_string()).unwrap();
    let known = std::collections::HashSet::from([plan]);
    assert!(known.contains(&stored) && !known.contains(&transfer.plan().plan));
    let state = unasked(&new_guard(), Proposal::new(stored, transfer)).await;
    assert_eq!(state.unwrap(), State::Succeeded);
}

#[tokio::test(start_paused = true)]
async fn only_a_clean_up_follows_a_failure() {
    use Role::{CleanUp, Main, Preparation};

    for (first, main, signed) in [
        (SUCCEEDED, SUCCEEDED, 3),
        (SUCCEEDED, VOID, 3),
        (UNKNOWN, SUCCEEDED, 2),
    ] {
        let transfer = Transfer::of(1);
        let plan = transfer.plan_of(&[(Preparation, first), (Main, main), (CleanUp, SUCCEEDED)]);
        ending(&approve(&new_guard(), plan).await).await;
        assert_eq!(transfer.signed(), signed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_clean_up_is_tried_for_ten_seconds_and_signed_once() {
    let steps = [(Role::Main, SUCCEEDED), (Role::CleanUp, VOID)];
    for (bytes, signed, seconds) in [(1, 2, 4), (2, 1, 12)] {
        let (transfer, began) = (Transfer::of(1), Instant::now());
        let allowed = Template::Exact(vec![bytes]);
        let plan = transfer
            .plan_of(&steps)
            .but(|it| it.plan.terms.steps[2].bytes = allowed);
        let reply = approve(&new_guard(), plan).await.ended().await.result;
        assert_eq!(reply.unwrap().warnings.len(), 1);
        assert_eq!(
            (transfer.signed(), began.elapsed()),
            (signed, SECOND * seconds)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn what_is_cancelled_while_it_is_signed_is_not_sent() {
    let transfer = Transfer::of(1).but(|it| it.signing = SECOND);
    let write = approve(&new_guard(), transfer.plan()).await;
    sleep(SIGNED).await;
    write.cancel();
    assert_eq!(
        ending(&write).await,
        (State::Refused, Some((Code::NotApproved, Sent::No)))
    );
}

#[test]
fn each_word_of_a_template_has_its_own_bounds() {
    let bytes = |selector: u8, words: [u16; 2]| {
        let word = |number: u16| [&[0; 30][..], &number.to_be_bytes()].concat();
        [vec![selector; 4], word(words[0]), word(words[1])].concat()
    };
    let template = Template::Between {
        least: bytes(7, [255, 9]),
        most: bytes(7, [513, 9]),
    };
    assert_eq!(template.least(), bytes(7, [255, 9]));
    for (given, is_allowed) in [
        (bytes(7, [255, 9]), true),
        (bytes(7, [256, 9]), true),
        (bytes(7, [513, 9]), true),
        (bytes(7, [254, 9]), false),
        (bytes(7, [514, 9]), false),
        (bytes(7, [300, 10]), false),
        (bytes(8, [300, 9]), false),
        (bytes(7, [300, 9])[4..].to_vec(), false),
        ([vec![0; 32], bytes(7, [300, 9])].concat(), false),
    ] {
        assert_eq!(template.allows(&given), is_allowed, "{given:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn state_and_sent_follow_the_evidence() {
    let cases: [(Settle, _, _); 5] = [
        (|| StepOutcome::Failed(fault()), State::Failed, Sent::Yes),
        (
            || StepOutcome::Unreadable(fault()),
            State::Unknown,
            Sent::Yes,
        ),
        (|| StepOutcome::NeverRan(fault()), State::NeverRan, Sent::No),
        (
            || StepOutcome::Unknown(fault()),
            State::Unknown,
            Sent::Unknown,
        ),
        (
            || panic!("a fault after the signature"),
            State::Unknown,
            Sent::Unknown,
        ),
    ];
    for (settle, state, sent) in cases {
        let write = approve(
            &new_guard(),
            Transfer {
                settle,
                ..Transfer::of(1)
            }
            .plan(),
        )
        .await;
        let (ended, error) = ending(&write).await;
        assert_eq!((ended, error.unwrap().1), (state, sent));
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_has_begun_goes_on_though_cancelled() {
    let transfer = Transfer::of(1);
    let steps = [(Role::Preparation, SUCCEEDED), (Role::Main, SUCCEEDED)];
    let write = approve(&new_guard(), transfer.plan_of(&steps)).await;
    sleep(SIGNED).await;
    write.cancel();
    assert_eq!(
        (ending(&write).await.0, transfer.signed()),
        (State::Succeeded, 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_plan_without_a_main_step_is_not_asked_about() {
    let transfer = Transfer::of(1).but(|it| it.terms.steps[0].role = Role::CleanUp);
    assert_eq!(
        refusal(&new_guard(), &transfer).await,
        Some(Code::InternalError)
    );
}

#[tokio::test(start_paused = true)]
async fn a_request_that_has_succeeded_is_never_sent_as_another_write() {
    // The same message may be signed again, since it has no nonce that a node could be behind on.
    for (first, order, second) in [
        (
            SUCCEEDED,
            Order::InTurn,
            (State::Refused, Some((Code::Unreachable, Sent::No))),
        ),
        (NEVER_RAN, Order::InTurn, (State::Succeeded, None)),
        (SUCCEEDED, Order::Any, (State::Succeeded, None)),
    ] {
        let machine = super::machine::Machine::new();
        let guard = machine.guard();
        let transfer = Transfer::of(1)
            .order(order)
            .but(|it| it.request_id = Some("same"));
        run(&guard, transfer.clone().ending(first).plan()).await;
        assert_eq!(
            ending(&approve(&guard, transfer.plan()).await).await,
            second
        );
    }
}

#[tokio::test(start_paused = true)]
async fn no_refusal_says_that_nothing_was_sent_once_something_was() {
    let prepared = [(Role::Preparation, SUCCEEDED)];
    for (cause, steps, message) in [
        ("No.", &[][..], "No. Nothing was sent. Wait."),
        ("No", &[], "No, so nothing was sent. Wait."),
        ("No.", &prepared, "No. This step was not sent. Wait."),
        ("No", &prepared, "No, so this step was not sent. Wait."),
    ] {
        let mut refused = Transfer::of(1);
        refused.recheck = Err(Error::unsent(Code::CodeChanged, cause, "Wait."));
        let outcome = approve(&new_guard(), refused.plan_of(steps))
            .await
            .ended()
            .await;
        assert_eq!(outcome.result.unwrap_err().to_string(), message);
    }
}

#[tokio::test(start_paused = true)]
async fn the_least_certain_step_speaks_for_a_write_that_did_not_succeed() {
    for (main, clean_up, state, sent) in [
        (NEVER_RAN, SUCCEEDED, State::Failed, Sent::Yes),
        (UNKNOWN, FAILED, State::Unknown, Sent::Unknown),
        (FAILED, FORGOTTEN, State::Unknown, Sent::Unknown),
    ] {
        let plan = Transfer::of(1).plan_of(&[(Role::Main, main), (Role::CleanUp, clean_up)]);
        let write = approve(&new_guard(), plan).await;
        assert_eq!(ending(&write).await, (state, Some((Code::Rejected, sent))));
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_can_tell_its_name_and_its_news_on_the_way() {
    let transfer = Transfer::of(1).but(|it| (it.is_relayed, it.request_id) = (true, Some("first")));
    let (guard, steps) = (
        new_guard(),
        [(Role::Main, UNKNOWN), (Role::CleanUp, UNKNOWN)],
    );
    let write = approve(&guard, transfer.plan_of(&steps)).await;
    sleep(SIGNED + SECOND * 2).await;
    assert_eq!(write.summary().state, State::Sending);
    assert_eq!(write.activity(), "Waiting for a block");
    assert_eq!(write.ended().await.write.request_id.unwrap(), "its name");
    let steps = guard.journal.read(|tx| tx.unsettled()).await.unwrap();
    let names: Vec<_> = steps
        .iter()
        .map(|step| (&*step.request_id, &step.recovery))
        .collect();
    assert_eq!(
        names,
        [("first", &json!([1])), ("its name", &json!("its place"))]
    );
}

#[test]
fn a_note_reaches_the_caller_however_a_step_ended() {
    let [done, failed] = [SUCCEEDED, FAILED].map(|settle| {
        let mut settled = settle();
        settled.note("Note.");
        settled.split().1
    });
    assert_eq!(done.unwrap().warnings, ["Note."]);
    assert_eq!(failed.unwrap_err().to_string(), "no Note.");
}

#[test]
fn an_approval_opens_with_what_leaves_and_who_gets_it() {
    let ranks = ["Pays", "Gets", "To", "Grants", "Fee"].map(|it| Fact::new(it, "").rank());
    assert_eq!(ranks, [0, 1, 2, 3, 4]);
}
