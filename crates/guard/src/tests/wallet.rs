//! A plan that the person's own wallet signs.

use super::*;

/// Offers a request, and gives its write with the outcome.
async fn offered() -> (Write, tokio::task::JoinHandle<Handed>) {
    let (write, _) = open(&new_guard(), Transfer::of(1).plan()).await;
    let own = write.clone();
    let outcome = tokio::spawn(async move { own.handover().offer(json!("request")).await });
    sleep(SECOND).await;
    (write, outcome)
}

#[tokio::test(start_paused = true)]
async fn it_never_goes_unasked() {
    let (guard, transfer) = (new_guard(), Transfer::limited(1));
    for plan in [
        transfer.routine(),
        transfer.plan().but(|it| it.plan.waived = true),
    ] {
        let plan = plan.but(|it| it.plan.view.wallet = Some(json!({})));
        assert!(unasked(&guard, plan).await.is_err());
    }
    assert_eq!(transfer.signed(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_request_is_taken_once_and_answered_only_then() {
    for delay in [SECOND, TICKET_LIFE - SECOND] {
        let (write, outcome) = offered().await;
        write.handover().answer(json!("too soon"));
        assert_eq!(
            [write.handover().take(), write.handover().take()],
            [Some(json!("request")), None]
        );
        sleep(delay).await;
        write.handover().answer(json!("sent"));
        assert_eq!(outcome.await.unwrap(), Handed::Answer(json!("sent")));
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_nobody_took_can_be_taken_no_more() {
    let (write, outcome) = offered().await;
    assert_eq!(
        timeout(PATIENCE, outcome).await.unwrap().unwrap(),
        Handed::NotTaken
    );
    assert_eq!(write.handover().take(), None);
}

#[tokio::test(start_paused = true)]
async fn one_that_was_taken_is_never_called_unsent() {
    let (write, outcome) = offered().await;
    write.handover().take();
    assert_eq!(outcome.await.unwrap(), Handed::Unanswered);
}
