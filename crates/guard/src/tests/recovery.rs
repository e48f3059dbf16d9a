//! What becomes of a write whose process died, or that ended with no word from the chain.

use std::fs;
use std::sync::{Arc, Mutex};

use super::*;
use Role::{CleanUp, Main, Preparation};

/// Knows of one step of a write, takes `delay` to say so, and notes each position that it is asked about.
struct Witness {
    position: usize,
    settle: Settle,
    delay: Duration,
    asked: Mutex<Vec<usize>>,
}

#[async_trait::async_trait]
impl Recover for Witness {
    async fn settle(&self, step: &SignedStep) -> Option<Recovered> {
        lock(&self.asked).push(step.position);
        sleep(self.delay).await;
        (step.position == self.position).then(|| recovered(self.settle, NOON))
    }
}

fn witnessed(
    machine: &Machine,
    position: usize,
    settle: Settle,
    delay: Duration,
) -> (Guard, Arc<Witness>) {
    let witness = Arc::new(Witness {
        position,
        settle,
        delay,
        asked: Mutex::default(),
    });
    (
        Guard::new(machine.journal(), vec![witness.clone()]),
        witness,
    )
}

async fn outcome(guard: &Guard, id: &str) -> Result<Reply> {
    guard.find(id).await.unwrap().result().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_dead_write_is_closed_saying_no_more_than_is_known() {
    for (after_yes, state, error, counted) in [
        (None, State::Expired, (Code::NotApproved, Sent::No), 0),
        (
            Some(UNSIGNED),
            State::Refused,
            (Code::NotApproved, Sent::No),
            0,
        ),
        (
            Some(SIGNED),
            State::Unknown,
            (Code::OutcomeUnknown, Sent::Unknown),
            1,
        ),
    ] {
        let machine = Machine::new();
        let id = machine.crash(Transfer::of(1).plan(), after_yes).await;
        // A process that is killed leaves its claim's file behind, unlocked.
        let claim = machine.path("state/claims").join(hex::encode(&id));
        fs::write(&claim, "").unwrap();
        let guard = machine.guard();
        assert_eq!(recorded(&guard, &id).await, (state, Some(error)));
        assert_eq!((spent(&guard).await, claim.exists()), (counted, false));
    }
}

#[tokio::test(start_paused = true)]
async fn a_live_write_is_left_alone() {
    let machine = Machine::new();
    let guard = machine.guard();
    let (asked, _) = open(&guard, Transfer::of(1).plan()).await;
    let sending = approve(&guard, Transfer::of(2).plan()).await;
    sleep(SIGNED).await;
    let other = machine.guard_told(NEVER_RAN);
    assert_eq!(
        recorded(&other, &asked.id()).await,
        (State::AwaitingApproval, None)
    );
    assert_eq!(
        recorded(&other, &sending.id()).await,
        (State::Sending, None)
    );
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_claim_cannot_be_looked_at_is_taken_to_be_alive() {
    let machine = Machine::new();
    let id = machine.crash(Transfer::of(1).plan(), None).await;
    fs::remove_dir(machine.path("state/claims")).unwrap();
    fs::write(machine.path("state/claims"), "").unwrap();
    assert_eq!(
        recorded(&machine.guard(), &id).await.0,
        State::AwaitingApproval
    );
}

#[tokio::test(start_paused = true)]
async fn every_question_about_the_past_first_closes_dead_writes() {
    let (machine, transfer) = (Machine::new(), Transfer::of(1));
    let guard = machine.guard();
    machine.crash(transfer.plan(), Some(SIGNED)).await;
    assert!(
        guard
            .earlier_unknown(transfer.call_id())
            .await
            .unwrap()
            .is_some()
    );
    machine.crash(Transfer::of(2).plan(), None).await;
    assert_eq!(guard.latest(1).await.unwrap()[0].state, State::Expired);
}

#[tokio::test(start_paused = true)]
async fn the_chains_word_settles_a_signed_write_and_nothing_is_signed_again() {
    for (settle, state, sent, counted) in [
        (SUCCEEDED, State::Succeeded, None, 1),
        (FAILED, State::Failed, Some(Sent::Yes), 1),
        (NEVER_RAN, State::NeverRan, Some(Sent::No), 0),
        (FORGOTTEN, State::Unknown, Some(Sent::Unknown), 1),
    ] {
        let (machine, transfer) = (Machine::new(), Transfer::of(1));
        let id = machine.crash(transfer.plan(), Some(SIGNED)).await;
        let guard = machine.guard_told(settle);
        assert_eq!(
            recorded(&guard, &id).await,
            (state, sent.map(|sent| (Code::Rejected, sent)))
        );
        assert_eq!((spent(&guard).await, transfer.signed()), (counted, 1));
        assert!(guard.unsettled(&id).await.unwrap().is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn a_chain_that_has_no_word_yet_changes_nothing_and_is_asked_again() {
    let machine = Machine::new();
    let id = machine.crash(Transfer::of(1).plan(), Some(SIGNED)).await;
    let (guard, witness) = witnessed(&machine, 0, UNKNOWN, SECOND);
    for _ in 0..2 {
        assert_eq!(
            outcome(&guard, &id).await.unwrap_err().code,
            Code::OutcomeUnknown
        );
    }
    assert_eq!(*lock(&witness.asked), [0, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_chain_holds_up_no_answer_and_is_asked_once() {
    let machine = Machine::new();
    let id = machine.crash(Transfer::of(1).plan(), Some(SIGNED)).await;
    let (guard, witness) = witnessed(&machine, 0, SUCCEEDED, PATIENCE);
    for _ in 0..2 {
        assert_eq!(recorded(&guard, &id).await.0, State::Unknown);
    }
    sleep(PATIENCE).await;
    assert_eq!(outcome(&guard, &id).await.unwrap().result, "paid");
    assert_eq!(*lock(&witness.asked), [0]);
}

#[tokio::test(start_paused = true)]
async fn a_step_is_settled_once() {
    let machine = Machine::new();
    let id = machine.crash(Transfer::of(1).plan(), Some(SIGNED)).await;
    let (slow, _) = witnessed(&machine, 0, NEVER_RAN, PATIENCE);
    slow.recover().await.unwrap();
    machine.guard_told(SUCCEEDED).recover().await.unwrap();
    sleep(PATIENCE).await;
    assert_eq!(recorded(&slow, &id).await, (State::Succeeded, None));
}

#[tokio::test(start_paused = true)]
async fn evidence_overrules_a_verdict_and_the_lack_of_it_does_not() {
    for (settle, state, by) in [
        (SUCCEEDED, State::Succeeded, "recovery"),
        (FORGOTTEN, State::Failed, "person"),
    ] {
        let machine = Machine::new();
        let guard = machine.guard();
        let id = run(&guard, Transfer::of(1).ending(UNKNOWN).plan()).await;
        assert!(!guard.unsettled(&id).await.unwrap().unwrap().has_verdict);
        guard.resolve(id.clone(), false).await.unwrap();
        assert!(guard.unsettled(&id).await.unwrap().unwrap().has_verdict);
        let record = machine.guard_told(settle).find(&id).await.unwrap();
        assert_eq!((record.state, &*record.settled_by.unwrap()), (state, by));
        assert!(guard.unsettled(&id).await.unwrap().is_none());
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_died_before_its_main_step_failed_and_says_what_it_left() {
    let machine = Machine::new();
    let plan = Transfer::of(1).plan_of(&[(Preparation, SUCCEEDED), (Main, SUCCEEDED)]);
    let id = machine.crash(plan, Some(SIGNED)).await;
    let guard = machine.guard_told(|| {
        StepOutcome::Succeeded(
            Reply::local(Json::Null).warning(["An allowance stands.".to_owned()]),
        )
    });
    assert_eq!(
        recorded(&guard, &id).await,
        (State::Failed, Some((Code::OutcomeUnknown, Sent::Yes)))
    );
    let error = outcome(&guard, &id).await.unwrap_err();
    assert_says(
        &error.to_string(),
        "did not take effect. An allowance stands.",
    );
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_died_in_its_clean_up_succeeded_but_has_lost_its_result() {
    let machine = Machine::new();
    let plan = Transfer::of(1).plan_of(&[(Main, SUCCEEDED), (CleanUp, SUCCEEDED)]);
    let id = machine.crash(plan, Some(SIGNED + 2 * SECOND)).await;
    let reply = outcome(&machine.guard_told(SUCCEEDED), &id).await.unwrap();
    assert_eq!(reply.result, Json::Null);
}

#[tokio::test(start_paused = true)]
async fn word_of_a_clean_up_leaves_an_outcome_as_it_was() {
    for main in [SUCCEEDED, UNKNOWN] {
        let machine = Machine::new();
        let plan = Transfer::of(1).plan_of(&[(Main, main), (CleanUp, UNKNOWN)]);
        let id = run(&machine.guard(), plan).await;
        let before = json!(machine.guard().find(&id).await.unwrap());
        let (guard, _) = witnessed(&machine, 1, SUCCEEDED, SECOND);
        assert_eq!(json!(guard.find(&id).await.unwrap()), before);
        let left = guard.unsettled(&id).await.unwrap();
        assert!(left.is_none_or(|step| step.position == 0));
    }
}

#[tokio::test(start_paused = true)]
async fn word_of_the_main_step_does_not_wait_for_the_clean_up() {
    let machine = Machine::new();
    let plan = Transfer::of(1).plan_of(&[(Main, UNKNOWN), (CleanUp, UNKNOWN)]);
    let id = run(&machine.guard(), plan).await;
    let (guard, _) = witnessed(&machine, 0, SUCCEEDED, SECOND);
    assert_eq!(outcome(&guard, &id).await.unwrap().result, "paid");
    assert_eq!(guard.unsettled(&id).await.unwrap().unwrap().position, 1);
}
